"""The commented config and rule that `keyrig init` and a first install of the service write."""

import os
from pathlib import Path

from keyrig.config import paths
from keyrig.rules.languages.loading import SHIPPED_RULE


def files() -> dict[Path, bytes]:
    config = Path(__file__).with_name(paths.CONFIG_NAME)
    return {Path(path.name): path.read_bytes() for path in (config, SHIPPED_RULE)}


def write_new(folder: Path, contents: dict[Path, bytes]) -> list[Path]:
    """Write those of the files that do not exist yet, and return their paths."""
    made = []
    for name, content in contents.items():
        path = folder / name
        if os.path.lexists(path):
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("xb")
        try:
            with file:
                file.write(content)
        except OSError as error:
            path.unlink()  # the next run would keep half a file
            raise OSError(error.errno, error.strerror, str(path)) from None
        made.append(path)
    return made
