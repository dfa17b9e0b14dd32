"""A pseudo-terminal that stands where a serial board would be."""

import os
import re
import select
import tty
from pathlib import Path


class VirtualBoard:
    """While it is plugged in, `port` is a path that a feed can open."""

    def __init__(self, port: Path) -> None:
        self.port = port
        self.lines_ended = 0  # empty ones are no lines to a feed, and are not counted
        self._ends: tuple[int, int] | None = None
        self._in_a_line = False

    def plug(self) -> None:
        self._ends = os.openpty()
        tty.setraw(self._ends[1])
        self.port.symlink_to(os.ttyname(self._ends[1]))

    def unplug(self) -> None:
        if self._ends:
            self.port.unlink()
            for end in self._ends:
                os.close(end)
            self.lines_ended += self._in_a_line
            self._ends, self._in_a_line = None, False

    def send(self, data: bytes) -> None:
        assert self._ends
        with open(self._ends[0], "wb", closefd=False) as port:
            port.write(data)
        *ended, rest = re.split(rb"[\r\n]", b"." * self._in_a_line + data)
        self.lines_ended += sum(map(bool, ended))
        self._in_a_line = bool(rest)

    def has_unread_bytes(self) -> bool:
        assert self._ends
        return bool(select.select([self._ends[1]], [], [], 0)[0])
