"""A quick share of the simulation, and proof that each of its checks can fail."""

import re

import pytest

from keyrig.hw.capture import Batch, Capture
from keyrig.hw.pins import Pins
from keyrig.live import loop
from keyrig.live.lights import Lights
from keyrig.rules.run.replay_check import ReplayCheck
from keyrig.storage import orders
from keyrig.storage.recorder import Recorder
from keyrig.storage.waiting_orders import WaitingOrders
from tests.simulation import rules
from tests.simulation import simulate as simulation
from tests.simulation.script import RARE_EVERY
from tests.simulation.simulate import Violation, simulate

EVERY_KIND = (
    *("orders", "misses", "readings", "edges_lost", "faults_shown", "flip", "stall", "flood_edges"),
    *("fast_bounce", "stop_reading", "unplug_chip", "unplug_board", "step_clock", "fail_calls", "hang"),
    *("reload", "orders_in_toml", "orders_in_epl", "orders_in_mon"),
    *("killed", "sliced", "incomplete", "fail_recorder"),
)


def test_the_first_seeds_hold_every_invariant_and_meet_every_kind_of_trouble():
    seen = simulate(0)
    for seed in range(1, RARE_EVERY):
        seen += simulate(seed)
    assert [kind for kind in EVERY_KIND if not seen[kind]] == []


def test_a_seed_gives_the_same_run_again(capsys):
    for seed in range(8, 30):
        runs = [(simulate(seed, show=True), capsys.readouterr().out) for _ in range(2)]
        # Only the folder of the port differs, and which of many lost lines was the last before a report.
        first, second = ((seen, re.sub(r"(?m)(FeedDown|FeedLoss).*$", "", shown)) for seen, shown in runs)
        assert first == second


def wrap(patch, owner, name, broken):
    real = getattr(owner, name)
    patch.setattr(owner, name, lambda *arguments: broken(real, *arguments))


def garble_lines(pattern, replacement):
    def broken(real, capture):
        batch = real(capture)
        return Batch(re.sub(pattern, replacement, batch.lines), batch.horizon_ns)

    return lambda patch: wrap(patch, Capture, "take", broken)


def take_a_level_for_a_press(patch):
    garble_lines(rb"(?m)^(.*),is_on$", rb"\1")(patch)


def hide_losses_from_the_rules(patch):
    wrap(
        patch,
        loop.LiveReader,
        "feed",
        lambda real, me, lines: real(me, re.sub(rb".*Loss.*\n", b"", lines)),
    )


def widen_the_window_by_a_nanosecond(patch):
    patch.setitem(rules.PLAIN, "toml", rules.FLOW.replace('"1s"', '"1000000001ns"'))


def widen_the_monitors_window(patch):
    patch.setitem(rules.PLAIN, "mon", rules.MONITOR.replace("1.0;", "1.000000001;"))


def widen_the_on_when_then_windows(patch):
    patch.setitem(rules.PLAIN, "epl", rules.ON_WHEN_THEN.replace("1 SECONDS", "1001ms"))


def keep_the_old_rules_at_a_reload(patch):
    wrap(patch, loop.Loop, "reload", lambda real, me, rules: real(me, me.start_rules(me.runner.program)))


def forget_presses_when_the_clock_steps(patch):
    def broken(real, me):
        if me._read_wall_time().has_stepped_from(me._wall):
            me._say(["keyrig.Loss,0"])
        real(me)

    wrap(patch, loop.Loop, "_follow_wall_clock", broken)


def write_again_after_a_failed_sync(patch):
    wrap(
        patch,
        orders.OrderFolder,
        "write",
        lambda real, me, *rest: setattr(me, "_unsynced", None) or real(me, *rest),
    )


def leave_releases_out_of_the_recording(patch):
    wrap(patch, Recorder, "add", lambda real, me, lines: real(me, re.sub(rb".*,off\n", b"", lines) or b"\n"))


def write_orders_before_their_marks(patch):
    wrap(patch, loop.Loop, "_mark", lambda real, me: len(me.outbox) or real(me))


def hide_an_incomplete_recording(patch):
    patch.setattr(Recorder, "losses", lambda me: [])


def show_results_before_their_marks(patch):
    wrap(patch, ReplayCheck, "take", lambda real, me, record: me._sink(record))


def light_before_the_order_is_written(patch):
    patch.setattr(WaitingOrders, "_leds_at_back", lambda me, t_ns: me._free_leds)


def skip_the_sync(patch):
    def unsynced(draft, content):
        draft.write_bytes(content)

    patch.setattr(orders, "_write_draft", unsynced)


def leave_the_led_on(patch):
    patch.setattr(Lights, "switch_off", lambda me: None)
    patch.setattr(Pins, "release", lambda me, fault=None: None)


BREAKAGES = [
    (take_a_level_for_a_press, "a_held_key_never_fires_twice"),
    (garble_lines(rb"Oven,39.75", b"Oven,39.7"), "chunking_changes_no_reading"),
    (garble_lines(rb"keyrig.Loss,[0-9]+", b"keyrig.Loss,1"), "offered_is_processed_or_counted_as_lost"),
    (garble_lines(rb"(?m)^(.*),fire,off$", rb"\g<0>\n\1,keyrig.Loss,0"), "only_a_real_gap_is_a_loss"),
    (hide_losses_from_the_rules, "orders_are_the_models"),
    (widen_the_window_by_a_nanosecond, "orders_are_the_models"),
    (widen_the_monitors_window, "orders_are_the_models"),
    (widen_the_on_when_then_windows, "orders_are_the_models"),
    (keep_the_old_rules_at_a_reload, "orders_are_the_models"),
    (forget_presses_when_the_clock_steps, "orders_are_the_models"),
    (write_again_after_a_failed_sync, "each_order_is_on_disk_once"),
    (leave_releases_out_of_the_recording, "replay_equals_live"),
    (hide_an_incomplete_recording, "replay_equals_live"),
    (write_orders_before_their_marks, "a_killed_run_replays_to_what_it_had_decided"),
    (show_results_before_their_marks, "a_pruned_recording_gives_only_the_runs_results"),
    (light_before_the_order_is_written, "a_lit_led_has_its_order_on_disk"),
    (skip_the_sync, "a_lit_led_has_its_order_on_disk"),
    (leave_the_led_on, "the_led_is_off_after_a_stop"),
]


@pytest.mark.parametrize(
    ("breakage", "invariant"), BREAKAGES, ids=lambda part: getattr(part, "__name__", part)
)
def test_a_broken_product_is_caught_with_the_seed_that_replays_it(monkeypatch, breakage, invariant):
    breakage(monkeypatch)
    monkeypatch.setattr(
        simulation, "INVARIANTS", [i for i in simulation.INVARIANTS if i.__name__ == invariant]
    )
    with pytest.raises(Violation, match=f"fails {invariant}") as caught:
        for seed in range(9, RARE_EVERY):
            simulate(seed)
    with pytest.raises(Violation, match=re.escape(str(caught.value))):
        simulation.main(re.search(r"ARGS='(.*)'", str(caught.value))[1].split())
