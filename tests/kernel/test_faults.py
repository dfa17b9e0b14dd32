"""What systemd and the rig make of a freeze, a kill, a wrong edit and a pulled cable."""

import pytest

from tests.kernel.guest import wait_until
from tests.kernel.rig import BACKENDS, CONFIG, FIRE, KEY_A, KEY_B, RULE, as_pi

PORT = "/dev/serial/by-id/usb-QEMU_QEMU_USB_SERIAL_RIG1-if00-port0"


def test_a_frozen_process_is_restarted(rig):
    rig.start()
    frozen = rig.unit("MainPID")
    rig.guest.run("sleep 12")  # longer than WatchdogSec: an idle rig is not a frozen one
    first = rig.make_order()
    assert rig.unit("MainPID") == frozen

    rig.signal("STOP")
    wait_until(
        lambda: rig.unit("MainPID") not in (frozen, "0") and rig.unit("SubState") == "running", "a restart"
    )
    assert "Watchdog timeout" in rig.log()
    assert not rig.led()
    assert rig.make_order()["number"] == first["number"] + 1


def kill_with_the_led_lit(rig):
    rig.make_order()
    rig.guest.write(CONFIG, "half an edit")
    rig.signal("KILL")
    wait_until(lambda: rig.unit("ActiveState") == "failed", "the unit to end")


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_led_is_off_after_sigkill(rig, backend):
    rig.start(unit="Restart=no", backend=backend)
    kill_with_the_led_lit(rig)
    assert not rig.led()


def test_without_the_units_help_it_would_stay_lit(rig):
    rig.start(unit="Restart=no\nExecStopPost=")
    kill_with_the_led_lit(rig)
    assert rig.led()


def test_reload_applies_new_rules_and_survives_wrong_ones(rig):
    rig.start()
    process = rig.unit("MainPID")
    slowly = f"tap {KEY_A}; sleep 1.5; tap {KEY_B} {FIRE}"
    recording = rig.status()["recording"]
    rig.set_window("60s")
    rig.guest.run("systemctl reload keyrig")
    wait_until(lambda: rig.status()["recording"] != recording, "the reload")
    rig.pins(slowly)
    rig.wait_for_orders(1)

    rig.guest.write(RULE, "[half an edit")
    assert rig.guest.attempt("systemctl reload keyrig")[0] != 0
    assert f"{RULE}:1" in rig.log()
    rig.signal("HUP")
    assert RULE in wait_until(lambda: rig.status()["reload_error"], "the refusal")
    rig.pins(slowly)
    rig.wait_for_orders(2)
    assert rig.unit("MainPID") == process


def test_a_wrong_config_is_explained_and_not_retried(rig):
    rig.start()
    rig.guest.write(CONFIG, "[inputs.key_a]\npinn = 17")
    assert rig.guest.attempt("systemctl restart keyrig")[0] != 0
    wait_until(lambda: rig.unit("ActiveState") == "failed", "the unit to give up")
    assert "pinn" in rig.log()
    assert "Traceback" not in rig.log()


def test_a_usb_serial_port_recovers_from_a_replug(rig):
    rig.start(f'[feeds.oven]\nport = "{PORT}"\nevent = "Oven"\nfields = {{ temperature = "float" }}')

    def oven():
        return rig.status()["feeds"]["oven"]

    def plug_in_and_send(reading):
        before = oven()["readings"]
        rig.guest.plug_usb_serial()
        wait_until(lambda: oven()["state"] != "down", "the port to be opened")
        rig.guest.send_usb_serial(f"temperature:{reading}")
        wait_until(lambda: oven()["readings"] > before, "the reading")

    assert oven()["state"] == "down"
    plug_in_and_send(21.5)
    rig.guest.unplug_usb_serial()
    wait_until(lambda: oven()["state"] == "down", "the unplugging to be noticed")
    rig.make_order()
    assert f"oven: {PORT} is not there" in rig.guest.attempt(as_pi("keyrig doctor"))[1]
    plug_in_and_send(42.5)
    # A port that had been left open would have come back as ttyUSB1.
    assert rig.guest.run(f"realpath {PORT}") == "/dev/ttyUSB0"

    events = [line.split(",")[1:] for line in rig.stop_and_replay().splitlines()]
    rig.guest.unplug_usb_serial()
    assert [event for event in events if event[:1] == ["Oven"]] == [["Oven", "21.5"], ["Oven", "42.5"]]


def test_the_rig_recovers_when_its_chip_comes_back(rig):
    rig.start()
    process = rig.unit("MainPID")
    rig.pins("remove_chip")
    try:
        wait_until(lambda: rig.status()["faults"], "the fault")
    finally:
        rig.pins("make_chip")
    wait_until(lambda: not rig.status()["faults"], "the fault to clear")
    rig.make_order()
    assert rig.unit("MainPID") == process


def test_the_service_waits_for_a_chip_that_is_missing_at_start(rig):
    rig.start()
    rig.pins("systemctl stop keyrig; remove_chip")
    try:
        assert rig.guest.attempt("systemctl start keyrig")[0] != 0
        assert "no GPIO chip" in rig.log()
    finally:
        rig.pins("make_chip")
    wait_until(lambda: rig.unit("SubState") == "running", "another try")
    rig.make_order()
