import random

import pytest

from keyrig.rules import _core
from keyrig.rules.plan.specs import All, Wait
from tests.rules.core.bare_core import CHATTER, GLITCH, LOSS, MS, PRESS, RELEASE, BareCore, seeds

DEBOUNCE = 10 * MS
NAMES = {PRESS: "press", RELEASE: "release", GLITCH: "glitch", CHATTER: "chatter"}


@pytest.fixture
def bare():
    with BareCore(Reading="s") as bare:
        bare.seen, owner = [], bare.owner()
        for name in "abc":
            bare.input(name)
        for kind, word in (NAMES | {bare.types["Reading"]: "reading"}).items():
            owner.observe(kind, (), lambda e, word=word: bare.seen.append((bare.core.now_ns, word, e[0])))
        yield bare


def edge(bare, at, name, on):
    bare.core.offer(at, _core.EDGE_ON if on else _core.EDGE_OFF, bare.types[name], (), "")


def debounced(name, edges):
    bursts = []
    for at, on in edges:
        if not bursts or at - bursts[-1][-1][0] >= DEBOUNCE:
            bursts.append([])
        bursts[-1].append((at, on))
    level = False
    for burst in bursts:
        (first, _), (last, on) = burst[0], burst[-1]
        word = (
            "chatter"
            if last - first >= 250 * MS
            else "glitch"
            if on == level
            else "press"
            if on
            else "release"
        )
        yield first, word, name
        if word == "chatter" and level and not on:
            yield last + DEBOUNCE, "release", name
        level = on


@pytest.mark.parametrize("seed", seeds(40))
def test_overlapping_bursts_readings_and_timers_come_out_in_stamp_order(bare, seed):
    rng, lines, expected = random.Random(seed), [], []
    for name in "abc":
        now, edges = rng.randrange(DEBOUNCE), []
        for _ in range(40):
            for _ in range(rng.choice([1, 1, 2, 3, 5, 50])):
                now += rng.choice([rng.randrange(1, DEBOUNCE), DEBOUNCE - 1])
                edges.append((now, rng.random() < 0.5))
            now += rng.choice([1, rng.randrange(5 * DEBOUNCE)])
        lines += [(at, name, on) for at, on in edges]
        expected += debounced(name, edges)
    end = max(lines)[0] + DEBOUNCE
    readings = [(rng.randrange(end), "Reading", f"r{i}") for i in range(50)]
    expected += [(at, "reading", text) for at, _, text in readings]
    expected += [(at, "tick", "") for at in range(77 * MS, end + 1, 77 * MS)]
    bare.listen(
        bare.owner(), All(Wait(0)), lambda: bare.seen.append((bare.core.now_ns, "tick", "")), [77 * MS], 0
    )

    for at, name, value in sorted(lines + readings):
        if rng.random() < 0.3:
            bare.core.advance(rng.randint(bare.core.offered_ns, at))
        bare.send(name, value, at=at) if name == "Reading" else edge(bare, at, name, value)
    bare.core.advance(end)
    assert bare.seen == sorted(expected, key=lambda seen: seen[0])


@pytest.mark.parametrize(("held", "words"), [(DEBOUNCE - 1, ["glitch"]), (DEBOUNCE, ["press", "release"])])
def test_a_level_counts_once_it_has_held_for_the_debounce_time(bare, held, words):
    edge(bare, 0, "a", True)
    edge(bare, held, "a", False)
    bare.core.advance(100 * MS)
    assert [word for _, word, _ in bare.seen] == words


def test_endless_chatter_holds_others_back_only_for_a_while(bare):
    for step in range(51):
        edge(bare, step * 5 * MS, "a", step % 2 == 0)
        if step == 1:
            edge(bare, 5 * MS, "b", True)
        assert bare.seen == ([(0, "chatter", "a"), (5 * MS, "press", "b")] if step == 50 else [])
    assert bare.core.level(bare.types["a"]) is None
    bare.core.advance(260 * MS)
    assert (bare.core.level(bare.types["a"]), len(bare.seen)) == (True, 2)


def test_after_a_loss_the_next_level_is_state_and_not_a_press(bare):
    edge(bare, 0, "a", True)
    bare.core.offer(MS, _core.EVENT, LOSS, [3], "")
    edge(bare, 2 * MS, "b", True)
    bare.core.offer(3 * MS, _core.IS_OFF, bare.types["c"], (), "")
    edge(bare, 4 * MS, "c", True)
    bare.core.advance(100 * MS)
    assert bare.seen == [(4 * MS, "press", "c")]
    assert [bare.core.level(bare.types[name]) for name in "abc"] == [None, True, True]


def test_the_next_wake_up_is_the_contact_while_timers_wait_behind_it(bare):
    bare.listen(bare.owner(), Wait(0), list, [2 * MS], 0)
    assert bare.core.next_due_ns() == 2 * MS
    edge(bare, MS, "a", True)
    assert bare.core.next_due_ns() == 11 * MS
    bare.core.advance(11 * MS)
    assert bare.core.next_due_ns() is None


def test_time_cannot_go_backwards(bare):
    edge(bare, 5, "a", True)
    with pytest.raises(ValueError, match="backwards"):
        edge(bare, 4, "b", True)
