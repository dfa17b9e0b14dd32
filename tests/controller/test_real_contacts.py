"""What switches and long wires really do, at the default debounce time. At half of it, each misfires."""

import pytest
from msgspec.structs import replace

from keyrig import config
from keyrig.rules.errors import Source
from keyrig.rules.plan.catalog import DEFAULT_DEBOUNCE_NS
from tests.controller.virtual_rig import INPUTS

MS = 1_000_000
SHOW_PRESSES = Source("presses.toml", '[presses]\nfrom = "Press"\nthen = "print {input}"')


def with_debounce(debounce_ns):
    plain = config.load(None)
    inputs = {name: replace(spec, debounce_ns=debounce_ns) for name, spec in plain.inputs.items()}
    return replace(plain, inputs=inputs)


def change_over(rig, names, times_ms):
    """The inputs start off, and change over at each of these times from now."""
    start_ns = rig.now_ns
    for number, at_ms in enumerate(times_ms):
        rig.advance_to_ns(start_ns + round(at_ms * MS))
        for name in names:
            rig.set(name, number % 2 == 0)


def hum(rig, hertz, share_on, periods):
    change_over(rig, INPUTS, [(n + part) * 1000 / hertz for n in range(periods) for part in (0, share_on)])
    rig.advance(1)


@pytest.mark.parametrize("periods", [1, 5, 150])
@pytest.mark.parametrize("share_on", [0.05, 0.525, 0.7, 0.99])
@pytest.mark.parametrize("hertz", [49.8, 50, 60, 100])
def test_mains_hum_presses_nothing(virtual_rig, hertz, share_on, periods):
    rig = virtual_rig()
    hum(rig, hertz, share_on, periods)
    assert (rig.orders, rig.led_changes) == ([], [])
    assert len([notice for notice in rig.notices if "does not settle" in notice]) == 3 * (periods == 150)
    rig.press(*INPUTS)
    assert len(rig.orders) == 1


@pytest.mark.parametrize(("hertz", "share_on"), [(50, 0.525), (60, 0.7)])
def test_that_hum_would_write_an_order_at_half_the_time(virtual_rig, hertz, share_on):
    rig = virtual_rig(config=with_debounce(DEFAULT_DEBOUNCE_NS // 2))
    hum(rig, hertz, share_on, 150)
    assert rig.orders


@pytest.mark.parametrize("closed_again_ms", [15, 19.9])
@pytest.mark.parametrize(
    ("debounce_ns", "presses"), [(DEFAULT_DEBOUNCE_NS, 1), (DEFAULT_DEBOUNCE_NS // 2, 2)]
)
def test_a_rocker_that_closes_again_as_it_is_released(virtual_rig, closed_again_ms, debounce_ns, presses):
    rig = virtual_rig(SHOW_PRESSES, config=with_debounce(debounce_ns))
    change_over(rig, ["fire"], [0, 0.004, 0.009, 300, 300.005, 300.3, 312, 312 + closed_again_ms])
    rig.advance(1)
    assert rig.prints == ["fire"] * presses


@pytest.mark.parametrize(
    "times_ms",
    [
        pytest.param([0, 30], id="clean"),
        pytest.param([0, 1, 2, 3, 5, 25, 26, 27, 29, 30], id="5 ms of bounce at each end, within the 30"),
        pytest.param([0, 2, 4, 7, 10, 30, 33, 35, 38, 40], id="10 ms of bounce after each move"),
    ],
)
def test_a_tap_of_30_ms_counts_once(virtual_rig, times_ms):
    rig = virtual_rig(SHOW_PRESSES)
    change_over(rig, ["fire"], times_ms)
    rig.advance(1)
    assert rig.prints == ["fire"]
