"""The files that a page may step through. A request picks from the list, and never gives a path."""

import io
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from keyrig import recording_files
from keyrig.panel.film import Cue, Options, Reel, shoot
from keyrig.rules.errors import InputError
from keyrig.rules.program import load
from keyrig.rules.reading.replay import Replay


class Shelf(Protocol):
    def names(self) -> list[str]:
        """Newest first."""

    def reel(self, name: str, cue: Cue) -> Reel:
        """Raises InputError or OSError."""


class Recordings:
    """A rig's own, each with the rules that it was made with."""

    def __init__(self, folder: Path, options: Options) -> None:
        self._folder, self._options = folder, options

    def names(self) -> list[str]:
        names = []
        with suppress(FileNotFoundError):  # nothing has been recorded yet
            for path in recording_files.newest_first(self._folder):
                with suppress(OSError):  # it has just been pruned
                    if stat.S_ISREG(path.lstat().st_mode):
                        names.append(path.name)
        return names

    def reel(self, name: str, cue: Cue) -> Reel:
        if name not in self.names():
            raise InputError("this rig has no such recording", hint="Old ones are deleted to make room.")
        with io.FileIO(self._folder / name) as file:
            replay = Replay(file, str(self._folder / name))
            if not replay.header:
                raise InputError(f"{name} does not start as a recording does")
            program = load(replay.header.rules, replay.header.setup)
            return shoot(replay, program, self._options, cue)


class OneFile:
    """The file that was named on the command line."""

    def __init__(self, name: str, shoot_reel: Callable[[Cue], Reel]) -> None:
        self._name, self._shoot_reel = name, shoot_reel

    def names(self) -> list[str]:
        return [self._name]

    def reel(self, name: str, cue: Cue) -> Reel:
        return self._shoot_reel(cue)
