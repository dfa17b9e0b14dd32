"""Runs a replay on the real engine one step at a time, and keeps what the engine held after each.

A step is a line of the file, or a moment at which something falls due. A page can then go back and
forth through a reel of them. A long file takes several reels, each shot by replaying from the start.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from typing import Any

import msgspec
from msgspec import Struct

from keyrig.config import DEFAULT_LED_NS
from keyrig.lights import Lights
from keyrig.panel.marks import MAX_TEXT_CHARACTERS, Mark, record_mark, shown, state_of, watch_contacts
from keyrig.panel.story import Story, changes, describe_rig
from keyrig.panel.wire import Wire
from keyrig.rules.errors import InputError
from keyrig.rules.program import Program
from keyrig.rules.reading.replay import Replay
from keyrig.rules.records import Failure, Led, Record
from keyrig.rules.runner import Runner
from keyrig.rules.runtime import HostError

REEL_STEPS = 5000
MAX_REEL_BYTES = 16_000_000


class Options(Struct, frozen=True):
    explain: bool = False
    until_ns: int | None = None
    led_ns: Mapping[str, int] = {}  # how long a pulse lasts, which a recording does not say


class Cue(Struct):
    """A reel starts at step `first` or at the time `from_ns`, whichever is later."""

    first: int = 0
    from_ns: int = 0
    steps: int = REEL_STEPS
    abandoned: bool = False  # set from any thread, when nobody waits for the reel any more


class Reel(Struct):
    rig: dict[str, Any]
    steps: int  # the most that it may hold
    first: int = 0  # the number of its first step
    next: int | None = None  # where the next reel starts; None if the run ends in this one
    last_ns: int = 0  # the time of its last step
    marks: list[Mark] = []  # that were kept from before its first step
    frames: list[msgspec.Raw] = []  # step, t_ns, line, new marks and the changes of state
    notes: list[str] = []
    error: str | None = None  # why the file could not be read to its end
    failed: bool = False  # whether a rule went wrong


class _Cut(Exception):
    pass


def shoot(replay: Replay, program: Program, options: Options, cue: Cue) -> Reel:
    title = shown(os.path.basename(replay.name))
    reel = Reel(describe_rig(program.catalog.setup, title, options.explain), cue.steps)
    with _Filmed(program, replay.start_ns, options, reel, cue) as runner, closing(runner.wire):
        try:
            with suppress(_Cut):
                runner.take("The rules have started")
                replay.run(runner, options.until_ns, pieces=runner.lines_of)
        except InputError as error:
            reel.error = str(error)
        except HostError as error:
            raise error.__cause__ or error from None
        if reel.next is None and not reel.frames:
            runner.take("The run has ended", anyway=True)
    reel.notes = replay.notes
    return reel


class _Filmed(Runner):
    def __init__(self, program: Program, start_ns: int, options: Options, reel: Reel, cue: Cue) -> None:
        setup = program.catalog.setup
        self._reel, self._cue = reel, cue
        self._story = Story(setup)
        self._now_ns = start_ns
        self._step = self._told = self._size = 0
        self._state: dict[str, Any] = {}
        self._line = b""
        pulses = {name: options.led_ns.get(name, DEFAULT_LED_NS) for name in setup.leds}
        self._lights = Lights(pulses, lambda name, lit: None, self._led_shown)
        super().__init__(program, self._record, explain=options.explain, near_misses=True, start_ns=start_ns)
        watch_contacts(self, self._story.add)
        self.wire = Wire(program.catalog, start_ns, self._story.add)

    def lines_of(self, data: bytes) -> Iterator[bytes]:
        for piece in data.splitlines(keepends=True):
            self._line = (self._line + piece)[: 4 * MAX_TEXT_CHARACTERS]
            yield piece
            if piece.endswith((b"\n", b"\r")):
                self._line = b""

    def feed(self, batch: object) -> None:
        self.wire.peek(batch)
        # &SETTIME jumps over what falls due on the way.
        if not self._line.lstrip().upper().startswith(b"&SETTIME"):
            self._pass_time(self.wire.stamp_ns)
        self._now_ns = self.wire.stamp_ns
        self.wire.feed(batch)
        super().feed(batch)
        self.take(line=self._line)

    def advance(self, to_ns: int) -> None:
        self._pass_time(to_ns)
        self._now_ns = max(self._now_ns, to_ns)
        super().advance(to_ns)

    def finish(self) -> None:
        super().finish()
        self.take("The run has ended")

    def take(self, says: str = "", *, line: bytes = b"", anyway: bool = False) -> None:
        """One step is over. With nothing to say, it makes a frame only if something can be seen to change."""
        self._lights.step(self._now_ns, fault=False)
        step, reel, cue = self._step, self._reel, self._cue
        self._step += 1
        if not reel.frames:
            if not anyway and (step < cue.first or self._now_ns < cue.from_ns):
                if cue.abandoned:
                    raise _Cut
                self._told = self._story.count
                return
            reel.first = step
            reel.marks = [mark for mark in self._story.since(0) if mark["n"] <= self._told]
        elif step - reel.first >= reel.steps or self._size > MAX_REEL_BYTES:
            reel.next = step
            raise _Cut
        reel.last_ns = self._now_ns
        state = state_of(self, self._lights.states)
        self._story.follow_windows(state, self._now_ns)
        marks, changed = self._story.since(self._told), changes(state, self._state)
        self._told, self._state = self._story.count, state
        if says or line or marks or changed:
            frame = {"step": step, "t_ns": self._now_ns, "n": self._told, "marks": marks, "state": changed}
            text = {"line": shown(line.decode(errors="replace").strip())} if line else {"says": says}
            reel.frames.append(msgspec.Raw(msgspec.json.encode(frame | text)))
            self._size += len(reel.frames[-1])

    def _pass_time(self, until_ns: int) -> None:
        while True:
            times = (self.next_due_ns(), self._lights.next_due_ns())
            due_ns = min((time for time in times if time is not None), default=until_ns)
            if due_ns >= until_ns:
                return
            self._now_ns = max(self._now_ns, due_ns)
            super().advance(self._now_ns)
            self.take()

    def _record(self, record: Record) -> None:
        if isinstance(record, Led):
            self._lights.request(record.name, record.state, self._now_ns)
        else:
            self._reel.failed |= isinstance(record, Failure)
            self._story.add(record_mark(record))

    def _led_shown(self, name: str, state: str) -> None:
        self._story.add({"kind": "led", "t_ns": self._now_ns, "name": name, "state": state})
