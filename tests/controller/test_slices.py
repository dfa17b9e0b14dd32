"""A backlog is judged a piece at a time, which changes no result."""

import random

import pytest

from keyrig.hw.capture import Batch
from keyrig.live.backlog import PIECE_NS, Backlog
from keyrig.rules.errors import Source
from tests.controller.virtual_rig import INPUTS, replayed

MIXED = Source(
    "mixed.epl",
    """STREAM Note (n integer) WINDOW 30ms
    ON EVERY 10ms THEN PRINT('tick', Note.COUNT())
    WHEN Note.COUNT() = 0 THEN PRINT('empty')
    ON Note THEN PRINT(Note.n, Note.COUNT())
    ON fire THEN ORDER""",
)


def catch_up(rig):
    steps = 1
    rig.step()
    while rig.loop.is_behind:
        assert rig.capture.timeout(rig.loop.next_due_ns()) == 0
        rig.step()
        steps += 1
    return steps


def pile_up(rig, seed):
    """Many lines share an instant, and meet timers and expiries there."""
    chance = random.Random(seed)
    for number in range(300):
        rig.now_ns += chance.choice([0, 0, 1, 10**7, 3 * 10**7])
        if chance.random() < 0.3:
            rig.set(chance.choice(INPUTS), chance.random() < 0.5)
        else:
            rig.capture.insert(f"Note,{number}")
    rig.now_ns += 10**9


@pytest.mark.parametrize("seed", range(10))
def test_the_smallest_slices_give_the_results_of_one_step(virtual_rig, seed):
    whole, sliced = virtual_rig(MIXED), virtual_rig(MIXED)
    sliced.loop.slice_ns = 0
    for rig in (whole, sliced):
        pile_up(rig, seed)
    assert catch_up(whole) == 1 and catch_up(sliced) > 200
    assert (sliced.lines, sliced.records) == (whole.lines, whole.records)
    assert replayed(sliced.recorder.path) == whole.records


def test_an_order_is_written_while_timers_are_still_behind(virtual_rig):
    rig = virtual_rig(MIXED)
    rig.loop.slice_ns = 0
    rig.set("fire", True)
    rig.now_ns += 60 * 10**9
    for _ in range(5):
        rig.step()
    assert len(rig.orders) == 1 and rig.loop.horizon_ns < 10**9


def test_giving_up_on_a_backlog_is_a_loss_and_leaves_a_true_recording(virtual_rig):
    rig = virtual_rig(MIXED)
    rig.loop.slice_ns = 0
    rig.now_ns += 10**9
    for number in range(7):
        rig.capture.insert(f"Note,{number}")
    answers = iter([False, False, True])
    rig.loop.finish(lambda: next(answers))
    assert rig.loop.losses() == [
        "the rules were 0.960 s behind, so that time was not judged or recorded. Lines lost with it: 7"
    ]
    assert replayed(rig.recorder.path) == rig.records != []


@pytest.mark.parametrize("size", [1, 20, 100, 10**6])
def test_pieces_are_whole_lines_of_a_short_time_and_none_passes_the_next(size):
    chance = random.Random(size)
    stamps = sorted(chance.choice([chance.randrange(10**8), chance.randrange(10**9)]) for _ in range(200))
    lines = [b"0.%09d,key_a,on\n" % stamp for stamp in stamps]
    backlog, taken = Backlog(), 0
    backlog.add(Batch(b"".join(lines), 10**9))
    while backlog:
        piece = backlog.take(size, None)
        first, taken = taken, taken + piece.lines.count(b"\n")
        assert piece.lines == b"".join(lines[first:taken])
        assert len(piece.lines) < size + len(lines[0])
        assert stamps[taken - 1] <= piece.horizon_ns <= [*stamps, 10**9][taken]
        assert piece.horizon_ns <= [*stamps, 10**9][first] + PIECE_NS
    assert (taken, piece.horizon_ns) == (200, 10**9)
