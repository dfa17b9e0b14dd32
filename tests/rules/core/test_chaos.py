"""Callbacks that make, quit and end anything at any moment. The sanitizers then find stale pointers."""

import gc
import random
from itertools import count

import pytest

from keyrig.rules import _core
from keyrig.rules.plan import specs
from tests.rules.core.bare_core import LOSS, MS, BareCore, all_of, any_of, compare, held, negation, seeds


class Chaos:
    def __init__(self, bare, rng):
        self.bare, self.core, self.rng = bare, bare.core, rng
        self.events = [bare.types["A"], bare.types["B"]]
        self.keys = [bare.input("a"), bare.input("b", 0)]
        self.owners, self.windows, self.stoppable = [], [], []
        self.calls = self.budget = 0

    def fields(self):
        return [self.rng.choice(["x", "y", None]), self.rng.choice([1.0, 2.0, None]), [object()]]

    def callback(self, *_):
        self.calls += 1
        for _ in range(self.rng.randrange(3)):
            if self.budget > 0:
                self.budget -= 1
                self.meddle()
        if self.rng.random() < 0.02:
            raise ZeroDivisionError
        return self.rng.choice([True, False, None])

    def late(self, *_):
        self.callback()
        return [self.rng.randrange(1, 9) * MS]

    def maybe(self):
        return self.rng.choice([self.callback, None])

    def pattern(self, depth, slots):
        rng = self.rng
        late = rng.choice([-1, -1, 0])
        if depth:
            left, right = self.pattern(depth - 1, slots), self.pattern(rng.randrange(depth), slots)
            pairs = [kind(left, right) for kind in (specs.And, specs.Or, specs.Xor, specs.FollowedBy)]
            return rng.choice([*pairs, specs.All(left), specs.Not(left, 1), specs.Within(left, 0, late, 2)])
        template = specs.Template(
            rng.choice(self.events + self.keys), (), next(slots), rng.choice(list(specs.Mode)), late
        )
        return rng.choice([template, template, specs.Wait(0, late), specs.At(0)])

    def condition(self, windows):
        rng, window = self.rng, self.rng.choice(windows)
        read = specs.Term("aggregate", value=rng.randrange(2), window=window)
        terms = (
            compare(window, 0, rng.choice(list(specs.Op)), 1),
            negation(held(rng.choice(self.keys))),
            specs.Term("call", (read, held(self.keys[0])), self.callback),
        )
        return rng.choice([*terms, all_of(terms[::2]), any_of(terms)])

    def action(self):
        outputs = [specs.Output(self.callback, (self.condition(self.windows),), self.rng.random() < 0.5)] * 2
        return self.rng.choice(
            [self.maybe(), specs.Action(tuple(outputs), self.rng.random() < 0.5, self.maybe())]
        )

    def make(self, owner):
        rng, keys = self.rng, [(), (0,)]
        match rng.randrange(5):
            case 0 | 1:
                slots = count()
                try:
                    pattern = self.core.pattern(self.pattern(rng.randrange(3), slots), next(slots))
                except ValueError:  # an `all` that would not wait
                    return
                self.stoppable.append(
                    owner.listen(pattern, [3 * MS], self.callback, self.late, self.maybe()).quit
                )
            case 2:
                second = rng.choice(
                    [
                        specs.Aggregate(specs.Function.DISTINCT),
                        specs.Aggregate(rng.choice(list(specs.Function)), rng.randrange(2)),
                    ]
                )
                spec = specs.WindowSpec(
                    rng.choice([0, 4 * MS]), rng.randrange(3), rng.choice(keys), rng.choice(keys),
                    (specs.Aggregate(specs.Function.COUNT), second),
                    removable=rng.random() < 0.2, forgets_fields=rng.random() < 0.3,
                    voided_by_loss=rng.random() < 0.5, loss_leaves_gap=rng.random() < 0.5,
                    ages_after_events=rng.random() < 0.5,
                )  # fmt: skip
                self.windows.append(owner.window(spec, self.maybe(), self.maybe()))
                self.stoppable.append(self.windows[-1].close)
            case 3 if self.windows:
                target, guard = (
                    rng.choice([*self.windows, self.action()]),
                    rng.choice([None, self.condition(self.windows)]),
                )
                observer = owner.observe(
                    rng.choice(self.events),
                    (),
                    target,
                    guard=guard,
                    on_blocked=self.maybe(),
                    everywhere=rng.random() < 0.7,
                    early=rng.random() < 0.1,
                )
                self.stoppable.append(observer.quit)
            case 4 if self.windows:
                veto = rng.choice([None, self.condition(self.windows)])
                spec = specs.CheckSpec(
                    self.condition(self.windows),
                    (rng.choice(self.windows),),
                    rng.random() < 0.5,
                    veto,
                    rng.choice(list(specs.Firing)),
                    rng.random() < 0.3,
                )
                self.stoppable.append(owner.check(spec, self.action(), self.action(), self.maybe()).quit)

    def meddle(self):
        rng, core = self.rng, self.core
        if not self.owners or rng.random() < 0.1:
            self.owners.append(
                self.bare.owner(context=rng.choice([core.main, core.context(rng.random() < 0.5)]))
            )
            self.owners[-1].start(self.callback, rng.random() < 0.5)
        owner, channel = rng.choice(self.owners[-4:]), rng.choice(["", "c"])
        window = rng.choice(self.windows[-4:]) if self.windows else None
        moves = [
            *[lambda: self.make(owner)] * 12,
            lambda: core.route(rng.choice(self.events), self.fields()),
            lambda: core.send(rng.choice(self.events), self.fields(), rng.choice([channel, core.main])),
            lambda: rng.choice([owner.subscribe, owner.unsubscribe])(channel),
            lambda: self.stoppable and self.stoppable.pop(rng.randrange(len(self.stoppable)))(),
            lambda: rng.random() < 0.3 and owner.end(),
            lambda: [listener.waiting() for listener in owner.listeners()],
            lambda: window and window.push(self.events[0], self.fields()),
            lambda: (
                window
                and rng.choice(
                    [
                        window.clear,
                        lambda: window.end_reading(self.events[0], ()),
                        window.rows,
                        window.groups,
                        window.read,
                        window.newest,
                    ]
                )()
            ),
            lambda: window and window.remove(rng.randrange(9)),
            lambda: self.windows and self.windows.pop(0),
            core.reschedule_calendar,
        ]
        rng.choice(moves)()


@pytest.mark.parametrize("seed", seeds(20))
def test_whatever_callbacks_do_everything_is_freed_in_the_end(seed):
    rng = random.Random(seed)
    with BareCore(tracing=True, A="sfo", B="sfo") as bare:
        chaos = Chaos(bare, rng)
        for step in range(60):
            chaos.budget, now = 25, step * MS
            bare.owner().start(lambda: [chaos.meddle() for _ in range(10)], False)
            bare.send(rng.choice("AB"), *chaos.fields(), at=now, to=rng.choice(["", "c"]))
            bare.core.offer(
                now, rng.randrange(_core.PRESS, _core.SET_TIME + 1), rng.choice(chaos.keys), (), ""
            )
            if rng.random() < 0.05:
                bare.core.offer(now, _core.EVENT, LOSS, [1], "")
        chaos.budget = 0
        for owner in chaos.owners:
            owner.end()
        bare.core.advance(10_000 * MS)
        assert chaos.calls > 10
        assert {type(error) for _, error in bare.failures} <= {ZeroDivisionError, _core.LimitError}
        owner = chaos.owners = chaos.windows = chaos.stoppable = None
        bare.failures.clear()
        gc.collect()
        assert bare.held() == {}
