"""Runs seeded scenarios through the real capture and loop: `python -m tests.simulation.simulate --help`."""

import argparse
import os
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

from keyrig.rules.languages import loading
from keyrig.rules.records import Miss, Order
from tests.simulation.invariants import INVARIANTS
from tests.simulation.script import script_of
from tests.simulation.world import World

BATCH = 200
MEMORY = "/dev/shm"  # power cuts are modelled, so a real disk's syncs would only cost time


class Violation(AssertionError):
    pass


def simulate(seed, show=False):
    """Returns what the scenario held. Raises Violation, with the command that replays it."""
    script = script_of(seed)
    with tempfile.TemporaryDirectory(dir=MEMORY) as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr("keyrig.hw.serial.feeds.RETRY_S", 0.001)
        patch.setattr("keyrig.testing.virtual_rig.load_rules", _load)
        patch.setattr("tests.controller.virtual_rig.load", _load)
        patch.setattr("tests.simulation.world.load", _load)
        stage = "the run"
        try:
            with World(Path(folder), script, patch) as world:
                world.play(script)
            if show:
                print(*script.moves, world.lines.decode(), *world.records, *world.led_changes, sep="\n")
            for invariant in INVARIANTS:
                stage = invariant.__name__
                invariant(world)
        except Exception as error:
            raise Violation(f"seed {seed} fails {stage}: make simulate ARGS='--seed {seed}'") from error
    return Counter(move[1] for move in script.moves) + Counter(
        {f"orders_in_{script.language}": len(world.of_kind(Order))} if len(world.stretches) == 1 else {},
        scenarios=1,
        killed=len(world.kills),
        sliced=script.is_sliced,
        incomplete=bool(world.recorder.losses()),
        orders=len(world.of_kind(Order)),
        misses=len(world.of_kind(Miss)),
        edges_lost=world.capture.counters().edges.lost,
        readings=world.lines.count(b",Oven,"),
        faults_shown=sum(state == "blinking" for _, _, state in world.led_changes),
    )


_programs = {}


def _load(rules, setup, **_):
    """Compiling the same few rules again would take much of the time."""
    if (key := tuple(rules)) not in _programs:
        _programs[key] = loading.load(rules, setup)
    return _programs[key]


def _run_batch(seeds):
    seen, violations = Counter(), []
    for seed in seeds:
        try:
            seen += simulate(seed)
        except Violation as violation:
            violations.append(f"{violation}\n{traceback.format_exception(violation.__cause__)[-1]}")
    return seen, violations


def main(words=None):
    parser = argparse.ArgumentParser(description="Hold the rig's invariants over seeded scenarios.")
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=3 * (os.cpu_count() or 1), help="some scenarios sleep")
    parser.add_argument("--seed", type=int, help="run this one alone, and show all that happened")
    arguments = parser.parse_args(words)
    if arguments.seed is not None:
        simulate(arguments.seed, show=True)
        return 0
    seeds = range(arguments.first, arguments.first + arguments.count)
    batches = [seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH)]
    seen, failed, started = Counter(), 0, time.monotonic()
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for number, (counts, violations) in enumerate(pool.map(_run_batch, batches), 1):
            seen += counts
            failed += len(violations)
            print(*violations, sep="", end="", flush=True)
            if number % 25 == 0:
                print(f"{number * BATCH} scenarios in {time.monotonic() - started:.0f} s", file=sys.stderr)
    print(", ".join(f"{name} {count}" for name, count in sorted(seen.items())))
    print(f"{seen['scenarios']} passed and {failed} failed in {time.monotonic() - started:.0f} s")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
