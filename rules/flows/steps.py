"""A flow once it is checked and compiled. Nothing here changes during a run."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from keyrig.rules import plan
from keyrig.rules.errors import Place
from keyrig.rules.pushdown import Recipe
from keyrig.rules.records import Record
from keyrig.rules.types import EventType, Field

Compiled = Callable[[Any, Any], Any]  # takes the run's Windows and the event's fields, if there is an event


class Clause(Struct, frozen=True):
    """An expression's text, with a way to get each value in it."""

    text: str
    values: dict[str, Compiled]


class Intake(Struct, frozen=True):
    """The events of one type that reach a step, through all the filters on the way."""

    event: EventType
    tests: tuple[plan.Test, ...] = ()
    guards: tuple[Recipe, ...] = ()
    remainder: Compiled | None = None  # what the core cannot judge
    whole: Compiled | None = None  # all three in one, for a step that explains itself
    clause: Clause | None = None


class Store(Struct, eq=False):
    """A window. Its aggregates are gathered while the flow's expressions are compiled."""

    index: int
    name: str
    intakes: list[Intake]
    within_ns: int = 0
    last: int = 0
    partition: tuple[int, ...] = ()
    group: tuple[int, ...] = ()
    aggregates: list[plan.Aggregate] = []
    cleared_by: list[Intake] = []
    measured: bool = False  # a condition rests on its values, so no reading may be kept out of it
    voided_by_loss: bool = False  # its presses are forgotten when edges are lost

    def position(self, aggregate: plan.Aggregate) -> int:
        if aggregate not in self.aggregates:
            self.aggregates.append(aggregate)
        return self.aggregates.index(aggregate)

    @property
    def key_fields(self) -> tuple[Field, ...]:
        return tuple(self.intakes[0].event.fields[position] for position in self.group)


COUNT_AT = 0  # every window's first aggregate is its number of rows


class Outputs(Struct, frozen=True):
    make: Callable[
        ..., Callable[..., object]
    ]  # from windows, runtime, emit, core, rule and presses to the action
    records: tuple[type[Record], ...] | None  # if putting these out is all that it does, and cannot fail


class Step(Struct, eq=False, kw_only=True):
    name: str
    place: Place
    tap: bool
    rule: str = ""  # what its orders and misses are filed under
    orders: bool = False
    sources: list[str] = []
    written: dict[str, Any] = {}  # its table
    evidence: list[Store] = []  # the windows in which its condition wants rows
    forbidding: list[Store] = []  # and those in which it wants few or none
    blockers: list["Conflict | Blackout"] = []
    then: Outputs | None = None
    ended: Outputs | None = None


class Stream(Step):
    """An input, filter, union or window, or several of these at once."""

    intakes: list[Intake]
    store: Store | None
    outputs: list[Outputs] = []  # one for each intake, since fields differ by type


class Value(Step):
    value: Compiled
    text: Compiled
    stores: list[Store]
    inputs: list[int]


class Need(Struct, frozen=True):
    """A part of a condition that asks for at least so many rows, or so many different inputs."""

    store: Store
    distinct: bool
    least: int


class Part(Struct, frozen=True):
    """One of the conditions that a check joins with `and`."""

    condition: Recipe
    clause: Clause
    need: Need | None
    held: EventType | None


class Check(Step):
    parts: list[Part]
    stores: list[Store]
    consume: bool


class Conflict(Step):
    members: list[Store]


class Blackout(Step):
    condition: Recipe  # true or unknown while it lasts
    clause: Clause | None = None
    store: Store | None = None  # has a row while it lasts, unless it is written as an expression
    stores: list[Store] = []  # that such an expression reads
    inputs: list[int] = []
    after: list[tuple[Step | None, Intake]] = []  # each with the step that it comes through
    hours: tuple[int, int] | None = None  # its start and end, in ns since local midnight


class Wiring(Struct, frozen=True):
    steps: list[Step]  # each after those that it reads
    stores: list[Store]


def keyed(stores: list[Store]) -> Store | None:
    """The window whose key is in focus when these are judged."""
    return next((store for store in stores if store.group), None)
