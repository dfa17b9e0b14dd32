"""The one plan that every language compiles to. The core reads these by their attribute names."""

from collections.abc import Callable
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Protocol

from msgspec import Struct

if TYPE_CHECKING:
    from keyrig.rules._core import Window
    from keyrig.rules.runtime import Runtime


class Rule(Protocol):
    """A checked and compiled flow, monitor or ON/WHEN/THEN rule. It holds no state of a run."""

    @property
    def name(self) -> str: ...

    def start(self, runtime: "Runtime") -> None:
        """Make owners, listeners, windows and checks. What they route waits until all rules have started."""


class Op(IntEnum):
    """A null satisfies only IS_NULL. A NaN satisfies only NE and IS_NULL."""

    EQ = 0
    NE = 1
    LT = 2
    LE = 3
    GT = 4
    GE = 5
    IS_NULL = 6
    NOT_NULL = 7


class Test(Struct, frozen=True):
    """`field op value`. The value is of the field's own type: a boolean, integer, float or string."""

    field: int
    op: Op
    value: Any = None  # in a Template, a position in the listener's values


# Event expressions. A pattern is built once, and each listener brings its own values.
# A node whose `late` is not -1 takes its values from `late(node.late, *bound_events)` instead,
# each time it becomes active. That is how `A() as a -> B(id = a.id)` sees `a`.


class Mode(IntEnum):
    NORMAL = 0
    UNMATCHED = 1
    COMPLETED = 2


class Template(Struct, frozen=True):
    type: int
    tests: tuple[Test, ...] = ()
    slot: int = -1  # which argument of the action receives the event
    mode: Mode = Mode.NORMAL
    late: int = -1


class Wait(Struct, frozen=True):
    value: int  # position of a duration in ns
    late: int = -1


class At(Struct, frozen=True):
    """Always late: its one value is the ns until it is due. Asked again when the wall clock steps."""

    late: int


class Within(Struct, frozen=True):
    operand: "Pattern"
    value: int  # position of a duration in ns
    late: int = -1
    label: int = -1  # handed to on_miss when the time runs out


class Not(Struct, frozen=True):
    operand: "Pattern"
    label: int = -1  # handed to on_miss when the operand matches


class All(Struct, frozen=True):
    operand: "Pattern"


class And(Struct, frozen=True):
    left: "Pattern"
    right: "Pattern"


class Or(Struct, frozen=True):
    left: "Pattern"
    right: "Pattern"


class Xor(Struct, frozen=True):
    left: "Pattern"
    right: "Pattern"


class FollowedBy(Struct, frozen=True):
    left: "Pattern"
    right: "Pattern"


Pattern = Template | Wait | At | Within | Not | All | And | Or | Xor | FollowedBy


# Windows


class Function(IntEnum):
    """All but FIRST and LAST pass over nulls. Over no values, the counts and SUM are 0 and the rest null."""

    COUNT = 0  # of rows, with field -1
    DISTINCT = 1  # of a field's values or, with field -1, of event types (so, of inputs)
    SUM = 2
    MEAN = 3
    STDDEV = 4  # of the population
    MIN = 5
    MAX = 6
    FIRST = 7
    LAST = 8


class Aggregate(Struct, frozen=True):
    function: Function
    field: int = -1


class WindowSpec(Struct, frozen=True):
    """A row stays while its age is less than `within_ns` and it is among the last `retain` of its partition.

    Rows of several types may share a window if the fields that the spec names agree in type.
    """

    within_ns: int = 0  # 0: no limit
    retain: int = 0  # 0: no limit
    partition: tuple[int, ...] = ()
    group: tuple[int, ...] = ()  # aggregates are kept for each value of these fields
    aggregates: tuple[Aggregate, ...] = ()
    where: tuple[Test, ...] = ()  # a row that fails takes up a place, but is not counted or reported
    running: bool = False  # nothing ever leaves, so only the aggregates are kept
    removable: bool = False  # rows leave by Window.remove, in any order
    manual: bool = False  # rows grow old only at Window.expire
    survives_loss: bool = False  # for presses that forbid something: a loss must not lift the ban
    forgets_fields: bool = False  # nobody will ask for Window.rows or Window.newest, so rows can be small


# Conditions: true, false or unknown, combined as in SQL.


class Compare(Struct, frozen=True):
    """An aggregate against a constant. Of a grouped window, it reads the group in focus."""

    window: "Window"
    aggregate: int  # position in the spec
    op: Op
    value: Any = None
    ieee: bool = False  # a NaN compares as in a Test; otherwise it is unknown, like a null


class Held(Struct, frozen=True):
    """Unknown between a loss and the next reading of the level."""

    input: int


class Ask(Struct, frozen=True):
    """What the core cannot judge by itself."""

    function: Callable[[], bool | None]
    windows: tuple["Window", ...] = ()  # that the function reads
    inputs: tuple[int, ...] = ()


class Negation(Struct, frozen=True):
    operand: "Condition"


class AllOf(Struct, frozen=True):
    operands: tuple["Condition", ...]  # none: true


class AnyOf(Struct, frozen=True):
    operands: tuple["Condition", ...]  # none: false


Condition = Compare | Held | Ask | Negation | AllOf | AnyOf


class CheckSpec(Struct, frozen=True):
    """Fires when the condition becomes true.

    It is judged whenever a window or input that it names changes, after the event has reached all
    windows. If it names grouped windows, they share one key, and each key is judged by itself.
    """

    condition: Condition
    evidence: tuple["Window", ...] = ()  # where Check.presses looks; also watched
    consume: bool = False  # firing, or being vetoed, empties the evidence (of that key)
    veto: Condition | None = None  # asked at the moment of firing; true or unknown stops it
    every_change: bool = False  # fire at each change that leaves the condition true
