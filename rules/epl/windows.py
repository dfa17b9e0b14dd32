"""The core's windows that rules read: planned while rules are checked, and made anew for each run."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from keyrig.rules import _core
from keyrig.rules.epl.streams import Streams, position_of
from keyrig.rules.epl.syntax import StreamDefinition
from keyrig.rules.errors import InputError, Place
from keyrig.rules.expressions import describe_failure
from keyrig.rules.plan import Aggregate, Function, Wait, WindowSpec
from keyrig.rules.pushdown import Reading
from keyrig.rules.runtime import Runtime
from keyrig.rules.types import EventType, Scalar

_LATEST = WindowSpec(retain=1)
_SOON_NS = 1_000_000  # a much shorter timer would count as one more link of the chain that has just ended

Slot = tuple[int, int]  # the number of a window, and the position of an aggregate in it
Relisten = Callable[[], object]


class _Planned(Struct):
    stream: EventType
    spec: WindowSpec
    place: Place
    is_latest: bool
    counts: set[tuple[bool, bool]] = set()

    def note_count(self, wants_more: bool, for_order: bool) -> None:
        self.counts.add((for_order, wants_more))

    @property
    def is_ban(self) -> bool:
        """Whether its presses stop rules, rather than let them act. Rules that order have the last word."""
        return bool(self.counts) and not max(self.counts)[1]


class WindowPlan:
    """Rules that ask about the same stream by the same key share one window."""

    def __init__(self, declared: dict[EventType, tuple[WindowSpec, Place]]) -> None:
        self.declared = declared
        self.windows: list[_Planned] = []
        self._numbers: dict[tuple[EventType, tuple[int, ...] | None], int] = {}

    def aggregate(self, stream: EventType, group: tuple[int, ...], aggregate: Aggregate, at: Place) -> Slot:
        if stream not in self.declared:
            raise InputError(
                f"{stream.name} has no window, so there are no past events to work this out from",
                at,
                f"Say how much to keep, on a line of its own: STREAM {stream.name} WINDOW 5 MINUTES, "
                "or WINDOW LAST 10.",
            )
        spec, place = self.declared[stream]
        return self._slot(
            _Planned(stream, replace(spec, group=group, forgets_fields=True), place, False), group, aggregate
        )

    def latest(self, stream: EventType, field: int, at: Place) -> Slot:
        """A field of the stream's newest event."""
        return self._slot(_Planned(stream, _LATEST, at, True), None, Aggregate(Function.LAST, field))

    def _slot(self, new: _Planned, group: tuple[int, ...] | None, aggregate: Aggregate) -> Slot:
        number = self._numbers.setdefault((new.stream, group), len(self.windows))
        if number == len(self.windows):
            self.windows.append(new)
        planned = self.windows[number]
        if aggregate not in planned.spec.aggregates:
            planned.spec = replace(planned.spec, aggregates=(*planned.spec.aggregates, aggregate))
        return number, planned.spec.aggregates.index(aggregate)

    def counted(self, operand: object) -> _Planned | None:
        """The window whose rows this counts, if it is a count."""
        if not isinstance(operand, Reading):
            return None
        planned = self.windows[operand.window]
        return planned if planned.spec.aggregates[operand.position].function is Function.COUNT else None

    def start(self, runtime: Runtime) -> "Windows":
        return Windows(self, runtime)


def declared_windows(
    definitions: list[StreamDefinition], streams: Streams
) -> dict[EventType, tuple[WindowSpec, Place]]:
    declared: dict[EventType, tuple[WindowSpec, Place]] = {}
    for definition in definitions:
        if (window := definition.window) is None:
            continue
        stream = streams.require(definition.name, definition.place)
        if stream in declared:
            raise InputError(
                f"{stream.name} already has a window, at {declared[stream][1]}",
                definition.place,
                "A stream has one window. For a second, INSERT its events into another stream.",
            )
        if window.last > _core.MAX_ROWS:
            raise InputError(
                f"a window holds at most {_core.MAX_ROWS:,} events", window.place, "Keep fewer of them."
            )
        per = (key_position(stream, window.per.name, window.per.place),) if window.per else ()
        endless = not (window.within_ns or window.last)
        declared[stream] = WindowSpec(window.within_ns, window.last, per, running=endless), definition.place
    return declared


def key_position(stream: EventType, name: str, place: Place) -> int:
    position = position_of(stream, name, place)
    kind = stream.fields[position].type
    if not isinstance(kind, Scalar) or kind.kind == "o":
        raise InputError(
            f"{stream.name}.{name} cannot be a key", place, "Use a string, integer, double or boolean field."
        )
    return position


class Windows:
    """The windows of one run. They hear an event before any rule does, so a rule's aggregates include it."""

    def __init__(self, plan: WindowPlan, runtime: Runtime) -> None:
        self.runtime = runtime
        self.rules: list[Relisten] = []  # in the order written
        self._restoring: _core.Listener | None = None
        self._kept = [_Kept(self, planned) for planned in plan.windows]

    @property
    def current(self) -> list[_core.Window]:
        return [kept.window for kept in self._kept]

    def use(self, number: int, if_replaced: Relisten) -> _core.Window:
        self._kept[number].readers[if_replaced] = None
        return self._kept[number].window

    def restore_order(self) -> None:
        """A rule that listens anew goes last. Put that right, once no event is on its way to the others."""
        if not (self._restoring and self._restoring.active):
            core = self.runtime.core
            self._restoring = core.owner(core.main, None).listen(
                core.pattern(Wait(0), 0), [_SOON_NS], self._relisten
            )

    def _relisten(self) -> None:
        for relisten in self.rules:
            relisten()


class _Kept:
    """One window, which starts again empty if it passes the core's limit."""

    def __init__(self, windows: Windows, planned: _Planned) -> None:
        self._windows, self._runtime, self._planned = windows, windows.runtime, planned
        self.readers: dict[Relisten, None] = {}
        self._open()

    def _open(self) -> None:
        core, planned = self._runtime.core, self._planned
        self._owner = core.owner(core.main, self, True)
        self.window = self._owner.window(replace(planned.spec, survives_loss=planned.is_ban))
        self._owner.observe(planned.stream.number, (), self.window)
        if planned.is_latest:
            for ending, test in self._runtime.catalog.feed_endings(planned.stream):
                self._owner.observe(ending.number, (test,), self._forget)

    def _forget(self, fields: list[Any]) -> None:
        self.window.clear()

    def failed(self, error: Exception) -> bool:
        if not isinstance(error, _core.LimitError):
            raise error
        name, cause = self._planned.stream.name, describe_failure(error, self._planned.place)
        self._runtime.fail(name, f"{cause}, so the window of {name} starts again empty. Make it shorter.")
        return True

    def ended(self) -> None:
        self._open()
        for relisten in list(self.readers):
            relisten()
        self._windows.restore_order()
