"""Events that are already in memory, through keyrig.Engine. Loading rules and sensors is not timed."""

import sys
import time
from statistics import median

from benchmarks import data
from benchmarks.contenders import siddhi
from benchmarks.measure import HERE, agree, heading, once, row, times
from benchmarks.rivals import plain, reactive
from keyrig import Engine

JOBS = [
    ("Two-key flow", "presses.csv", (), "two_key"),
    ("1,000 contexts, 1% raised", "sparse.csv", (HERE / "rules" / "sensors.mon",), "sensors"),
    ("200 contexts, 20% raised", "dense.csv", (HERE / "rules" / "sensors.mon",), "sensors"),
]


def in_bulk(engine, rows):
    engine.send_many(rows)


def one_by_one(engine, rows):
    send = engine.send
    if len(rows[0]) == 2:
        for at, key in rows:
            send(key, at=at)
    else:
        for at, name, sensor, value in rows:
            send(name, sensor, value, at=at)


def time_engine(deliver, rules, additions, rows):
    with Engine(*rules, count=True) as engine:
        engine.send_many(additions)
        start = time.perf_counter()
        deliver(engine, rows)
        seconds = time.perf_counter() - start
        counts = engine.counts()
    return counts["order"] + counts["print"], seconds


def time_function(function, events):
    start = time.perf_counter()
    return function(events), time.perf_counter() - start


def time_siddhi(job, path):
    matches, seconds = once([*siddhi(), job, path, "memory"], lambda output: output.read()).result.split()
    return int(matches), float(seconds)


def api(plan):
    rivals = ("Python loop", "reactivex", "Siddhi")
    heading("Events already in memory", "Work", "Call", "Each event", *rivals)
    for title, workload, rules, job in JOBS:
        count = plan.scaled(2_000_000)
        path = data.file(workload, count)
        loop, read = plain.JOBS[job]
        # A program's names and ids are the same few strings over and over, for every contender.
        events = [tuple(sys.intern(x) if type(x) is str else x for x in event) for event in read(path)]
        additions = [(0, name, sensor, *normal) for _, name, sensor, normal in events[:-count]]
        rows = [(now / 1e9, *rest) for now, *rest in events[-count:]]
        calls = {
            "send_many": (time_engine, in_bulk, rules, additions, rows),
            "send": (time_engine, one_by_one, rules, additions, rows),
            "Python loop": (time_function, loop, events),
            "reactivex": (time_function, reactive.JOBS[job], events),
            "Siddhi": (time_siddhi, job, path),
        }
        runs = {
            name: [call(*arguments) for _ in range(1 if name == "Siddhi" else plan.repeats)]
            for name, (call, *arguments) in calls.items()
            if name not in rivals or name in plan.rivals
        }
        agree(title, {name: each[0][0] for name, each in runs.items()})
        seconds = {name: median(taken for _, taken in each) for name, each in runs.items()}
        for call in "send_many", "send":
            ratios = (times(seconds[name] / seconds[call]) if name in seconds else "" for name in rivals)
            row(title, f"`{call}`", f"{seconds[call] / count * 1e9:.0f} ns", *ratios)
