"""The main process's end of one worker. Nothing but `wait` blocks."""

import select
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

from keyrig.errors import RigError
from keyrig.rules.languages.monitors.running.values import Context
from keyrig.workers.messages import READ_BYTES, Draw, Report, Unpacker, pack
from keyrig.workers.shard import Timer

_DYING_S = 0.05  # a socket closes a moment before its process has a status


class WorkerDied(RigError):
    pass


class Link:
    def __init__(self, number: int, context: Callable[[int, str, bool], Context]) -> None:
        self.number = number
        self.unsent = bytearray()
        self.unanswered = 0  # commands
        self.timer: Timer | None = None  # as last reported
        self.step = 0
        self._unpacker = Unpacker(context)
        try:
            self._line, theirs = socket.socketpair()
            with theirs:
                # A new program, not a fork: it has none of the rig's threads, pins, ports or locks.
                self.process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "keyrig.workers", str(theirs.fileno())],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    process_group=0,  # out of reach of Ctrl-C; a new session would escape its niceness
                )
        except OSError as error:
            raise RigError(f"worker {number} cannot be started: {error.strerror}. Use fewer") from None
        self._line.setblocking(False)

    def watch(self) -> tuple[int, int]:
        """What to poll for."""
        return self._line.fileno(), select.POLLIN | (select.POLLOUT if self.unsent else 0)

    def command(self, packed: bytes) -> None:
        self.unsent += packed
        self.unanswered += 1

    def tell(self, frame: object) -> None:
        self.unsent += pack(frame)
        self.flush()

    def flush(self) -> None:
        # If the worker has died, reading will find out, after its last words.
        with suppress(BlockingIOError, ConnectionError):
            while self.unsent:
                del self.unsent[: self._line.send(self.unsent, socket.MSG_NOSIGNAL)]

    def read(self, most_bytes: int = READ_BYTES) -> None:
        try:
            data = self._line.recv(most_bytes)
        except BlockingIOError:
            return
        except ConnectionError:
            data = b""
        if not data:
            raise WorkerDied(f"worker {self.number} {self._end()}")
        self._unpacker.data += data

    def take(self) -> Report | Draw | None:
        """The next frame that has been read."""
        frame: Report | Draw | None = self._unpacker.next()
        if isinstance(frame, Report):
            self.timer, self.step = frame.timer, frame.step
            self.unanswered -= frame.is_last
        return frame

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()
        self._line.close()

    def _end(self) -> str:
        try:
            status = self.process.wait(_DYING_S)
        except subprocess.TimeoutExpired:
            return "has died"
        if status == -signal.SIGKILL:
            return "was killed, perhaps for lack of memory"
        return f"died of signal {-status}" if status < 0 else f"ended with status {status}"


def wait(watched: list[tuple[int, int]], timeout_s: float | None = None) -> None:
    waiting = select.poll()
    for descriptor, events in watched:
        waiting.register(descriptor, events)
    waiting.poll(None if timeout_s is None else max(timeout_s, 0) * 1000)
