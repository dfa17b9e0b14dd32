"""The presses of one attempt, counted as they come and go, so that a new one costs the same among many."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from keyrig.rules.flows.steps import Need, Store
from keyrig.rules.types import EventType

REMEMBERED = 256


class Press(Struct, eq=False):
    store: Store
    event: EventType
    stamp_ns: int
    expired: bool = False
    blocked: bool = False

    @property
    def expiry_ns(self) -> int:
        return self.stamp_ns + self.store.within_ns


class Presses:
    """Oldest first."""

    def __init__(self, presses: Iterable[Press] = ()) -> None:
        self._order: OrderedDict[Press, None] = OrderedDict()
        self._counts: dict[Store, dict[EventType, int]] = defaultdict(dict)
        for press in presses:
            self.add(press)

    def __iter__(self) -> Iterator[Press]:
        return iter(self._order)

    def __len__(self) -> int:
        return len(self._order)

    def add(self, press: Press) -> None:
        self._order[press] = None
        counts = self._counts[press.store]
        counts[press.event] = counts.get(press.event, 0) + 1

    def discard(self, press: Press) -> None:
        if press in self._order:
            del self._order[press]
            counts = self._counts[press.store]
            counts[press.event] -= 1
            if not counts[press.event]:
                del counts[press.event]

    def short_of(self, need: Need) -> int:
        counts = self._counts[need.store]
        return max(0, need.least - (len(counts) if need.distinct else sum(counts.values())))

    def absent_from(self, need: Need) -> list[EventType]:
        """If these fall short of the need: the inputs that they have no press of."""
        if not self.short_of(need):
            return []
        counts = self._counts[need.store]
        return [intake.event for intake in need.store.intakes if intake.event not in counts]
