"""The rig, for use from Python."""

import shutil
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from msgspec.structs import replace

from keyrig.config import load as load_config
from keyrig.config import paths
from keyrig.errors import RigError
from keyrig.live.console import Diagnostics
from keyrig.live.host_events import event_line
from keyrig.live.real_time import Live
from keyrig.live.status import Status
from keyrig.observer import Observer
from keyrig.rules.errors import Source
from keyrig.rules.languages.loading import load as load_rules
from keyrig.rules.records import Record
from keyrig.storage.orders import Written

MAX_REMEMBERED = 10_000  # records, and as many orders

Answer = TypeVar("Answer")


class _Memory(Observer):
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.records: deque[Record] = deque(maxlen=MAX_REMEMBERED)
        self.orders: deque[Written] = deque(maxlen=MAX_REMEMBERED)
        self.order_count = 0
        self.ended = False

    def record(self, record: Record) -> None:
        with self.changed:
            self.records.append(record)

    def written(self, order: Written) -> None:
        with self.changed:
            self.orders.append(order)
            self.order_count += 1
            self.changed.notify_all()


class Rig:
    """Watches the pins, in a thread of its own, until its `with` block ends.

    With no arguments it is `keyrig run`: keys on GPIO 17 and 27, Fire on 22, the LED on 24.

        pins = MockFactory()
        with Rig(pin_factory=pins, orders_dir=folder) as rig:
            for number in (17, 27, 22):
                pins.pin(number).drive_low()
            rig.wait_for_orders(1)

    Leaving the block judges the presses already made, writes their orders and turns the LEDs off.

    rules: rule files, in place of the config's or the shipped rule.
    pin_factory: a gpiozero pin factory, in place of the config's backend.
    config: a config file. None is looked for.
    orders_dir: in place of the config's, or of `orders` in the current folder.
    recordings_dir: in place of the config's, or of a temporary folder that goes when the Rig does.
    streams, actions: dataclasses and functions that ON/WHEN/THEN rules may use.
    explain: explain every attempt that does not fire, not only the near misses of flows.
    observers: each is told of lines, records, orders and LEDs as they happen.
    workers: how many processes run the contexts of monitors, in place of the config's, or of 1.
    """

    def __init__(
        self,
        *rules: str | Path | Source,
        pin_factory: Any = None,
        config: str | Path | None = None,
        orders_dir: str | Path | None = None,
        recordings_dir: str | Path | None = None,
        streams: Iterable[type] = (),
        actions: Mapping[str, Callable[..., object]] | None = None,
        explain: bool = False,
        observers: Iterable[Observer] = (),
        workers: int | None = None,
    ) -> None:
        settings = load_config(config).overridden(orders=orders_dir, recordings=recordings_dir)
        settings = settings.with_workers(workers)
        self._rules = rules or settings.rules
        self._load = partial(load_rules, setup=settings.setup, streams=tuple(streams), actions=actions)
        self._program = self._load(self._rules)
        if "recordings" not in settings.stated:
            scratch = tempfile.mkdtemp(prefix="keyrig-")
            weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
            settings = replace(settings, recordings=Path(scratch))
        self._settings = settings
        self._pin_factory = pin_factory
        self._explain = explain
        self._observers = tuple(observers)
        self._memory = _Memory()
        self._live: Live | None = None
        self._error: BaseException | None = None

    def __enter__(self) -> Self:
        if self._live is not None:
            raise RigError("a Rig runs once: make a new one")
        # A test suite makes a new temporary folder for each rig, and each would leave a spare behind.
        lasting = not self._settings.orders.resolve().is_relative_to(Path(tempfile.gettempdir()).resolve())
        with ExitStack() as held:
            live = Live(
                self._settings,
                self._program,
                pin_factory=self._pin_factory,
                observers=(self._memory, held.enter_context(Diagnostics()), *self._observers),
                explain=self._explain,
                status_socket=self._settings.status_socket
                if "status_socket" in self._settings.stated
                else None,
                spare_counters=paths.spare_counters(self._settings.path) if lasting else None,
            )
            self._live = held.enter_context(live)
            self._thread = threading.Thread(
                target=self._run, args=(live, held.pop_all()), name="keyrig", daemon=True
            )
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()
            self._thread.join()
        if self._error:
            raise self._error

    @property
    def orders(self) -> list[Written]:
        """The orders that are on disk, oldest first."""
        with self._memory.changed:
            return list(self._memory.orders)

    @property
    def records(self) -> list[Record]:
        """What the rules have put out, oldest first."""
        with self._memory.changed:
            return list(self._memory.records)

    @property
    def recording(self) -> Path | None:
        """The recording of this run, or of its latest reload. It is complete once the block has ended."""
        return self._live.recorder.path if self._live else None

    def wait_for_orders(self, count: int = 1, timeout: float | None = 10.0) -> list[Written]:
        """Wait until `count` orders in all are on disk and their LED is lit, or raise TimeoutError."""
        memory = self._memory
        self._running()
        with memory.changed:
            if not memory.changed.wait_for(lambda: memory.order_count >= count or memory.ended, timeout):
                raise TimeoutError(f"{memory.order_count} of {count} orders were written within {timeout} s")
        self.status()  # answered only once the step that wrote the order has ended
        return self.orders

    def status(self) -> Status:
        """What `keyrig status` would show."""
        live = self._running()
        answer: Future[Status] = self._question()
        live.call(lambda: answer.set_result(live.status()))
        return self._await(answer)

    def send(self, event: object, *fields: object, channel: str = "") -> None:
        """Add an event now: a name and its fields in order, or an instance of one of the `streams`."""
        live = self._running()
        live.loop.capture.insert(event_line(live.loop.runner.program.catalog, event, fields, channel))

    def reload(self, *rules: str | Path | Source) -> None:
        """Read the rule files again, or change to others. Wrong ones raise, and the old ones go on."""
        wanted = rules or self._rules
        live = self._running()
        answer: Future[Exception | None] = self._question()
        live.reload(partial(self._load, wanted), answer.set_result)
        if error := self._await(answer):
            raise error
        self._rules = wanted

    def _running(self) -> Live:
        if self._live is None or self._memory.ended:
            raise self._error or RigError("the rig is not running: use it inside its `with` block")
        return self._live

    def _question(self) -> Future[Any]:
        if threading.current_thread() is self._thread:
            raise RigError("an action or an observer cannot wait for the rig that is calling it")
        return Future()

    def _await(self, answer: Future[Answer]) -> Answer:
        while True:
            try:
                return answer.result(timeout=0.1)
            except TimeoutError:
                self._running()

    def _run(self, live: Live, held: ExitStack) -> None:
        try:
            with held:
                live.run()
            self._error = live.loop.observer_error
        except BaseException as error:  # raised again in the thread that owns the Rig
            self._error = error
        with self._memory.changed:
            self._memory.ended = True
            self._memory.changed.notify_all()
