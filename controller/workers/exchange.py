"""Decides, in the main process, where each effect goes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from keyrig.rules.languages.monitors.running.values import Context
from keyrig.rules.records import Failure, Record
from keyrig.rules.run.runtime import Runtime
from keyrig.workers import effects as e
from keyrig.workers.traffic import Share


class Exchange:
    def __init__(self, share: Share, runtime: Runtime, sink: Callable[[Record], object]) -> None:
        self._share, self._runtime, self._sink = share, runtime, sink
        self.turn = 0
        self._workers = range(1, share.workers + 1)
        self._subscriptions: Counter[str] = Counter()
        self._stopped: set[int] = set()  # monitors, of which a worker that is ahead may not have heard
        self._lapsed: set[str] = set()  # as in the core, a channel is there until the turn is over
        # Each instance's process, oldest first.
        self._census: dict[int, dict[e.Token, int]] = defaultdict(dict)

    def begin_turn(self) -> None:
        self.turn += 1
        self._lapsed.clear()

    def sort(self, effects: Iterable[e.Effect]) -> dict[int, e.Wave]:
        """Put out the records, and give the next wave of each process that has one."""
        waves: dict[int, e.Wave] = defaultdict(list)
        for cause, (place, chain, effect) in enumerate(effects):
            if place[3] in self._stopped and _is_monitors_output(effect):
                continue
            if isinstance(effect, e.Stop):
                self._stopped.add(effect.monitor)
            if isinstance(effect, Record):
                self._sink(effect)
                continue
            match effect:
                case e.Born():
                    self._census[effect.monitor][effect.token] = effect.process
                case e.Died() | e.Finish():
                    if unload := self._unload(effect):
                        waves[unload.process].append((cause, chain, unload))
                case e.Unheard():
                    if effect.channel not in self._subscriptions and effect.channel not in self._lapsed:
                        self._sink(self._runtime.unheard_miss(effect.type, effect.channel))
                case _:
                    for process in self._receivers(effect):
                        waves[process].append((cause, chain, effect))
        return waves

    def _receivers(self, message: e.Message) -> Iterable[int]:
        match message:
            case e.Post(to=str()):
                return (e.MAIN, *self._workers) if message.type in self._share.traffic.heard else (e.MAIN,)
            case e.Post(to=Context() as to):
                process = self._share.process_of(to)
                return (process,) if process == e.MAIN or message.type in self._share.traffic.heard else ()
            case e.Spawn():
                return (self._share.process_of(message.to),)
            case e.Subscription():
                self._subscriptions[message.channel] += message.change
                if self._subscriptions[message.channel] <= 0:
                    del self._subscriptions[message.channel]
                    self._lapsed.add(message.channel)
                return (message.process,) if message.is_pending else ()
        return e.MAIN, *self._workers

    def _unload(self, effect: e.Died | e.Finish) -> e.Unload | None:
        living = self._census[effect.monitor]
        if isinstance(effect, e.Died):
            process = living.pop(effect.token, None)
            return None if living or process is None else e.Unload(effect.monitor, effect.token, process)
        oldest = next(iter(living.items()), None)
        living.clear()
        return oldest and e.Unload(effect.monitor, *oldest)


def _is_monitors_output(effect: object) -> bool:
    """A failure may be that of another rule, which was stopped while this monitor ran."""
    return isinstance(effect, Record | e.Post | e.Spawn) and not isinstance(effect, Failure)
