"""The installer, in a scratch root with systemd's tools mocked. tests/kernel runs it for real."""

import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from keyrig.cli import main
from keyrig.config import paths
from keyrig.errors import RigError
from keyrig.hw.backends import libraries
from keyrig.rules.errors import InputError
from keyrig.service import leds_off, private_copy
from keyrig.service.installer import Installer, run_tool

PIGPIO = '[gpio]\nbackend = "gpiozero"\npin_factory = "pigpio"'


class Machine:
    def __init__(self, root):
        self.root, self.calls, self.said, self.failing = root, [], [], None
        self.installer = Installer(self.said.append, root, self.tool)
        self.config = root / "etc/keyrig/keyrig.toml"

    def tool(self, *words):
        self.calls.append(" ".join(map(str, words)))
        if self.failing and self.failing in self.calls[-1]:
            raise RigError("it failed:\nkeyrig: the cause")
        return "the log"

    def files(self):
        paths = (path for path in self.root.rglob("*") if path.is_file() or path.is_symlink())
        return {str(path.relative_to(self.root)): path.is_file() and path.read_bytes() for path in paths}


@pytest.fixture
def machine(tmp_path, mocker):
    def build(folder, final):
        (folder / "bin").mkdir(parents=True)
        (folder / "pyvenv.cfg").touch()
        (folder / "bin/keyrig").write_text("the launcher")

    mocker.patch.object(private_copy, "build", build)
    return Machine(tmp_path / "root")


@pytest.fixture
def tried(tmp_path):
    main(["init", str(tmp_path / "mine/rules")])
    (tmp_path / "mine/rig.toml").write_text('rules = ["rules/two_key.toml"]\n[leds.led]\npin = 5\n')
    return tmp_path / "mine/rig.toml"


def test_the_copy_works_without_the_installation_it_came_from(tmp_path):
    private_copy.build(tmp_path / "new", tmp_path / "final")
    (tmp_path / "new").rename(tmp_path / "final")
    (tmp_path / "hello.epl").write_text("ON fire THEN PRINT('hello')")
    for words in (["init"], ["check", "two_key.toml", "hello.epl"], ["--version"]):
        printed = subprocess.check_output([tmp_path / "final/bin/keyrig", *words], cwd=tmp_path, text=True)
    assert printed == f"keyrig {version('keyrig')}\n"

    names = "keyrig.hw._capture, keyrig.systemd, gpiozero, colorzero, lark, msgspec, serial, aiohttp"
    script = f"import {names}\nfor module in {names}: print(module.__file__)"
    found = subprocess.check_output([tmp_path / "final/bin/python", "-Ic", script], text=True).split()
    assert [os.path.realpath(file).startswith(str(tmp_path.resolve())) for file in found] == [True] * 8
    assert not list(tmp_path.glob("final/lib/*/site-packages/pytest"))


def test_every_file_can_be_read_by_the_service_whatever_the_umask(machine):
    before = os.umask(0o077)
    try:
        machine.installer.install(None)
    finally:
        assert os.umask(before) == 0o077
    assert [path for path in machine.root.rglob("*") if not path.stat().st_mode & 0o004] == []


def test_a_second_install_keeps_edits_and_remove_keeps_config_and_orders(machine):
    machine.installer.install(None)
    machine.config.write_text("# edited")
    (machine.config.parent / "two_key.toml").unlink()
    orders = machine.root / "var/lib/keyrig/orders"
    orders.mkdir(parents=True)
    (orders / "order-000001.json").write_text("{}")
    before = machine.files()

    machine.installer.install(None)
    assert machine.files() == before
    for _ in range(2):
        machine.installer.remove()
        assert set(machine.files()) == {"etc/keyrig/keyrig.toml", "var/lib/keyrig/orders/order-000001.json"}
    assert machine.calls.count("systemctl disable keyrig.service") == 1


def test_the_users_config_is_copied_with_its_rules_but_only_once(machine, tried):
    machine.installer.install(tried)
    assert machine.config.read_text() == tried.read_text()
    assert (machine.config.parent / "rules/two_key.toml").exists()

    tried.write_text("# changed")
    machine.installer.install(tried)
    assert "pin = 5" in machine.config.read_text()
    assert any(f"differs from {tried}" in line for line in machine.said)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('orders = "elsewhere"', "Remove `orders`"),
        ('orders = "orders"', "Remove `orders`"),
        ('rules = ["../outside/two_key.toml"]', "only its name"),
        ('rules = ["{folder}/rules/two_key.toml"]', "only its name"),
        ('rules = ["missing.toml"]', "missing.toml"),
        ("pins = 3", "pins"),
        (PIGPIO, r"rig.toml:3:\d+: pigpio reaches its daemon over the network"),
    ],
)
def test_a_config_that_cannot_serve_is_refused_before_any_change(machine, tried, text, complaint):
    main(["init", str(tried.parent.parent / "outside")])
    tried.write_text(text.format(folder=tried.parent))
    with pytest.raises(InputError, match=complaint):
        machine.installer.install(tried)
    assert (machine.files(), machine.calls) == ({}, [])


def test_an_upgrade_that_refuses_the_config_leaves_the_service_running(machine):
    machine.installer.install(None)
    before, machine.calls, machine.failing = machine.files(), [], "keyrig check"
    with pytest.raises(InputError, match="the cause"):
        machine.installer.install(None)
    assert machine.files() == before
    assert not any("systemctl" in call for call in machine.calls)


@pytest.mark.parametrize("command", ["run", "check", "doctor"])
def test_a_service_config_that_is_changed_to_pigpio_is_refused_for_good(machine, mocker, capsys, command):
    machine.installer.install(None)
    machine.config.write_text(PIGPIO)
    assert main(["check", "--config", str(machine.config)]) == 0  # any other config may name it
    assert leds_off.main(str(machine.config)) == 0
    with pytest.raises(InputError, match="pigpio"):
        machine.installer.install(None)

    mocker.patch.object(paths, "SERVICE_CONFIG", machine.config)
    assert main([command, "--config", str(machine.config)]) == 2  # the status that the unit does not retry
    assert 'Set backend = "gpiod"' in capsys.readouterr().err


@pytest.mark.parametrize(
    ("gpio", "installed", "complaint"),
    [
        ('backend = "gpiozero"', [], "make setup EXTRAS=lgpio"),
        ('backend = "rpigpio"', [], "make setup EXTRAS=rpi-lgpio"),
        ('backend = "rpigpio"', ["RPi.GPIO"], "read-only to the service\nRun `make setup EXTRAS=rpi-lgpio`"),
        ('backend = "rpigpio"', ["RPi.GPIO", "rpi-lgpio"], "both installed"),
        ('backend = "gpiozero"\npin_factory = "native"', [], "read-only to the service"),
    ],
)
def test_a_copy_whose_pin_library_cannot_work_replaces_nothing(machine, mocker, gpio, installed, complaint):
    machine.installer.install(None)
    machine.config.write_text(f"[gpio]\n{gpio}")
    before, machine.calls = machine.files(), []
    mocker.patch.object(libraries, "util").find_spec.return_value = installed or None
    mocker.patch.object(libraries, "metadata").distributions = lambda name: [name] * (name in installed)
    mocker.patch("platform.release", return_value="6.1.21-v8+")
    with pytest.raises(RigError, match=complaint):
        machine.installer.install(None)
    assert (machine.files(), machine.calls) == (before, [])


@pytest.mark.parametrize("name", ["lgpio", "rpi_lgpio", "RPi.GPIO"])
def test_the_copy_has_the_pin_library_that_the_user_installed(tmp_path, monkeypatch, mocker, name):
    record = tmp_path / f"site/{name}-1.0.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    (record / "RECORD").write_text("pins.py,,\n")
    (tmp_path / "site/pins.py").touch()
    monkeypatch.syspath_prepend(tmp_path / "site")
    mocker.patch("compileall.compile_dir")
    private_copy.build(tmp_path / "new", tmp_path / "final")
    assert list(tmp_path.glob("new/lib/*/site-packages/pins.py"))


def test_a_start_that_fails_shows_the_log(machine):
    machine.failing = "systemctl start"
    with pytest.raises(RigError, match=r"(?s)did not start.*the log.*keyrig doctor"):
        machine.installer.install(None)


def test_what_is_not_the_services_is_left_alone(machine):
    command = machine.root / "usr/local/bin/keyrig"
    command.parent.mkdir(parents=True)
    command.write_text("from pip")
    machine.installer.install(None)
    machine.installer.remove()
    assert command.read_text() == "from pip"

    (machine.root / "usr/local/lib/keyrig/.git").mkdir(parents=True)
    for step in (lambda: machine.installer.install(None), machine.installer.remove):
        with pytest.raises(RigError, match="something other than the service"):
            step()


def test_a_python_that_the_service_cannot_see_is_refused(monkeypatch):
    monkeypatch.setattr(sys, "base_prefix", "/usr")
    private_copy.check_python()
    monkeypatch.setattr(sys, "base_prefix", "/root/.pyenv/versions/3.12.0")
    with pytest.raises(RigError, match="PYTHON=/usr/bin/python3"):
        private_copy.check_python()


@pytest.mark.parametrize(("systemd", "remedy"), [(".", "Run: sudo "), ("missing", "keyrig run")])
def test_it_needs_root_and_systemd(tmp_path, mocker, capsys, systemd, remedy):
    installer = mocker.patch("keyrig.cli.install_service.Installer")
    mocker.patch("keyrig.cli.install_service._SYSTEMD_IS_RUNNING", tmp_path / systemd)
    mocker.patch("os.geteuid", return_value=1000)
    assert main(["install-service"]) == 1
    assert remedy in capsys.readouterr().err
    installer.assert_not_called()


def test_a_tool_that_fails_or_is_missing_is_named(tmp_path):
    with pytest.raises(RigError, match="failed:\nno good"):
        run_tool(sys.executable, "-c", "raise SystemExit('no good')")
    with pytest.raises(RigError, match="missing is not installed"):
        run_tool(tmp_path / "missing")
