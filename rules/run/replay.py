"""Runs rules over an event file in virtual time."""

import io
import os
import stat
from collections.abc import Callable, Iterable

from keyrig.rules import _lines
from keyrig.rules.run.runner import Runner
from keyrig.rules.run.virtual_time import VirtualTime
from keyrig.rules.timeline import evt as evt_format
from keyrig.rules.timeline.header import Header, read_header
from keyrig.rules.timeline.lines import BYTE_ORDER_MARK, NEWLINE, LineReader
from keyrig.rules.timeline.timeline import TimelineReader

# Below this, starting a thread costs more than it saves.
PARSE_AHEAD_FROM_BYTES = 1 << 20
_READ_BYTES = 1 << 16

File = io.FileIO | io.BytesIO
Cutter = Callable[[bytes], Iterable[bytes]]


class Replay:
    """Reads enough of `file` to know how the rules must start: `header` and `start_ns`.

    A recording that is cut into parts is followed through the folder of `name`.
    """

    def __init__(self, file: File, name: str, evt: bool = False) -> None:
        self.name = name
        self.notes: list[str] = []  # what was passed over, for the user to know
        self.header: Header | None = None
        self.evt = evt
        self._file = file
        self._head = bytearray()
        if evt:
            self.start_ns = evt_format.start_of(self._first_line(evt_format.is_idle))
        else:
            self.header = read_header(self._first_line(lambda line: not line.strip()), name)
            self.start_ns = self.header.start_ns if self.header else 0
        if not self._head:
            self.notes.append(f"{name} is empty")

    def run(
        self,
        runner: Runner,
        until_ns: int | None = None,
        before_waiting: Callable[[], object] = lambda: None,
        pieces: Cutter | None = None,
    ) -> None:
        """Judge every line, let the time after them pass, and finish the run.

        An `until_ns` before the start counts from the start. `before_waiting` is called before
        each read, which on a pipe can take any time. `pieces` cuts what is read into smaller
        parts, to be judged one at a time.
        """
        if until_ns is not None and until_ns < self.start_ns:
            until_ns += self.start_ns
        time = VirtualTime(runner, until_ns, is_recording=self.header is not None)
        part, start_ns, until_ns = self, self.start_ns, time.read_until_ns
        try:
            while True:
                reader = (evt_format.EvtReader if self.evt else TimelineReader)(
                    runner.program.catalog, runner.feed, part.name, start_ns=start_ns, until_ns=until_ns
                )
                try:
                    part._feed(reader, before_waiting, pieces)
                finally:
                    self.notes += reader.notes
                if reader.ended or reader.stopped or not (following := part._next_part()):
                    break
                part, start_ns = following, reader.last_ns
        finally:
            if part is not self:
                part._file.close()
        time.end(reader.last_ns, has_stopped=reader.stopped and not reader.ended)

    def _read(self) -> bytes:
        while (data := self._file.read(_READ_BYTES)) is None:  # a pipe that its maker left non-blocking
            import select

            select.select([self._file], [], [])
        return data

    def _first_line(self, is_idle: Callable[[bytes], bool]) -> bytes:
        start = searched = 0
        while True:
            if newline := NEWLINE.search(self._head, searched):
                line = bytes(self._head[start : newline.start()]).removeprefix(BYTE_ORDER_MARK)
                if not is_idle(line):
                    return line
                start = searched = newline.end()
                continue
            searched = len(self._head)
            if searched > _lines.MAX_LINE_BYTES:
                return b""
            if not (data := self._read()):
                return bytes(self._head[start:]).removeprefix(BYTE_ORDER_MARK)
            self._head += data

    def _feed(self, reader: LineReader, before_waiting: Callable[[], object], pieces: Cutter | None) -> None:
        is_big = not pieces and isinstance(self._file, io.FileIO) and _is_big_file(self._file.fileno())
        data, self._head = bytes(self._head), bytearray()
        while data:
            for piece in pieces(data) if pieces else (data,):
                reader.feed(piece)
            if reader.ended or (is_big and reader.feed_file(self._file.fileno())):
                break
            before_waiting()
            data = self._read()
        reader.close()

    def _next_part(self) -> "Replay | None":
        if not self.header or not self.header.next or not os.path.isfile(self.name):
            return None
        path = os.path.join(os.path.dirname(self.name), self.header.next)
        if not os.path.isfile(path):
            return None
        self._file.close()
        following = Replay(io.FileIO(path), path)
        if following.header and following.header.part > self.header.part:
            return following
        following._file.close()
        return None


def _is_big_file(descriptor: int) -> bool:
    status = os.fstat(descriptor)
    return stat.S_ISREG(status.st_mode) and status.st_size >= PARSE_AHEAD_FROM_BYTES
