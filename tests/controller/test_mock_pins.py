"""The two-key rule, from mock pins to order files and the LED."""

from itertools import permutations

import pytest
from msgspec.structs import replace

from keyrig import config
from keyrig.config.settings import Input, Led
from keyrig.rules.errors import Source
from keyrig.rules.languages.loading import SHIPPED_RULE
from keyrig.rules.records import Miss
from tests.controller.virtual_rig import INPUTS

MS = 1_000_000


def shipped_rule_and(steps):
    return Source("rule.toml", f"{SHIPPED_RULE.read_text()}\n{steps}")


def presses(rig):
    return [{name: ns / MS for name, ns in order["presses"].items()} for order in rig.orders]


def assert_nothing_happened(rig):
    rig.advance(5)
    assert (rig.orders, rig.led_changes, rig.lit) == ([], [], False)


@pytest.mark.parametrize("names", list(permutations(INPUTS)), ids="-".join)
def test_the_three_presses_fire_in_any_order(virtual_rig, names):
    rig = virtual_rig()
    rig.press(*names)
    assert presses(rig) == [dict(zip(names, (0, 100, 200), strict=True))]
    assert rig.lit


def test_one_key_twice_is_one_key(virtual_rig):
    rig = virtual_rig()
    rig.press("key_a", "key_a", "fire")
    assert_nothing_happened(rig)


def test_a_repeated_press_replaces_the_earlier_one(virtual_rig):
    rig = virtual_rig()
    rig.press("key_a", "key_a", "key_b", "fire")
    assert presses(rig) == [{"key_a": 100, "key_b": 200, "fire": 300}]


@pytest.mark.parametrize(("span_s", "orders"), [(0.999999999, 1), (1, 0), (1.2, 0)])
def test_the_window_is_half_open(virtual_rig, span_s, orders):
    rig = virtual_rig()
    rig.press("key_a", "key_b")
    rig.advance(span_s - 0.2)
    rig.press("fire")
    assert (len(rig.orders), rig.lit) == (orders, bool(orders))


def test_a_late_press_is_explained_without_being_asked(virtual_rig):
    rig = virtual_rig()
    rig.press("key_a", "key_b", gap=0.55)
    rig.press("fire")
    assert_nothing_happened(rig)
    assert [miss.late_ns for miss in rig.of_kind(Miss) if miss.late_ns is not None] == [200 * MS]


def test_a_key_on_at_the_start_counts_only_once_pressed_again(virtual_rig):
    rig = virtual_rig(held_at_start=["key_a"])
    rig.press("key_b", "fire")
    assert rig.loop.runner.levels() == {"key_a": True, "key_b": False, "fire": False}
    assert_nothing_happened(rig)
    rig.set("key_a", False)
    rig.advance(0.1)
    rig.press(*INPUTS)
    assert len(rig.orders) == 1


def test_taped_down_keys_give_one_order_however_often_fire_is_pressed(virtual_rig):
    rig = virtual_rig()
    rig.set("key_a", True)
    rig.set("key_b", True)
    rig.press(*["fire"] * 30)
    assert presses(rig) == [{"key_a": 0, "key_b": 0, "fire": 0}]


def test_a_glitch_is_no_press(virtual_rig):
    rig = virtual_rig()
    rig.press("key_a", "key_b")
    rig.press("fire", hold=0.019)
    assert_nothing_happened(rig)


def test_taps_of_30_ms_count(virtual_rig):
    rig = virtual_rig()
    rig.press(*INPUTS, hold=0.03, gap=0)
    assert presses(rig) == [{"key_a": 0, "key_b": 30, "fire": 60}]


def test_a_bouncing_press_has_the_stamp_of_its_first_edge(virtual_rig):
    rig = virtual_rig()
    rig.press("key_a", "key_b")
    rig.press(*["fire"] * 5, hold=0.001, gap=0.002)
    rig.press("fire")
    assert presses(rig) == [{"key_a": 0, "key_b": 100, "fire": 200}]


def test_two_orders_in_a_row_share_no_press(virtual_rig):
    rig = virtual_rig()
    rig.press(*INPUTS, "fire", "key_b", "key_a")
    assert presses(rig) == [
        {"key_a": 0, "key_b": 100, "fire": 200},
        {"fire": 300, "key_b": 400, "key_a": 500},
    ]
    assert [order["number"] for order in rig.orders] == [1, 2]


def test_a_press_made_in_a_blackout_does_not_count_later(virtual_rig):
    rig = virtual_rig(shipped_rule_and('[lunch]\nblackout = { from = "11:00", to = "12:00:05" }'))
    rig.press(*INPUTS)
    rig.advance(4.5)
    rig.press("key_a", "key_b", gap=0.1)  # the last presses before the blackout ends
    rig.press("fire")
    assert_nothing_happened(rig)
    rig.press(*INPUTS)
    assert (len(rig.orders), rig.lit) == (1, True)


def test_a_conflict_vetoes_the_order(virtual_rig):
    settings = config.load(None)
    settings = replace(settings, inputs={**settings.inputs, "abort": Input(5)})
    rule = shipped_rule_and('[clash]\nconflict = ["abort", "key_a"]\nwithin = "1s"\nveto = true')
    rig = virtual_rig(rule, config=settings)
    rig.press("abort", *INPUTS)
    assert_nothing_happened(rig)
    assert any("clash" in miss.text for miss in rig.of_kind(Miss))
    rig.press(*INPUTS)
    assert (len(rig.orders), rig.lit) == (1, True)


def test_the_wiring_of_the_config_is_followed(virtual_rig):
    inputs = {"key_a": Input(5, "down", False), "key_b": Input(6), "fire": Input(13, debounce_ns=80 * MS)}
    leds = {"led": Led(20, active_low=True, time_ns=300 * MS)}
    rig = virtual_rig(config=replace(config.load(None), inputs=inputs, leds=leds))
    rig.press(*INPUTS, hold=0.05)
    assert (rig.orders, rig.pins.pin(20).state) == ([], True)
    rig.press("fire", hold=0.1)
    assert (len(rig.orders), rig.pins.pin(20).state) == (1, False)
    rig.advance(0.3)
    assert rig.pins.pin(20).state


def test_an_idle_rig_asks_to_be_woken_once_a_second(virtual_rig, mocker):
    rig = virtual_rig()
    rig.press(*INPUTS)
    rig.advance(10)
    steps = mocker.spy(rig.loop, "step")
    rig.advance(100)
    assert steps.call_count <= 102


def test_a_bad_line_is_reported_and_the_keys_go_on(virtual_rig):
    rig = virtual_rig()
    rig.capture.insert("nonsense")
    rig.press(*INPUTS)
    assert len(rig.orders) == 1
    assert rig.notices[0].startswith("a line was skipped") and "nonsense" in rig.notices[0]


def test_a_loss_is_reported_and_no_order_spans_it(virtual_rig):
    rig = virtual_rig()
    rig.press("key_a", "key_b")
    rig.capture.insert("keyrig.Loss,17")
    rig.advance(0.1)
    rig.press("fire")
    assert_nothing_happened(rig)
    assert rig.notices == ["edges were lost (17): presses made before now are forgotten"]
