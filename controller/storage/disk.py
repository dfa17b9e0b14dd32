"""The file operations that orders and recordings share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def opened(path: Path, flags: int) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o644)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def let_all_read(descriptor: int, mode: int = 0o644) -> None:
    """The service has a user of its own and a strict umask, but its files are for the Pi's ordinary user."""
    with suppress(PermissionError):  # a FAT memory stick has no modes
        os.fchmod(descriptor, mode)


def make_folder(path: Path) -> None:
    """Make a folder and its parents so that they survive a power cut."""
    if path.is_dir():
        return
    make_folder(path.parent)
    try:
        os.mkdir(path)
    except FileExistsError:  # another writer was first, or a file is in the way
        with opened(path, os.O_RDONLY | os.O_DIRECTORY):
            return
    try:
        with opened(path, os.O_RDONLY | os.O_DIRECTORY) as folder:
            let_all_read(folder, 0o755)
        with opened(path.parent, os.O_RDONLY | os.O_DIRECTORY) as parent:
            os.fsync(parent)
    except OSError:
        with suppress(OSError):  # or the next try would take it for finished
            os.rmdir(path)
        raise


def cause(error: BaseException) -> str:
    return getattr(error, "strerror", None) or str(error)
