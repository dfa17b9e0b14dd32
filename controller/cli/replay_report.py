"""Where the records of a replay go: to standard output or a count, and to order files."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence

import msgspec

from keyrig.errors import RigError
from keyrig.rules.records import Failure, Led, Miss, Order, Record, kind_of
from keyrig.rules.run.record_text import RESULTS, format_text
from keyrig.rules.run.runtime import Runtime

_BATCH_RECORDS = 1024


class Report:
    """Gathers records and writes them a batch at a time. With no `encode`, it only counts them."""

    def __init__(self, encode: Callable[[Sequence[Record]], bytes] | None) -> None:
        self.failed = False
        self._encode = encode
        self._waiting: list[Record] = []
        self._counts: Counter[type[Record]] = Counter()
        self._order_led = ""
        self._leds: dict[str, str] = {}  # the last state that each was given
        self._order_ns = self._pulse_ns = -1  # of the last order, and the last pulse shown of its LED

    def know_leds(self, leds: Sequence[str]) -> None:
        self._order_led = leds[0] if leds else ""

    def take(self, record: Record) -> None:
        """The runner's sink."""
        kind = type(record)
        if kind is Order:
            self._order_ns = record.t_ns
            if self._pulse_ns == record.t_ns:
                self._waiting = [each for each in self._waiting if not self._goes_with_order(each)]
        elif isinstance(record, Led) and not self._is_change(record):
            return
        elif kind is Failure:
            self.failed = True
            self.tell(format_text(record))
            return
        # A pulse is kept until the instant is over, in case its order comes after it.
        if len(self._waiting) >= _BATCH_RECORDS and self._pulse_ns != record.t_ns:
            self.flush()
        self._waiting.append(record)

    def _goes_with_order(self, record: Record) -> bool:
        is_pulse = isinstance(record, Led) and record.state == "pulse" and record.name == self._order_led
        return is_pulse and record.t_ns == self._order_ns

    def _is_change(self, led: Led) -> bool:
        if led.state == "pulse" and led.name == self._order_led:
            if led.t_ns == self._order_ns:
                return False
            self._pulse_ns = led.t_ns
        before, self._leds[led.name] = self._leds.get(led.name, "off"), led.state
        return led.state == "pulse" or led.state != before

    def tell(self, diagnostic: str) -> None:
        self.flush()
        print(f"keyrig: {diagnostic}", file=sys.stderr)

    def flush(self) -> None:
        records, self._waiting = self._waiting, []
        if self._encode is None:
            self._counts.update(map(type, records))
        elif records:
            sys.stdout.buffer.write(self._encode(records))
            sys.stdout.buffer.flush()

    def print_counts(self, tallied: Counter[str], with_misses: bool) -> None:
        self.flush()
        kinds = [kind for kind in RESULTS if with_misses or kind is not Miss]
        counts = {kind_of(kind): self._counts[kind] + tallied[kind_of(kind)] for kind in kinds}
        print(msgspec.json.format(msgspec.json.encode(counts), indent=0).decode())


class OrderFiles:
    """Writes each order before passing it on, so that none is reported that is not on disk."""

    def __init__(self, folder: str, then: Callable[[Record], object]) -> None:
        from keyrig.storage.orders import OrderFolder

        self._folder = OrderFolder(folder)
        self._folder.prepare()
        self._then = then
        self._runtime: Runtime | None = None
        self._early: list[Record] = []

    def attach(self, runtime: Runtime) -> None:
        """Rules can order while they start, before there is a runtime to ask for the wall time."""
        self._runtime = runtime
        for record in self._early:
            self.take(record)

    def take(self, record: Record) -> None:
        if self._runtime is None:
            self._early.append(record)
            return
        if isinstance(record, Order):
            self._write(record, self._runtime)
        self._then(record)

    def _write(self, order: Order, runtime: Runtime) -> None:
        try:
            self._folder.write(order, runtime.unix_ns(), runtime.utc_offset_s)
        except OSError as error:
            raise RigError(f"an order cannot be written to {self._folder.path}: {error.strerror}") from None
