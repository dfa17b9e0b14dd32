"""The presses of one attempt, counted as they come and go, so that a new one costs the same among many."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from keyrig.rules.plan.counts import against_constant
from keyrig.rules.plan.expressions import Aggregate, Clause
from keyrig.rules.plan.types import EventType

REMEMBERED = 256


class Need(Struct, frozen=True):
    """A clause that asks for at least so many rows of a window, or so many different inputs."""

    clause: Clause
    read: Aggregate
    least: int
    events: tuple[EventType, ...]  # that can enter the window

    @property
    def distinct(self) -> bool:
        return self.read.function == "distinct"


def least_rows(clause: Clause) -> tuple[Aggregate, int] | None:
    """Attempts know rows and not their values, so only a count of rows will do."""
    match against_constant(clause.test):
        case (Aggregate(field=-1) as read, ">=" | "=" | ">" as sign, bound) if type(bound.value) is int:
            least = bound.value + (sign == ">")
            return (read, least) if least > 0 else None
    return None


class Press(Struct, eq=False):
    window: int
    event: EventType
    stamp_ns: int
    expiry_ns: int | None  # None in a window with no limit of time
    expired: bool = False
    blocked: str = ""  # what kept it out of its window


class Presses:
    """Oldest first."""

    def __init__(self, presses: Iterable[Press] = ()) -> None:
        self._order: OrderedDict[Press, None] = OrderedDict()
        self._counts: dict[int, dict[EventType, int]] = defaultdict(dict)
        for press in presses:
            self.add(press)

    def __iter__(self) -> Iterator[Press]:
        return iter(self._order)

    def __len__(self) -> int:
        return len(self._order)

    def add(self, press: Press) -> None:
        self._order[press] = None
        counts = self._counts[press.window]
        counts[press.event] = counts.get(press.event, 0) + 1

    def discard(self, press: Press) -> None:
        if press in self._order:
            del self._order[press]
            counts = self._counts[press.window]
            counts[press.event] -= 1
            if not counts[press.event]:
                del counts[press.event]

    def short_of(self, need: Need) -> int:
        counts = self._counts[need.read.window]
        return max(0, need.least - (len(counts) if need.distinct else sum(counts.values())))

    def absent_from(self, need: Need) -> list[EventType]:
        """If these fall short of the need: the inputs that they have no press of."""
        if not self.short_of(need):
            return []
        counts = self._counts[need.read.window]
        return [event for event in need.events if event not in counts]
