"""Checked and compiled monitors. Nothing here changes during a run."""

from types import CodeType
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from keyrig.rules import plan
from keyrig.rules.errors import Place
from keyrig.rules.runtime import Runtime
from keyrig.rules.types import EventType, Field

if TYPE_CHECKING:
    from keyrig.rules.monitors.definitions import Home

# Names in generated code. The first two are parameters, and each run fills in the others.
INSTANCE, DEPTH = ".instance", ".depth"
RUN, CORE, EMIT, EXPLAINING, COUNTING = ".run", ".core", ".emit", ".explaining", ".counting"


class Site(Struct, frozen=True):
    """One `on` statement."""

    name: str  # of the core's pattern, in generated code
    place: Place
    pattern: plan.Pattern
    slots: tuple[EventType, ...]
    labelled: tuple[plan.Within | plan.Not, ...]  # by label
    late_texts: dict[int, tuple[str, ...]]  # how the values of each late node were written
    repeatable: frozenset[int]  # the late nodes whose values are plain fields, and so can be read again


class Module:
    """The code of all monitor files. Each run executes it in its own copy of the namespace."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self.code: list[CodeType] = []
        self.sites: list[Site] = []
        self.writes_orders = False
        self.homes: list[Home] = []
        self.delivered: dict[int, int] = {}  # the event type of each route and send, by the id of its node


class Monitor(Struct, frozen=True):
    """Actions are given by the names of their generated functions."""

    name: str
    place: Place
    module: Module
    variables: tuple[Field, ...]
    onload: str
    ondie: str | None
    onunload: str | None

    def start(self, runtime: Runtime) -> None:
        from keyrig.rules.monitors.run import Run

        runtime.part(Run).load(self)
