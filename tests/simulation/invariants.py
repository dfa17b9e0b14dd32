"""What must be true of every run. Each is judged from the world's own account, not from the rig's."""

import re
from bisect import bisect_left
from itertools import pairwise

from keyrig.rules.records import Miss, Order
from tests.controller.virtual_rig import replay_of
from tests.models import two_key
from tests.models.two_key import DEBOUNCE_NS, SECOND

READING = re.compile(rb"celsius: ([0-9.]+|nan)")
SILENT_NS = 5 * SECOND


def orders_are_the_models(world):
    """The model knows nothing of stalls, disks or the wall clock, so none of them may change a decision."""
    expected = [order for stretch in world.stretches for order in _model_orders(stretch, world)]
    assert world.told_orders == expected


def each_order_is_on_disk_once(world):
    files = world.orders
    assert [(f["t_ns"], f["presses"]) for f in files] == [(o.t_ns, o.presses) for o in world.of_kind(Order)]
    assert len({file["number"] for file in files}) == len(files)


def replay_equals_live(world):
    """Unless the rig has said that the recording is incomplete. It then gives the start of the run."""
    replays = _replays(world.recorder.folder, world)
    if not (world.script.last_fault and world.recorder.losses()):
        assert [record for replay in replays for record in replay.records] == world.records
        assert not [replay.faults for replay in replays if replay.faults]


def a_killed_run_replays_to_what_it_had_decided(world):
    for number, kill in enumerate(world.kills):
        folder = world.recorder.folder.with_name(f"killed-{number}")
        folder.mkdir()
        for name, content in kill.files.items():
            (folder / name).write_bytes(content)
        replays = _replays(folder, world)
        records = [record for replay in replays for record in replay.records]
        results, decided = _results(records), _results(world.records[: kill.records])
        assert results == decided[: len(results)]
        orders = sum(isinstance(result, Order) for result in results)
        waiting = re.findall(r"may have none: ([0-9]+)", "".join(n for each in replays for n in each.notes))
        assert orders - sum(map(int, waiting)) <= kill.order_files
        if kill.recorder_kept_up:
            assert orders >= kill.order_files
            assert records == world.records[: kill.records] or not kill.is_between_steps


def a_pruned_recording_gives_only_the_runs_results(world):
    later_parts = sorted(world.recorder.folder.glob("00001-*-part*"))
    if later_parts and not world.script.last_fault:
        replay = replay_of(later_parts[len(later_parts) // 2])
        results, decided = _results(replay.records), _results(_runs(world)[0])
        assert replay.records == results
        assert results == decided[len(decided) - len(results) :]
        assert "lacks the start" in replay.notes[0]


def a_held_key_never_fires_twice(world):
    used = [(stamp, name) for _, presses in world.told_orders for name, stamp in presses.items()]
    assert len(set(used)) == len(used)
    # Of either direction: a burst can begin with two edges that the kernel has merged.
    assert set(used) <= {(stamp, name) for stretch in world.stretches for stamp, name, _ in stretch.edges}


def chunking_changes_no_reading(world):
    assert world.told_readings == _events(world)


def offered_is_processed_or_counted_as_lost(world):
    edges = world.lines.count(b",on\n") + world.lines.count(b",off\n")
    assert edges == sum(len(stretch.edges) for stretch in world.stretches)
    offered = edges + sum(map(int, re.findall(rb"keyrig.Loss,([0-9]+)", world.lines)))
    assert world.edges_offered <= offered <= world.edges_offered + world.merged_in_gaps
    counters = world.capture.counters()
    assert (counters.edges.offered, counters.edges.delivered) == (offered, edges)
    for feed in counters.feeds.values():
        lost = sum(map(int, re.findall(rb"keyrig.FeedLoss,oven,([0-9]+)", world.lines)))
        offered = sum(line is not False for _, line in world.serial_lines)
        assert offered == feed.offered == feed.delivered + feed.skipped + lost
        assert feed.delivered == sum(_is_reading(line) for _, line in world.serial_lines)


def only_a_real_gap_is_a_loss(world):
    gaps = [each for each in world.stretches if each.end_ns is not None and not each.ends_in_reload]
    assert world.lines.count(b",keyrig.Loss,") == len(gaps)


def a_lit_led_has_its_order_on_disk(world):
    assert all(age_ns is not None and age_ns < 2 * SECOND for age_ns in world.lit_for_ns)
    assert world.led_changes or not world.of_kind(Order)


def the_led_is_off_after_a_stop(world):
    assert not world.lit


def no_line_or_observer_failed(world):
    assert world.loop.observer_error is None
    assert not [notice for notice in world.notices if "skipped" in notice]


INVARIANTS = (
    a_held_key_never_fires_twice,
    chunking_changes_no_reading,
    offered_is_processed_or_counted_as_lost,
    only_a_real_gap_is_a_loss,
    orders_are_the_models,
    each_order_is_on_disk_once,
    replay_equals_live,
    a_killed_run_replays_to_what_it_had_decided,
    a_pruned_recording_gives_only_the_runs_results,
    a_lit_led_has_its_order_on_disk,
    the_led_is_off_after_a_stop,
    no_line_or_observer_failed,
)


def _replays(folder, world):
    """One for each run that has a file. Each has rebuilt its run as far as it goes."""
    paths = sorted(path for path in folder.glob("*") if "-part" not in path.name and path.stat().st_size)
    replays = [replay_of(path) for path in paths]
    for replay, records in zip(replays, _runs(world), strict=False):
        results = _results(replay.records)
        assert replay.check.differs_at_ns is None
        assert results == _results(records)[: len(results)]
    return replays


def _runs(world):
    return [world.records[start:end] for start, end in pairwise([*world.run_starts, None])]


def _results(records):
    return [record for record in records if not isinstance(record, Miss)]


def _model_orders(stretch, world):
    # A key that is on at the start was pressed too long ago to count.
    edges = [(-SECOND, name, "on") for name in stretch.on_at_start] + stretch.edges
    if stretch.end_ns is not None:  # a burst that a loss or a reload cuts short is no press
        last_ns = {name: stamp for stamp, name, _ in edges}
        edges += [
            (stretch.end_ns, n, "off") for n, at in last_ns.items() if stretch.end_ns - at < DEBOUNCE_NS
        ]
    presses = [(stamp, name, None) for stamp, name in two_key.presses(edges) if stamp >= 0]
    # New rules know of no reading that came before them.
    news = [
        (at, line)
        for at, line in world.serial_lines
        if at >= stretch.loaded_ns and (not line or line.strip())
    ]
    allowed = [press for press in presses if not world.boards or _is_cool(news, press[0])]
    if stretch.language == "toml":
        return two_key.orders(allowed)
    if stretch.language == "mon":
        return [_with_latest_presses(order, presses, allowed) for order in two_key.orders(allowed)]
    made, latest = [], {}
    for stamp, name, _ in presses:
        latest[name] = stamp
        if sum(stamp - at < SECOND for at in latest.values()) == 3 and (stamp, name, None) in allowed:
            made.append((stamp, {name: stamp}))
    return made


def _with_latest_presses(order, presses, allowed):
    """A monitor's order names each input's latest press, even one that the monitor passed over."""
    order_ns, counted = order
    passed_over = [press for press in presses if press not in allowed and press[0] < order_ns]
    return order_ns, counted | {name: stamp for stamp, name, _ in passed_over if stamp > counted[name]}


def _events(world):
    """One for each reading, and an unknown one for a bad line that follows a number."""
    events, present = [], None
    for stamp, line in world.serial_lines:
        if _is_reading(line):
            present = _value(line)
            events.append((stamp, present))
        elif not line or line.strip():
            events += [(stamp, None)] if present is not None and line is not False else []
            present = None
    return events


def _is_cool(news, stamp_ns):
    before = bisect_left(news, stamp_ns, key=lambda item: item[0])
    celsius = _value(news[before - 1][1]) if before and _is_reading(news[before - 1][1]) else None
    return celsius is not None and celsius <= 40 and stamp_ns - news[before - 1][0] <= SILENT_NS


def _is_reading(line):
    return bool(line and READING.fullmatch(line.strip()))


def _value(line):
    number = READING.fullmatch(line.strip())[1]
    return None if number == b"nan" else float(number)
