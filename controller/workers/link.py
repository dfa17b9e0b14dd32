"""The main process's end of one worker. A worker is only spoken to while it waits, so neither blocks both."""

import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from keyrig.errors import RigError
from keyrig.rules.languages.monitors.running.values import Context
from keyrig.workers.effects import Turn
from keyrig.workers.messages import READ_BYTES, Draw, Report, Unpacker
from keyrig.workers.shard import Timer

_LOOK_S = 0.05  # between looks at a worker that has not answered
_IDLE_LOOKS = 5  # in a row, after which it counts as hung
_DISK_LOOKS = 100  # likewise while it waits for the disk: an SD card can stall for seconds

Result = TypeVar("Result")


class Link:
    """Once its worker is lost, it takes every command and answers that nothing happened."""

    def __init__(
        self, number: int, context: Callable[[int, str, bool], Context], on_lost: Callable[[str], object]
    ) -> None:
        self.number, self._on_lost = number, on_lost
        self.fault: str | None = None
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
                    process_group=0,  # out of reach of Ctrl-C
                )
        except OSError as error:
            raise RigError(f"worker {number} cannot be started: {error.strerror}. Use fewer") from None
        self._line.settimeout(_LOOK_S)

    def send(self, packed: bytes) -> None:
        rest = memoryview(packed)
        while rest and (sent := self._wait_for(self._line.send, rest, socket.MSG_NOSIGNAL)):
            rest = rest[sent:]

    def receive(self) -> Report | Draw:
        while self.fault or (unpacked := self._unpacker.next()) is None:
            if not (data := self._wait_for(self._line.recv, READ_BYTES)):
                return Report([], True, None, self.step)
            self._unpacker.data += data
        frame: Report | Draw = unpacked
        if isinstance(frame, Report):
            self.timer, self.step = frame.timer, frame.step
        return frame

    def turns(self) -> Iterator[Turn]:
        """The answer to a command that draws no number."""
        while True:
            report = self.receive()
            assert isinstance(report, Report), "drawing a number is urgent"
            yield from report.turns
            if report.is_last:
                return

    def notice_death(self) -> None:
        if not self.fault and self.process.poll() is not None:
            self._lose(self._cause_of_death())

    def close(self) -> None:
        self.process.kill()
        with suppress(subprocess.TimeoutExpired):  # not even SIGKILL ends a wait for the disk
            self.process.wait(_LOOK_S * _IDLE_LOOKS)
        if self.process.stdin:
            self.process.stdin.close()
        self._line.close()

    def _wait_for(self, transfer: Callable[..., Result], *arguments: object) -> Result | None:
        """Wait as long as the worker computes. No one timeout would suit both a PC and a busy Pi Zero."""
        idle_looks, ticks_before = 0, -1
        while not self.fault:
            try:
                if result := transfer(*arguments):
                    return result
                self._lose(self._cause_of_death())
            except ConnectionError:
                self._lose(self._cause_of_death())
            except TimeoutError:
                state, ticks = _activity(self.process.pid)
                idle_looks = 0 if state == "R" or ticks > ticks_before else idle_looks + 1
                ticks_before = ticks
                if idle_looks >= (_DISK_LOOKS if state == "D" else _IDLE_LOOKS):
                    self._lose("hung, and was ended")
        return None

    def _lose(self, cause: str) -> None:
        self.fault, self.timer = f"worker {self.number} {cause}", None
        self.process.kill()
        self._on_lost(self.fault)

    def _cause_of_death(self) -> str:
        try:
            status = self.process.wait(_LOOK_S)  # a socket closes a moment before its process has a status
        except subprocess.TimeoutExpired:
            return "has died"
        if status == -signal.SIGKILL:
            return "was killed, perhaps for lack of memory"
        return f"died of signal {-status}" if status < 0 else f"ended with status {status}"


def _activity(pid: int) -> tuple[str, int]:
    """A process's state and CPU time, as in proc(5). One that cannot be seen is taken to be running."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    except OSError:
        return "R", 0
    return fields[0], int(fields[11]) + int(fields[12])
