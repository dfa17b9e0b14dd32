"""The orders that wait for the disk, in a queue for each rule, and the LED requests behind them."""

from collections import deque
from itertools import count

from msgspec import Struct

from keyrig.rules.records import Led, Order

MAX_PENDING_ORDERS = 10_000
FEW = 8  # a rule with more orders than this waiting lets those with fewer go first
FLOOD = 100  # with more than this, neither a stop nor another moment's LED waits for them

_Requests = dict[str, tuple[int, Led]]  # the last for each LED, with its serial


class Pending(Struct):
    serial: int
    order: Order
    unix_ns: int
    utc_offset_s: int
    leds: _Requests


class WaitingOrders:
    def __init__(self) -> None:
        self._queues: dict[str, deque[Pending]] = {}
        self._count = 0
        self._serials = count()
        self._newest: Pending | None = None
        self._free_leds: _Requests = {}
        self._shown: dict[str, int] = {}  # the serial of the request that each LED last followed

    def __len__(self) -> int:
        return self._count

    @property
    def urgent(self) -> int:
        return sum(len(queue) for queue in self._queues.values() if len(queue) <= FLOOD)

    def orders(self) -> list[Order]:
        waiting = (pending for queue in self._queues.values() for pending in queue)
        return [pending.order for pending in sorted(waiting, key=lambda pending: pending.serial)]

    def add_order(self, order: Order, unix_ns: int, utc_offset_s: int) -> bool:
        """Past the limit, a rule that has had its share is refused."""
        own = len(self._queues.get(order.rule, ()))
        if self._count >= MAX_PENDING_ORDERS and own * len(self._queues) >= MAX_PENDING_ORDERS:
            return False
        # A rule may ask for the LED first and the order second. It still means "the order is on disk".
        ahead = self._leds_at_back(order.t_ns) if own < FEW else self._leds_of_earlier_moment(order.t_ns)
        leds = {name: ahead.pop(name) for name, (_, led) in list(ahead.items()) if led.t_ns == order.t_ns}
        self._newest = Pending(next(self._serials), order, unix_ns, utc_offset_s, leds)
        self._queues.setdefault(order.rule, deque()).append(self._newest)
        self._count += 1
        return True

    def add_led(self, led: Led) -> None:
        self._leds_at_back(led.t_ns)[led.name] = next(self._serials), led

    def next(self) -> Pending:
        return min(self._queues.values(), key=lambda queue: (max(len(queue), FEW), queue[0].serial))[0]

    def remove(self, pending: Pending) -> list[Led]:
        """Returns the requests that waited for it."""
        queue = self._queues[pending.order.rule]
        queue.popleft()
        if not queue:
            del self._queues[pending.order.rule]
        self._count -= 1
        if pending is self._newest:
            self._newest = None
        return self._take(pending.leds)

    def take_free_leds(self) -> list[Led]:
        return self._take(self._free_leds) if self._free_leds else []

    def _take(self, requests: _Requests) -> list[Led]:
        """A request that a later one has overtaken must not undo it."""
        due = [(serial, led) for serial, led in requests.values() if serial > self._shown.get(led.name, -1)]
        self._shown.update((led.name, serial) for serial, led in due)
        requests.clear()
        return [led for _, led in due]

    def _leds_at_back(self, t_ns: int) -> _Requests:
        if self._newest and self._newest.order.t_ns == t_ns:
            return self._newest.leds
        lasts = (queue[-1] for queue in self._queues.values() if len(queue) <= FLOOD)
        last = max(lasts, key=lambda pending: pending.serial, default=None)
        return last.leds if last else self._free_leds

    def _leds_of_earlier_moment(self, t_ns: int) -> _Requests:
        """Those that wait for an order of this moment stay with it, and not with the last of a flood."""
        return {} if self._newest and self._newest.order.t_ns == t_ns else self._leds_at_back(t_ns)
