"""Opening a port: the Pi's own UARTs, and what a board sees of DTR and RTS."""

import fcntl
import grp
import os
import struct
import termios

import pytest

from keyrig.hw.errors import HardwareError
from keyrig.hw.serial import ports

DTR, RTS = termios.TIOCM_DTR, termios.TIOCM_RTS


@pytest.fixture
def uart(mocker, tmp_path):
    """Makes /dev/serial0 a link to this device, in this group."""

    def make(device, group):
        mocker.patch.object(ports, "os", wraps=os).R_OK = ports.os.W_OK = 0
        ports.os.path = mocker.Mock(wraps=os.path, exists=lambda _: True, realpath=lambda _: f"/dev/{device}")
        mocker.patch.object(ports, "RUNNING_LOGINS", tmp_path)
        ports.os.stat = lambda _: os.stat(os.devnull)
        ports.os.access = lambda *_: False
        ports.os.getgroups = list
        mocker.patch("grp.getgrgid", return_value=grp.struct_group((group, "x", 5, [])))

    return make


@pytest.mark.parametrize("device", ["ttyS0", "ttyAMA0", "ttyAMA10"])
def test_a_uart_with_a_login_shell_needs_raspi_config_and_not_a_group(uart, device):
    uart(device, "tty")
    with pytest.raises(HardwareError, match=r"login shell.*raspi-config") as refusal:
        ports.open_port("/dev/serial0", 9600).__enter__()
    assert "dialout" not in str(refusal.value)
    assert ("are /dev/ttyAMA0" in str(refusal.value)) == (device == "ttyAMA10")


def test_a_login_shell_is_found_while_its_port_is_still_open_to_dialout(uart, tmp_path):
    uart("ttyS0", "dialout")
    ports.os.access = lambda *_: True
    (tmp_path / "serial-getty@ttyAMA10.service").mkdir()
    assert ports.port_problem("/dev/serial0") is None
    (tmp_path / "serial-getty@ttyS0.service").mkdir()
    assert "login shell" in ports.port_problem("/dev/serial0")


@pytest.mark.parametrize(("device", "group"), [("ttyS0", "dialout"), ("pts/3", "tty")])
def test_any_other_closed_port_needs_the_group(uart, device, group):
    uart(device, group)
    assert "usermod -aG dialout" in ports.port_problem("/dev/serial0")


def test_a_port_that_is_closed_to_its_own_group_needs_the_unit_widened(uart):
    uart("ttySC0", "dialout")
    null = os.stat(os.devnull)
    ports.os.getgroups = lambda: [null.st_gid]
    assert f"DeviceAllow=char-{os.major(null.st_rdev)} rw" in ports.port_problem("/dev/ttySC0")


@pytest.mark.parametrize(
    ("path", "remedy"),
    [("/dev/serial99", "raspi-config"), ("/dev/ttyAMA99", "raspi-config"), ("/dev/ttyACM99", "Plug")],
)
def test_a_missing_uart_is_off_and_not_unplugged(path, remedy):
    assert remedy in ports.port_problem(path)


@pytest.mark.parametrize(
    ("driver", "while_open"),
    [("cdc_acm", DTR | RTS), ("cp210x", DTR | RTS), ("ftdi_sio", DTR | RTS), ("ch341-uart", 0)],
)
def test_dtr_and_rts_never_differ_and_are_down_only_on_a_ch340(board, tmp_path, mocker, driver, while_open):
    device = tmp_path / "tty" / board.link.resolve().name / "device"
    device.mkdir(parents=True)
    (device / "driver").symlink_to(tmp_path / "drivers" / driver)
    mocker.patch.object(ports, "TERMINALS", tmp_path / "tty")
    # A pty has no such lines, so they are kept here. Linux raises both as it opens a port.
    states, real_ioctl = [DTR | RTS], fcntl.ioctl

    def ioctl(descriptor, request, *arguments):
        if request not in (termios.TIOCMBIS, termios.TIOCMBIC, termios.TIOCMSET):
            return real_ioctl(descriptor, request, *arguments)
        (bits,) = struct.unpack("I", arguments[0])
        changed = {termios.TIOCMBIS: states[-1] | bits, termios.TIOCMBIC: states[-1] & ~bits}
        return states.append(changed.get(request, bits))

    mocker.patch("fcntl.ioctl", ioctl)
    with ports.open_port(str(board.link), 9600) as descriptor:
        assert states[-1] == while_open
        # Hardware flow control would move RTS alone.
        assert not termios.tcgetattr(descriptor)[2] & termios.CRTSCTS
    assert len(states) > 1
    assert set(states) <= {DTR | RTS, 0}
