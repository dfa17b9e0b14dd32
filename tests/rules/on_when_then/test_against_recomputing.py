"""Seeded random rules and events, against working everything out from scratch."""

import operator
import random
import statistics

import pytest

from keyrig.rules.errors import Source
from keyrig.rules.records import Miss, Print
from keyrig.rules.replay_text import replay_text

FIELDS = "STREAM S (id integer, k string NULL, n integer NULL, x double NULL)"
COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
OVER_VALUES = {"MEAN": statistics.fmean, "STDDEV": statistics.pstdev, "MIN": min, "MAX": max}
FUNCTIONS = [*OVER_VALUES, "SUM", "COUNT", "FIRST", "LAST"]


def random_events(rng, count=80):
    now, events = 0, []
    for number in range(count):
        now += rng.choice([0, 1, 1, 2, 9])
        n, x = (None if rng.random() < 0.15 else rng.randint(-4, 4) for _ in range(2))
        k = rng.choice(["a", "b", "c", None])
        events.append({"t": now, "id": number, "k": k, "n": n, "x": None if x is None else x / 2})
    return events


def timeline(events):
    cells = ([e["t"], "S", e["id"], e["k"], e["n"], e["x"]] for e in events)
    return "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in cells)


def random_window(rng):
    """Its text, and a function from all events so far to those inside."""
    seconds, last, per = rng.choice([0, 3, 10]), rng.choice([0, 1, 4]), rng.random() < 0.5
    text = f"{seconds} SECONDS " * bool(seconds) + (f"LAST {last}" + " PER k" * per) * bool(last)

    def inside(past):
        def newer(event):
            return sum(not per or other["k"] == event["k"] for other in past[event["id"] + 1 :])

        young = [e for e in past if not seconds or past[-1]["t"] - e["t"] < seconds]
        return [e for e in young if not last or newer(e) < last]

    return f"WINDOW {text or 'ALL'}", inside


def random_aggregate(rng, functions=FUNCTIONS):
    """Its text, and a function of the event in hand and the window."""
    function, field, key = rng.choice(functions), rng.choice("nx"), rng.choice(["", "[k=*]", "[k='a']"])

    def value(event, window):
        wanted = event["k"] if "*" in key else "a"
        column = [e[field] for e in window if not key or e["k"] == wanted]
        known = [each for each in column if each is not None]
        if function in OVER_VALUES:
            return OVER_VALUES[function](known) if known else None
        if function in ("SUM", "COUNT"):
            return sum(known) if function == "SUM" else len(known)
        return column[0 if function == "FIRST" else -1] if column else None

    return f"S{key}.{function}('{field}')", value


def random_condition(rng, depth):
    """Its text, and a function that gives True, False or None."""
    if depth and rng.random() < 0.7:
        (left_text, left), (right_text, right) = (random_condition(rng, depth - 1) for _ in range(2))
        word = rng.choice(["AND", "AND", "OR", "XOR", "NOT"])
        if word == "NOT":
            return f"NOT ({left_text})", lambda *at: None if left(*at) is None else not left(*at)
        return f"({left_text} {word} {right_text})", lambda *at: combine(word, left(*at), right(*at))
    field = rng.choice("knx")
    text, value = f"S.{field}", lambda event, _: event[field]
    if field != "k" and rng.random() < 0.5:
        text, value = random_aggregate(rng, [each for each in FUNCTIONS if each != "STDDEV"])
    if rng.random() < 0.15:
        negated = rng.random() < 0.5
        return f"{text} IS {'NOT ' * negated}NULL", lambda *at: (value(*at) is None) != negated
    sign, limit = rng.choice(list(COMPARISONS)), "b" if field == "k" else rng.choice([-1, 0, 0.5, 1, 2.0])
    holds = COMPARISONS[sign]
    if rng.random() < 0.3:
        return (
            f"{limit!r} {sign} {text}",
            lambda *at: None if value(*at) is None else holds(limit, value(*at)),
        )
    return f"{text} {sign} {limit!r}", lambda *at: None if value(*at) is None else holds(value(*at), limit)


def combine(word, left, right):
    if word != "XOR" and (word == "OR") in (left, right):
        return word == "OR"
    if None in (left, right):
        return None
    return left != right if word == "XOR" else word == "AND"


@pytest.mark.parametrize("seed", range(40))
def test_aggregates(seed):
    rng = random.Random(seed)
    events, (window, inside) = random_events(rng), random_window(rng)
    aggregates = [random_aggregate(rng) for _ in range(10)]
    rules = f"{FIELDS} {window} ON S THEN PRINT({', '.join(text for text, _ in aggregates)})"
    for event, record in zip(events, replay_text(timeline(events), Source("r.epl", rules)), strict=True):
        rows = inside(events[: event["id"] + 1])
        printed = [None if word == "null" else float(word) for word in record.text.split()]
        assert printed == pytest.approx([value(event, rows) for _, value in aggregates], abs=1e-9), rules


@pytest.mark.parametrize("seed", range(40))
def test_conditions_whether_the_core_judges_them_or_they_are_explained(seed):
    rng = random.Random(seed)
    events, (window, inside) = random_events(rng), random_window(rng)
    windows = [inside(events[: event["id"] + 1]) for event in events]
    for _ in range(6):
        text, truth = random_condition(rng, 2)
        source = Source("r.epl", f"{FIELDS} {window} ON S WHEN {text} THEN PRINT(S.id)")
        truths = list(map(truth, events, windows))
        fired = [int(record.text) for record in replay_text(timeline(events), source)]
        assert fired == [number for number, holds in enumerate(truths) if holds], source.text
        said = [
            isinstance(record, Print) or {"false:": False, "unknown:": None}[record.text.split()[2]]
            for record in replay_text(timeline(events), source, explain=True)
            if isinstance(record, Print | Miss)
        ]
        assert said == truths, source.text


@pytest.mark.parametrize("seed", range(20))
def test_a_timer_acts_once_for_each_match_since_its_last_tick(seed):
    rng = random.Random(seed)
    events, (text, truth) = random_events(rng), random_condition(rng, 2)
    rules = f"{FIELDS} WINDOW ALL ON EVERY 4 SECONDS WHEN {text} THEN PRINT(S.id)"
    ticks = [event["t"] // 4 * 4 + 4 for event in events]
    expected = [
        (tick * 10**9, str(event["id"]))
        for event, tick in zip(events, ticks, strict=True)
        if truth(event, [earlier for earlier in events if earlier["t"] < tick])
    ]
    records = replay_text(timeline(events), Source("r.epl", rules))
    assert [(record.t_ns, record.text) for record in records] == expected, rules
