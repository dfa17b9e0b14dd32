"""A run whose contexts are spread over worker processes: what replay and the live rig have in common."""

import weakref
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from keyrig.rules import _core
from keyrig.rules.languages.monitors.running.monitors import Monitors
from keyrig.rules.languages.monitors.running.values import Counter
from keyrig.rules.plan.program import Program
from keyrig.rules.records import Record
from keyrig.rules.run.runner import Runner
from keyrig.rules.run.runtime import Runtime
from keyrig.workers.effects import MAIN, Effect, Place
from keyrig.workers.exchange import Exchange
from keyrig.workers.link import Link
from keyrig.workers.messages import Brief
from keyrig.workers.shard import Shard
from keyrig.workers.traffic import Share


class SpreadRunner(Runner):
    """Contacts are debounced once, by a core with no rules. All shards play what it lets through."""

    def __init__(self, program: Program, sink: Callable[[Record], object], share: Share) -> None:
        self.program, self.share = program, share
        catalog = program.catalog
        self.shard = Shard(program, share, MAIN, self._draw)
        self.runtime, self.core = self.shard.runtime, self.shard.core
        self.exchange = Exchange(share, self.runtime, sink)
        self.links: dict[int, Link] = {}
        self._front = Runtime(catalog, sink, explain=False, counting=False, start_ns=share.start_ns).core
        held = ExitStack()
        self.close = weakref.finalize(self, held.close)
        held.callback(self.core.close)
        held.callback(self._front.close)
        try:
            for number in range(1, share.workers + 1):
                self.links[number] = link = Link(number, self.shard.run.known)
                held.callback(link.close)
                link.tell(
                    Brief(program.sources, catalog.setup, program.streams, [*catalog.actions], share, number)
                )
            self._settle(self.shard.start(), is_loading=True)
        except BaseException:
            self.close()
            raise

    def feed(self, batch: object) -> None:
        self._play(*self._front.debounce_only(batch, 0), self._front.now_ns)

    def advance(self, to_ns: int) -> None:
        self._play(*self._front.debounce_only(None, to_ns), self._front.now_ns)

    @property
    def contacts(self) -> _core.Core:
        return self._front

    def next_due_ns(self) -> int | None:
        if (contact_ns := self._front.next_due_ns()) is not None:
            return contact_ns  # time stands still until then
        return min((timer[0] for timer in self._timers()), default=None)

    def statistics(self) -> dict[str, int]:
        return self.core.statistics() | {"offered": self._front.statistics()["offered"]}

    def _settle_finish(self) -> None:
        self.core.settle()
        self._settle(self.shard.take())

    def _timers(self) -> list[tuple[int, int, int, int]]:
        """The first timer of each process that has one, followed by that process."""
        firsts = {MAIN: self.core.first_timer()} | {number: link.timer for number, link in self.links.items()}
        return [(*timer, process) for process, timer in firsts.items() if timer]

    def _draw(self, place: Place, counter: Counter) -> int:
        return self._next_number(counter)

    def _next_number(self, counter: Counter) -> int:
        return Monitors.draw(self.shard.run, counter)

    def _play(self, event_batch: bytes, objects: list[Any], events: int, horizon_ns: int) -> None:
        raise NotImplementedError

    def _settle(self, effects: list[Effect], is_loading: bool = False) -> None:
        """Carry out the effects of a turn, and all that they cause."""
        raise NotImplementedError
