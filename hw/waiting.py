"""Sleeping on descriptors."""

import select
from collections.abc import Iterable


def wait_readable(fds: Iterable[int], timeout_s: float | None = None) -> None:
    # select() would fail in a host program that has more than 1023 files open.
    poller = select.poll()
    for fd in fds:
        poller.register(fd, select.POLLIN)
    poller.poll(None if timeout_s is None else timeout_s * 1000)
