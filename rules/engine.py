"""The Python API for rules in virtual time: no pins, no files, no waiting."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, Self

from keyrig.rules import _core
from keyrig.rules.errors import InputError, Source, did_you_mean
from keyrig.rules.languages.loading import load
from keyrig.rules.plan.catalog import Setup
from keyrig.rules.plan.durations import SECOND_NS, format_seconds, seconds_to_ns
from keyrig.rules.plan.types import EventType
from keyrig.rules.records import Order, Record, kind_of
from keyrig.rules.run.host_values import Event, event_named, fields_from_host, name_and_values, to_host
from keyrig.rules.run.runner import Runner
from keyrig.rules.run.virtual_time import VirtualTime

_MAX_ROUTES = 100_000


class Engine:
    """Runs rules over the events that you send, on a clock that you move.

        engine = Engine()                 # the two-key rule; or Engine("mine.mon", "more.epl")
        engine.press("key_a", at=0.1)
        engine.press("key_b", at=0.4)
        engine.press("fire", at=0.9)
        assert len(engine.orders) == 1

    Times are seconds since the rules were loaded. What the rules put out is appended to `records`,
    or given to `on_record`, or with `count`, only counted. `streams` are dataclasses and `actions`
    are functions, both for ON/WHEN/THEN rules. Use it from one thread.
    """

    def __init__(
        self,
        *rules: str | Path | Source,
        setup: Setup | None = None,
        streams: Iterable[type] = (),
        actions: Mapping[str, Callable[..., object]] | None = None,
        on_record: Callable[[Record], object] | None = None,
        explain: bool = False,
        count: bool = False,
    ) -> None:
        if count and on_record:
            raise InputError("count=True makes no records, so it cannot be used with on_record")
        self.records: list[Record] = []
        self._counted: Counter[type[Record]] = Counter()
        self._routes: dict[str, tuple[int, int, str]] = {}
        self._host = _Host()
        sink: Callable[[Record], object] = self.records.append
        if on_record:
            sink = partial(self._host.call, on_record)
        elif count:
            sink = partial(_count, self._counted)
        program = load(rules, setup, streams=streams, actions=actions)
        self._catalog = program.catalog
        self._runner = Runner(program, sink, explain=explain, counting=count)
        self._core = self._host.core = self._runner.core
        self._time = VirtualTime(self._runner)

    @property
    def now(self) -> float:
        return self._core.offered_ns / SECOND_NS

    @property
    def orders(self) -> list[Order]:
        return [record for record in self.records if isinstance(record, Order)]

    def counts(self) -> Counter[str]:
        """How many records of each kind were kept or counted."""
        made = self._counted + Counter(map(type, self.records))
        return Counter({kind_of(kind): number for kind, number in made.items()}) + self._runner.tallied()

    def press(self, name: str, at: float | None = None) -> None:
        """A clean tap of an input."""
        self._input(name)
        self.send(name, at=at)

    def edge(self, name: str, on: bool, at: float | None = None) -> None:
        """A raw contact edge. It goes through debounce, so it counts only after more time or `finish`."""
        form = _core.EDGE_ON if on else _core.EDGE_OFF
        self._core.offer(self._stamp_ns(at), form, self._input(name).number, (), "")

    def send(self, event: object, *values: Any, channel: str = "", at: float | None = None) -> None:
        """An event: its name and its fields in order, or an instance of a dataclass."""
        if type(event) is not str:
            event, own = (str(event), []) if isinstance(event, str) else name_and_values(event)
            values = (*own, *values)
        name = f"{channel}/{event}" if channel else event
        if not self._core.offer_row((at, name, *values), self._routes):
            self._offer_with_care(at, name, values)

    def send_many(self, rows: Iterable[Sequence[Any]]) -> None:
        """Rows as in a timeline: (seconds, "name" or "channel/name", *fields). Tuples are fastest."""
        self._core.offer_many(rows, self._routes, self._offer_row_with_care)

    def advance(self, seconds: float) -> None:
        """Let this much time pass, firing every timer on the way."""
        self._core.advance(_checked_time(self._core.offered_ns + _to_ns(seconds), self._core.offered_ns))

    def advance_to(self, seconds: float) -> None:
        self._core.advance(self._stamp_ns(seconds))

    def subscribe(self, channel: str, callback: Callable[[Event], object]) -> None:
        """Call back with each event that a rule sends to the channel from now on."""
        host = self._host  # not the engine, which the core would then keep alive
        self._runner.runtime.subscribers.setdefault(channel, []).append(
            lambda event, fields: host.call(callback, to_host(event, fields))
        )

    def snapshot(self) -> dict[str, Any]:
        """What the rules hold now: windows, instances and waiting listeners."""
        return self._runner.snapshot()

    def finish(self) -> None:
        """End the run: contacts settle as they are, monitors unload, and open attempts are explained."""
        self._time.end(self._core.offered_ns, has_stopped=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        with self._runner:
            if error_type is None:
                self.finish()

    def _offer_row_with_care(self, row: Any, position: int) -> None:
        try:
            if isinstance(row, str | bytes) or not isinstance(row, Sequence) or len(row) < 2:
                raise InputError(f"expected (seconds, name, *fields), but got {row!r:.80}")
            self._offer_with_care(row[0], str(row[1]), row[2:])
        except InputError as error:
            raise InputError(f"row {position + 1}: {error.message}", hint=error.hint) from None

    def _offer_with_care(self, at: float | None, name: str, values: Sequence[Any]) -> None:
        channel, _, short_name = name.rpartition("/")
        event = event_named(self._catalog, short_name, channel)
        form = _core.PRESS if event.is_input else _core.EVENT
        if len(self._routes) < _MAX_ROUTES:
            self._routes[name] = (form, event.number, channel)
        self._core.offer(self._stamp_ns(at), form, event.number, fields_from_host(event, values), channel)

    def _input(self, name: str) -> EventType:
        if name not in self._catalog.setup.inputs:
            raise InputError(
                f"there is no input '{name}'", hint=did_you_mean(name, self._catalog.setup.inputs)
            )
        return self._catalog.named[name]

    def _stamp_ns(self, at: float | None) -> int:
        now_ns = self._core.offered_ns
        return now_ns if at is None else _checked_time(_to_ns(at), now_ns)


def _to_ns(seconds: Any) -> int:
    is_number = isinstance(seconds, Real) and not isinstance(seconds, bool)
    if not (is_number and -1e18 < seconds < 1e18):
        raise InputError(f"a time is a number of seconds, but got {seconds!r:.80}")
    return seconds_to_ns(float(seconds))


def _checked_time(stamp_ns: int, now_ns: int) -> int:
    if stamp_ns < now_ns:
        raise InputError(
            f"time cannot go back from {format_seconds(now_ns)} s to {format_seconds(stamp_ns)} s"
        )
    if stamp_ns > _core.MAX_TIME_NS:
        raise InputError(f"time ends at {_core.MAX_TIME_NS // SECOND_NS} s")
    return stamp_ns


def _count(counted: Counter[type[Record]], record: Record) -> None:
    counted[type(record)] += 1


class _Host:
    """An error in the host's callback is no rule's fault. The core finishes what the event in hand has
    caused, so that nothing is lost or moved, and then raises it from the call that the host made.
    """

    core: _core.Core | None = None  # until the rules have started, an error stops them from doing so

    def call(self, callback: Callable[[Any], object], argument: object) -> None:
        try:
            callback(argument)
        except Exception as error:
            if self.core is None:
                raise
            self.core.interrupt(error)
