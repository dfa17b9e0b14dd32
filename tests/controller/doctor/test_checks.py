"""The doctor's checks, on a mock chip. tests/kernel runs them on a simulated one."""

import grp
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from keyrig.cli import main
from keyrig.config import paths
from keyrig.doctor import checks
from keyrig.doctor.access import User, check_device
from keyrig.hw import chips
from keyrig.hw.backends import libraries
from keyrig.hw.serial import ports

STRANGER = User("pat", 54321, frozenset())


@pytest.fixture
def doctor(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("XDG_RUNTIME_DIR", raising=False)
    monkeypatch.setattr(paths, "SERVICE_CONFIG", tmp_path / "etc/keyrig.toml")
    monkeypatch.setattr(paths, "SERVICE_STATE", tmp_path / "var/keyrig")
    monkeypatch.setattr(paths, "SERVICE_SOCKET", Path("none.sock"))
    monkeypatch.setattr(chips, "DEVICES", tmp_path)

    def run(config=None):
        if config is not None:
            Path("keyrig.toml").write_text(config)
        return main(["doctor"]), capsys.readouterr().out

    return run


@pytest.fixture
def holders(tmp_path, mocker):
    (tmp_path / "gpiochip0").touch()
    chip = chips.Chip(str(tmp_path / "gpiochip0"), "gpiochip0", "pinctrl-rp1", 54)
    mocker.patch.object(chips, "find_chip", return_value=chip)
    held = {}
    mocker.patch.object(
        chips, "line_holders", lambda _, pins: {pin: held[pin] for pin in pins if pin in held}
    )
    return held


def test_a_sound_rig_passes_and_nothing_is_written(doctor, holders, tmp_path):
    status, report = doctor()
    assert (status, "FAIL" in report) == (0, False)
    assert "GPIO17, GPIO27, GPIO22, GPIO24: free" in report
    assert os.listdir(tmp_path) == ["gpiochip0"]


def test_no_chip_points_to_mock_pins(doctor):
    status, report = doctor()
    assert status == 1
    assert "FAIL  chip        this machine has no GPIO chip\n" in report
    assert "--mock" in report


def test_every_problem_is_reported_at_once(doctor, holders, mocker):
    holders.update({17: "w1-gpio", 24: "keyrig"})
    mocker.patch.object(ports, "list_ports", return_value=[ports.Port("/dev/ttyACM0", "/dev/by-id/uno", "")])
    Path("orders").touch()
    Path("notes").touch()
    feeds = "".join(
        f'[feeds.{port}]\nport = "{Path(port).resolve()}"\nevent = "E"\n' for port in ("gone", "notes")
    )
    status, report = doctor(f'rules = ["missing.toml"]\n{feeds}')
    assert status == 1
    for expected in (
        "missing.toml: No such file",
        "GPIO17 (header pin 11) is in use by 'w1-gpio'",
        "sudo systemctl stop keyrig",
        "set `port` to one of: /dev/by-id/uno",
        "notes is not a serial port",
        "orders is not a folder",
        "6 problems found",
    ):
        assert expected in report


def test_a_running_rig_may_hold_its_own_pins_and_its_faults_count(doctor, holders, mocker):
    holders.update(dict.fromkeys((17, 27, 22, 24), "keyrig"))
    inputs = {pin: SimpleNamespace(pin=pin) for pin in (17, 27, 22)}
    rig = SimpleNamespace(pid=7, inputs=inputs, leds={"led": "off"}, faults=[], reload_error=None)
    mocker.patch.object(checks, "ask", return_value=rig)
    assert doctor()[0] == 0
    rig.faults.append("the disk is full")
    assert "FAIL  rig         the disk is full" in doctor()[1]


def test_with_no_config_here_the_service_is_examined(doctor, holders):
    paths.SERVICE_CONFIG.parent.mkdir()
    paths.SERVICE_CONFIG.touch()
    status, report = doctor()
    assert status == 1
    assert "the service is not running" in report
    assert "ReadWritePaths" not in report

    paths.SERVICE_CONFIG.write_text('orders = "/media/stick"')
    assert "ReadWritePaths=/media/stick" in doctor()[1]
    assert f"the service has its own: --config {paths.SERVICE_CONFIG}" in doctor("")[1]


@pytest.mark.parametrize(
    ("installed", "kernel", "expected"),
    [
        ([], "6.6.0", "needs rpi-lgpio"),
        (["RPi.GPIO"], "6.1.21-v8+", "ok    backend"),
        (["RPi.GPIO"], "6.6.20+rpt-rpi-v8", "cannot detect edges"),
        (["RPi.GPIO", "rpi-lgpio"], "6.1.0", "both installed"),
        (["rpi-lgpio"], "6.12.0", "ok    backend"),
    ],
)
def test_the_rpigpio_backend_needs_the_right_library(doctor, mocker, installed, kernel, expected):
    mocker.patch.object(libraries, "util").find_spec.return_value = installed or None
    mocker.patch.object(libraries, "metadata").distributions = lambda name: [name] * (name in installed)
    mocker.patch("platform.release", return_value=kernel)
    report = doctor('[gpio]\nbackend = "rpigpio"')[1]
    assert expected in report
    assert ("make setup EXTRAS=rpi-lgpio" in report) == (expected != "ok    backend")


def test_a_uart_that_is_off_is_not_said_to_be_unplugged(doctor):
    report = doctor('[feeds.gps]\nport = "/dev/serial99"\nevent = "E"')[1]
    assert "FAIL  ports       gps: /dev/serial99 does not exist, so that UART is off\n" in report
    assert "raspi-config" in report


@pytest.mark.parametrize(
    ("mode", "in_session", "members", "expected"),
    [
        (0o660, True, ["pat"], "ok    groups"),
        (0o660, False, ["pat"], "Log out and in again"),
        (0o660, False, [], "sudo usermod -aG gpio pat"),
        (0o600, True, ["pat"], "udev rule"),
    ],
)
def test_each_cause_of_a_closed_device_has_its_remedy(mocker, mode, in_session, members, expected):
    device = mocker.Mock(**{"stat.return_value": SimpleNamespace(st_uid=0, st_gid=997, st_mode=mode)})
    mocker.patch("grp.getgrall", return_value=[grp.struct_group(("gpio", "x", 997, members))])
    user = User("pat", 54321, frozenset([997] * in_session))
    assert expected in str(check_device(user, device, "gpio"))


def test_a_folder_is_judged_for_the_user_who_will_write_there(tmp_path):
    finding = checks.check_folder("orders", tmp_path / "orders", STRANGER, is_service=False)
    assert f"sudo install -d -o pat {tmp_path}/orders" in finding.remedy


@pytest.mark.parametrize(("spare", "is_problem"), [(0, False), (-1, True)])
def test_a_nearly_full_disk_is_a_problem(tmp_path, mocker, spare, is_problem):
    mocker.patch("shutil.disk_usage").return_value.free = checks.LEAST_FREE_BYTES + spare
    assert checks.check_folder("orders", tmp_path, User.current(), is_service=False).is_problem == is_problem
