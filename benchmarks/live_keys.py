"""Keys on a live Rig, beside a gpiozero script: wrong decisions, time to the LED, and presses a second."""

import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from statistics import median, quantiles

from gpiozero.pins.mock import MockFactory

from benchmarks.live_chip import FIRE, KEY_A, KEY_B, LED, PINS, pipe_chip
from benchmarks.live_presser import MS, NEAR_NS, WINDOW_NS
from benchmarks.live_stage import NO_DEBOUNCE, ROUND, keyrig_run, pipe, press_rounds, scratch, wait_until
from benchmarks.measure import HERE, agree, heading, row, times
from benchmarks.rivals.callbacks import TwoKeys
from keyrig import Rig
from keyrig.hw.backends.gpiod_pins import GpiodPins
from keyrig.observer import Observer
from keyrig.rules.errors import Source
from keyrig.rules.languages.loading import SHIPPED_RULE
from keyrig.rules.plan.catalog import DEFAULT_DEBOUNCE_NS
from keyrig.rules.records import Order
from tests.models.gpio_kernel import RECORD, RISING, LineRequest

NATIVE, MOCK, SCRIPT = "keyrig, native reader on a pipe", "keyrig, mock pins", "gpiozero script, mock pins"
SHORT_RULE = Source("short.toml", SHIPPED_RULE.read_text().replace('"1s"', f'"{WINDOW_NS // MS}ms"'))


class Watcher(Observer):
    def __init__(self):
        self.fire_stamps = []
        self.decided_ns = self.written_ns = self.lit_ns = None
        self.lit = threading.Event()

    def timeline(self, lines):
        fires = (line.partition(b",")[0] for line in lines.splitlines() if line.endswith(b",fire,on"))
        self.fire_stamps += (int(stamp.replace(b".", b"")) for stamp in fires)

    def record(self, record):
        if isinstance(record, Order):
            self.decided_ns = time.monotonic_ns()

    def written(self, order):
        self.written_ns = time.monotonic_ns()

    def led(self, name, state):
        if state == "on":
            self.lit_ns = time.monotonic_ns()
            self.lit.set()


@contextmanager
def spinning(count):
    done = threading.Event()

    def spin():
        while not done.is_set():
            pass

    threads = [threading.Thread(target=spin) for _ in range(count)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()


def relay(descriptor, pins, count):
    """As a GPIO library's thread does: wait for an edge, then for the interpreter, and then call back."""
    for _ in range(count):
        _, way, number, _, _ = RECORD.unpack(os.read(descriptor, RECORD.size))
        pin = pins.pin(number)
        (pin.drive_low if way == RISING else pin.drive_high)()


def judge_sets(path, sets, busy_threads):
    """The true span of each set, and the numbers of those that gave an order."""
    with scratch() as folder, pipe() as (reading, writing), ExitStack() as running:
        pins, watcher = None if path == NATIVE else MockFactory(), Watcher()
        if path == SCRIPT:
            script = running.enter_context(closing(TwoKeys(pins, folder, WINDOW_NS / 1e9)))
        else:
            running.enter_context(pipe_chip(reading))
            rig = running.enter_context(
                Rig(SHORT_RULE, pin_factory=pins, orders_dir=folder, observers=[watcher])
            )
        command = [sys.executable, "-m", "benchmarks.live_presser", str(sets)]
        with (
            spinning(busy_threads),
            subprocess.Popen(command, cwd=HERE.parent, stdout=writing, stderr=subprocess.PIPE) as presser,
        ):
            if pins:
                relay(reading, pins, 6 * sets)
            spans = [int(line) for line in presser.stderr]
        running.close()
    if path == SCRIPT:
        return spans, {presses - 1 for presses in script.orders}
    return spans, {watcher.fire_stamps.index(written.order.presses["fire"]) for written in rig.orders}


def decisions(plan):
    heading(
        f"Decisions within {NEAR_NS // MS} ms of the limit (a window of {WINDOW_NS // MS} ms)",
        *("Path", "Busy threads", "Sets", "Near the limit", "False orders", "Missed orders"),
    )
    for busy_threads, sets in (0, 20), (2, 60):
        for path in NATIVE, MOCK, SCRIPT:
            spans, fired = judge_sets(path, max(4, round(sets * plan.scale)), busy_threads)
            due = {number for number, span in enumerate(spans) if span < WINDOW_NS}
            near = sum(abs(span - WINDOW_NS) <= NEAR_NS for span in spans)
            row(path, busy_threads, len(spans), near, len(fired - due), len(due - fired))


def time_rig_to_led(path, count):
    """For each order: from the edge to the decision, from that to the disk, and from the edge to the LED."""
    with scratch() as folder, pipe() as (reading, writing), pipe_chip(reading):
        (folder / "keyrig.toml").write_text(f'leds.led = {{ pin = {LED}, time = "10ms" }}')
        pins, watcher, lines = MockFactory() if path == MOCK else None, Watcher(), LineRequest(PINS)

        def set_keys(on):
            for number in KEY_A, KEY_B, FIRE:
                stamp_ns = time.monotonic_ns()
                if pins:
                    (pins.pin(number).drive_low if on else pins.pin(number).drive_high)()
                else:
                    lines.edge(stamp_ns, number, on)
                    lines.send(writing.fileno())
            return stamp_ns

        with Rig(pin_factory=pins, config=folder / "keyrig.toml", observers=[watcher]):
            for _ in range(count):
                watcher.lit.clear()
                edge_ns = set_keys(True)
                if not watcher.lit.wait(30):
                    raise SystemExit(f"{path}: the LED did not light")
                decided_ns = watcher.decided_ns
                yield decided_ns - edge_ns, watcher.written_ns - decided_ns, watcher.lit_ns - edge_ns
                set_keys(False)
                time.sleep(2 * DEFAULT_DEBOUNCE_NS / 1e9)
        agree(path, {"files": len(list(folder.glob("orders/*.json"))), "sets": count})


def time_script_to_led(count):
    pins = MockFactory()
    with scratch() as folder, closing(TwoKeys(pins, folder)) as script:
        for _ in range(count):
            for number in KEY_A, KEY_B, FIRE:
                edge_ns = time.monotonic_ns()
                pins.pin(number).drive_low()
            yield time.monotonic_ns() - edge_ns
            for number in KEY_A, KEY_B, FIRE:
                pins.pin(number).drive_high()
            time.sleep(0.01)
        agree(SCRIPT, {"orders": len(script.orders), "sets": count})


def latency(plan):
    def ms(ns):
        return f"{ns / MS:.2f} ms"

    def totals(each_ns):
        return ms(median(each_ns)), ms(quantiles(each_ns, n=100, method="inclusive")[-1])

    columns = "Debounce", "Horizon", "Decision", "Write and sync", "Edge to LED", "99th percentile"
    heading("From the last edge to the LED (medians)", "Path", *columns)
    count = max(5, round(100 * plan.scale))
    for path, slack_ns in (NATIVE, GpiodPins.slack_ns), (MOCK, 0):
        decided, synced, lit = zip(*time_rig_to_led(path, count), strict=True)
        parts = (
            DEFAULT_DEBOUNCE_NS,
            slack_ns,
            median(decided) - DEFAULT_DEBOUNCE_NS - slack_ns,
            median(synced),
        )
        row(path, *map(ms, parts), *totals(lit))
    row(SCRIPT, "none", "none", "", "the file only", *totals(list(time_script_to_led(count))))


def drive_rounds(pins, rounds, caught_up):
    for done in range(1, rounds + 1):
        for pin in map(pins.pin, ROUND):
            pin.drive_low()
            pin.drive_high()
        wait_until(lambda: caught_up(done), 0.0005)  # noqa: B023


def press_rate(path, rounds):
    """Presses a second. Each round must give its order."""
    with scratch() as folder, ExitStack() as running:
        pins = MockFactory()
        (folder / "keyrig.toml").write_text(NO_DEBOUNCE)
        if path == NATIVE:
            rig = running.enter_context(keyrig_run(NO_DEBOUNCE))
        elif path == MOCK:
            rig = running.enter_context(Rig(pin_factory=pins, config=folder / "keyrig.toml"))
        else:
            script = running.enter_context(closing(TwoKeys(pins, folder)))
        start = time.perf_counter()
        if path == SCRIPT:
            drive_rounds(pins, rounds, lambda _: True)
            orders = len(script.orders)
        else:
            if path == NATIVE:
                press_rounds(rig, rounds)
            else:
                drive_rounds(pins, rounds, lambda done: rig.status().edges >= 2 * len(ROUND) * (done - 1))
            wait_until(
                lambda: (now := rig.status()).edges == 2 * len(ROUND) * rounds and not now.orders.pending
            )
            orders = rig.status().orders.written
        seconds = time.perf_counter() - start
    agree(path, {"orders": orders, "rounds": rounds})
    return rounds * len(ROUND) / seconds


def presses(plan):
    heading(
        "Sustained presses, with no debounce and none lost", "Path", "Presses a second", "Against the script"
    )
    rates = {
        path: median(press_rate(path, max(2, round(rounds * plan.scale))) for _ in range(plan.repeats))
        for path, rounds in ((NATIVE, 60), (MOCK, 15), (SCRIPT, 5))
    }
    for path, rate in rates.items():
        row(path, f"{rate:,.0f}", times(rate / rates[SCRIPT]))
