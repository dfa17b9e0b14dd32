"""Standard output and error for a live rig, which cannot wait for a paused terminal or a full pipe."""

import os
import select
import threading
from collections.abc import Callable
from contextlib import suppress

from keyrig.storage.background import InThread

MAX_QUEUED_BYTES = 1 << 20


class OutputQueue:
    """Writes whole lines to a descriptor in the background. What does not fit is dropped, and counted."""

    def __init__(self, descriptor: int, on_dropped: Callable[[int], object]) -> None:
        self.dropped = 0
        self._descriptor = descriptor
        self._on_dropped = on_dropped
        self._reported = 0
        self._waiting = bytearray()
        self._lock = threading.Lock()
        self._background = InThread(f"output {descriptor}")

    def put(self, line: bytes) -> None:
        with self._lock:
            was_empty = not self._waiting
            if not was_empty and len(self._waiting) + len(line) > MAX_QUEUED_BYTES:
                self.dropped += 1
                return
            self._waiting += line
        if was_empty:
            self._background.submit(self._drain)

    def close(self, timeout_s: float) -> None:
        self._background.submit(self._drain)  # for a report that the last drain put here
        self._background.close(timeout_s)

    def _drain(self) -> None:
        with self._lock:
            data, self._waiting = memoryview(self._waiting), bytearray()
        with suppress(OSError):  # the reader has gone, which is no reason to stop the rig
            while data:
                select.select((), (self._descriptor,), ())  # whoever shares it may have made it non-blocking
                with suppress(BlockingIOError):
                    data = data[os.write(self._descriptor, data) :]
        if (dropped := self.dropped) > self._reported:
            count, self._reported = dropped - self._reported, dropped
            self._on_dropped(count)
