"""Serial feeds: describing them to the native reader, and keeping their ports open."""

import os
import re
from collections.abc import Callable, Sequence
from threading import Event, Thread
from typing import TYPE_CHECKING, Literal, TypeAlias

from msgspec import Struct

from keyrig.hw._capture import Merger
from keyrig.hw.errors import HardwareError
from keyrig.hw.specs import FIELD_TYPES, FeedSpec
from keyrig.hw.waiting import wait_readable

if TYPE_CHECKING:
    from keyrig.hw._capture import FeedLayout, FieldLayout, LineHook

RETRY_S = 0.5
WHOLE_LINE = "text"  # the label of a line as a whole
BY_PLACE = "value"  # value1, value2 and so on are the labels of values printed with none

LineObserver: TypeAlias = Callable[[bytes], None]
FeedState: TypeAlias = Literal["up", "silent", "down"]
_STATES: tuple[FeedState, ...] = ("down", "up", "silent", "down")


class FeedStatus(Struct, frozen=True):
    """Every line offered is delivered, skipped as being about something else, or lost."""

    state: FeedState
    reason: str  # why it is down or silent, or else why it last lost a line
    offered: int
    delivered: int
    skipped: int
    lost: int


def feed_status(merger: Merger, index: int) -> FeedStatus:
    state, said, mid_line, *counts = merger.feed_status(index)
    reason = "".join(
        c if c.isprintable() else "\N{REPLACEMENT CHARACTER}" for c in said.decode(errors="replace")
    )
    if _STATES[state] == "silent" and mid_line:
        reason = "bytes came, but no line end: check the baud rate, and that the sketch uses println"
    return FeedStatus(_STATES[state], reason, *counts)


def feed_layout(spec: FeedSpec, observer: LineObserver | None) -> "FeedLayout":
    hook: LineHook | None = observer
    groups: tuple[str | None, ...] = ()
    if spec.pattern is not None:
        from keyrig.hw.pattern import Matcher

        matcher = Matcher(spec.pattern, spec.read_fields, observer)
        hook, groups = matcher.match, matcher.labels
    event = f"{spec.channel}/{spec.event}" if spec.channel else spec.event
    fields = tuple(_field_layout(spec, name) for name in spec.fields)
    return spec.name, event, fields, spec.silent_ns, hook, groups


def _field_layout(spec: FeedSpec, name: str) -> "FieldLayout":
    label, kind = spec.labels.get(name, name), spec.fields[name]
    constant = str(spec.constants[name]) if name in spec.constants else None
    place = re.fullmatch(rf"{BY_PLACE}([0-9]{{1,3}})", label)
    takes_line = label == WHOLE_LINE and kind == "string" and constant is None
    return (
        label,
        FIELD_TYPES.index(kind),
        constant,
        int(place[1]) if place else 0,
        name in spec.hex,
        takes_line,
        name in spec.keep,
    )


class PortKeeper:
    """Opens each port, and again whenever it has gone. Each has a thread, since opening one can block."""

    def __init__(self, feeds: Sequence[FeedSpec], merger: Merger) -> None:
        self._feeds, self._merger = feeds, merger
        self._threads: list[Thread] = []
        self._closing = Event()
        self._closed: tuple[int, int] | None = None

    def start(self) -> None:
        self._closed = os.pipe()
        for index, spec in enumerate(self._feeds):
            arguments = index, spec, self._closed[0]
            self._threads.append(
                Thread(target=self._keep, args=arguments, name=f"feed {spec.name}", daemon=True)
            )
            self._threads[-1].start()

    def close(self) -> None:
        """Call once the reader thread has stopped."""
        self._closing.set()
        if self._closed:
            os.close(self._closed[1])
            for thread in self._threads:
                thread.join()
            os.close(self._closed[0])

    def _keep(self, index: int, spec: FeedSpec, closed: int) -> None:
        from keyrig.hw.ports import open_port

        told = None
        while True:
            try:
                # It is closed before the next try, or a replugged board would come back under another name.
                with open_port(spec.port, spec.baud) as fd:
                    told = None
                    wait_readable([self._merger.attach_port(index, fd, spec.baud), closed])
            except HardwareError as error:
                if str(error) != told:
                    told = str(error)
                    self._merger.report_down(index, told)
            if self._closing.wait(RETRY_S):
                return
