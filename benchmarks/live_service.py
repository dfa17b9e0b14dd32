"""What a `keyrig run` process costs: CPU when idle, and memory over a long run."""

import ctypes
import re
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.live_serial import BLOCK, RULE, block_of, feed_config, wait_for_lines, wait_for_port
from benchmarks.live_stage import NO_DEBOUNCE, ROUND, keyrig_run, press_rounds, pty, scratch, wait_until
from benchmarks.measure import agree, heading, row

STEPS = 10


def cpu_seconds(rig):
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(rig.pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


def megabytes(rig, key):
    return int(re.search(rf"{key}:\s*(\d+)", Path(f"/proc/{rig.pid}/status").read_text())[1]) / 1024


def idle(plan):
    heading("`keyrig run` with no key pressed", "Rig", "CPU", "Memory")
    with ExitStack() as held:
        board, port = held.enter_context(pty())
        unplugged = held.enter_context(scratch()) / "unplugged"
        setups = {
            "Native reader on a pipe": [""],
            "The same, with a port unplugged": [feed_config("one number", unplugged)],
            "The same, with a reading each second": [feed_config("one number", port)],
            "Mock pins": ["", "--mock"],
        }
        rigs = {title: held.enter_context(keyrig_run(*setup)) for title, setup in setups.items()}
        time.sleep(1)
        start, before = time.perf_counter(), {title: cpu_seconds(rig) for title, rig in rigs.items()}
        for _ in range(max(1, round(10 * plan.scale))):
            board.write(b"512\r\n")
            board.flush()
            time.sleep(1)
        seconds = time.perf_counter() - start
        for title, rig in rigs.items():
            row(
                title,
                f"{(cpu_seconds(rig) - before[title]) / seconds:.3%}",
                f"{megabytes(rig, 'VmRSS'):.1f} MB",
            )


@contextmanager
def flood_of_lines(shape, events):
    with scratch() as folder, pty() as (board, port):
        (folder / RULE.name).write_text(RULE.text)
        block, blocks = block_of(shape), max(1, events // BLOCK)
        with keyrig_run(feed_config(shape, port), folder / RULE.name) as rig:

            def send(step):
                for _ in range(blocks):
                    board.write(block)
                board.flush()
                wait_for_lines(rig, step * blocks * BLOCK)

            wait_for_port(rig)
            yield rig, send


@contextmanager
def flood_of_edges(events):
    rounds = -(-events // (2 * len(ROUND)))
    with keyrig_run(NO_DEBOUNCE) as rig:
        yield rig, lambda step: press_rounds(rig, rounds)
        wait_until(lambda: not rig.status().orders.pending)
        agree("edges", {"orders": rig.status().orders.written, "rounds": STEPS * rounds})


def service_memory(plan):
    events = plan.scaled(10_000_000) // STEPS
    marks = 1, STEPS // 2, STEPS
    heading("Memory of `keyrig run`", "Events", "Start", *(f"After {n * events:,}" for n in marks), "Peak")
    for title, flood in ("Serial lines", flood_of_lines("labels", events)), ("Edges", flood_of_edges(events)):
        with flood as (rig, send):
            sizes = [megabytes(rig, "VmRSS")]
            for step in range(1, STEPS + 1):
                send(step)
                sizes.append(megabytes(rig, "VmRSS"))
            shown = sizes[0], *(sizes[step] for step in marks), megabytes(rig, "VmHWM")
        row(title, *(f"{size:.1f} MB" for size in shown))
