"""What must be true of every run. Each is judged from the world's own account, not from the rig's."""

import re
from bisect import bisect_left

from keyrig.rules.records import Order
from tests.controller.virtual_rig import replayed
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
    recordings = sorted(path for path in world.recorder.path.parent.iterdir() if "-part" not in path.name)
    assert [record for path in recordings for record in replayed(path)] == world.records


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
    a_lit_led_has_its_order_on_disk,
    the_led_is_off_after_a_stop,
    no_line_or_observer_failed,
)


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
    if stretch.language != "epl":
        return two_key.orders(allowed)
    made, latest = [], {}
    for stamp, name, _ in presses:
        latest[name] = stamp
        if sum(stamp - at < SECOND for at in latest.values()) == 3 and (stamp, name, None) in allowed:
            made.append((stamp, {name: stamp}))
    return made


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
