"""What the tests of the virtual rig share."""

from collections import deque

from keyrig.rules.languages.loading import load
from keyrig.rules.run.replay import Replay
from keyrig.rules.run.runner import Runner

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


def replay_of(path, until_ns=None):
    """A recording replayed with nothing but the file to go on. It has `records`, `notes` and `faults`."""
    with open(path, "rb", buffering=0) as file:
        replay = Replay(file, str(path), evt=False)
        replay.records = []
        program = load(replay.header.rules, replay.header.setup)
        sink = replay.checked(program, replay.records.append)
        with Runner(program, sink, start_ns=replay.start_ns, near_misses=True, seed=replay.seed) as runner:
            replay.run(runner, until_ns)
    return replay


def replayed(path):
    """Every record that a recording gives. They are rebuilt, if it has its start."""
    replay = replay_of(path)
    assert replay.check.differs_at_ns is None
    return replay.records
