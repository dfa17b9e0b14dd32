"""Kills order writers at random moments. Forked from one small process, so that 200 take a second or so.

Usage: kill_writers.py FOLDER KILLS SEED. Prints, as JSON, the numbers that writers reported as on
disk and the contents of every order file found. Files are moved away after each kill.
"""

import json
import os
import random
import signal
import sys
import time
from pathlib import Path

from keyrig.orders import OrderFolder
from keyrig.rules.records import Order


def write_until_killed(folder, reports):
    orders = OrderFolder(folder)
    os.write(reports, b"\n")
    while True:
        os.write(reports, b"%d\n" % orders.write(Order(1, "rule", {"fire": 1}), 0).number)


def main(folder, kills, seed):
    chance = random.Random(seed)
    reported, found = [], []
    for _ in range(kills):
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                write_until_killed(folder, writing)
            finally:
                os._exit(1)
        os.close(writing)
        with open(reading, "rb") as reports:
            reported += map(int, b"".join(reports.readline() for _ in range(chance.randint(1, 2))).split())
            time.sleep(chance.uniform(0, 0.001))
            os.kill(child, signal.SIGKILL)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
            reported += map(int, reports.read().split())
        for path in folder.glob("*.json"):
            found.append(path.read_text())
            path.unlink()
    json.dump({"reported": reported, "found": found}, sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
