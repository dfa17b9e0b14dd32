"""Random event expressions, written with as few brackets as precedence allows, against the model."""

import random
from collections import Counter
from itertools import count
from types import SimpleNamespace

import pytest

from keyrig.rules.errors import Source
from keyrig.rules.plan import specs
from keyrig.rules.replay_text import replay_text
from tests.rules.core import pattern_model as model
from tests.rules.core.bare_core import MS, seeds
from tests.rules.core.test_patterns import is_modelled, nodes_of, random_pattern

NAMES = "ABC"
TYPES = SimpleNamespace(types={name: number for number, name in enumerate(NAMES)})
EVENTS = "".join(f"event {name} {{ integer n; integer step; }}" for name in NAMES)
LOOSEST_FIRST = [specs.FollowedBy, specs.Or, specs.Xor, specs.And]
WORDS = dict(zip(LOOSEST_FIRST, ["->", "or", "xor", "and"], strict=True))
SIGNS = {specs.Op.EQ: "=", specs.Op.NE: "!=", specs.Op.GT: ">", specs.Op.LE: "<="}
PREFIX, POSTFIX = 4, 5


def written(node, seconds, at_least=0):
    match node:
        case specs.Template():
            tests = ", ".join(f"n {SIGNS[test.op]} {test.value}" for test in node.tests)
            return f"{NAMES[node.type]}({tests}) as e{node.slot}"
        case specs.Wait():
            return f"wait({seconds})"
        case specs.Within():
            return f"{written(node.operand, seconds, POSTFIX)} within({seconds})"
        case specs.All() | specs.Not():
            level, text = PREFIX, f"{type(node).__name__.lower()} {written(node.operand, seconds, PREFIX)}"
        case _:
            level = LOOSEST_FIRST.index(type(node))
            left, right = written(node.left, seconds, level), written(node.right, seconds, level + 1)
            text = f"{left} {WORDS[type(node)]} {right}"
    return text if level >= at_least else f"({text})"


@pytest.mark.parametrize("seed", seeds(6))
def test_written_expressions_agree_with_the_model(seed):
    rng, fired_in_all = random.Random(seed), 0
    for _ in range(50):
        slots = count()
        pattern = random_pattern(rng, TYPES, slots, rng.randrange(1, 4), rng.choice(["within", "wait", ""]))
        width, duration, now, events = next(slots), rng.randrange(1, 5) * MS, 0, []
        for step in range(1, 11):
            now += rng.randrange(3) * MS  # whole milliseconds, so that many fall on a deadline
            events.append(model.Event((now, step), rng.randrange(3), [rng.randrange(3), step]))
        if not is_modelled(pattern) or sum(isinstance(node, specs.All) for node in nodes_of(pattern)) > 3:
            continue
        end = now + 6 * MS
        expected = Counter(
            (moment[0], "".join(f"{bound[slot][1] if slot in bound else 0} " for slot in range(width)))
            for moment, bound in model.outcome(pattern, (0, 0), {}, events, [0, 1, 2, duration], end).matches
        )

        steps = "".join(f' + e{slot}.step.toString() + " "' for slot in range(width))
        listener = f'on {written(pattern, duration / 1e9)} {{ print ""{steps}; }}'
        source = Source("m.mon", f"{EVENTS} monitor M {{ action onload() {{ {listener} }} }}")
        lines = [f"{e.moment[0] / 1e9},{NAMES[e.type]},{e.fields[0]},{e.fields[1]}\n" for e in events]
        records = replay_text("".join(["0,keyrig.Clock,0,0\n", *lines, f"{end / 1e9},keyrig.Stop\n"]), source)
        assert Counter((record.t_ns, record.text) for record in records) == expected, (listener, lines)
        fired_in_all += expected.total()
    assert fired_in_all > 10
