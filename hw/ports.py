"""Finding and opening serial ports. Nothing is ever written to one."""

import errno
import os
import stat
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import serial
from msgspec import Struct

from keyrig.hw.errors import HardwareError

STABLE_NAMES = Path("/dev/serial")


class Port(Struct, frozen=True):
    device: str
    stable_path: str  # the name to put in a config: it survives replugging
    description: str


def list_ports() -> list[Port]:
    from serial.tools.list_ports import comports

    found = sorted(comports(), key=lambda port: port.device)
    # Boards with no serial number all get the same name by id, so those go by the socket they are in.
    return [
        Port(
            port.device,
            _link_to(port.device, "by-id" if port.serial_number else "by-path"),
            "" if port.description == "n/a" else port.description,
        )
        for port in found
    ]


def port_problem(path: str) -> str | None:
    """Why a port cannot be opened, with the remedy. It does not try, since that would reset an Uno."""
    try:
        is_device = stat.S_ISCHR(os.stat(path).st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return f"{path} does not exist. Plug the board in, or list the ports with `keyrig feed`."
    except OSError as error:
        return f"cannot reach {path}: {error.strerror}."
    if not is_device:
        return f"{path} is not a serial port. List the ports with `keyrig feed`."
    if not os.access(path, os.R_OK | os.W_OK):
        return (
            f"no permission to open {path}. "
            "Join the dialout group with `sudo usermod -aG dialout $USER`, then log in again."
        )
    return None


@contextmanager
def open_port(path: str, baud: int) -> Iterator[int]:
    """The descriptor of a port that is raw, with no echo and with DTR raised, which a Pico waits for."""
    if problem := port_problem(path):
        raise HardwareError(problem)
    try:
        port = serial.Serial(path, baud, timeout=0, exclusive=True)
    except (OSError, termios.error, ValueError) as error:
        if error.args and error.args[0] in (errno.EAGAIN, errno.EBUSY):
            raise HardwareError(
                f"{path} is in use. Close the serial monitor, or stop the rig that is reading it."
            ) from None
        raise HardwareError(
            f"cannot open {path} as a serial port at {baud} baud: {error.args[-1]}. "
            "List the ports with `keyrig feed`."
        ) from None
    try:
        yield port.fileno()
    finally:
        with suppress(OSError):
            port.close()


def _link_to(device: str, folder: str) -> str:
    links = sorted((STABLE_NAMES / folder).glob("*"))
    return next((str(link) for link in links if os.path.realpath(link) == device), device)
