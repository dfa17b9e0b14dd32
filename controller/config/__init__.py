"""Finds and loads the config. Cheap to import: replay uses it too."""

from pathlib import Path

from keyrig.config import paths
from keyrig.config.settings import DEFAULT_RECORDINGS_MB, MEGABYTE, Config, Input, Led
from keyrig.hw.specs import GpioSpec

__all__ = ["Config", "find", "load"]


def find(path: str | Path | None) -> Path | None:
    """The config that a command uses: the one named, or else the current folder's, if it has one."""
    if path is not None:
        return Path(path)
    here = Path(paths.CONFIG_NAME)
    return here if here.exists() else None


def load(path: str | Path | None, *, for_service: bool = False) -> Config:
    """Read and check a config file. With None, the default wiring.

    `for_service` holds a file elsewhere to the limits of the service's own.
    """
    path = None if path is None else Path(path)
    defaults = Config(
        path=path,
        rules=[],
        gpio=GpioSpec(),
        inputs={"key_a": Input(17), "key_b": Input(27), "fire": Input(22)},
        leds={"led": Led(24)},
        feeds={},
        orders=paths.orders(path),
        recordings=paths.recordings(path),
        status_socket=paths.status_socket(path),
        recordings_limit=DEFAULT_RECORDINGS_MB * MEGABYTE,
    )
    if path is None:
        return defaults
    from keyrig.config.file import read

    return read(path, defaults, for_service or paths.is_service(path))
