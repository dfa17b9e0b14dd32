import random
from collections import Counter
from itertools import count

import pytest

from keyrig.rules import _core
from keyrig.rules.plan.specs import All, And, At, FollowedBy, Not, Op, Or, Template, Wait, Within, Xor
from keyrig.rules.plan.specs import Test as Qualifier
from tests.rules.core import pattern_model as model
from tests.rules.core.bare_core import MS, BareCore, seeds


@pytest.fixture
def bare():
    with BareCore(A="ii", B="ii", C="ii") as bare:
        yield bare


def templates(bare):
    return (Template(bare.types[name], slot=slot) for slot, name in enumerate("ABC"))


def fired_on(bare, pattern, script, values=()):
    """Each word of the script is an event, one millisecond after the last."""
    fired = []

    def action(*events):
        fired.append("".join(f"{name}{e[0]}" for name, e in zip("ABC", events, strict=True) if e))

    bare.listen(bare.owner(), pattern, action, values, slots=3)
    for at, word in enumerate(script.split(), 1):
        bare.send(word[0], int(word[1:]), 0, at=at * MS)
    bare.core.advance(1000 * MS)
    return " ".join(fired)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (lambda a, b: FollowedBy(a, b), "A1B1"),
        (lambda a, b: FollowedBy(All(a), b), "A1B1 A2B1 A3B3"),
        (lambda a, b: FollowedBy(a, All(b)), "A1B1 A1B2 A1B3"),
        (lambda a, b: FollowedBy(All(a), All(b)), "A1B1 A2B1 A1B2 A2B2 A1B3 A2B3 A3B3"),
        (lambda a, b: All(FollowedBy(a, All(b))), "A1B1 A1B2 A1B3 A3B3 A3B3"),
        (lambda a, b: All(FollowedBy(a, b)), "A1B1 A3B3"),
        (lambda a, b: And(b, a), "A1B1"),
        (lambda a, b: All(And(a, b)), "A1B1 A3B2"),
        (lambda a, b: Or(a, b), "A1"),
        (lambda a, b: Or(All(a), All(b)), "A1 A2 B1 B2 A3 B3"),
        (lambda a, b: And(All(a), Not(b)), "A1 A2"),
        (lambda a, b: And(b, Not(a)), ""),
    ],
)
def test_the_classic_sequence(bare, shape, expected):
    a, b, _ = templates(bare)
    assert fired_on(bare, shape(a, b), "A1 A2 B1 B2 A3 B3") == expected


@pytest.mark.parametrize(("limit", "expected"), [(MS, ""), (MS + 1, "A1B1")])
def test_the_timer_goes_first_at_its_deadline(bare, limit, expected):
    a, b, _ = templates(bare)
    assert fired_on(bare, FollowedBy(a, Within(b, 0)), "A1 B1", [limit]) == expected
    assert bare.held() == {}


def test_one_event_is_seen_by_both_sides_at_once(bare):
    a, _, _ = templates(bare)
    large = Template(a.type, (Qualifier(0, Op.GT, 0),))
    assert fired_on(bare, All(Or(And(a, Not(large)), Xor(a, a))), "A9 A1", [5]) == "A1"


def test_not_still_forbids_while_an_outer_and_waits(bare):
    a, b, c = templates(bare)
    assert fired_on(bare, And(And(a, Not(b)), c), "A1 B1 C1") == ""


def test_a_pattern_that_is_true_at_once_fires_after_the_running_action(bare):
    said = []
    owner = bare.owner()

    def onload():
        bare.listen(owner, Not(Template(bare.types["A"])), lambda: said.append("fired"), slots=0)
        said.append("loaded")

    owner.start(onload, False)
    bare.core.settle()
    assert said == ["loaded", "fired"]
    assert bare.endings == ["owner"]


@pytest.mark.parametrize("shape", [lambda a: Not(a), lambda a: Not(Not(a)), lambda a: Or(a, Not(a))])
def test_all_must_wait_for_something(bare, shape):
    with pytest.raises(ValueError, match="without waiting"):
        bare.core.pattern(All(shape(Template(bare.types["A"]))), 0)


def test_late_values_see_earlier_events(bare):
    a, b, _ = templates(bare)
    same = Template(b.type, (Qualifier(0, Op.EQ, 0),), slot=1, late=7)
    fired = []
    bare.listen(
        bare.owner(),
        FollowedBy(All(a), same),
        lambda a, b: fired.append((a[0], b[0])),
        slots=2,
        late=lambda label, a, b: [a[0]] if label == 7 else [],
    )
    for name, number in ("A", 1), ("A", 2), ("B", 2), ("B", 3), ("B", 1):
        bare.send(name, number, 0)
    assert fired == [(2, 2), (1, 1)]


def test_an_error_in_late_values_ends_the_owner_in_mid_step(bare):
    a, b, _ = templates(bare)
    pattern = FollowedBy(All(a), And(Template(b.type, late=0), Wait(0, late=1)))
    bare.listen(bare.owner(), pattern, print, slots=1, late=lambda label, a: [1 // 0])
    bare.send("A", 1, 0)
    assert [type(error) for _, error in bare.failures] == [ZeroDivisionError]
    assert bare.held() == {}


def test_misses_name_the_node_and_what_was_bound(bare):
    a, b, c = templates(bare)
    misses = []
    pattern = FollowedBy(All(a), And(Within(b, 0, label=1), Not(c, label=2)))
    bare.listen(bare.owner(), pattern, print, [MS], slots=3, on_miss=lambda *miss: misses.append(miss))
    bare.send("A", 1, 0)
    bare.send("A", 2, 0, at=MS)
    bare.send("C", 3, 0)
    assert misses == [(1, [1, 0], None, None), (2, [2, 0], None, [3, 0])]


def test_at_is_asked_again_when_the_clock_steps(bare):
    delays, fired = [100 * MS, 5 * MS], []
    bare.listen(
        bare.owner(), At(0), lambda: fired.append(bare.core.now_ns), slots=0, late=lambda _: [delays.pop(0)]
    )
    bare.core.advance(MS)
    bare.core.reschedule_calendar()
    bare.core.advance(1000 * MS)
    assert fired == [6 * MS]


@pytest.mark.parametrize(("form", "times"), [(_core.TIME, [1, 2, 3]), (_core.SET_TIME, [3])])
def test_a_jump_in_time_fires_a_repeating_timer_once(bare, form, times):
    fired = []
    bare.listen(bare.owner(), All(Wait(0)), lambda: fired.append(bare.core.now_ns // MS), [MS], slots=0)
    bare.core.offer(3 * MS, form, 0, (), "")
    assert fired == times


def test_quitting_in_the_action_drops_the_other_matches(bare):
    a, b, _ = templates(bare)
    fired = []
    listener = bare.listen(
        bare.owner(), FollowedBy(All(a), b), lambda a, b: (fired.append(a[0]), listener.quit()), slots=2
    )
    for name, number in ("A", 1), ("A", 2), ("B", 0):
        bare.send(name, number, 0)
    assert fired == [1]
    assert bare.held() == {}


def random_pattern(rng, bare, slots, depth, timers):
    """`values` holds 0 to 2 for tests, then one duration. A pattern has one kind of timer, or none."""

    def operand():
        return random_pattern(rng, bare, slots, depth - 1, timers)

    def simple():
        tests = [Qualifier(0, rng.choice([Op.EQ, Op.GT, Op.LE, Op.NE]), rng.randrange(3))] * rng.randrange(2)
        return Template(bare.types[rng.choice("ABC")], tuple(tests), next(slots))

    shapes = [
        lambda: All(operand()),
        lambda: FollowedBy(operand(), operand()),
        lambda: FollowedBy(All(simple()), operand()),
        lambda: And(operand(), operand()),
        lambda: And(operand(), Not(operand())),
        lambda: rng.choice([Or, Xor])(operand(), operand()),
    ]
    if depth and timers == "within" and rng.random() < 0.4:
        return Within(operand(), 3)
    if depth and rng.random() < 0.85:
        return rng.choice(shapes)()
    return Wait(3) if timers == "wait" and rng.random() < 0.25 else simple()


def nodes_of(pattern):
    yield pattern
    for name in ("operand", "left", "right"):
        if hasattr(pattern, name):
            yield from nodes_of(getattr(pattern, name))


def is_modelled(pattern):
    """Leaves out what the language does not settle, and the model therefore does not know."""
    nodes = list(nodes_of(pattern))
    under = {
        kind: [n for top in nodes if isinstance(top, kind) for n in list(nodes_of(top))[1:]]
        for kind in (Within, Or, Xor, And)
    }
    return (
        sum(isinstance(node, Wait) for node in nodes) <= 1  # two timers due together have no order
        and not any(isinstance(node, Not) for node in under[Or] + under[Xor])  # a match that is taken back
        and not any(isinstance(node, Xor) for node in under[Or] + under[Xor])
        and not any(isinstance(n, All) for n in under[Within] + under[Xor])  # when a repeat is spent
        and not any(
            isinstance(n, FollowedBy) and isinstance(n.left, And | FollowedBy | Or) and model.repeats(n.left)
            for n in nodes
        )
    )


@pytest.mark.parametrize("seed", seeds(20))
def test_random_expressions_agree_with_the_model(seed):
    rng, compared, fired_in_all = random.Random(seed), 0, 0
    for _ in range(120):
        with BareCore(A="ii", B="ii", C="ii") as bare:
            slots = count()
            pattern = random_pattern(
                rng, bare, slots, rng.randrange(1, 4), rng.choice(["within", "wait", ""])
            )
            width, values, now, events = next(slots), [0, 1, 2, rng.randrange(1, 5) * MS], 0, []
            for step in range(1, 11):
                now += rng.randrange(3) * MS  # whole milliseconds, so that many fall on a deadline
                events.append(
                    model.Event((now, step), bare.types[rng.choice("ABC")], [rng.randrange(3), step])
                )
            try:
                expected = model.outcome(pattern, (0, 0), {}, events, values, now + 6 * MS).matches
            except OverflowError:
                continue

            fired = Counter()

            def action(*bound, fired=fired, core=bare.core):
                fired[core.now_ns, *(event and event[1] for event in bound)] += 1

            bare.listen(bare.owner(), pattern, action, values, width)
            for event in events:
                bare.core.offer(event.moment[0], _core.EVENT, event.type, event.fields, "")
            bare.core.advance(now + 6 * MS)
            if is_modelled(pattern):
                wanted = Counter(
                    (moment[0], *(bound[slot][1] if slot in bound else None for slot in range(width)))
                    for moment, bound in expected
                )
                assert fired == wanted, (pattern, values, events)
                compared += 1
                fired_in_all += len(wanted)
    assert compared > 50
    assert fired_in_all > 50
