"""Keeps the timeline of a run on disk, without ever making the loop wait for it.

Lines go to the kernel at once, so a killed rig loses none. They are synced only after an order
and at the end of a file, which leaves the kernel to gather writes and spares an SD card.
"""

import errno
import os
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from keyrig.rules.plan.program import Program
from keyrig.rules.timeline.header import Header, header_line
from keyrig.storage import disk, recording_files
from keyrig.storage.background import Background

MAX_BACKLOG_BYTES = 4 << 20
PARTS_IN_LIMIT = 8

_BATCHES_AT_ONCE = 512  # within the kernel's limit for one writev
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


class _Run(Struct):
    program: Program
    started: str
    stem: str | None = None
    files: int = 0


class _Part(Struct):
    run: _Run
    start_ns: int
    size: int = 0
    waiting: deque[bytes] = field(default_factory=deque)  # the loop appends, and the background takes
    descriptor: int | None = None
    path: Path | None = None
    has_lines: bool = False
    torn: bytes = b""  # as much of a line as has been written
    ended: bool = False
    deleted: bool = False
    wants_cut: bool = False


class Recorder:
    def __init__(self, folder: Path, limit_bytes: int, background: Background) -> None:
        self.folder = Path(os.path.abspath(folder))
        self.path: Path | None = None  # the first file of the latest recording
        self.trouble: str | None = None
        self.lost_bytes = 0
        self._limit_bytes = limit_bytes
        self._background = background
        self._added_bytes = self._written_bytes = 0  # one thread each, so that no lock is needed
        self._parts: deque[_Part] = deque()
        self._scheduled = False
        self._sync_wanted = False
        self._has_gap = False

    def begin(self, program: Program, start_ns: int, local_time_s: int) -> None:
        """End the recording, if there is one, and start another."""
        started = time.strftime("%Y%m%d-%H%M%S", time.gmtime(local_time_s))
        self._has_gap = False
        self._start(_Part(_Run(program, started), start_ns))

    def cut(self, start_ns: int) -> None:
        """Go on in the next part of the same recording."""
        self._start(_Part(self._parts[-1].run, start_ns))

    def wants_cut(self, quiet: bool) -> bool:
        """A part that starts at a quiet moment can be replayed alone, so wait a little for one."""
        full = self._limit_bytes // PARTS_IN_LIMIT
        part = self._parts[-1]
        mended = part.wants_cut and part.has_lines
        return not self._has_gap and (mended or part.size >= (full * 3 // 4 if quiet else full))

    def reason_to_begin_again(self) -> str | None:
        """What follows a gap must not pass for the same recording."""
        if self._has_gap and not self._backlog():
            return f"the recording has a gap ({self.lost_bytes} bytes in all)"
        return "the recording has been deleted" if self._parts[-1].deleted else None

    def add(self, lines: bytes) -> None:
        self._has_gap = self._has_gap or self._backlog() > MAX_BACKLOG_BYTES
        if self._has_gap:
            self.lost_bytes += len(lines)
            return
        self._added_bytes += len(lines)
        self._parts[-1].size += len(lines)
        self._parts[-1].waiting.append(lines)
        if not self.trouble:
            self._schedule()

    def sync(self) -> None:
        self._sync_wanted = True
        self._schedule()

    def tend(self) -> None:
        """Now and then: try again after an error, and notice if the file has been deleted."""
        self._schedule()

    def close(self, timeout_s: float) -> None:
        self._start(None)
        if not self._background.close(timeout_s):
            self.trouble = (
                f"the recording is incomplete, because the disk under {self.folder} does not answer"
            )
        elif self._parts and (left_open := self._parts.popleft().descriptor) is not None:
            os.close(left_open)

    def _backlog(self) -> int:
        return self._added_bytes - self._written_bytes

    def _start(self, part: _Part | None) -> None:
        if self._parts:
            self._parts[-1].ended = True
        if part:
            self._parts.append(part)
        self._schedule()

    def _schedule(self) -> None:
        if not self._scheduled:
            self._scheduled = True
            self._background.submit(self._drain)

    # In the background.

    def _drain(self) -> None:
        self._scheduled = False
        try:
            while self._parts and self._write(self._parts[0]):
                self._parts.popleft()
        except OSError as error:
            self.trouble = f"the run cannot be recorded in {self.folder}: {disk.cause(error)}"
            if error.errno not in _NO_ROOM:
                self._give_up_file(self._parts[0])
        else:
            self.trouble = None

    def _write(self, part: _Part) -> bool:
        """Write what is waiting, and say whether the part is finished."""
        # Read first: what was added before the part ended, or before a sync was asked for, is then covered.
        ended, syncing = part.ended, self._sync_wanted
        if part.descriptor is None:
            part.descriptor = self._create(part)
        part.deleted = not os.fstat(part.descriptor).st_nlink
        while part.waiting:
            batches = [part.waiting[at] for at in range(min(len(part.waiting), _BATCHES_AT_ONCE))]
            count = os.writev(part.descriptor, batches)
            self._written_bytes += count
            while count:
                first = part.waiting.popleft()
                if count < len(first):
                    part.waiting.appendleft(first[count:])
                _, newline, part.torn = (part.torn + first[:count]).rpartition(b"\n")
                part.has_lines |= bool(newline)
                count = max(0, count - len(first))
        if syncing and not ended:
            self._sync_wanted = False
        if syncing or ended:
            os.fsync(part.descriptor)
        if ended:
            with suppress(OSError):  # the sync has already reported all that close could
                os.close(part.descriptor)
        return ended

    def _give_up_file(self, part: _Part) -> None:
        """An open file can stay broken, as on a stick that was pulled. What waits goes into the next one."""
        if part.descriptor is None:
            return
        with suppress(OSError):
            os.close(part.descriptor)
        if part.path and not part.has_lines:  # or a bad disk would fill with headers
            with suppress(OSError):
                os.unlink(part.path)
                part.run.files -= 1
        if part.torn:  # a replay leaves it out of the old file
            part.waiting.appendleft(part.torn)
            self._written_bytes -= len(part.torn)
        part.descriptor, part.has_lines, part.torn = None, False, b""
        if part.ended and not part.waiting:
            self._parts.popleft()
        else:
            part.wants_cut = True  # so that the clock and the levels are said again

    def _create(self, part: _Part) -> int:
        run, number = part.run, part.run.files + 1
        disk.make_folder(self.folder)
        # A part may overshoot by its header and its last batch, so there is room for two.
        recording_files.prune(self.folder, self._limit_bytes - 2 * (self._limit_bytes // PARTS_IN_LIMIT))
        stem = run.stem or recording_files.new_stem(self.folder, run.started)
        header = Header(
            run.program.catalog.setup,
            start_ns=part.start_ns,
            rules=run.program.sources,
            part=number,
            next=recording_files.part_name(stem, number + 1),
        )
        part.path = self.folder / recording_files.part_name(stem, number)
        descriptor = recording_files.create(part.path, header_line(header))
        if run.stem is None:
            self.path = part.path
        run.stem, run.files = stem, number
        return descriptor
