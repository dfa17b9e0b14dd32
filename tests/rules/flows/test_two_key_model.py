import random

import pytest

from keyrig.rules.errors import Source
from keyrig.rules.languages.loading import SHIPPED_RULE, load
from keyrig.rules.plan.catalog import Setup
from keyrig.rules.records import Led, Miss, Order
from keyrig.rules.replay_text import replay_text
from keyrig.rules.run.runner import Runner
from keyrig.rules.timeline.timeline import TimelineReader
from tests.models import two_key


def orders(records):
    return [(record.t_ns, record.presses) for record in records if isinstance(record, Order)]


def run(text, **options):
    records = []
    with Runner(load(), records.append, **options) as runner:
        TimelineReader(runner.program.catalog, runner.feed, name="random").feed(text.encode())
        runner.advance(runner.core.offered_ns + 5 * two_key.SECOND)
        runner.finish()
        return records, runner.tallied()


@pytest.mark.parametrize("bouncing", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_orders_equal_the_models_however_the_rule_is_run(seed, bouncing):
    events = two_key.random_events(random.Random(seed), 300, bouncing=bouncing)
    text, expected = two_key.timeline(events), two_key.orders(events)
    assert 50 < len(expected) < 300
    plain, _ = run(text)
    assert orders(plain) == expected
    assert [type(record) for record in plain] == [Order, Led] * len(expected)
    explained, _ = run(text, explain=True)
    assert [record for record in explained if not isinstance(record, Miss)] == plain
    assert run(text, near_misses=True)[0] == explained
    assert run(text, counting=True) == ([], {"order": len(expected), "led": len(expected)})


@pytest.mark.parametrize("seed", range(4))
def test_two_keys_of_three_in_half_a_second_is_an_edit_to_the_shipped_file(seed):
    keys, window_ns = ("key_a", "key_b", "key_c"), 500 * two_key.MS
    edited = SHIPPED_RULE.read_text().replace('"key_b"]', '"key_b", "key_c"]').replace('"1s"', '"500ms"')
    setup = Setup(dict.fromkeys((*keys, "fire"), two_key.DEBOUNCE_NS))
    events = two_key.random_events(random.Random(seed), 300, window_ns, keys)
    records = replay_text(two_key.timeline(events), Source("mine.toml", edited), setup=setup)
    assert orders(records) == two_key.orders(events, window_ns, keys) != []


@pytest.mark.parametrize("seed", range(4))
def test_each_lone_set_gives_one_order_or_one_miss(seed):
    rng, events = random.Random(seed), []
    for number in range(200):
        names = rng.sample(["key_a", "key_b", "fire"], rng.choice([1, 2, 3, 3, 3]))
        span = rng.choice([two_key.SECOND - 1, two_key.SECOND, rng.randrange(2 * two_key.SECOND)])
        offsets = (0, rng.randint(0, span), span)
        events += [
            (number * 10 * two_key.SECOND + at, n, None) for at, n in zip(offsets, names, strict=False)
        ]
    records, _ = run(two_key.timeline(events), explain=True)
    results = [record for record in records if not isinstance(record, Led)]
    assert [record.t_ns // (10 * two_key.SECOND) for record in results] == list(range(200))
    for number, record in enumerate(results):
        stamps = [stamp for stamp, _, _ in events if stamp // (10 * two_key.SECOND) == number]
        late_ns = stamps[-1] - stamps[0] - two_key.SECOND if len(stamps) == 3 else None
        assert isinstance(record, Order) if late_ns and late_ns < 0 else record.late_ns == late_ns
