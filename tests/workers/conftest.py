import contextlib
import socket
import threading

import pytest

from keyrig.workers import link
from keyrig.workers.__main__ import Worker
from tests.controller.conftest import start_keyrig

__all__ = ["start_keyrig"]


class WorkerThread(threading.Thread):
    """Stands in for Popen: the real worker over its real socket, without waiting for Python to start."""

    pid = 0  # no process, so it never counts as hung
    stdin = None

    def __init__(self, command, *, pass_fds, **_):
        super().__init__(daemon=True)
        self.line = socket.socket(fileno=socket.dup(pass_fds[0]))
        self.start()

    def run(self):
        with self.line, contextlib.suppress(ConnectionError):
            Worker(self.line).serve()

    def kill(self):
        with contextlib.suppress(OSError):
            self.line.shutdown(socket.SHUT_RDWR)

    def poll(self):
        return None if self.is_alive() else 1

    def wait(self, timeout):
        self.join()
        return 1


@pytest.fixture
def in_threads(monkeypatch):
    monkeypatch.setattr(link.subprocess, "Popen", WorkerThread)
