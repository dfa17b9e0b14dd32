"""brltty and ModemManager, on a made-up /sys, /proc and /run laid out as Linux lays them out."""

from pathlib import Path

import pytest

from keyrig.cli import main
from keyrig.doctor import port_rivals

BOARD, FIRST_PORT = "189:1", "166:0"  # device numbers, by which udev files what it knows


class Machine:
    def __init__(self, root):
        self.root = root

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(f"{text}\n")

    def link(self, path, target):
        (self.root / target).mkdir(parents=True, exist_ok=True)
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).symlink_to(self.root / target)

    def plug(self, vendor, driver, protocol="00", terminals=()):
        self.write("sys/devices/1-1/idVendor", vendor)
        self.write("sys/devices/1-1/idProduct", "5740")
        self.write("sys/devices/1-1/dev", BOARD)
        self.link("sys/bus/usb/devices/1-1:1.0", "sys/devices/1-1/1-1:1.0")
        if driver:
            self.link("sys/devices/1-1/1-1:1.0/driver", f"sys/bus/usb/drivers/{driver}")
        for number, name in enumerate(terminals):
            interface = f"sys/devices/1-1/1-1:1.{2 * number}"
            self.write(f"{interface}/bInterfaceProtocol", protocol)
            self.write(f"{interface}/tty/{name}/dev", f"166:{number}")
            self.link(f"{interface}/tty/{name}/device", interface)
            self.link(f"sys/class/tty/{name}", f"{interface}/tty/{name}")


@pytest.fixture
def machine(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(port_rivals, "ROOT", tmp_path)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))

    def doctor(port):
        Path(tmp_path, "rig.toml").write_text(f'[feeds.oven]\nport = "{port}"\nevent = "Oven"')
        main(["doctor", "--config", str(tmp_path / "rig.toml")])
        return capsys.readouterr().out

    machine = Machine(tmp_path)
    machine.doctor = doctor
    return machine


@pytest.mark.parametrize(
    ("vendor", "driver", "running", "is_blamed"),
    [
        ("1a86", "usbfs", "brltty", True),
        ("10c4", None, "brltty", True),
        ("1a86", "ch341", "brltty", False),
        ("1a86", "usbfs", "bash", False),
        ("1c71", "usbfs", "brltty", False),  # a real braille display
    ],
)
def test_brltty_is_blamed_only_for_an_adapter_with_no_driver(machine, vendor, driver, running, is_blamed):
    machine.plug(vendor, driver)
    machine.write("proc/400/comm", running)
    assert ("sudo apt remove brltty" in machine.doctor(machine.root / "ttyUSB0")) == is_blamed


@pytest.mark.parametrize(
    ("protocol", "terminals", "ignored", "running", "is_blamed"),
    [
        ("01", ["null", "ttyACM1"], [], "ModemManager", True),
        ("01", ["null"], [], "ModemManager", False),  # an Uno
        ("00", ["null", "ttyACM1"], [], "ModemManager", False),
        ("01", ["null", "ttyACM1"], [BOARD], "ModemManager", False),
        ("01", ["null", "ttyACM1"], [FIRST_PORT], "ModemManager", False),
        ("01", ["null", "ttyACM1"], [], "bash", False),
    ],
)
def test_modem_manager_is_blamed_only_for_a_port_that_it_probes(
    machine, protocol, terminals, ignored, running, is_blamed
):
    machine.plug("0483", "cdc_acm", protocol, terminals)
    for number in ignored:
        machine.write(f"run/udev/data/c{number}", "E:ID_MM_DEVICE_IGNORE=1")
    machine.write("proc/400/comm", running)
    rule = 'SUBSYSTEM=="usb", ATTR{idVendor}=="0483", ATTR{idProduct}=="5740", ENV{ID_MM_DEVICE_IGNORE}="1"'
    # /dev/null stands for the port: a character device that everyone may open.
    assert (rule in machine.doctor("/dev/null")) == is_blamed
