"""Installs keyrig, or with arguments the libraries of those extras, beside the Python that runs this.

pip either says nothing, through minutes of compiling on a Pi, or prints a page. This says what it is at.
"""

import re
import subprocess
import sys
import time
import tomllib
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread

PROJECT = Path(__file__).parent.parent
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")
LONGEST_SILENCE_S = 20.0
# Both write RPi/GPIO/__init__.py, so the later one breaks the earlier, and removing either breaks both.
RIVALS = {"rpi-lgpio": "RPi.GPIO", "rpi-gpio": "rpi-lgpio"}
_BUILD_STARTS = re.compile(r"Building (?:wheel|editable) for (\S+) .*started")


def requirements(extras: Sequence[str]) -> Iterator[str]:
    """Read here, since `pip install .[extra]` would compile keyrig again."""
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    known = project["optional-dependencies"]
    for extra in extras:
        if extra not in known:
            sys.exit(f"EXTRAS: keyrig has no extra {extra!r}. Choose from: {', '.join(known)}.")
        for need in known[extra]:
            own = re.fullmatch(r"keyrig\[(.*)\]", need)
            yield from requirements(own[1].split(",")) if own else [need]


def run_with_progress(command: Sequence[str], longest_silence_s: float = LONGEST_SILENCE_S) -> int:
    """pip's warnings and errors go to standard error, and so are shown as they are."""
    lines: SimpleQueue[str | None] = SimpleQueue()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, errors="replace") as pip:

        def read() -> None:
            for line in pip.stdout or ():
                lines.put(line)
            lines.put(None)

        Thread(target=read, daemon=True).start()
        step, began = "installing", time.monotonic()
        due = began + longest_silence_s
        while True:
            try:
                line = lines.get(timeout=max(due - time.monotonic(), 0))
            except Empty:
                _say(f"  still {step} ({time.monotonic() - began:.0f} s)")
                due = time.monotonic() + longest_silence_s
                continue
            if line is None:
                return pip.wait()
            if build := _BUILD_STARTS.search(line):
                step = f"compiling {build[1]}"
                _say(f"  {step}")
                due = time.monotonic() + longest_silence_s
            elif line.startswith("Successfully built"):
                step = "installing"


def main(extras: Sequence[str]) -> int:
    if set(RIVALS) <= set(extras):
        sys.exit("EXTRAS: rpi-lgpio and rpi-gpio overwrite each other. From Linux 6.6 on, choose rpi-lgpio.")
    itself = ["--editable", str(PROJECT), "--config-settings", "editable_mode=strict"]
    wanted = list(requirements(extras)) or itself
    for extra in extras:
        if extra in RIVALS and any(metadata.distributions(name=RIVALS[extra])):
            _say(f"  removing {RIVALS[extra]}, which has the same files")
            if status := subprocess.call([*PIP, "uninstall", "-qq", "--yes", *RIVALS.values()]):
                return status
    # With PYPI set, lgpio's setup.py compiles its C library in. Only Raspberry Pi OS has liblgpio-dev.
    return run_with_progress(["env", "PYPI=1", *PIP, "install", "--prefer-binary", *wanted])


def _say(text: str) -> None:
    # In one write, so that a line of pip's cannot land in the middle.
    print(f"{text}\n", end="", file=sys.stderr, flush=True)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
