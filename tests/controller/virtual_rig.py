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


def replayed(path):
    """Every record that a recording gives, with nothing but the file to go on."""
    records = []
    with open(path, "rb", buffering=0) as file:
        replay = Replay(file, str(path), evt=False)
        program = load(replay.header.rules, replay.header.setup)
        with Runner(program, records.append, start_ns=replay.start_ns, near_misses=True) as runner:
            replay.run(runner)
    return records
