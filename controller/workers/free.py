"""Workers in real time. The main process never waits for one.

A worker is given events, time and messages in the order that the main process met them, so its timers are
right however far behind it is. What it sends counts from when it reaches the main process.
"""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from typing import Any

from keyrig.rules.plan.program import Program
from keyrig.rules.records import Failure, Record
from keyrig.workers.effects import MAIN, Effect, Position
from keyrig.workers.link import Link, WorkerDied, wait
from keyrig.workers.messages import Draw, pack
from keyrig.workers.shard import NO_POSITION
from keyrig.workers.spread import SpreadRunner
from keyrig.workers.traffic import Share

MAX_QUEUED_BYTES = 8 << 20  # for one worker, counting what it has read but not yet done
PATIENCE_S = 5.0  # how long a stopping rig waits for its workers to catch up
_INTAKE_BYTES = 8192  # from one worker in one step of the loop: about a millisecond's work


class FreeRunner(SpreadRunner):
    def __init__(self, program: Program, sink: Callable[[Record], object], share: Share) -> None:
        self._sink = sink
        self._position = NO_POSITION
        self._played: dict[int, Position] = {}  # by each worker that was given the present event batch
        self._queued: dict[int, deque[int]] = defaultdict(deque)  # the size of each unanswered command
        self._queued_bytes: Counter[int] = Counter()
        self._missed: dict[int, int] = {}  # by each worker that is now being passed over
        self._lost = 0
        self._deaths: list[str] = []
        self._give_up_at: float | None = None
        super().__init__(program, sink, share)

    def advance(self, to_ns: int) -> None:
        super().advance(to_ns)
        self._exchange()

    def watched(self) -> list[tuple[int, int]]:
        return [link.watch() for link in self.links.values()]

    def faults(self) -> list[str]:
        return [*self._deaths, *(f"worker {number} cannot keep up" for number in self._missed)]

    def statistics(self) -> dict[str, int]:
        return super().statistics() | {"workers": len(self.links), "lost_by_workers": self._lost}

    def finish(self) -> None:
        self._give_up_at = time.monotonic() + PATIENCE_S
        for link in self.links.values():
            self._bring_up(link)
        self._catch_up()
        super().finish()
        for number, link in self.links.items():
            if link.unanswered:
                self._fail(
                    f"worker {number} was still behind after {PATIENCE_S:g} s, and its work is left undone"
                )
            if number in self._missed:
                self._fail(f"worker {number} missed {self._missed[number]:,} events")

    def _settle_finish(self) -> None:
        super()._settle_finish()
        self._catch_up()

    def _catch_up(self) -> None:
        while self._give_up_at and any(link.unanswered for link in self.links.values()):
            if (left_s := self._give_up_at - time.monotonic()) <= 0:
                return
            wait(self.watched(), left_s)
            self._exchange()

    def _timers(self) -> list[tuple[int, int, int, int]]:
        """A worker that is busy will say anew when it wants to be woken."""
        busy = {number for number, link in self.links.items() if link.unanswered}
        return [timer for timer in super()._timers() if timer[-1] not in busy]

    def _play(self, event_batch: bytes, objects: list[Any], events: int, horizon_ns: int) -> None:
        self._played = {}
        for number, link in self.links.items():
            if number in self._missed and self._queued_bytes[number] <= MAX_QUEUED_BYTES // 2:
                missed = self._missed.pop(number)
                self._fail(f"worker {number} is taking events again, after missing {missed:,}")
                self._command(link, "lose", missed)
            if self._has_room(number, events):
                self._played[number] = NO_POSITION
                if event_batch:
                    self._command(link, "load", event_batch, objects)
        self.shard.load(event_batch, objects)
        for position, effects in self.shard.play(len(event_batch), horizon_ns, 0):
            self._position = position
            self._settle(effects)
        self._position = len(event_batch), horizon_ns
        due = {timer[-1] for timer in self._timers() if timer[0] <= horizon_ns}
        for number, link in self.links.items():
            if event_batch or number in due:
                self._bring_up(link)

    def _bring_up(self, link: Link) -> None:
        """Have a worker play as far as the main process has."""
        if self._played.get(link.number, self._position) != self._position:
            self._played[link.number] = self._position
            self._command(link, "play", *self._position, 0)

    def _settle(self, effects: list[Effect], is_loading: bool = False) -> None:
        self.exchange.begin_turn()
        while effects:
            waves, effects = self.exchange.sort(effects), []
            rest = self.core.now_ns, self.exchange.turn, 0, is_loading
            for number, link in self.links.items():
                wave = waves.get(number)
                if wave and self._has_room(number, len(wave)):
                    self._bring_up(link)
                    self._command(link, "deliver", wave, *rest)
            if MAIN in waves:  # last, since its rules may change the values that they are given
                for _, answers in self.shard.deliver(waves[MAIN], *rest):
                    effects += answers

    def _has_room(self, number: int, events: int) -> bool:
        """If not, the events are counted as lost."""
        if number not in self._missed:
            if self._queued_bytes[number] <= MAX_QUEUED_BYTES:
                return True
            self._fail(f"worker {number} cannot keep up, and is missing events: its monitors are too slow")
        self._missed[number] = self._missed.get(number, 0) + events
        self._lost += events
        return False

    def _command(self, link: Link, *command: object) -> None:
        link.command(packed := pack(command))
        self._queued[link.number].append(len(packed))
        self._queued_bytes[link.number] += len(packed)

    def _exchange(self) -> None:
        """Take in a little from each worker, so that a flood from one cannot hold up the keys."""
        for link in list(self.links.values()):
            try:
                link.read(_INTAKE_BYTES)
            except WorkerDied as error:
                del self.links[link.number]
                self._missed.pop(link.number, None)
                self._deaths.append(str(error))
                self._fail(f"{error}. Its contexts are gone until the rules are reloaded")
            while frame := link.take():
                if isinstance(frame, Draw):
                    link.tell(self._next_number(frame.counter))
                    continue
                if frame.is_last:
                    self._queued_bytes[link.number] -= self._queued[link.number].popleft()
                for _, effects in frame.turns:
                    self._settle(effects)
        for link in self.links.values():
            link.flush()

    def _fail(self, text: str) -> None:
        self._sink(Failure(self.core.now_ns, "workers", text))
