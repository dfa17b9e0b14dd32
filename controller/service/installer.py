"""Puts the service on the machine, and takes it off again."""

import os
import shutil
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import keyrig.systemd
from keyrig import config
from keyrig.config import paths, starter
from keyrig.errors import RigError
from keyrig.rules.errors import InputError
from keyrig.service import first_config, pin_library, private_copy

UNIT = "keyrig.service"
PROGRAM = Path("/usr/local/lib/keyrig")
COMMAND = Path("/usr/local/bin/keyrig")
CACHE = Path("/var/cache/keyrig")
# Under /usr/local/lib, so that whatever the user puts in /etc wins, and is never overwritten.
SYSTEM_FILES = {
    "keyrig.service": Path("/usr/local/lib/systemd/system/keyrig.service"),
    "keyrig.sysusers": Path("/usr/local/lib/sysusers.d/keyrig.conf"),
    "60-keyrig.rules": Path("/usr/local/lib/udev/rules.d/60-keyrig.rules"),
}
_LOG_LINES = 12


def run_tool(*words: str | Path) -> str:
    try:
        done = subprocess.run(
            words, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
    except FileNotFoundError:
        raise RigError(f"{words[0]} is not installed\nThe service needs systemd and udev.") from None
    if done.returncode:
        raise RigError(f"`{' '.join(map(str, words))}` failed:\n{(done.stderr or done.stdout).strip()}")
    return done.stdout.strip()


class Installer:
    """Every step may be repeated, so an install that was cut short is mended by running it again."""

    def __init__(
        self, say: Callable[[str], object], root: Path = Path("/"), tool: Callable[..., str] = run_tool
    ) -> None:
        self._say, self._root, self._tool = say, root, tool
        self._program = self._at(PROGRAM)
        self._new = self._program.with_suffix(".new")
        self._config = self._at(paths.SERVICE_CONFIG)

    def install(self, tried: Path | None) -> None:
        """`tried` is the user's config, which is used if the service has none yet."""
        self._check_program_folder()
        wanted = {} if self._config.exists() else first_config.files(tried)
        self._check_pin_library(tried if wanted else self._config)
        umask = os.umask(0o022)
        try:
            self._say(f"Copying keyrig and its libraries to {PROGRAM}")
            shutil.rmtree(self._new, ignore_errors=True)
            private_copy.build(self._new, self._program)
            self._configure(wanted, tried)
            self._stop()
            self._switch_over()
        finally:
            os.umask(umask)
            shutil.rmtree(self._new, ignore_errors=True)
        self._start()

    def remove(self) -> None:
        self._check_program_folder()
        if self._stop():
            with suppress(RigError):  # it complains of a unit that has never run
                self._tool("systemctl", "reset-failed", UNIT)
            self._tool("systemctl", "disable", UNIT)
        for path in SYSTEM_FILES.values():
            self._at(path).unlink(missing_ok=True)
        self._tool("systemctl", "daemon-reload")
        self._tool("udevadm", "control", "--reload")
        command = self._at(COMMAND)
        if command.is_symlink() and command.readlink().is_relative_to(self._program):
            command.unlink()
        for folder in (self._program, self._at(CACHE)):
            if folder.exists():
                shutil.rmtree(folder)

    def _at(self, path: Path) -> Path:
        return self._root / path.relative_to("/")

    def _check_program_folder(self) -> None:
        if self._program.exists() and not (self._program / "pyvenv.cfg").exists():
            raise RigError(f"{PROGRAM} holds something other than the service\nMove it out of the way first.")

    def _check_pin_library(self, path: Path | None) -> None:
        """The copy gets only this installation's libraries, and must not replace one that has more."""
        if problem := pin_library.problem(config.load(path, for_service=True)):
            raise RigError(f"{path}: {problem}\nThe service was left as it was.")

    def _configure(self, wanted: dict[Path, bytes], tried: Path | None) -> None:
        """The new copy must accept the config before a running service is touched."""
        made = starter.write_new(self._config.parent, wanted)
        try:
            self._tool(self._new / "bin" / "python", "-I", "-m", "keyrig", "check", "--config", self._config)
        except RigError as error:
            for path in made:
                path.unlink()
            cause = str(error).partition("\n")[2].removeprefix("keyrig: ")
            raise InputError(cause, hint="The service was left as it was.") from None
        if wanted:
            for name in wanted:
                verb = "Wrote" if self._config.parent / name in made else "Kept"
                origin = f", from {tried.parent.resolve()}" if tried and verb == "Wrote" else ""
                self._say(f"{verb} {paths.SERVICE_CONFIG.parent / name}{origin}")
        elif tried and tried.read_bytes() != self._config.read_bytes():
            self._say(f"Kept {paths.SERVICE_CONFIG}, which differs from {tried}: the service uses the first")
        else:
            self._say(f"Kept {paths.SERVICE_CONFIG}")

    def _stop(self) -> bool:
        """Stop the service while its files are still in place, so that the LED goes off."""
        installed = self._at(SYSTEM_FILES[UNIT]).exists()
        if installed:
            self._tool("systemctl", "daemon-reload")
            self._tool("systemctl", "stop", UNIT)
        return installed

    def _switch_over(self) -> None:
        old = self._program.with_suffix(".old")
        shutil.rmtree(old, ignore_errors=True)
        contents = {name: Path(keyrig.systemd.__path__[0], name).read_bytes() for name in SYSTEM_FILES}
        if self._program.exists():
            self._program.rename(old)
        self._new.rename(self._program)
        shutil.rmtree(old, ignore_errors=True)
        for name, path in SYSTEM_FILES.items():
            self._at(path).parent.mkdir(parents=True, exist_ok=True)
            self._at(path).write_bytes(contents[name])
        command = self._at(COMMAND)
        if not os.path.lexists(command):
            command.parent.mkdir(parents=True, exist_ok=True)
            command.symlink_to(self._program / "bin" / "keyrig")

    def _start(self) -> None:
        self._say(f"Starting {UNIT}")
        self._tool("systemd-sysusers", self._at(SYSTEM_FILES["keyrig.sysusers"]))
        self._tool("udevadm", "control", "--reload")
        self._tool("udevadm", "trigger", "--settle", "--subsystem-match=gpio")
        self._tool("systemctl", "daemon-reload")
        self._tool("systemctl", "enable", UNIT)
        # People pull the plug on a Pi as soon as it works.
        self._tool("sync", "--file-system", self._program, self._config)
        try:
            self._tool("systemctl", "start", UNIT)
        except RigError:
            log = self._tool("journalctl", f"--unit={UNIT}", f"--lines={_LOG_LINES}", "--output=cat")
            raise RigError(
                f"the service is installed, but did not start. The end of its log:\n{log}\n"
                "Run `keyrig doctor` for the remedy."
            ) from None
