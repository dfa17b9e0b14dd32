"""Lines from a pty to a rule's decision, beside a pyserial `readline` loop."""

import random
import subprocess
import time
from statistics import median

import serial as pyserial
from gpiozero.pins.mock import MockFactory

from benchmarks.live_stage import pty, scratch, wait_until
from benchmarks.measure import agree, heading, row, times
from benchmarks.rivals.serial_lines import ECHO, count_high
from keyrig import Rig
from keyrig.observer import Observer
from keyrig.rules.errors import Source

BLOCK = 2000  # lines. The loop reads one block, and keyrig the same block many times.
RULE = Source("high.toml", '[high]\nfrom = "Reading"\nwhere = "level > 1013"\nthen = "print"')
SHAPES = {
    "one number": ("{level}", 'fields = { level = "float" }'),
    "three numbers": ("12,{other},{level}", 'fields = { a = "integer", b = "integer", level = "float" }'),
    "labels": ("temp:{other}.5 level:{level}", 'fields = { temp = "float", level = "float" }'),
    "labels and units": (
        "Humidity: {other}.00%  Level: {level}.00°C",
        'fields = { humidity = "float", level = "float" }',
    ),
    "JSON": ('{{"temp": {other}.5, "level": {level}}}', 'fields = { temp = "float", level = "float" }'),
    "own pattern": (
        "$A{other}D{level}.0",
        f"fields = {{ angle = 'integer', level = 'float' }}\npattern = '{ECHO.pattern.decode()}'",
    ),
}


class Counter(Observer):
    count = 0

    def record(self, record):
        self.count += 1


def block_of(shape):
    """One reading in a hundred is high."""
    rng = random.Random(1)
    lines = (
        SHAPES[shape][0].format(other=rng.randrange(100), level=rng.randrange(1024)) for _ in range(BLOCK)
    )
    return "".join(f"{line}\r\n" for line in lines).encode()


def feed_config(shape, port):
    return f'[feeds.board]\nport = "{port}"\nevent = "Reading"\n{SHAPES[shape][1]}\n'


def wait_for_port(rig):
    wait_until(lambda: rig.status().feeds["board"].state == "up")
    time.sleep(0.3)  # a first line is kept only after a quiet spell


def wait_for_lines(rig, count):
    feed = wait_until(lambda: (now := rig.status().feeds["board"]).readings + now.lost >= count and now, 0.01)
    if feed.lost:
        raise SystemExit(f"{feed.lost} lines were lost: {feed.reason}")


def time_rig(shape, blocks):
    with scratch() as folder, pty() as (board, port):
        (folder / "lines").write_bytes(block_of(shape) * blocks)
        (folder / "keyrig.toml").write_text('recordings = "recordings"\n' + feed_config(shape, port))
        high = Counter()
        with Rig(RULE, pin_factory=MockFactory(), config=folder / "keyrig.toml", observers=[high]) as rig:
            wait_for_port(rig)
            start = time.perf_counter()
            subprocess.run(["cat", folder / "lines"], stdout=board, check=True)
            wait_for_lines(rig, blocks * BLOCK)
            seconds = time.perf_counter() - start
    return high.count / blocks, blocks * BLOCK / seconds


def time_loop(shape):
    with scratch() as folder, pty() as (board, path), pyserial.Serial(path, timeout=30) as port:
        (folder / "lines").write_bytes(block_of(shape))
        with subprocess.Popen(["cat", folder / "lines"], stdout=board):
            start = time.perf_counter()
            return count_high(port, shape, BLOCK), BLOCK / (time.perf_counter() - start)


def serial(plan):
    heading(
        "Serial lines a second, from a pty to a decision", "Shape", "Line", "keyrig", "`readline`", "Ratio"
    )
    for shape in SHAPES:
        blocks = max(1, plan.scaled(1_000_000) // BLOCK)
        pairs = [(time_rig(shape, blocks), time_loop(shape)) for _ in range(plan.repeats)]
        agree(shape, {number: high for number, (high, _) in enumerate(run for pair in pairs for run in pair)})
        ours, loop = (median(rate for _, rate in runs) for runs in zip(*pairs, strict=True))
        line = block_of(shape).decode().splitlines()[0]
        row(shape, f"`{line}`", f"{ours:,.0f}", f"{loop:,.0f}", times(ours / loop))
