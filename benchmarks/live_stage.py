"""What the live benchmarks stand a rig on: a folder, a pipe, a pty and a `keyrig run` process."""

import os
import subprocess
import sys
import tempfile
import time
import tty
from array import array
from contextlib import contextmanager
from pathlib import Path
from select import PIPE_BUF

from benchmarks.data import CACHE
from benchmarks.live_chip import FIRE, KEY_A, KEY_B, PINS
from benchmarks.measure import ENVIRONMENT, HERE
from keyrig.live.status import ask
from tests.models.gpio_kernel import RECORD, LineRequest

# With the usual 20 ms, no pin can be pressed more than 25 times a second.
NO_DEBOUNCE = "".join(
    f'inputs.{name} = {{ pin = {pin}, debounce = "0ms" }}\n'
    for name, pin in (("key_a", KEY_A), ("key_b", KEY_B), ("fire", FIRE))
)
ROUND = [KEY_A, KEY_B] * 2047 + [KEY_A, FIRE]  # presses that end in one order
_ONE_WRITE = PIPE_BUF // RECORD.size * RECORD.size  # like a chip, the pipe must never give half a record


@contextmanager
def scratch():
    """On the same disk as the checkout, since /tmp may be in memory, where a sync is free."""
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        yield Path(folder)


@contextmanager
def pipe():
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0), open(writing, "wb") as file:
        yield reading, file


@contextmanager
def pty():
    """The board's end, and the path of the port."""
    board, port = os.openpty()
    tty.setraw(port)
    with open(board, "wb") as file, open(port, "rb", buffering=0):
        yield file, os.ttyname(port)


def wait_until(condition, pause_s=0.002):
    give_up = time.monotonic() + 60
    while not (value := condition()):
        if time.monotonic() > give_up:
            raise SystemExit("a live benchmark is stuck")
        time.sleep(pause_s)
    return value


@contextmanager
def keyrig_run(config="", *words):
    """The command, with a service's watchdog. It is on a pipe chip, unless `--mock` is among the words."""
    with scratch() as folder, tempfile.TemporaryDirectory() as short, pipe() as (reading, edges):
        (folder / "keyrig.toml").write_text(config)
        socket = Path(short, "status.sock")
        environment = ENVIRONMENT | {
            "PYTHONPATH": str(HERE.parent),
            "XDG_STATE_HOME": str(folder),
            "NOTIFY_SOCKET": "",
            "WATCHDOG_USEC": "10000000",
        }
        start = ["keyrig"] if "--mock" in words else ["benchmarks.live_chip", str(reading)]
        with (
            open(folder / "log", "wb") as log,
            subprocess.Popen(
                [sys.executable, "-m", *start, "run", "--status-socket", socket, *words],
                cwd=folder,
                env=environment,
                pass_fds=[reading],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
            ) as rig,
        ):
            rig.edges, rig.status = edges, lambda: ask(socket)
            try:
                wait_until(lambda: rig.poll() is not None or rig.status())
                if rig.returncode is None:
                    yield rig
            finally:
                rig.terminate()
        if rig.returncode:
            raise SystemExit(f"keyrig run failed:\n{(folder / 'log').read_text()}")


def _first_round():
    lines, records = LineRequest(PINS), bytearray()
    for pin in ROUND:
        lines.edge(0, pin, True)
        lines.edge(0, pin, False)
        records += lines.read()
    return records


def press_rounds(rig, rounds):
    """Send each ROUND to a `keyrig_run` as soon as its ring has room, and wait for the last to be judged.

    The model of the kernel is slower than the rig, so it makes one round, which is then renumbered.
    """
    count, first, records = 2 * len(ROUND), rig.status().edges, _first_round()
    stamps, words = memoryview(records).cast("Q")[::6], memoryview(records).cast("I")
    pins, seqnos, line_seqnos = words[3::12], words[4::12], words[5::12]
    each_round = dict(zip(pins, line_seqnos, strict=True))
    steps = [(number, each_round[pin]) for pin, number in zip(pins, line_seqnos, strict=True)]
    for sent in range(first, first + rounds * count, count):
        done = sent // count
        seqnos[:] = array("I", range(sent + 1, sent + 1 + count))
        line_seqnos[:] = array("I", [number + done * step for number, step in steps])
        wait_until(lambda: rig.status().edges >= sent - count, 0.0005)  # noqa: B023
        now_ns = time.monotonic_ns()
        stamps[:] = array("Q", range(now_ns, now_ns + count))
        for start in range(0, len(records), _ONE_WRITE):
            os.write(rig.edges.fileno(), records[start : start + _ONE_WRITE])
    wait_until(lambda: rig.status().edges == first + rounds * count)
