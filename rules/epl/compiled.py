"""A rule that has been checked and compiled. It holds no state of a run."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from keyrig.rules.epl.scope import MakeTool, Read
from keyrig.rules.errors import Place
from keyrig.rules.expressions import Node, Unit
from keyrig.rules.plan import Test
from keyrig.rules.pushdown import Recipe
from keyrig.rules.records import Record
from keyrig.rules.types import EventType

Code = Callable[[Any, list[Any]], Any]  # takes scope.PARAMETERS


class Clause(Struct, frozen=True):
    """One of the parts of WHEN that AND joins."""

    node: Node
    judge: Code
    reads: tuple[Read, ...]
    can_fail: bool
    # At most one of these two is set: the same clause, as the core judges it.
    tests: list[Test] | None
    guard: Recipe | None

    @property
    def in_core(self) -> bool:
        return self.tests is not None or self.guard is not None


class Case(Struct, frozen=True):
    """What a rule does for the events of one stream or, with none, at each tick."""

    stream: EventType | None
    on_arrival: tuple[Clause, ...]  # those that the core can judge come first
    on_tick: tuple[Clause, ...]
    act: Code
    tools: tuple[MakeTool, ...]
    kept_fields: tuple[int, ...]  # what must be remembered of an event until the tick
    records: tuple[type[Record], ...] | None  # if the actions cannot fail, and do nothing but put these out


class CompiledRule(Struct, frozen=True):
    name: str
    place: Place
    unit: Unit
    when: Node | None
    period_ns: int  # 0 if it is not a timer rule
    cases: tuple[Case, ...]
