"""Runs the loop in real time: claims the pins, sleeps between steps, reloads, and stops in good order."""

import select
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Self

from keyrig.config.settings import Config
from keyrig.config.wiring import open_capture
from keyrig.errors import RigError
from keyrig.live.loop import Loop
from keyrig.live.notify import Notifier
from keyrig.live.status import Status, StatusServer
from keyrig.live.status_report import status_of
from keyrig.observer import Observer
from keyrig.rules.errors import InputError
from keyrig.rules.plan.durations import SECOND_NS
from keyrig.rules.plan.program import Program
from keyrig.rules.run.record_text import encode_jsonl
from keyrig.storage import disk
from keyrig.storage.background import InThread
from keyrig.storage.orders import OrderFolder
from keyrig.storage.outbox import Outbox
from keyrig.storage.recorder import Recorder

LONGEST_SETTLING_NS = SECOND_NS  # how long a chattering contact may put off a stop or a reload
PATIENCE_S = 10.0  # how long a stopping rig waits for a slow disk to take one more order
PATIENCE_WITH_ERRORS_S = 3.0
RECORDING_PATIENCE_S = 3.0


class Live:
    """Enter it to claim the pins, then call `run`. `stop`, `reload` and `call` are for any thread."""

    def __init__(
        self,
        config: Config,
        program: Program,
        *,
        pin_factory: Any = None,
        observers: Sequence[Observer] = (),
        explain: bool = False,
        notifier: Notifier | None = None,
        status_socket: Path | None = None,
        spare_counters: Path | None = None,
    ) -> None:
        self.reload_error: str | None = None
        self._config = config
        self._program = program
        self._pin_factory = pin_factory
        self._make_loop = partial(Loop, observers=observers, explain=explain)
        self._notifier = notifier or Notifier({})
        self._status_socket = status_socket
        self._folder = OrderFolder(config.orders, spare_counters)
        self._server: StatusServer | None = None
        self._calls: deque[Callable[[], object]] = deque()
        self._wake: Callable[[], object] = lambda: None
        self._stop_wanted = False

    def __enter__(self) -> Self:
        with ExitStack() as held:
            capture = held.enter_context(open_capture(self._config, self._pin_factory))
            self._folder.prepare()
            self._wake = capture.wake
            held.callback(setattr, self, "_wake", lambda: None)
            self._began_ns = capture.zero_ns
            outbox = Outbox(self._folder, InThread("orders"), lambda: self._wake())
            held.callback(outbox.close)
            self.recorder = Recorder(
                self._config.recordings, self._config.recordings_limit, InThread("recording")
            )
            held.callback(self.recorder.close, RECORDING_PATIENCE_S)
            self._loader = InThread("reload")
            held.callback(self._loader.close, 0)
            self.loop = self._make_loop(self._config, self._program, capture, outbox, self.recorder)
            held.callback(self.loop.lights.switch_off)
            held.callback(lambda: self.loop.runner.close())
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def run(self) -> None:
        """Return once stopped. RigError if an order could not be written."""
        try:
            self._listen()
            self._notifier.ready()
            while not self._stop_wanted:
                self._turn()
                while self._calls:
                    self._calls.popleft()()
            self._notifier.stopping()
            self._settle()
            self.loop.finish()
        finally:
            self.loop.judging = False  # even after an error, what has been decided gets written
            self.loop.runner.close()
            if self._server:
                self._server.close()
            self._write_pending_orders()

    def stop(self) -> None:
        self._stop_wanted = True
        self._wake()

    def call(self, job: Callable[[], object]) -> None:
        """Run `job` in the loop's thread, after the next step."""
        self._calls.append(job)
        self._wake()

    def reload(self, load: Callable[[], Program], done: Callable[[Exception | None], object] = bool) -> None:
        """Load rules in the background, while the old ones go on judging, and then change over."""

        def compile_rules() -> None:
            self._notifier.reloading()
            try:
                self.call(partial(self._change_over, load(), done))
            except Exception as error:
                self.call(partial(self._reloaded, error, done))

        self.call(partial(self._loader.submit, compile_rules))

    def status(self) -> Status:
        backend = self._config.gpio.backend
        if self._pin_factory is not None:
            backend = f"gpiozero ({type(self._pin_factory).__name__})"
        uptime_ns = self.loop.capture.zero_ns + self.loop.horizon_ns - self._began_ns
        return status_of(self.loop, backend, uptime_ns, self.reload_error)

    def _listen(self) -> None:
        if self._status_socket:
            try:
                self._server = StatusServer(self._status_socket)
            except OSError as error:
                self.loop.notice(
                    f"`keyrig status` will not find this rig: {self._status_socket}: {disk.cause(error)}. "
                    "Give it a socket of its own with --status-socket"
                )

    def _turn(self, at_latest_ns: int | None = None) -> None:
        loop, capture = self.loop, self.loop.capture
        self._tell_systemd()
        watchdog_ns = self._notifier.next_due_ns()
        times = (loop.next_due_ns(), at_latest_ns, watchdog_ns and watchdog_ns - capture.zero_ns)
        timeout_s = capture.timeout(min(time for time in times if time is not None))
        waiting = select.poll()
        waiting.register(capture.fileno(), select.POLLIN)
        if self._server:
            waiting.register(self._server.fileno(), select.POLLIN)
        for descriptor, events in loop.runner.watched():
            waiting.register(descriptor, events)
        readable = dict(waiting.poll(None if timeout_s is None else timeout_s * 1000))
        loop.step()
        if self._server and self._server.fileno() in readable:
            self._server.answer(self.status)

    def _tell_systemd(self) -> None:
        loop = self.loop
        self._notifier.progress(loop.capture.zero_ns + loop.horizon_ns)
        if faults := loop.faults():
            self._notifier.status(f"Fault: {'; '.join(faults)}")
        else:
            old = "; the last reload failed, so the old rules apply" if self.reload_error else ""
            self._notifier.status(f"Watching; orders written: {loop.outbox.written}{old}")

    def _settle(self) -> None:
        """Judge the presses that have been made, although their debounce time has not yet passed."""
        asked_ns = self.loop.capture.now_ns()
        while self.loop.horizon_ns <= asked_ns:
            self._turn(asked_ns + 1)
        give_up_ns = max(asked_ns, self.loop.settled_ns()) + LONGEST_SETTLING_NS
        while self.loop.horizon_ns < (until_ns := min(self.loop.settled_ns(), give_up_ns)):
            self._turn(until_ns)

    def _change_over(self, program: Program, done: Callable[[Exception | None], object]) -> None:
        self._settle()
        try:
            self.loop.reload(program)
        except (InputError, RigError) as error:
            self._reloaded(error, done)
        else:
            self._reloaded(None, done)

    def _reloaded(self, error: Exception | None, done: Callable[[Exception | None], object]) -> None:
        self.reload_error = None if error is None else str(error)
        self.loop.notice(f"reload failed, so the old rules go on: {error}" if error else "rules reloaded")
        self._tell_systemd()
        self._notifier.ready()
        done(error)

    def _write_pending_orders(self) -> None:
        outbox = self.loop.outbox
        written, since = outbox.written, time.monotonic()
        self.loop.step()
        while outbox:
            if outbox.written > written:
                written, since = outbox.written, time.monotonic()
                self._notifier.progress(time.monotonic_ns())
            if time.monotonic() - since > (PATIENCE_WITH_ERRORS_S if outbox.failing else PATIENCE_S):
                orders = encode_jsonl(outbox.unwritten()).decode().rstrip()
                raise RigError(
                    f"stopped although {outbox.fault or 'the disk is slow'}\nNot written:\n{orders}"
                )
            time.sleep(0.002)
            self.loop.step()
