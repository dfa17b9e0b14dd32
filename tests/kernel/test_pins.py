"""Edges that a real kernel has stamped, through each backend, to an order and the LED."""

from datetime import datetime, timedelta

import pytest

from tests.kernel.guest import wait_until
from tests.kernel.rig import BACKENDS, FIRE, KEY_A, KEY_B, as_pi

KERNEL_BUFFER = 1024


@pytest.mark.parametrize("backend", BACKENDS)
def test_edges_give_an_order_and_the_led(rig, backend):
    rig.start(backend=backend)
    assert backend in rig.status()["backend"]
    assert not rig.led()

    rig.pins(f"tap {KEY_A}; sleep 1.5; tap {KEY_B} {FIRE}; sleep 1.5")
    assert (rig.orders(), rig.led()) == ([], False)
    wait_until(lambda: "miss" in rig.log(), "the near miss in the journal")

    order = rig.make_order()
    assert order["number"] == 1
    assert set(order["presses"]) == {"key_a", "key_b", "fire"}
    events = [line.split(",")[1:] for line in rig.stop_and_replay().splitlines()]
    for name in order["presses"]:
        assert [event[1] for event in events if event[:1] == [name]] == ["is_off", "on", "off", "on", "off"]


def test_a_key_that_is_on_at_start_is_no_press(rig):
    # Asking for a pull would overwrite the simulated level.
    inputs = {"key_a": KEY_A, "key_b": KEY_B, "fire": FIRE}
    rig.start(
        "".join(
            f'[inputs.{name}]\npin = {pin}\npull = "none"\nactive = "low"\n' for name, pin in inputs.items()
        ),
        window="600s",
    )
    rig.pins(f"close {KEY_A}; systemctl restart keyrig; tap {KEY_B} {FIRE}")
    assert rig.status()["inputs"]["key_a"]["on"] is True
    assert rig.orders() == []

    rig.pins(f"open {KEY_A}; sleep 0.2; tap {KEY_A}")
    (order,) = rig.wait_for_orders(1)
    assert order["t_ns"] == order["presses"]["key_a"]


def test_the_kernels_stamps_decide_while_the_process_is_stopped(rig):
    rig.start(unit="WatchdogSec=0")
    rig.signal("STOP")
    rig.pins(f"tap {KEY_A}; sleep 1.5; tap {KEY_B} {FIRE}; sleep 1.5; tap {KEY_A} {KEY_B} {FIRE}")
    rig.signal("CONT")
    (order,) = rig.wait_for_orders(1)
    first_fire = next(line for line in rig.stop_and_replay().splitlines() if line.endswith(",fire,on"))
    assert min(order["presses"].values()) > (float(first_fire.split(",")[0]) + 1.5) * 1e9


def test_an_overflow_is_counted_and_no_order_spans_it(rig):
    rig.start(window="600s", unit="WatchdogSec=0")
    rig.pins(f"tap {KEY_A}")
    assert rig.status()["edges"] == 2
    rig.signal("STOP")
    rig.pins(f"sleep 0.5; for _ in {{1..750}}; do close {KEY_B}; open {KEY_B}; done")
    rig.signal("CONT")
    lost = wait_until(lambda: rig.status()["lost_edges"], "the loss")
    assert "lost" in rig.log()

    # But for the loss, these two would complete the press of Key A.
    rig.pins(f"tap {KEY_B} {FIRE}; tap {KEY_A}")
    (order,) = rig.wait_for_orders(1)
    assert order["t_ns"] == order["presses"]["key_a"]
    recording = rig.stop_and_replay()
    assert f",keyrig.Loss,{lost}\n" in recording
    # The simulator may merge two edges into one interrupt, before the kernel's buffer sees them.
    assert 0 < lost <= 1500 - KERNEL_BUFFER


def test_a_step_of_the_wall_clock_changes_no_window(rig):
    rig.start(window="6s")
    process = rig.unit("MainPID")
    today = datetime.fromisoformat(rig.guest.run("date -Is"))

    rig.pins(f"tap {KEY_A}; date -s '+30 days'; sleep 1.5; tap {KEY_B} {FIRE}")
    (order,) = rig.wait_for_orders(1)
    assert timedelta(days=30) <= datetime.fromisoformat(order["time"]) - today < timedelta(days=30, minutes=5)

    # By the wall clock, Key A is now in time. It is not, so the order is made by its second press.
    rig.pins(f"tap {KEY_A}; sleep 7; date -s '-7 seconds'; tap {KEY_B} {FIRE}; tap {KEY_A}")
    order = rig.wait_for_orders(2)[-1]
    assert order["t_ns"] == order["presses"]["key_a"]
    assert rig.unit("MainPID") == process
    rig.stop_and_replay()


def test_a_busy_pin_names_its_holder(rig):
    rig.start()
    hold = f"gpiomon --chip gpiochip0 {KEY_B} || gpiomon gpiochip0 {KEY_B}"  # libgpiod 2, or 1
    rig.guest.run(f"systemctl stop keyrig; systemd-run --unit=holder sh -c '{hold}'")
    try:
        wait_until(lambda: "gpiomon" in rig.guest.run("gpioinfo"), "gpiomon to claim its pin")
        for command in ("keyrig doctor", "keyrig run --orders /tmp/orders"):
            status, output = rig.guest.attempt(command)
            assert status == 1
            assert "GPIO27 (header pin 13)" in output
            assert "gpiomon" in output
    finally:
        rig.guest.run("systemctl stop holder")


def test_the_wiring_test_finds_swapped_wires(rig):
    rig.start()
    assert "sudo systemctl stop keyrig" in rig.guest.attempt("keyrig doctor --wiring")[1]
    printed = rig.pins(f"""
        systemctl stop keyrig
        printf 'y\\nn\\n' | keyrig doctor --wiring 2>&1 | while read -r line; do
            echo "$line"
            case $line in
                "Press key_a"*) tap {KEY_B} ;;
                "Press key_b"*) tap {KEY_A} ;;
                "Press fire"*) tap {FIRE} ;;
            esac
        done
    """)
    assert "FAIL  key_a       it pressed key_b" in printed
    assert "ok    fire" in printed
    assert "2 problems found" in printed


def test_the_doctors_remedy_for_a_missing_group_works(rig):
    rig.start()
    status, output = rig.guest.attempt(as_pi("keyrig doctor"))
    assert status == 1
    assert "pi is not in the group gpio" in output
    rig.guest.run(as_pi(output.split("`")[1]))
    assert "All is well" in rig.guest.run(as_pi("keyrig doctor"))
