import math
import random
import subprocess
import sys
from datetime import datetime
from fractions import Fraction
from itertools import product

import pytest

from keyrig.rules import expressions as x
from keyrig.rules.errors import InputError, Place, Source
from keyrig.rules.types import BOOLEAN, DATE, FLOAT, INTEGER, STRING, EventType, Field, SequenceType

SOURCE = Source("rule.epl", "one\ntwo\nthree\n")
AT = Place(SOURCE, 1)
LEFT, RIGHT = x.Name(AT, "left"), x.Name(AT, "right")


class Parameters:
    def __init__(self, types, nullable):
        self.types, self.nullable = dict(zip(("left", "right"), types, strict=False)), nullable

    def resolve(self, node, compiler, expected):
        return x.Typed(x.load(node.name), self.types[node.name], self.nullable)


def compiled(node, *types, dialect=x.SQL):
    unit, scope = x.Unit(SOURCE), Parameters(types, dialect is x.SQL)
    return unit.function(list(scope.types), x.Compiler(unit, scope, dialect).check(node).code, AT)


def binary(op, *types, **options):
    return compiled(x.Binary(AT, op, LEFT, RIGHT), *types, **options)


INTEGER_MODEL = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: math.trunc(Fraction(a, b)),
    "%": lambda a, b: a - b * math.trunc(Fraction(a, b)),
}


@pytest.mark.parametrize("op", INTEGER_MODEL)
def test_integers_wrap_and_truncate(op):
    seeded = random.Random(op)
    values = [x.MIN_INTEGER, x.MAX_INTEGER, -7, -1, 1, 2, 7, *(seeded.getrandbits(63) for _ in range(5))]
    of_variables = binary(op, INTEGER, INTEGER, dialect=x.STRICT)
    for b in values:
        by_literal = compiled(x.Binary(AT, op, LEFT, x.Literal(AT, b)), INTEGER)
        for a in [0, *values]:
            low_bytes = (INTEGER_MODEL[op](a, b) % 2**64).to_bytes(8)
            assert of_variables(a, b) == by_literal(a) == int.from_bytes(low_bytes, signed=True)


def test_floats_divide_by_zero_as_in_ieee():
    divide = binary("/", FLOAT, FLOAT)
    results = [divide(*pair) for pair in [(1.0, 0.0), (1.0, -0.0), (-1.0, 0.0), (0.0, 0.0), (1.0, 4.0)]]
    assert list(map(x.format_float, results)) == ["Infinity", "-Infinity", "-Infinity", "NaN", ".25"]


def test_logic_has_three_values():
    rank = [False, None, True]
    for a, b in product(rank, rank):
        assert binary("and", BOOLEAN, BOOLEAN)(a, b) is min(a, b, key=rank.index)
        assert binary("or", BOOLEAN, BOOLEAN)(a, b) is max(a, b, key=rank.index)
        assert binary("xor", BOOLEAN, BOOLEAN)(a, b) is (None if None in (a, b) else a != b)
    assert list(map(compiled(x.Unary(AT, "not", LEFT), BOOLEAN), rank)) == [True, None, False]
    assert list(map(compiled(x.IsNull(AT, LEFT, True), BOOLEAN), rank)) == [True, False, True]


def test_only_sql_converts():
    assert binary("/", INTEGER, FLOAT)(1, 2.0) == 0.5
    assert binary("+", STRING, FLOAT)("at ", 0.5) == "at 0.5"
    assert binary("+", STRING, FLOAT)("at ", None) is None
    assert compiled(x.Binary(AT, ">", LEFT, x.Literal(AT, "2030-01-01")), DATE)(datetime(2030, 1, 2))
    for types in [(INTEGER, FLOAT), (STRING, INTEGER)]:
        with pytest.raises(InputError, match="cannot combine"):
            binary("+", *types, dialect=x.STRICT)


def test_a_failure_names_its_line():
    with pytest.raises(x.RuleError) as caught:
        compiled(x.Binary(Place(SOURCE, 3), "/", LEFT, RIGHT), INTEGER, INTEGER)(1, 0)
    assert x.describe_failure(caught.value, AT) == "rule.epl:3: an integer was divided by zero"


@pytest.mark.parametrize("op", "+-")
def test_nesting_limit(op):
    node = LEFT
    for _ in range(x.MAX_DEPTH - 1):
        node = x.Binary(AT, op, node, LEFT)
    assert compiled(node, INTEGER)(1) == (x.MAX_DEPTH if op == "+" else 2 - x.MAX_DEPTH)
    with pytest.raises(InputError, match="nested more than"):
        compiled(x.Binary(AT, op, node, LEFT), INTEGER)


def test_text_limit():
    join = binary("+", STRING, STRING)
    assert len(join("a" * (x.MAX_TEXT - 1), "b")) == x.MAX_TEXT
    with pytest.raises(x.RuleError, match="limit"):
        join("a" * x.MAX_TEXT, "b")


def test_printing():
    event = EventType(0, "pkg.Name", (Field("s", STRING), Field("values", SequenceType(FLOAT))))
    value = ['a"\n', [100.0, 0.03, -0.5, 1e-7, 10.5, 1e22]]
    assert x.formatter(event, x.STRICT)(value) == r'pkg.Name("a\"\n",[100,.03,-.5,1e-07,10.5,1e+22])'
    assert x.formatter(event)([None, [0.03]]) == "pkg.Name(null,[0.03])"


def test_code_sees_no_builtins():
    with pytest.raises(NameError):
        x.Unit(SOURCE).function([], x.load("open"), AT)()


def test_importing_needs_no_parser():
    script = "import sys, keyrig.rules.expressions; print('lark' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
