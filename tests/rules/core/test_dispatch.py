import sys

import pytest

from keyrig.rules import _core
from keyrig.rules.plan.specs import All, FollowedBy, Mode, Op, Template, Wait
from keyrig.rules.plan.specs import Test as Qualifier
from tests.rules.core.bare_core import MS, BareCore


@pytest.fixture
def bare():
    with BareCore(tracing=True, E="i", F="i", Box="o") as bare:
        yield bare


def on_all(bare, owner, action, name="E", mode=Mode.NORMAL):
    return bare.listen(owner, All(Template(bare.types[name], slot=0, mode=mode)), lambda e: action(e[0]))


def test_routes_go_depth_first_then_completed_then_sends(bare):
    owner, seen, event = bare.owner(), [], bare.types["E"]

    def action(number):
        seen.append(number)
        if number == 1:
            bare.core.send(event, [9], "")
        for child in {1: [2, 4], 2: [3]}.get(number, []):
            bare.core.route(event, [child])

    on_all(bare, owner, action)
    on_all(bare, owner, lambda number: seen.append(-number), mode=Mode.COMPLETED)
    bare.send("E", 1)
    assert seen == [1, 2, 3, -3, -2, 4, -4, -1, 9, -9]


def test_unmatched_is_judged_in_each_context(bare):
    seen = []
    for name in "main", "other":
        owner = bare.owner(context=bare.core.context(True) if name == "other" else None)
        on_all(bare, owner, lambda n, name=name: seen.append((name, n)), mode=Mode.UNMATCHED)
    bare.listen(bare.owner(), All(Template(bare.types["E"], (Qualifier(0, Op.EQ, 0),))), list, [1], 0)
    bare.send("E", 1)
    bare.send("E", 2)
    assert seen == [("other", 1), ("main", 2), ("other", 2)]


def test_a_context_finishes_its_routes_before_the_next_context_starts(bare):
    seen = []
    for name in "ab":
        owner = bare.owner(context=bare.core.context(True))
        on_all(
            bare, owner, lambda n, name=name: (seen.append(f"E{name}"), bare.core.route(bare.types["F"], [n]))
        )
        on_all(bare, owner, lambda n, name=name: seen.append(f"F{name}"), "F")
    bare.send("E", 1)
    assert seen == ["Ea", "Fa", "Eb", "Fb"]


def test_a_context_that_moves_on_while_an_event_waits_for_it_is_searched_again(bare):
    seen, event = [], Template(bare.types["E"], slot=0)
    context = bare.core.context(True)
    bare.listen(bare.owner(context=context), FollowedBy(event, event), seen.append)
    other = bare.owner(context=context, lasting=True)
    on_all(bare, bare.owner(), lambda n: other.start(lambda: bare.core.route(event.type, [0]), False))
    bare.send("E", 1)
    assert seen == [[1]]


def test_a_spawn_starts_after_the_action_and_before_its_routes(bare):
    seen = []

    def action(number):
        child = bare.owner("child")
        child.start(lambda: on_all(bare, child, seen.append, "F"), False)
        bare.core.route(bare.types["F"], [number])
        seen.append("action ends")

    on_all(bare, bare.owner(), action)
    bare.send("E", 1)
    assert seen == ["action ends", 1]


def test_a_send_goes_to_those_who_subscribe_when_it_is_made(bare):
    seen = []
    early, late = (bare.owner(context=bare.core.context(False)) for _ in range(2))
    early.subscribe("news")
    on_all(bare, early, lambda n: seen.append("early"), "F")
    on_all(bare, late, lambda n: seen.append("late"), "F")

    def action(number):
        bare.core.send(bare.types["F"], [number], "news")
        early.unsubscribe("news")
        late.subscribe("news")

    on_all(bare, bare.owner(), action)
    bare.send("E", 1)
    bare.send("E", 2)
    assert seen == ["early", "late"]


def test_a_subscription_serves_its_context_once_and_ends_with_its_last_owner(bare):
    seen = []
    holders = [bare.owner(lasting=True) for _ in range(2)]
    on_all(bare, bare.owner(), seen.append)
    for holder in holders:
        holder.subscribe("news")
    for number, holder in enumerate(holders):
        bare.send("E", number, to="news")
        holder.end()
    bare.send("E", 2, to="news")
    assert seen == [0, 1]
    assert bare.unheard_events == [(bare.types["E"], [2], "news")]


def test_an_owner_ends_with_its_last_listener_and_takes_its_context_along(bare):
    owner = bare.owner(context=bare.core.context(True))
    owner.subscribe("news")
    bare.listen(owner, Wait(0), list, [MS], 0)
    del owner
    bare.core.advance(MS - 1)
    assert bare.endings == []
    bare.core.advance(MS)
    assert bare.endings == ["owner"]
    assert bare.held() == {}


def test_an_error_ends_that_owner_only(bare):
    seen = []
    on_all(bare, bare.owner("bad"), lambda n: 1 // 0)
    on_all(bare, bare.owner("good"), seen.append)
    bare.send("E", 1)
    bare.send("E", 2)
    assert (seen, bare.endings, len(bare.failures)) == ([1, 2], ["bad"], 1)


def test_an_interrupt_leaves_through_the_outer_call_and_the_core_goes_on(bare):
    seen = []
    on_all(bare, bare.owner(), lambda n: seen.append(n) if n else sys.exit(3))
    with pytest.raises(SystemExit):
        bare.send("E", 0)
    bare.send("E", 1)
    assert seen == [1]


def test_a_callback_cannot_move_time(bare):
    on_all(bare, bare.owner(), bare.core.advance)
    bare.send("E", 1)
    assert "busy" in str(bare.failures[0][1])


def test_closing_from_a_callback_drops_the_rest(bare):
    seen = []
    on_all(bare, bare.owner(), lambda n: (bare.core.route(bare.types["E"], [2]), bare.core.close()))
    on_all(bare, bare.owner(), seen.append)
    bare.send("E", 1)
    assert seen == []
    with pytest.raises(RuntimeError, match="closed"):
        bare.send("E", 1)


def test_objects_are_let_go(bare):
    box = object()
    before = sys.getrefcount(box)
    kind = bare.types["Box"]
    bare.listen(bare.owner(), FollowedBy(Template(kind, slot=0), Template(bare.types["E"])), len)
    bare.send("Box", box)
    assert sys.getrefcount(box) == before + 1
    bare.send("E", 1)
    assert sys.getrefcount(box) == before


@pytest.mark.parametrize("sending", [False, True])
@pytest.mark.parametrize(("length", "ended"), [(_core.MAX_CHAIN, []), (_core.MAX_CHAIN + 1, ["cycle"])])
def test_a_long_chain_ends_the_owner_that_drives_it_and_no_bystander(bare, sending, length, ended):
    def queue(name, number):
        bare.core.send(bare.types[name], [number], "") if sending else bare.core.route(
            bare.types[name], [number]
        )

    on_all(bare, bare.owner("bystander"), lambda n: n and queue("F", n))
    on_all(bare, bare.owner("cycle"), lambda n: n and queue("E", n - 1))
    bare.send("E", length)
    assert bare.endings == ended
    assert [type(error) for _, error in bare.failures] == [_core.LimitError] * len(ended)


def test_a_chain_of_spawns_that_each_end_at_once_is_stopped(bare):
    def spawn():
        bare.owner("link").start(spawn, False)

    spawn()
    bare.core.settle()
    assert len(bare.failures) == 1
    assert bare.held() == {}


def test_instant_timers_are_a_chain_and_longer_ones_are_not(bare):
    bare.listen(bare.owner("instant"), All(Wait(0)), list, [0], 0)
    quick = bare.listen(bare.owner("quick"), All(Wait(0)), list, [100_000], 0)
    bare.core.advance(100_000 * (_core.MAX_CHAIN + 5))
    assert (bare.endings, quick.fired) == (["instant"], _core.MAX_CHAIN + 5)


@pytest.mark.parametrize(("routes", "ended"), [(_core.MAX_CAUSED, []), (_core.MAX_CAUSED + 1, ["owner"])])
def test_one_event_may_cause_only_so_many(bare, routes, ended):
    on_all(bare, bare.owner(), lambda n: [bare.core.route(bare.types["F"], [0]) for _ in range(n)])
    bare.send("E", routes)
    assert bare.endings == ended


@pytest.mark.parametrize(
    ("events", "ended"), [(_core.MAX_WAITING - 2, []), (_core.MAX_WAITING - 1, ["owner"])]
)
def test_only_so_many_branches_may_wait(bare, events, ended):
    bare.listen(bare.owner(), FollowedBy(All(Template(bare.types["E"])), Wait(0)), list, [MS], 0)
    bare.core.offer_many([(0, "E", 0)] * events, {"E": (_core.EVENT, bare.types["E"], "")}, print)
    assert bare.endings == ended


def test_all_within_all_doubles_until_its_limit(bare):
    bare.listen(bare.owner(), All(All(Template(bare.types["E"]))), list, slots=0)
    for number in range(20):
        bare.send("E", number)
    assert "waiting" in str(bare.failures[0][1])
    assert bare.held() == {}
