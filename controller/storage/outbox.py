"""Writes orders one at a time, tries again when that fails, and lets each LED request follow its order."""

from collections import deque
from collections.abc import Callable
from functools import partial

from keyrig.rules.plan.durations import SECOND_NS
from keyrig.rules.records import Led, Order
from keyrig.storage import disk
from keyrig.storage.background import Background
from keyrig.storage.orders import OrderFolder, Written
from keyrig.storage.waiting_orders import Pending, WaitingOrders

FIRST_RETRY_NS = SECOND_NS // 10
LONGEST_RETRY_NS = 2 * SECOND_NS
STALL_NS = 5 * SECOND_NS  # a write that takes this long is a fault, although it may yet succeed


class Outbox:
    """For the loop's thread only. `wake` is called from the background when a write has ended."""

    def __init__(self, folder: OrderFolder, background: Background, wake: Callable[[], object]) -> None:
        self.folder = folder
        self.written = 0
        self.refused = 0
        self.overflowing = False  # from the first order refused until none is waiting
        self.last: Written | None = None
        self.fault: str | None = None
        self._background = background
        self._wake = wake
        self._pending = WaitingOrders()
        self._last_refused_ns: int | None = None
        self._outcomes: deque[tuple[Pending, Written | Exception]] = deque()
        self._writing_since_ns: int | None = None
        self._retry_at_ns = 0
        self._retry_after_ns = FIRST_RETRY_NS

    def __len__(self) -> int:
        return len(self._pending)

    @property
    def failing(self) -> bool:
        """The last write that ended, ended in an error."""
        return self._retry_after_ns > FIRST_RETRY_NS

    @property
    def urgent(self) -> int:
        """How many of the waiting orders are no part of a flood."""
        return self._pending.urgent

    def unwritten(self) -> list[Order]:
        return self._pending.orders()

    def add_order(self, order: Order, unix_ns: int, utc_offset_s: int) -> None:
        if not self._pending.add_order(order, unix_ns, utc_offset_s):
            self.refused += 1
            self.overflowing = True
            self._last_refused_ns = order.t_ns
        elif order.t_ns == self._last_refused_ns:
            self._last_refused_ns = None  # the LED that follows is this order's

    def add_led(self, led: Led) -> None:
        if led.t_ns != self._last_refused_ns or led.state == "off":
            self._pending.add_led(led)

    def step(self, now_ns: int) -> list[Written | Led]:
        """Keep the writing going. Returns the orders now on disk and the LED requests now due, in order."""
        done: list[Written | Led] = [*self._pending.take_free_leds()]
        while True:
            if self._outcomes:
                done += self._conclude(*self._outcomes.popleft(), now_ns)
            elif self._pending and self._writing_since_ns is None and now_ns >= self._retry_at_ns:
                self._writing_since_ns = now_ns
                self._background.submit(partial(self._write, self._pending.next()))
            else:
                break
        if self._writing_since_ns is not None and now_ns - self._writing_since_ns >= STALL_NS:
            self.fault = f"an order is waiting, because the disk under {self.folder.path} does not answer"
        return done

    def next_due_ns(self) -> int | None:
        if self._writing_since_ns is not None:
            return None if self.fault else self._writing_since_ns + STALL_NS
        return self._retry_at_ns if self._pending else None

    def close(self) -> None:
        self._background.close(0)

    def _write(self, pending: Pending) -> None:
        try:
            self._outcomes.append(
                (pending, self.folder.write(pending.order, pending.unix_ns, pending.utc_offset_s))
            )
        except Exception as error:
            self._outcomes.append((pending, error))
        self._wake()

    def _conclude(self, pending: Pending, outcome: Written | Exception, now_ns: int) -> list[Written | Led]:
        self._writing_since_ns = None
        if isinstance(outcome, Exception):
            self.fault = f"an order cannot be written to {self.folder.path}: {disk.cause(outcome)}"
            self._retry_at_ns = now_ns + self._retry_after_ns
            self._retry_after_ns = min(2 * self._retry_after_ns, LONGEST_RETRY_NS)
            return []
        self.fault, self._retry_after_ns = None, FIRST_RETRY_NS
        self.written += 1
        self.last = outcome
        self.overflowing = self.overflowing and len(self._pending) > 1
        return [outcome, *self._pending.remove(pending)]
