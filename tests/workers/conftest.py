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

    def __init__(self, command, *, pass_fds, **_):
        super().__init__(daemon=True)
        self.line = socket.socket(fileno=socket.dup(pass_fds[0]))
        self.start()

    def run(self):
        with self.line, contextlib.suppress(ConnectionError):
            Worker(self.line).serve()

    def kill(self):
        self.line.shutdown(socket.SHUT_RDWR)

    def wait(self, timeout):
        return 1

    def communicate(self):
        self.join()


@pytest.fixture
def in_threads(monkeypatch):
    monkeypatch.setattr(link.subprocess, "Popen", WorkerThread)
