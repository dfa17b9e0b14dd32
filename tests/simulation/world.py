"""Plays a script on the real capture and loop, and keeps its own account of what truly happened."""

import os
import random
import re
import time
from dataclasses import dataclass, field
from functools import cache

from msgspec.structs import replace

from keyrig import config
from keyrig.hw.specs import FeedSpec
from keyrig.live.clock import WallTime
from keyrig.rules.languages.loading import load
from keyrig.rules.records import Order
from keyrig.storage import recorder
from keyrig.testing.virtual_rig import VirtualRig
from tests.controller.virtual_rig import Stuck
from tests.controller.watched_disk import WatchedDisk
from tests.models.gpio_kernel import LARGEST_QUEUE, RISING, LineRequest
from tests.models.two_key import DEBOUNCE_NS, SECOND
from tests.simulation.recorder_disk import RecorderDisk
from tests.simulation.rules import rule_in
from tests.simulation.script import INPUTS

MAX_LINE = 1024
SHORT_PART_BYTES = 400
PLAIN = config.load(None)
WITH_FEED = replace(PLAIN, feeds={"oven": FeedSpec("oven", "/unused", "Oven", {"celsius": "float"})})
NAMES = {spec.pin: name for name, spec in PLAIN.inputs.items()}


@dataclass
class Stretch:
    """A time in which no edge was lost, and the rules were not reloaded."""

    on_at_start: list
    language: str
    loaded_ns: int = 0  # when its rules started
    edges: list = field(default_factory=list)  # (stamp_ns, input, "on" or "off")
    end_ns: int | None = None
    ends_in_reload: bool = False


@dataclass
class Kill:
    """What SIGKILL would have left at one moment. The run goes on, so that one scenario can have several."""

    files: dict  # the recordings, by name
    records: int  # how many the rules had put out
    order_files: int
    recorder_kept_up: bool
    is_between_steps: bool


class World(VirtualRig):
    def __init__(self, folder, script, patch):
        self.script = script
        self.levels = {name: name in script.held_at_start for name in INPUTS}
        self.language, self.loaded_ns = script.language, 0
        self.stretches = [Stretch(script.held_at_start, script.language)]
        # As the rig told them, but in the world's time, which a reload does not set back.
        self.told_orders, self.told_readings = [], []
        self.edges_offered = 0
        self.merged_in_gaps = 0  # edges that made no record of their own, and may be counted with a loss
        self.serial_lines = []  # (stamp_ns, bytes); None for one that was cut, and False as the board goes
        self.lit_for_ns = []  # whenever the LED was lit and steady: the age of the last durable order
        self.disk = WatchedDisk(patch, folder / "orders")
        self.disks = {"orders": Stuck(), "recordings": Stuck()}
        self.recorder_disk = RecorderDisk(patch, self._count_call)
        if script.has_short_parts:
            patch.setattr(recorder, "PARTS_IN_LIMIT", PLAIN.recordings_limit // SHORT_PART_BYTES)
        self.run_starts = []  # where in `records` each run begins
        self.kills, self._calls_until_kills, self._kills_at_order_file = [], [], False
        self.mend_disk()
        self._durable = self._calls_seen = self._stalled_until_ns = 0
        self._durable_ns = self._pipe = self._lines = self._unread = None
        self._through_kernel = script.through_kernel
        self._unfinished, self._plugged = b"", script.has_feed
        self._chip_gone = self._restarting = False
        super().__init__(
            folder,
            rule_in(script.language, script.has_feed),
            config=WITH_FEED if script.has_feed else PLAIN,
            held_at_start=script.held_at_start,
            order_disk=self.disks["orders"],
            recording_disk=self.disks["recordings"],
        )
        self.pins.pin = cache(self.pins.pin)  # gpiozero's search for a pin would take a third of the time

    def play(self, script):
        self.loop.slice_ns = 0 if script.is_sliced else None
        for stamp_ns, move, *arguments in script.moves:
            if stamp_ns > self.now_ns:
                self._run_threads()
            if stamp_ns < self._stalled_until_ns:
                self.now_ns = max(self.now_ns, stamp_ns)
            elif stamp_ns > self.now_ns:
                self.now_ns = max(self.now_ns, self._stalled_until_ns)
                self.advance_to_ns(stamp_ns)
            getattr(self, move)(*arguments)
        self.mend_disk()
        self.advance_to_ns(self.now_ns + DEBOUNCE_NS)
        for _ in range(30):
            if self.outbox:
                self.advance(0.1)
        if script.last_fault:
            self.fail_recorder(*script.last_fault)

    def step(self):
        self._run_threads()
        if self._unread:
            self._resume_reading()
        self._catch_up()  # with what a reload left, or this step would not look at the pins
        super().step()
        self._catch_up()
        if self._chip_gone and not self.capture.fault:
            self._chip_gone = False
            self._begin_stretch()
        self._watch_led()

    def _catch_up(self):
        while self.loop.is_behind:
            super().step()

    def record(self, record):
        super().record(record)
        if isinstance(record, Order):
            presses = {name: self.loaded_ns + stamp for name, stamp in record.presses.items()}
            self.told_orders.append((self.loaded_ns + record.t_ns, presses))

    def timeline(self, lines):
        super().timeline(lines)
        for whole, part, value in re.findall(rb"(?m)^([0-9]+)\.([0-9]+),Oven,(.*)$", lines):
            self.told_readings.append((self.loaded_ns + int(whole + part), float(value) if value else None))

    def started(self, runner):
        self.run_starts.append(len(self.records))
        self.loaded_ns = self.now_ns

    def reload(self, language):
        self.step()
        self.language = language
        self.loop.reload(
            self.loop.start_rules(load([rule_in(language, bool(self.boards))], self.config.setup))
        )
        if not self._chip_gone:
            self.stretches[-1].end_ns, self.stretches[-1].ends_in_reload = self.now_ns, True
            self._begin_stretch()

    def led(self, name, state):
        super().led(name, state)
        self._watch_led()

    def _watch_led(self):
        if len(self.disk.log) > self._calls_seen:
            self._calls_seen = len(self.disk.log)
            survivors = self.disk.after_power_cut()
            durable = min(sum(n.endswith(".json") and bool(files[n]) for n in files) for files in survivors)
            if durable > self._durable:
                self._durable, self._durable_ns = durable, self.now_ns
            if self.outbox.written > self._durable:
                self._durable_ns = None
        if self.led_changes and self.led_changes[-1][2] != "blinking" and self.lit:
            self.lit_for_ns.append(None if self._durable_ns is None else self.now_ns - self._durable_ns)

    # Keys

    def edge(self, name, on):
        if on == self.levels[name]:
            return
        self.levels[name] = on
        if self._chip_gone:
            self.set(name, on)
        elif self._through_kernel:
            pin = self.pins.pin(self.config.inputs[name].pin)
            listener, pin.when_changed = pin.when_changed, None
            self.set(name, on)  # for whoever reads the level
            pin.when_changed = listener
            self._request().interrupt(self.now_ns, self.config.inputs[name].pin, on)
        else:
            self.set(name, on)
            self._note_edge(self.now_ns, name, on)

    def _note_edge(self, stamp_ns, name, on):
        self.edges_offered += 1
        self.stretches[-1].edges.append((stamp_ns, name, "on" if on else "off"))

    def _run_threads(self):
        """Before time moves on, so that edges of one instant merge. The last line to be woken goes first."""
        if self._lines and self._lines.due:
            for pin in reversed(list(self._lines.due)):
                self._lines.run_thread(pin)
            if not self._unread:
                self._send_records()

    def _send_records(self):
        for record in self._lines.queue:
            self._note_edge(record.stamp_ns, NAMES[record.pin], record.direction == RISING)
        self._lines.send(self._pipe[1])

    def flip(self, name):
        self.edge(name, not self.levels[name])

    def fast_bounce(self, name, times):
        for _ in range(2 * times):
            self.flip(name)

    def stall(self, duration_ns):
        """The loop is kept from running, as by a busy interpreter. Capture goes on."""
        self._stalled_until_ns = self.now_ns + duration_ns

    def flood_edges(self, name, count):
        """More edges than the ring holds, while the loop is not looking. Other keys move meanwhile."""
        self.step()
        if self._chip_gone:
            return
        lost_before = self.capture.counters().edges.lost
        for number in range(count):
            self.now_ns += 1_000
            self.flip(name if number % 5_000 else INPUTS[number % 3])
            self._run_threads()
        self.step()
        edges = self.stretches[-1].edges
        del edges[len(edges) - (self.capture.counters().edges.lost - lost_before) :]
        self.stretches[-1].end_ns = edges[-1][0]
        self._begin_stretch()

    def stop_reading(self, duration_ns, name, extra):
        """Nothing reads the kernel's queue for a time. Then `name` fills it, and `extra` records more."""
        self.step()
        if not self._chip_gone:
            self.stall(duration_ns)
            self._unread = self.now_ns, self._request().interrupts, name, extra

    def _resume_reading(self):
        since_ns, interrupts, name, extra = self._unread
        lines, dropped = self._lines, self._lines.dropped
        for _ in range(LARGEST_QUEUE + extra - len(lines.queue)):
            self.flip(name)
            self._run_threads()
        self._unread = None
        if dropped := lines.dropped - dropped:
            self.edges_offered += dropped
            self.merged_in_gaps += lines.interrupts - interrupts - dropped - LARGEST_QUEUE
            self.stretches[-1].end_ns = since_ns
            # Nobody knows what level a line's first edges after the gap started from, so they are no press.
            self._begin_stretch(also_on={NAMES[record.pin] for record in lines.queue})
        self._send_records()

    def unplug_chip(self):
        """It is back when the rig next looks for it."""
        self.step()
        if not self._chip_gone:
            self.stretches[-1].end_ns = self.now_ns
            self._request()
            ours, kernels = self._pipe
            os.close(kernels)
            self._pipe, self._lines, self._chip_gone = None, None, True
            self.step()
            os.close(ours)

    def _request(self):
        if not self._lines:
            self._pipe, self._lines = os.pipe(), LineRequest([*NAMES, PLAIN.leds["led"].pin])
            self.capture._merger.watch_lines(self._pipe[0], tuple(NAMES))
        return self._lines

    def _begin_stretch(self, also_on=()):
        on_at_start = [name for name, on in self.levels.items() if on or name in also_on]
        self.stretches.append(Stretch(on_at_start, self.language, self.loaded_ns))

    # The clock and the disk

    def step_clock(self, step_ns, utc_offset_s):
        self.wall = WallTime(self.wall.unix_ns_at_zero + step_ns, utc_offset_s)

    def fail_calls(self, failing, share, code):
        rng = random.Random(self.now_ns)

        def before(call, name):
            self._count_call()
            if call in failing and rng.random() < share:
                raise OSError(code, os.strerror(code))

        self.disk.before = before

    def fail_recorder(self, failing, share, code):
        self.recorder_disk.fail(failing, share, code, random.Random(self.now_ns))

    def kill(self, after_calls):
        if after_calls:
            self._calls_until_kills.append(after_calls)
        else:
            self._note_kill(is_between_steps=True)

    def kill_at_order_file(self):
        self._kills_at_order_file = True

    def _count_call(self):
        if self._kills_at_order_file and [call for call, _ in self.disk.log[-2:-1]] == ["link"]:
            self._kills_at_order_file = False
            self._note_kill(is_between_steps=False)
        if 1 in self._calls_until_kills:
            self._note_kill(is_between_steps=False)
        self._calls_until_kills = [calls - 1 for calls in self._calls_until_kills if calls > 1]

    def _note_kill(self, is_between_steps):
        files = {path.name: path.read_bytes() for path in self.recorder.folder.glob("*")}
        order_files = len(list(self.outbox.folder.path.glob("*.json")))
        has_hung = self.disks["recordings"].stuck or self._is_mending
        kept_up = not (has_hung or self.recorder.trouble)
        self.kills.append(Kill(files, len(self.records), order_files, kept_up, is_between_steps))

    def hang(self, folder):
        self.disks[folder].stuck = True

    def mend_disk(self):
        self.disk.before = lambda call, name: self._count_call()
        self.recorder_disk.mend()
        self._is_mending = True
        for disk in self.disks.values():
            disk.free()
        self._is_mending = False

    # The serial board

    def board_sends(self, data):
        if not self._plugged:
            self._restarting = True
            return
        if self._restarting:  # a board that is plugged in again starts with a whole line
            _, *rest = re.split(rb"[\r\n]", data, maxsplit=1)
            data, self._restarting = b"".join(rest), not rest
        board = self.boards["oven"]
        self.step()
        board.send(data)
        # A line is given up as soon as it is too long, and its end then changes nothing.
        was_given_up = len(self._unfinished) > MAX_LINE
        *ended, self._unfinished = re.split(rb"[\r\n]", self._unfinished + data)
        begun = [*ended, self._unfinished] if len(self._unfinished) > MAX_LINE else ended
        self.serial_lines += [(self.now_ns, line) for line in begun[was_given_up:] if line]
        while board.has_unread_bytes():  # so that this chunk is read apart from the next
            time.sleep(0.00005)
        expected = board.lines_ended + (len(self._unfinished) > MAX_LINE)
        self.await_feed("oven", lambda seen: seen.delivered + seen.skipped + seen.lost >= expected)

    def unplug_board(self):
        self.step()
        self.boards["oven"].unplug()
        self.serial_lines += [(self.now_ns, None)] * (0 < len(self._unfinished) <= MAX_LINE) + [
            (self.now_ns, False)
        ]
        self._unfinished, self._plugged, self._restarting = b"", False, True
        self.await_feed("oven", lambda seen: "does not exist" in seen.reason)

    def plug_board(self):
        self.step()
        self.boards["oven"].plug()
        self._plugged = True
        self.connect("oven")

    def stop(self):
        try:
            if self._running and self.boards:
                self.advance_to_ns(self.now_ns + SECOND)  # losses are told once a second
            super().stop()
        finally:
            for end in self._pipe or ():
                os.close(end)
            self._pipe = None
