"""Each way to run rules. A driver plays a case, and asserts that the results are the expected ones."""

import io
import json
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout, suppress
from itertools import pairwise

import msgspec

from keyrig import Engine, config
from keyrig.cli import main
from keyrig.observer import Observer
from keyrig.panel.stepped_replay import Options, StepRange, replay_steps
from keyrig.rules.languages.loading import load
from keyrig.rules.plan.durations import SECOND_NS, format_seconds
from keyrig.rules.run.replay import Replay
from keyrig.rules.timeline.literals import read_seconds
from keyrig.testing.virtual_rig import VirtualRig
from tests.controller.virtual_rig import INPUTS

TAP_NS = 30_000_000
LED_LAG_NS = 100_000_000  # a real LED waits for the debounce, and a record of one does not

NEEDS = {
    "a level that was read": lambda case: ",is_o" in case.timeline,
    "a reload": lambda case: ",reload" in case.timeline,
    "a callback of the host": lambda case: bool(case.host_raises_at),
}
# What each driver has no way to be given.
LACKS = {
    "replay": ["a reload", "a callback of the host"],
    "scenario": ["a reload", "a callback of the host"],
    "stepper": ["a reload", "a callback of the host"],
    "engine": ["a reload", "a level that was read"],
    "virtual_rig": [],
}


class HostError(Exception):
    pass


def can_play(driver, case):
    return not any(NEEDS[lack](case) for lack in LACKS[driver])


def command(*words):
    """The exit status, standard output and standard error of `keyrig`."""
    out, err = io.TextIOWrapper(io.BytesIO(), write_through=True), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main([str(word) for word in words])
    return status, out.buffer.getvalue().decode(), err.getvalue()


def replay(case, language, folder):
    settings, rules = case.write(language, folder)
    (folder / "events.csv").write_text("\n".join(case.lines))
    words = ["replay", folder / "events.csv", *rules, "--config", settings]
    words += ["--until", case.until] if case.until else []

    def run(*options):
        status, out, err = command(*words, *options)
        failures = [line.split()[1] for line in err.splitlines() if "  failure  " in line]
        assert status == bool(failures), err
        failed = [{"kind": "failure", "t_ns": read_seconds(time)} for time in failures]
        return [json.loads(line) for line in out.splitlines()], failed

    plain, failed = run("--format", "jsonl")
    explained, also_failed = run("--format", "jsonl", "--explain")
    _compare(case, language, explained + failed)
    assert (plain, failed) == ([each for each in explained if each["kind"] != "miss"], also_failed)
    for records, options in (plain, []), (explained, ["--explain"]):
        [counts], also_failed = run("--count", *options)
        assert +Counter(counts) == Counter(each["kind"] for each in records if each["kind"] != "led")
        assert also_failed == failed


def scenario(case, language, folder):
    settings, rules = case.write(language, folder)
    expected = case.expected(language)
    kinds = Counter(what.split()[0] for _, what in expected)
    wanted = [f"{kinds['order']} orders", f"{kinds['print']} prints"]
    for t_ns, what in expected:
        kind, _, text = what.partition(" ")
        if kind in ("order", "print"):
            wanted.append(f"{kind} {text and json.dumps(text)} at {format_seconds(t_ns)}")
    lights = [(0, "led armed off"), *(each for each in expected if each[1].startswith("led"))]
    for (from_ns, state), (to_ns, _) in pairwise([*lights, (case.end_ns, "")]):
        if from_ns < to_ns:
            wanted.append(f"{state} between {format_seconds(from_ns)} and {format_seconds(to_ns)}")
    if (misses := case.misses.get(language)) is not None:
        wanted += [f"{len(misses)} misses", *(f'miss containing "{text}"' for text in misses)]
    lines = [*case.lines, *(f"expect {each}" for each in wanted), f"until {case.until}" * bool(case.until)]
    (folder / "case.scenario").write_text("\n".join(lines))

    status, out, err = command("test", folder / "case.scenario", *rules, "--config", settings)

    # No scenario can expect a failure, so those must be all that it complains of.
    complaints = out.partition("what the rules did")[0].splitlines()[2:] if status else []
    assert status == bool(kinds["failure"]), out + err
    assert [line.strip().partition(" s: ")[0] for line in complaints if line.strip()] == [
        f"a rule failed at {format_seconds(t_ns)}" for t_ns, what in expected if what == "failure"
    ]


def stepper(case, language, folder):
    settings, rules = case.write(language, folder)
    page = replay_steps(
        Replay(io.BytesIO("\n".join(case.lines).encode()), "events.csv"),
        load(rules, config.load(settings).setup),
        Options(explain=True, until_ns=case.end_ns if case.until else None),
        StepRange(),
    )
    assert (page.error, page.next) == (None, None)
    _compare(case, language, [mark for frame in page.frames for mark in json.loads(bytes(frame))["marks"]])


def engine(case, language, folder):
    settings, rules = case.write(language, folder)
    records, raised = [], []

    def take(record):
        records.append(msgspec.to_builtins(record))
        _raise_if_asked(case, record, raised)

    with Engine(*rules, setup=config.load(settings).setup, on_record=take, explain=True) as running:
        for stamp_ns, name, cells in case.events:
            with suppress(HostError):
                if name not in INPUTS:
                    running.send(name, *map(_value, cells), at=stamp_ns / SECOND_NS)
                elif cells:
                    running.edge(name, cells == ["on"], at=stamp_ns / SECOND_NS)
                else:
                    running.press(name, at=stamp_ns / SECOND_NS)
        with suppress(HostError):
            running.advance_to(case.end_ns / SECOND_NS)
    assert bool(raised) == bool(case.host_raises_at)
    _compare(case, language, records)


def virtual_rig(case, language, folder):
    """Taps are real edges on the pins, and a feed's events come of what its board does."""
    settings, rules = case.write(language, folder)
    held = [name for stamp_ns, name, cells in case.events if (stamp_ns, cells) == (0, ["is_on"])]
    moves = []
    for stamp_ns, name, cells in case.events:
        if name in INPUTS and not cells:
            moves += [(stamp_ns, name, ["on"]), (stamp_ns + TAP_NS, name, ["off"])]
        elif stamp_ns or name not in held:
            moves.append((stamp_ns, name, cells))
        if name == "keyrig.Loss":  # the rig reads the levels again, and a tap needs a known one
            tapped = {name for _, name, cells in case.events if name in INPUTS and not cells}
            moves += [(stamp_ns, name, ["is_off"]) for name in sorted(tapped)]
    raised = []

    class Host(Observer):
        def record(self, record):
            _raise_if_asked(case, record, raised)

    options = {"config": settings, "held_at_start": held, "explain": True, "allow_failures": True}
    with VirtualRig(folder, *rules, **options) as rig:
        rig.loop._observers.append(Host())
        for stamp_ns, name, cells in sorted(moves, key=lambda move: move[0]):
            if stamp_ns > rig.now_ns:
                rig.advance_to_ns(stamp_ns)
            _move(rig, name, cells)
        rig.advance_to_ns(case.end_ns)
        leds = [{"kind": "led", "t_ns": t, "name": name, "state": how} for t, name, how in rig.led_changes]
    records = [each for each in msgspec.to_builtins(rig.records) if each["kind"] != "led"]
    assert bool(raised) == bool(case.host_raises_at)
    assert [file["t_ns"] for file in rig.orders] == [r["t_ns"] for r in records if r["kind"] == "order"]
    _compare(case, language, records + leds)


DRIVERS = {driver.__name__: driver for driver in (replay, scenario, stepper, engine, virtual_rig)}


def _move(rig, name, cells):
    if name == "reload":
        rig.loop.reload(rig.loop.start_rules(rig.loop.runner.program))
    elif cells in (["on"], ["off"]):
        rig.set(name, cells == ["on"])
    elif name.lower() in rig.boards:
        rig.serial(name.lower(), f"c: {cells[0] or 'nan'}")
    elif name == "keyrig.FeedLoss":
        rig.serial(cells[0], "Failed to read from sensor!" if cells[2] == "failure" else b"\xff\xfe")
    elif name == "keyrig.FeedDown":
        rig.boards[cells[0]].unplug()
        rig.await_feed(cells[0], lambda status: status.state == "down")
    elif name == "keyrig.FeedUp":
        rig.boards[cells[0]].plug()
        rig.connect(cells[0])
    elif name == "keyrig.Loss":
        # Mock pins lose no edge by themselves. The simulation has losses that the capture finds.
        rig.capture.insert(",".join([name, *cells]))
    elif name in INPUTS:
        pin = rig.pins.pin(rig.config.inputs[name].pin)
        listener, pin.when_changed = pin.when_changed, None
        rig.set(name, cells == ["is_on"])
        pin.when_changed = listener
        rig.capture.insert(",".join([name, *cells]))
    else:
        rig.send(name, *map(_value, cells))


def _value(cell):
    for kind in int, float:
        with suppress(ValueError):
            return kind(cell)
    return {"": None, "true": True, "false": False}.get(cell, cell)


def _raise_if_asked(case, record, raised):
    if case.host_raises_at and getattr(record, "text", "") == case.host_raises_at:
        raised.append(record)
        raise HostError


def _compare(case, language, records):
    expected = case.expected(language)
    for kinds in ("order", "print"), ("failure",):
        found = [(each["t_ns"], _says(each)) for each in records if each["kind"] in kinds]
        assert found == [each for each in expected if each[1].startswith(kinds)]
    states = [(0, "led armed off")]
    for each in records:
        if each["kind"] == "led" and each["name"] == "armed" and _says(each) != states[-1][1]:
            states.append((each["t_ns"] - each["t_ns"] % LED_LAG_NS, _says(each)))
    assert states[1:] == [each for each in expected if each[1].startswith("led")]
    if (wanted := case.misses.get(language)) is not None:
        misses = [each["text"] for each in records if each["kind"] == "miss"]
        assert len(misses) == len(wanted) and all(map(str.__contains__, misses, wanted)), misses


def _says(record):
    details = {"print": ["text"], "led": ["name", "state"]}.get(record["kind"], [])
    return " ".join([record["kind"], *(record[key] for key in details)])
