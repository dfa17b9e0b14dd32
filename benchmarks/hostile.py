"""The two-key rule beside rules that take all they can: how late its order is, and how late a stop.

A rule whose name starts with `feed_` needs the serial feed. The others run both without and with it.
"""

import json
import math
import os
import re
import resource
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from benchmarks.live_stage import pty, scratch
from benchmarks.measure import ENVIRONMENT, HERE, KEYRIG, heading, row
from keyrig.rules.languages.loading import SHIPPED_RULE

ORDER_TARGET_S, EXIT_TARGET_S = 1.0, 2.0
GIVE_UP_S = 4.0  # on an order or an exit
START_WITHIN_S = 20.0
MEMORY_BYTES = 2 << 30
PAUSES_S = (0.0, 0.3, 0.7, 1.5)  # before each round of presses: the first is right at the start
LINES_PER_S = 10_000
FEED = '[feeds.board]\nport = "{}"\nevent = "Reading"\nfields = {{ sensor = "string", value = "float" }}\n'

_FEED_TICK_S = 0.01
_POLL_S = 0.002


class Outcome(NamedTuple):
    """A time is infinite if the thing never happened."""

    order_s: float
    exit_s: float
    megabytes: float
    status: int

    def is_good(self):
        return self.order_s <= ORDER_TARGET_S and self.exit_s <= EXIT_TARGET_S and self.status in (0, 1)


class Stage:
    """A running `keyrig run --mock`, seen from outside: its keys, its log and its order files."""

    def __init__(self, process, folder):
        self.process, self._folder = process, folder
        self._unread = 1  # the number of the next order file
        self.megabytes = 0.0

    def wait(self, condition, limit_s):
        """How long it took. The rig's peak memory is read meanwhile, since it goes with the process."""
        began = time.monotonic()
        while True:
            with suppress(OSError, TypeError):  # it has ended
                status = Path(f"/proc/{self.process.pid}/status").read_text()
                self.megabytes = max(self.megabytes, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024)
            has_ended = self.has_ended()
            if condition():
                return time.monotonic() - began
            if has_ended or time.monotonic() - began > limit_s:
                return math.inf
            time.sleep(_POLL_S)

    def has_ended(self):
        return self.process.poll() is not None

    def log(self):
        with open(self._folder / "log", errors="replace") as log:
            return log.read(1 << 20)

    def time_order(self):
        """From asking for the three taps, so it includes the 0.1 s that they and the debounce take."""
        with suppress(BrokenPipeError):
            self.process.stdin.write(b"abf\n")
        return self.wait(self._has_new_order, GIVE_UP_S)

    def time_exit(self):
        self.process.terminate()
        return self.wait(self.has_ended, GIVE_UP_S)

    def _has_new_order(self):
        while (path := self._folder / f"orders/order-{self._unread:06d}.json").exists():
            self._unread += 1
            if json.loads(path.read_bytes())["rule"] == SHIPPED_RULE.stem:
                return True
        return False


@contextmanager
def fast_feed():
    """The path of a port whose board, like a real one, does not wait for its reader."""
    done = threading.Event()

    def send(board):
        numbers = count()
        while not done.wait(_FEED_TICK_S):
            tick = (next(numbers) for _ in range(round(LINES_PER_S * _FEED_TICK_S)))
            with suppress(BlockingIOError):
                os.write(board, b"".join(b"s%c,%d.5\n" % (97 + number % 26, number) for number in tick))

    with pty() as (board, port):
        os.set_blocking(board.fileno(), False)
        sender = threading.Thread(target=send, args=(board.fileno(),))
        sender.start()
        try:
            yield port
        finally:
            done.set()
            sender.join()


@contextmanager
def staged(rules, with_feed):
    with ExitStack() as held:
        folder = held.enter_context(scratch())
        short = held.enter_context(tempfile.TemporaryDirectory())  # a socket's path is limited
        (folder / "keyrig.toml").write_text(FEED.format(held.enter_context(fast_feed())) if with_feed else "")
        process = held.enter_context(
            subprocess.Popen(
                [*KEYRIG, "run", "--mock", *rules, SHIPPED_RULE],
                cwd=folder,
                env=ENVIRONMENT
                | {"XDG_STATE_HOME": str(folder), "XDG_RUNTIME_DIR": short, "NOTIFY_SOCKET": ""},
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=held.enter_context(open(folder / "log", "wb")),
            )
        )
        held.callback(process.kill)
        resource.prlimit(process.pid, resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
        yield Stage(process, folder)


def measure(rules, with_feed, scale):
    with staged(rules, with_feed) as stage:
        order_s = 0.0
        if stage.wait(lambda: "\nKeys: " in stage.log(), START_WITHIN_S) == math.inf:
            if stage.process.returncode == 2:
                raise SystemExit(f"the rules were refused:\n{stage.log()}")
            order_s = math.inf
        for pause_s in PAUSES_S:
            if order_s < math.inf:  # a late order could be taken for the next one
                stage.wait(stage.has_ended, pause_s * scale)
                order_s = max(order_s, stage.time_order())
        exit_s = math.inf if stage.has_ended() else stage.time_exit()
        status = stage.process.returncode if stage.has_ended() else -signal.SIGKILL
        return Outcome(order_s, exit_s, stage.megabytes, status)


def _seconds(seconds):
    return f"{seconds:.2f}" if seconds < math.inf else f"none in {GIVE_UP_S:g}"


def _show(name, feed, outcomes):
    worst = (max(each.order_s for each in outcomes), max(each.exit_s for each in outcomes))
    statuses = ", ".join(map(str, sorted({each.status for each in outcomes})))
    verdict = "met" if all(each.is_good() for each in outcomes) else "**missed**"
    row(
        name,
        feed,
        *map(_seconds, worst),
        f"{max(each.megabytes for each in outcomes):.0f}",
        statuses,
        verdict,
    )


def hostile(plan):
    heading(
        f"Worst seconds beside a hostile rule (targets: order {ORDER_TARGET_S:g}, exit {EXIT_TARGET_S:g})",
        *("Rule", "Feed", "Presses to order file", "SIGTERM to exit", "Peak MB", "Exit status", "Targets"),
    )
    cases = {"none": []} | {path.name: [path] for path in sorted((HERE / "rules/hostile").iterdir())}
    everything = []
    for name in filter(plan.wants, cases):
        for with_feed in (True,) if name.startswith("feed_") else (False, True):
            outcomes = [measure(cases[name], with_feed, plan.scale) for _ in range(plan.repeats)]
            _show(name, f"{LINES_PER_S:,} lines/s" if with_feed else "no", outcomes)
            everything += outcomes
    if everything:
        _show("**Worst of all**", "", everything)
