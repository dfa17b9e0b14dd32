"""Whatever the core is handed must agree with the whole expression worked out in Python."""

import itertools
import math
import random

import pytest

from keyrig.rules import _core, plan
from keyrig.rules.errors import Place, Source
from keyrig.rules.expressions import SQL, Compiler, Typed, Unit, item, load
from keyrig.rules.flows.syntax import parse
from keyrig.rules.program import load as load_rules
from keyrig.rules.pushdown import Column, Reading, condition_of, split
from keyrig.rules.runner import Runner
from keyrig.rules.types import BOOLEAN, FLOAT, INTEGER, STRING

SOURCE = Source("x.toml", '[Row]\nfields = { i = "integer", f = "float", s = "string", b = "boolean" }')
COLUMNS = {"i": Column(0, INTEGER), "f": Column(1, FLOAT), "s": Column(2, STRING), "b": Column(3, BOOLEAN)}
INTEGERS = [None, -3, -2, 0, 2, 3, 2**53, 2**53 + 1, 2**63 - 1]
FLOATS = [None, math.nan, -math.inf, -0.0, 2.0, 2.5, 2.0**53]
TEXTS = [None, "", "a", "ab", "é"]
NUMBERS = ["0", "2", "2.0", "2.5", "-2.5", "9007199254740993", "9007199254740992.0", "1e30", "1e999"]


class Fields:
    def resolve(self, node, compiler, expected):
        return Typed(item(load("row"), COLUMNS[node.name].position), COLUMNS[node.name].type, nullable=True)


def column(node):
    return COLUMNS.get(getattr(node, "name", None))


def reading(node):
    return Reading(0, found.position, found.type) if (found := column(node)) else None


def random_expression(rng, depth):
    if depth and rng.random() < 0.7:
        left, right = (random_expression(rng, depth - 1) for _ in range(2))
        return rng.choice([f"({left} and {right})", f"({left} or {right})", f"(not {left})"])
    sides = rng.choice(
        [
            [rng.choice("if"), rng.choice(NUMBERS)],
            [rng.choice("if"), rng.choice(NUMBERS)],
            ["s", rng.choice(["''", "'a'", "'z'"])],
            ["b", rng.choice(["true", "false"])],
            ["i + 1", "f"],
        ]
    )
    rng.shuffle(sides)
    comparison = f" {rng.choice(['=', '!=', '<', '<=', '>', '>='])} ".join(sides)
    return rng.choice([comparison] * 6 + ["b", "true", f"{rng.choice('ifsb')} is null", "f is not null"])


class Bench:
    def __init__(self, text):
        self.node = parse(text, Place(SOURCE, 1))
        self.compiler = Compiler(Unit(SOURCE), Fields(), SQL)
        self.whole = self.compile(self.node)

    def compile(self, node):
        return self.compiler.unit.function(["row"], self.compiler.check(node).code, node.place)


@pytest.mark.parametrize("seed", range(4))
def test_the_core_agrees_with_python(seed):
    rng = random.Random(seed)
    all_rows = list(itertools.product(INTEGERS, FLOATS, TEXTS, [None, False, True]))
    program = load_rules([SOURCE])
    number, pushed = program.catalog.named["Row"].number, 0
    spec = plan.WindowSpec(
        retain=1, aggregates=tuple(plan.Aggregate(plan.Function.LAST, n) for n in range(4))
    )
    for _ in range(200):
        text = random_expression(rng, 3)
        bench, heard, now = Bench(text), [], []
        tests, rest = split(bench.node, bench.compiler, column)
        remainder = bench.compile(rest) if rest else lambda row: True
        pushed += len(tests)

        def ask(node, bench=bench, now=now):
            part = bench.compile(node)
            return lambda windows: plan.Ask(lambda: part(now))

        with Runner(program, print) as runner:
            owner = runner.core.owner(runner.core.main, None, True)
            window = owner.window(spec)
            owner.observe(number, (), window)
            owner.observe(number, tests, heard.append)
            condition = condition_of(bench.node, bench.compiler, reading, ask)([window])
            for row in rng.sample(all_rows, 40):
                heard.clear()
                now[:] = row
                runner.core.offer(0, _core.EVENT, number, row, "")
                assert bool(heard and remainder(row)) == bool(bench.whole(row)), (text, row)
                assert runner.core.judge(condition) is bench.whole(row), (text, row)
    assert pushed > 100


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("f > 40", [(1, plan.Op.GT, 40.0)]),
        ("2.5 < i", [(0, plan.Op.GE, 3)]),
        ("not (i < 2 or b)", [(0, plan.Op.GE, 2), (3, plan.Op.NE, True)]),
    ],
)
def test_constants_take_the_type_of_the_field(text, expected):
    bench = Bench(text)
    tests, rest = split(bench.node, bench.compiler, column)
    assert repr([(test.field, test.op, test.value) for test in tests]) == repr(expected)
    assert rest is None
