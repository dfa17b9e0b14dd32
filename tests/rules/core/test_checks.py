import operator
import random

import pytest

from keyrig.rules import _core
from keyrig.rules.plan.specs import Aggregate, CheckSpec, Firing, Function, Op, Term, WindowSpec
from tests.rules.core.bare_core import MS, BareCore, all_of, any_of, compare, held, negation, seeds

COUNT = (Aggregate(Function.COUNT),)
COMPARE = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@pytest.fixture
def bare():
    with BareCore(A="sf", B="sf") as bare:
        yield bare


def fed_window(bare, owner, name, **spec):
    window = owner.window(WindowSpec(**{"aggregates": COUNT, **spec}))
    owner.observe(bare.types[name], (), window)
    return window


def random_condition(rng, windows, depth):
    """The core's condition, and the same as a function of the two counts."""
    if depth and rng.random() < 0.2:
        inner, judge = random_condition(rng, windows, depth - 1)
        return negation(inner), lambda counts: not judge(counts)
    if depth and rng.random() < 0.7:
        (left, judge_left), (right, judge_right) = (random_condition(rng, windows, depth - 1) for _ in "lr")
        kind, combine = rng.choice([(all_of, all), (any_of, any)])
        return kind((left, right)), lambda counts: combine((judge_left(counts), judge_right(counts)))
    at, op, limit = rng.randrange(2), rng.choice([*list(Op)[:6], Op.GE, Op.GE, Op.GT]), rng.randrange(1, 3)
    asked = Term("call", (Term("aggregate", value=0, window=windows[at]),), lambda n: COMPARE[op](n, limit))
    condition = asked if rng.random() < 0.2 else compare(windows[at], 0, op, limit)
    return condition, lambda counts: COMPARE[op](counts[at], limit)


@pytest.mark.parametrize("seed", seeds(150))
def test_a_check_fires_just_when_a_model_that_looks_at_every_tick_says(bare, seed):
    rng, owner, sizes = random.Random(seed), bare.owner(), (4, 7)
    windows = tuple(
        fed_window(bare, owner, name, within_ns=size) for name, size in zip("AB", sizes, strict=True)
    )
    condition, judge = random_condition(rng, windows, 2)
    consume, fired, expected = rng.random() < 0.5, [], []
    owner.check(CheckSpec(condition, windows, consume), lambda: fired.append(bare.core.now_ns))

    stamps, was_true = [[], []], judge([0, 0])
    for now in range(200):
        stamps = [[at for at in kept if now - at < size] for kept, size in zip(stamps, sizes, strict=True)]
        for arrival in [None, *(rng.randrange(2) for _ in range(rng.choice([0, 0, 0, 1, 2])))]:
            if arrival is not None:
                bare.send("AB"[arrival], "", 0.0, at=now)
                stamps[arrival].append(now)
            if judge(list(map(len, stamps))) and not was_true:
                expected.append(now)
                stamps = [[], []] if consume else stamps
            was_true = judge(list(map(len, stamps)))
    bare.core.advance(199)
    assert fired == expected


def test_each_key_is_judged_by_itself_across_windows(bare):
    owner, said = bare.owner(), []
    last = {"within_ns": 10, "group": (0,), "aggregates": (Aggregate(Function.LAST, 1),)}
    a, b = (fed_window(bare, owner, name, **last) for name in "AB")
    owner.check(
        CheckSpec(all_of((compare(a, 0, Op.GT, 5.0), compare(b, 0, Op.GT, 5.0)))),
        lambda: said.append(("on", bare.core.now_ns, *a.key(), *b.read())),
        lambda: said.append(("off", bare.core.now_ns, *a.key())),
    )
    events = [("A", "x", 9), ("B", "y", 8), ("B", "x", 7), ("A", "y", 6), ("B", "x", 9), ("A", "y", 1)]
    for at, event in enumerate(events):
        bare.send(*event, at=at)
    bare.core.advance(100)
    assert said == [("on", 2, "x", 7), ("on", 3, "y", 8), ("off", 5, "y")]  # x is only unknown


@pytest.mark.parametrize("shared", ["input", "window"])
def test_a_key_whose_rows_have_left_ends_when_something_shared_changes(bare, shared):
    owner, said, door = bare.owner(), [], bare.input("door")
    count = (Aggregate(Function.COUNT),)
    seen = fed_window(bare, owner, "A", within_ns=10, group=(0,), aggregates=count)
    resets = fed_window(bare, owner, "B", retain=1, aggregates=count)
    armed = negation(held(door)) if shared == "input" else compare(resets, 0, Op.EQ, 0)
    owner.check(
        CheckSpec(all_of((compare(seen, 0, Op.EQ, 0), armed))),
        lambda: said.append(("on", bare.core.now_ns, *seen.key())),
        lambda: said.append(("off", bare.core.now_ns, *seen.key())),
    )
    for at, key in enumerate("xyz"):
        bare.send("A", key, 1, at=at)
    if shared == "input":
        bare.core.offer(50, _core.EDGE_ON, door, (), "")
    else:
        bare.send("B", "", 1, at=50)
    bare.core.advance(100 * MS)
    assert said[:3] == [("on", 10, "x"), ("on", 11, "y"), ("on", 12, "z")]
    assert said[3:] == [("off", 50, key) for key in "xyz"]


def test_an_unknown_reading_satisfies_neither_a_comparison_nor_its_negation(bare):
    window = fed_window(bare, bare.owner(), "A", retain=1, aggregates=(Aggregate(Function.LAST, 1),))
    hot = compare(window, 0, Op.GT, 40.0)
    bare.send("A", "", None)
    conditions = [
        hot,
        negation(hot),
        all_of((hot, any_of(()))),
        any_of((hot, all_of(()))),
        compare(window, 0, Op.IS_NULL),
    ]
    assert [bare.core.expression(condition).value() for condition in conditions] == [
        None,
        None,
        False,
        True,
        True,
    ]


def test_a_veto_uses_up_the_evidence(bare):
    owner, said = bare.owner(), []
    wanted, banned = fed_window(bare, owner, "A", within_ns=50), fed_window(bare, owner, "B", within_ns=5)
    spec = CheckSpec(compare(wanted, 0, Op.GE, 1), (wanted,), True, veto=compare(banned, 0, Op.GE, 1))
    check = owner.check(spec, lambda: said.append("fired"), on_veto=lambda: said.append("vetoed"))
    for at, name in (0, "B"), (4, "A"), (20, "A"):
        bare.send(name, "", 0.0, at=at)
    assert (said, check.fired) == (["vetoed", "fired"], 1)


def test_every_change_fires_once_for_an_event_that_reaches_two_windows(bare):
    owner, counts = bare.owner(), []
    windows = tuple(fed_window(bare, owner, "A", within_ns=10) for _ in range(2))
    owner.check(
        CheckSpec(all_of(()), windows, fires_when=Firing.CHANGES_WHILE_TRUE),
        lambda: counts.extend(windows[0].read()),
    )
    for at in 0, 1:
        bare.send("A", "", 0.0, at=at)
    bare.core.advance(100)
    assert counts == [1, 2, 1, 0]


def test_a_level_that_is_only_read_fires_nothing(bare):
    key, fired = bare.input("key"), []
    bare.owner(lasting=True).check(CheckSpec(held(key)), lambda: fired.append(bare.core.now_ns // MS))
    for at, form in (0, _core.IS_ON), (100, _core.EDGE_OFF), (200, _core.EDGE_ON):
        bare.core.offer(at * MS, form, key, (), "")
    bare.core.advance(1000 * MS)
    assert fired == [200]


def test_presses_are_the_latest_of_each_input_oldest_first(bare):
    a, b, c = (bare.input(name) for name in "abc")
    owner = bare.owner()
    windows = tuple(owner.window(WindowSpec()) for _ in range(2))
    for key, window in (a, windows[1]), (b, windows[0]), (c, windows[1]), (c, windows[0]):
        owner.observe(key, (), window)
    check = owner.check(CheckSpec(any_of(()), windows), None)
    for at, key in enumerate([a, c, b, a]):
        bare.core.offer(at, _core.PRESS, key, (), "")
    assert list(check.presses().items()) == [("c", 1), ("b", 2), ("a", 3)]


def test_an_action_may_end_its_own_owner(bare):
    owner = bare.owner()
    window = fed_window(bare, owner, "A", within_ns=10, group=(0,))
    for _ in range(2):
        owner.check(CheckSpec(compare(window, 0, Op.GE, 1), (window,), True), owner.end)
    del window
    bare.send("A", "x", 0.0)
    assert (bare.endings, bare.held()) == (["owner"], {})
