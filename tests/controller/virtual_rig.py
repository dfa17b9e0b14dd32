"""The real loop, capture and files on mock pins, in virtual time and with no thread."""

import json
from collections import deque

from keyrig import config
from keyrig.background import Inline
from keyrig.clock import WallTime
from keyrig.hw.mock import mock_factory
from keyrig.loop import Loop
from keyrig.observer import Observer
from keyrig.orders import OrderFolder
from keyrig.outbox import Outbox
from keyrig.recorder import Recorder
from keyrig.rules.durations import seconds_to_ns
from keyrig.rules.program import load
from keyrig.rules.reading.replay import Replay
from keyrig.rules.runner import Runner
from keyrig.wiring import open_capture

NOON_NS = 1_798_891_200_000_000_000  # 2 January 2027, 12:00 UTC
INPUTS = ("key_a", "key_b", "fire")


class Stuck:
    """A background whose disk does not answer until it is freed."""

    def __init__(self):
        self.jobs = deque()
        self.stuck = True

    def submit(self, job):
        self.jobs.append(job)
        while self.jobs and not self.stuck:
            self.jobs.popleft()()

    def free(self):
        self.stuck = False
        self.submit(bool)

    def close(self, timeout_s):
        return not self.jobs


class VirtualRig(Observer):
    def __init__(self, folder, *rules, settings=None, on_at_start=None, order_disk=None, recording_disk=None):
        self.settings = settings or config.load(None)
        self.now_ns = 0
        self.wall = WallTime(NOON_NS, 0)
        self.records, self.notices, self.led_changes, self.lines = [], [], [], b""
        self.pins = mock_factory(on_at_start=on_at_start or {})
        self.capture = open_capture(self.settings, self.pins, clock=lambda: self.now_ns)
        self.outbox = Outbox(OrderFolder(folder / "orders"), order_disk or Inline(), bool)
        self.recorder = Recorder(
            folder / "recordings", self.settings.recordings_limit, recording_disk or Inline()
        )
        self.loop = Loop(
            self.settings,
            load(rules, self.settings.setup),
            self.capture,
            self.outbox,
            self.recorder,
            observers=[self],
            wall_time=lambda: WallTime(
                self.wall.unix_ns_at_zero + self.capture.zero_ns, self.wall.utc_offset_s
            ),
        )

    def timeline(self, lines):
        self.lines += lines

    def record(self, record):
        self.records.append(record)

    def notice(self, text):
        self.notices.append(text)

    def led(self, name, state):
        self.led_changes.append((self.now_ns, name, state))

    def wait(self, seconds):
        end_ns = self.now_ns + seconds_to_ns(seconds)
        while self.now_ns < end_ns:
            self.loop.step()
            self.now_ns = min(end_ns, max(self.now_ns + 1, self.capture.zero_ns + self.loop.next_due_ns()))
        self.loop.step()

    def set(self, name, on):
        spec = self.settings.inputs[name]
        pin = self.pins.pin(spec.pin)
        (pin.drive_low if on == spec.active_low else pin.drive_high)()

    def tap(self, *names, hold=0.05, gap=0.05):
        for name in names:
            self.set(name, True)
            self.wait(hold)
            self.set(name, False)
            self.wait(gap)

    def stop(self):
        self.loop.finish()
        self.loop.step()
        self.loop.lights.switch_off()
        self.recorder.close(0)
        self.capture.close()

    @property
    def lit(self):
        return bool(self.pins.pin(24).state)

    def orders(self):
        return [json.loads(path.read_bytes()) for path in sorted(self.outbox.folder.path.glob("*.json"))]

    def of_kind(self, kind):
        return [record for record in self.records if isinstance(record, kind)]


def replayed(path):
    """Every record that a recording gives, with nothing but the file to go on."""
    records = []
    with open(path, "rb", buffering=0) as file:
        replay = Replay(file, str(path), evt=False)
        program = load(replay.header.rules, replay.header.setup)
        with Runner(program, records.append, start_ns=replay.start_ns, near_misses=True) as runner:
            replay.run(runner)
    return records
