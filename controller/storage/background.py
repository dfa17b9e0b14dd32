"""Somewhere to do what may block, so that a slow disk or reader never holds up the loop."""

import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Protocol


class Background(Protocol):
    """Runs jobs one at a time, in the order given. A job deals with its own errors."""

    def submit(self, job: Callable[[], object]) -> None: ...

    def close(self, timeout_s: float) -> bool:
        """Wait for the jobs to end, and say whether they have."""


class InThread:
    """If a job raises all the same, `on_failure` hears of the first, in this thread, which goes on.

    With no `on_failure` the thread ends, and `threading.excepthook` hears of it.
    """

    def __init__(self, name: str, on_failure: Callable[[str], object] | None = None) -> None:
        self._name, self._on_failure = name, on_failure
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        # A daemon, since a write that never returns must not keep the process alive.
        self._thread = threading.Thread(target=self._work, name=f"keyrig {name}", daemon=True)
        self._thread.start()

    def submit(self, job: Callable[[], object]) -> None:
        self._jobs.put(job)

    def close(self, timeout_s: float) -> bool:
        self._jobs.put(None)
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def _work(self) -> None:
        has_failed = False
        while job := self._jobs.get():
            try:
                job()
            except BaseException as error:
                if not self._on_failure:
                    raise
                if not has_failed:
                    has_failed, cause = True, f"{type(error).__name__}: {error}"
                    self._on_failure(f"a job of the {self._name} thread failed: {cause}")


class Inline:
    """Runs each job at once: for virtual time, in which nothing blocks."""

    def submit(self, job: Callable[[], object]) -> None:
        job()

    def close(self, timeout_s: float) -> bool:
        return True
