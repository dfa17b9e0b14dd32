"""Workers in virtual time, with the results that one process would give.

Up to the next urgent event or timer (see traffic.py) nothing can reach a worker. The workers
glide through that stretch on their own, and the main process follows, taking in what they did at the turn
when they did it. An urgent turn is taken by all together, one wave at a time.
"""

import heapq
import select
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from keyrig.rules import _core
from keyrig.rules.languages.monitors.running.values import Counter
from keyrig.rules.plan.program import Program
from keyrig.rules.records import Record
from keyrig.workers.effects import MAIN, Effect, Place, Subscription, Turn, Wave
from keyrig.workers.link import Link, wait
from keyrig.workers.messages import Draw, Report, pack
from keyrig.workers.spread import SpreadRunner
from keyrig.workers.traffic import Share

_NEVER_NS = _core.MAX_TIME_NS + 1
_FIRST = itemgetter(0)


class InStepRunner(SpreadRunner):
    def __init__(self, program: Program, sink: Callable[[Record], object], share: Share) -> None:
        self._least_step = 0
        self._is_gliding = False
        self._working: dict[Link, Draw | None] = {}  # on this wave, with the number that each waits for
        self._answers: dict[int, list[Effect]] = {}
        self._postponed: list[dict[int, Wave]] = []
        super().__init__(program, sink, share)

    def _play(self, event_batch: bytes, objects: list[Any], events: int, horizon_ns: int) -> None:
        traffic, at = self.share.traffic, 0
        if event_batch:
            self.shard.load(event_batch, objects)
            self._tell_all("load", event_batch, objects)
        while True:
            due_ns = self._due_ns() if traffic.urgent_timers else _NEVER_NS
            stop, after, stamp_ns = self.core.scan(event_batch, at, traffic.urgent, due_ns)
            limit_ns = horizon_ns if stop == len(event_batch) else stamp_ns
            self._glide(at, stop, min(limit_ns, due_ns - 1))
            at = stop
            if due_ns <= limit_ns:
                first = min(self._timers(), default=None)
                if first and first[0] == due_ns:
                    waited_for_events = first[1] < 0
                    self.core.begin_turn(due_ns - waited_for_events)
                    self._settle(self._together({first[-1]: ("fire", self._step())}))
            elif stop < len(event_batch):
                at = after
                self._settle(
                    self._together(dict.fromkeys((MAIN, *self.links), ("play", at, -1, self._step())))
                )
            else:
                return

    def _glide(self, start: int, stop: int, until_ns: int) -> None:
        if start == stop and self._due_ns() > until_ns:
            self.core.begin_turn(until_ns)
            return
        step = self._step()
        self._tell_all("play", stop, until_ns, step, True)
        self._is_gliding = True
        turns = heapq.merge(*map(self._turns, self.links.values()), key=_FIRST)
        for position, group in groupby(turns, key=_FIRST):
            is_event = position[1] < 0
            own: list[Effect] = []
            for reached, effects in self.shard.play(position[0], position[1], step):
                if is_event and reached == position:
                    own = effects
                else:
                    self._settle(effects)
            if is_event:
                self._settle(_in_order([own, *(effects for _, effects in group)]))
            else:
                for _, effects in group:
                    self._settle(effects)
        for _, effects in self.shard.play(stop, until_ns, step):
            self._settle(effects)
        self._is_gliding = False
        while self._postponed:
            self._settle(self._deliver(self._postponed.pop(0), False))

    def _settle(self, effects: list[Effect], is_loading: bool = False) -> None:
        self.exchange.begin_turn()
        while effects and (waves := self.exchange.sort(effects)):
            if self._is_gliding and waves.keys() != {MAIN}:
                # Only a monitor's stop at a limit comes unannounced. Workers hear of it when they can.
                self._postponed.append(
                    {number: waves.pop(number) for number in self.links if number in waves}
                )
            effects = self._deliver(waves, is_loading)

    def _deliver(self, waves: dict[int, Wave], is_loading: bool) -> list[Effect]:
        step = self._step()
        rest = self.core.now_ns, self.exchange.turn, step, is_loading
        commands = {}
        for process, wave in waves.items():
            if process != MAIN and all(isinstance(message, Subscription) for _, _, message in wave):
                # No rule runs, so there is no answer to wait for.
                link = self.links[process]
                link.command(pack(("deliver", wave, *rest)))
                self._least_step = max(self._least_step, step + wave[-1][0])
            else:
                commands[process] = "deliver", wave, *rest
        return self._together(commands)

    def _together(self, commands: dict[int, tuple[Any, ...]]) -> list[Effect]:
        """Have each process carry out its command, and put their effects in the order of a single process."""
        self._answers = {process: [] for process in commands}
        for process, command in commands.items():
            if link := self.links.get(process):
                link.command(pack(command))
                link.flush()
                self._working[link] = None
        if MAIN in commands:
            name, *arguments = commands[MAIN]
            for _, effects in getattr(self.shard, name)(*arguments):
                self._answers[MAIN] += effects
        self._gather(None)
        return _in_order(self._answers.values())

    def _draw(self, place: Place, counter: Counter) -> int:
        self._gather(place)
        return self._next_number(counter)

    def _gather(self, before: Place | None) -> None:
        """Wait until each worker is done, or wants a number at a later place. Numbers go out in order."""
        while True:
            while busy := next((link for link, draw in self._working.items() if draw is None), None):
                frame = self._receive(busy)
                if isinstance(frame, Draw):
                    self._working[busy] = frame
                    continue
                for _, effects in frame.turns:
                    self._answers[busy.number] += effects
                if not busy.unanswered:
                    del self._working[busy]
            draws = [(draw.place, link.number, draw.counter) for link, draw in self._working.items() if draw]
            if not draws or (before is not None and min(draws)[0] >= before):
                return
            _, number, counter = min(draws)
            self.links[number].tell(self._next_number(counter))
            self._working[self.links[number]] = None

    def _tell_all(self, *command: object) -> None:
        packed = pack(command)
        for link in self.links.values():
            link.command(packed)
            link.flush()

    def _turns(self, link: Link) -> Iterator[Turn]:
        while link.unanswered:
            report = self._receive(link)
            assert isinstance(report, Report), "drawing a number is urgent"
            yield from report.turns

    def _receive(self, link: Link) -> Report | Draw:
        while (frame := link.take()) is None:
            sending = [each for each in self.links.values() if each.unsent and each is not link]
            wait([link.watch(), *((each.watch()[0], select.POLLOUT) for each in sending)])
            for each in (link, *sending):
                each.flush()
            link.read()
        return frame

    def _due_ns(self) -> int:
        return min(self._timers(), default=(_NEVER_NS,))[0]

    def _step(self) -> int:
        """Later than all that any process has done."""
        return (
            max(self._least_step, self.core.begin_step(0), *(link.step for link in self.links.values())) + 1
        )


def _in_order(answers: Iterable[list[Effect]]) -> list[Effect]:
    filled = [effects for effects in answers if effects]
    return filled[0] if len(filled) == 1 else list(heapq.merge(*filled, key=_FIRST))
