"""System daemons that take a board's serial port for something else. Found from /sys, /proc and /run."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from keyrig.doctor.finding import Finding

ROOT = Path("/")
# The makers of USB serial chips that some braille displays use too.
_ADAPTERS = {"0403": "FTDI", "10c4": "CP210x", "1a86": "CH340"}
# A USB interface's protocols that mean "understands AT commands". Many boards claim one, wrongly.
_AT_PROTOCOLS = ("01", "02", "03", "04", "05", "06")


def check_brltty() -> Iterator[Finding]:
    """For a port that is missing. brltty detaches the kernel's driver from an adapter, to try it itself."""
    for interface in sorted((ROOT / "sys/bus/usb/devices").glob("*:*.0")):
        chip = _ADAPTERS.get(_read(interface.resolve().parent / "idVendor"))
        driver = interface / "driver"
        if chip and (not driver.exists() or driver.resolve().name == "usbfs") and _is_running("brltty"):
            yield Finding(
                "ports",
                f"a {chip} adapter is plugged in but has no port, and brltty is running",
                "brltty takes such adapters for braille displays. If nobody here uses one, "
                "run `sudo apt remove brltty`, and plug the board in again.",
            )
            return


def check_modem_manager(port: Path) -> Iterator[Finding]:
    """ModemManager writes to a ttyACM port only if it claims AT commands and its device has further ports."""
    terminal = ROOT / "sys/class/tty" / Path(os.path.realpath(port)).name
    interface = (terminal / "device").resolve()
    board = interface.parent
    if (
        _read(interface / "bInterfaceProtocol") in _AT_PROTOCOLS
        and len([*board.glob("*/tty/*"), *board.glob("*/net/*")]) > 1
        and not (_is_ignored(board) or _is_ignored(terminal))
        and _is_running("ModemManager")
    ):
        ids = ", ".join(f'ATTR{{{name}}}=="{_read(board / name)}"' for name in ("idVendor", "idProduct"))
        rule = f'SUBSYSTEM=="usb", {ids}, ENV{{ID_MM_DEVICE_IGNORE}}="1"'
        yield Finding(
            "ports",
            f"ModemManager takes {port} for a modem, and writes to it whenever it is plugged in",
            f"Put this line in /etc/udev/rules.d/60-board.rules, and plug the board in again:\n{rule}",
        )


def _is_ignored(device: Path) -> bool:
    return "E:ID_MM_DEVICE_IGNORE=1" in _read(ROOT / f"run/udev/data/c{_read(device / 'dev')}")


def _is_running(program: str) -> bool:
    return any(_read(name) == program for name in (ROOT / "proc").glob("[0-9]*/comm"))


def _read(path: Path) -> str:
    with suppress(OSError):  # devices and processes come and go
        return path.read_text(errors="replace").strip()
    return ""
