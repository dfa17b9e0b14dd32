"""Random expressions, as flows and ON/WHEN/THEN rules, against a model that works them out in Python."""

import itertools
import math
import operator
import random

import pytest

from keyrig import Engine, InputError, Setup, Source
from keyrig.rules.plan.catalog import FeedSetup
from keyrig.rules.records import Failure, Print
from tests.models.arithmetic import INTEGER_MODEL

SETUP = Setup(feeds={"rows": FeedSetup("Row", {"i": "integer", "f": "float", "s": "string", "b": "boolean"})})
INTEGERS = [None, -(2**63), -3, 0, 2, 2**53 + 1, 2**63 - 1]
FLOATS = [None, math.nan, -math.inf, -0.0, 2.0, 2.5, 2.0**53]
ROWS = list(itertools.product(INTEGERS, FLOATS, [None, "", "a", "é"], [None, False, True]))
COMPARISONS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
TRUTHS = [False, None, True]


def arithmetic(sign, a, b):
    if a is None or b is None:
        return None
    if isinstance(a, int) and isinstance(b, int):
        if not -(2**63) <= (result := INTEGER_MODEL[sign](a, b)) < 2**63:
            raise OverflowError
        return result
    a, b = float(a), float(b)
    if sign == "/":
        return a / b if b else a * math.copysign(math.inf, b)
    if sign == "%":
        return math.fmod(a, b) if b and not math.isinf(a) else math.nan
    return INTEGER_MODEL[sign](a, b)


def compared(sign, a, b):
    if None in (a, b) or a != a or b != b:
        return None
    return COMPARISONS[sign](*(map(float, (a, b)) if float in (type(a), type(b)) else (a, b)))


def number(rng, depth):
    """Its text, and the same as a function of a row."""
    if not depth or rng.random() < 0.4:
        constant = rng.choice([0, 2, -1, 2.5, 2.0])
        fields = [("Row.i", operator.itemgetter(0)), ("Row.f", operator.itemgetter(1))]
        return rng.choice([*fields, (f"({constant})", lambda row: constant)])
    (left, of_left), (right, of_right) = number(rng, depth - 1), number(rng, depth - 1)
    sign = rng.choice("+-*/%")
    return f"({left} {sign} {right})", lambda row: arithmetic(sign, of_left(row), of_right(row))


def condition(rng, depth):
    if depth and rng.random() < 0.6:
        (left, of_left), (right, of_right) = condition(rng, depth - 1), condition(rng, depth - 1)
        word, pick = rng.choice([("and", min), ("or", max), ("not", None)])
        if not pick:
            return f"(not {left})", lambda row: TRUTHS[2 - TRUTHS.index(of_left(row))]
        return f"({left} {word} {right})", lambda row: pick(of_left(row), of_right(row), key=TRUTHS.index)
    (left, of_left), (right, of_right), sign = number(rng, 2), number(rng, 1), rng.choice(list(COMPARISONS))
    return rng.choice(
        [
            *[(f"({left} {sign} {right})", lambda row: compared(sign, of_left(row), of_right(row)))] * 4,
            (f"(Row.s {sign} 'a')", lambda row: compared(sign, row[2], "a")),
            ("Row.b", operator.itemgetter(3)),
            ("(Row.i is null)", lambda row: row[0] is None),
        ]
    )


def rule(language, test):
    if language == "epl":
        return Source("r.epl", f"ON Row WHEN {test} THEN PRINT('yes')")
    return Source("r.toml", f'[step]\nfrom = "Row"\nwhere = "{test}"\nthen = "print yes"')


@pytest.mark.parametrize("explain", [False, True])
@pytest.mark.parametrize("language", ["epl", "toml"])
def test_a_rule_fires_just_when_the_model_says_true(language, explain):
    rng, fired = random.Random(language), 0
    for _ in range(300):
        text, truth = condition(rng, 2)
        with Engine(rule(language, text), setup=SETUP, explain=explain) as engine:
            for row in rng.sample(ROWS, 25):
                try:
                    expected = truth(row)
                except (OverflowError, ZeroDivisionError):
                    continue  # whether the core meets it depends on the order of the clauses
                engine.records.clear()
                engine.send("Row", *row)
                kinds = [type(record) for record in engine.records if isinstance(record, Print | Failure)]
                assert kinds == [Print] * bool(expected), (text, row)
                fired += bool(expected)
    assert fired > 1000


@pytest.mark.parametrize("sign", INTEGER_MODEL)
def test_an_integer_result_is_exact_or_a_failure_that_names_its_line(sign):
    source = Source("r.epl", f"STREAM P (a integer, b integer)\nON P THEN\nPRINT(P.a {sign} P.b)")
    with Engine(source) as engine:
        for a, b in itertools.product([*INTEGERS[1:], -1], repeat=2):
            engine.send("P", a, b)
            try:
                expected = str(arithmetic(sign, a, b))
            except OverflowError:
                expected = "r.epl:3: an integer grew too large for 64 bits"
            except ZeroDivisionError:
                expected = "r.epl:3: an integer was divided by zero"
            assert [record.text for record in engine.records] == [expected]
            engine.records.clear()


@pytest.mark.parametrize(
    "call", ["AVG('f')", "DISTINCT('s')", "MIN('s')", "STDDEV('i')", "FIRST('b')", "LAST('s')", "SUM('i')"]
)
def test_both_languages_have_the_same_aggregates(call):
    name, field = call.lower().rstrip("')").split("('")
    flow = f'[w]\nfrom = "Row"\nlast = 3\nthen = "print {{{name}(w.{field})}} {{abs(i)}}"'
    rules = f"STREAM Row WINDOW LAST 3\nON Row THEN PRINT(Row.{call}, ABS(Row.i))"
    with Engine(Source("f.toml", flow), Source("r.epl", rules), setup=SETUP) as engine:
        engine.send_many([(1, "Row", -1, 1.5, "b", True), (2, "Row", -4, 2.0, "a", False)])
    texts = [record.text for record in engine.records]
    assert texts[::2] == texts[1::2] and texts[-1].endswith(" 4")


def test_a_comparison_with_null_is_refused():
    with pytest.raises(InputError, match="never true"):
        Engine(rule("epl", "Row.i = null"), setup=SETUP)
