import random

import pytest

from keyrig.rules.languages.loading import SHIPPED_RULE
from keyrig.rules.plan.durations import format_seconds
from keyrig.rules.records import Led, Order, Print
from keyrig.rules.replay_text import replay_text

SHIPPED = SHIPPED_RULE.parent
TWO_KEY = SHIPPED / "two_key.mon"


def decisions(timeline, rule):
    records = replay_text(timeline, rule)
    return [(r.t_ns, r.presses) if isinstance(r, Order) else r for r in records if isinstance(r, Order | Led)]


@pytest.mark.parametrize("form", ["spawn", "contexts", "dictionary"])
def test_each_sensor_example_reports_the_same(form):
    records = replay_text((SHIPPED / "sensors.evt").read_text(), SHIPPED / f"sensors_{form}.mon", evt=True)
    assert [(record.t_ns // 10**9, record.text) for record in records if isinstance(record, Print)] == [
        (1, "ferns is too hot: 26.5"),
        (3, "ferns is drying out: 22"),
        (3, "cacti is too hot: 41"),
    ]


def test_the_two_key_example():
    presses = {"key_b": 3_000_000_000, "key_a": 3_300_000_000, "fire": 3_800_000_000}
    expected = [(3_800_000_000, presses), Led(3_800_000_000, "led", "pulse")]
    assert decisions((SHIPPED / "two_key.csv").read_text(), TWO_KEY) == expected


def test_no_order_spans_a_loss():
    assert decisions("1,key_a\n1.1,key_b\n1.2,keyrig.Loss,3\n1.3,fire\n", TWO_KEY) == []


@pytest.mark.parametrize("seed", range(5))
def test_the_two_key_monitor_equals_the_flow(seed):
    seeded, now, lines = random.Random(seed), 0, []
    for _ in range(2_000):
        now += seeded.choice([0, 1, 2, 2, 3, 4]) * 250_000_000 + seeded.choice([0, 0, 1])
        name = seeded.choices(["key_a", "key_b", "fire", "keyrig.Loss,1"], [10, 10, 10, 1])[0]
        lines.append(f"{format_seconds(now)},{name}\n")
    expected = decisions("".join(lines), SHIPPED_RULE)
    assert len(expected) > 100
    assert decisions("".join(lines), TWO_KEY) == expected
