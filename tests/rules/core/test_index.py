import math
import operator
import random

import pytest

from keyrig.rules.plan.specs import All, Op, Template
from keyrig.rules.plan.specs import Test as Qualifier
from keyrig.rules.plan.unknown import UNKNOWN
from tests.rules.core.bare_core import BareCore, seeds

CHOICES = [
    [-(2**63), -2, 0, 1, 2, 2**63 - 1],
    [-math.inf, -1.5, -0.0, 0.0, 5e-324, 1.5, math.inf, math.nan],
    ["", "a", "a\0", "b", "é", "sensor-0001", "sensor-0002", "sensor-0001-and-more"],
    [False, True],
]
COMPARE = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def passes(fields, tests):
    return all(
        (fields[at] is None or fields[at] != fields[at]) == (op == Op.IS_NULL)
        if op >= Op.IS_NULL
        else fields[at] is not None and COMPARE[op](fields[at], value)
        for at, op, value in tests
    )


@pytest.mark.parametrize("seed", seeds(15))
def test_exactly_the_listeners_that_match_and_hear_fire_oldest_first(seed):
    rng, channels = random.Random(seed), ["", "a", "b", "c"]
    with BareCore(E="ifsb") as bare:
        contexts = [bare.core.main, *(bare.core.context(rng.random() < 0.3) for _ in range(8))]
        owners = [bare.owner(context=context, lasting=True) for context in contexts]
        public = set()
        for number, owner in enumerate(owners):
            bare.listen(owner, Template(bare.types["E"]), lambda n=number: public.add(n), slots=0)
        bare.send("E", 0, 0.0, "", False)
        for owner in owners:
            for listener in owner.listeners():
                listener.quit()
        hears = [{""} if number in public else set() for number in range(len(contexts))]

        fired, listening, matches = [], {}, 0
        for step in range(400):
            number = rng.randrange(len(contexts))
            chance = rng.random()
            if chance < 0.4:
                positions = [rng.randrange(4) for _ in range(rng.randrange(4))]
                tests = [(at, rng.choice([*Op, Op.EQ]), rng.choice(CHOICES[at])) for at in positions]
                template = Template(
                    bare.types["E"], tuple(Qualifier(at, op, i) for i, (at, op, _) in enumerate(tests))
                )
                key = (number, step)
                values = [value for _, _, value in tests]
                listener = bare.listen(
                    owners[number], All(template), lambda k=key: fired.append(k), values, 0
                )
                listening[key] = (listener, tests)
            elif chance < 0.5 and listening:
                listening.pop(rng.choice(list(listening)))[0].quit()
            elif chance < 0.55:
                channel = rng.choice(channels[1:])
                (owners[number].unsubscribe if channel in hears[number] else owners[number].subscribe)(
                    channel
                )
                hears[number] ^= {channel}
            else:
                fields = [rng.choice([*choices, None]) for choices in CHOICES]
                to = rng.choice([*channels, contexts[number]])
                fired.clear()
                bare.send("E", *fields, to=to)
                assert fired == sorted(
                    key
                    for key, (_, tests) in listening.items()
                    if (to in hears[key[0]] or to == contexts[key[0]]) and passes(fields, tests)
                )
                matches += len(fired)
        assert matches > 100


def test_a_listener_gets_the_unknown_value_for_nulls_and_an_observer_gets_the_nulls():
    with BareCore(E="ifsb") as bare:
        got, owner = [], bare.owner()
        bare.listen(owner, Template(bare.types["E"], slot=0), got.append)
        owner.observe(bare.types["E"], (), got.append)
        bare.send("E", None, None, UNKNOWN, UNKNOWN)
        assert [list(map(id, fields)) for fields in got] == [[id(UNKNOWN)] * 4, [id(None)] * 4]
