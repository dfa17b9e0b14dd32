"""Kills busy rigs at random moments. Each is forked from this process, so that it starts in no time.

Usage: kill_rigs.py FOLDER KILLS SEED. Prints a line of JSON for each kill: how often the LED had lit,
and what the order files held. The files are then taken away, and the next rig uses the same folder.
"""

import json
import os
import random
import signal
import sys
import threading
import time
from pathlib import Path

from gpiozero.pins.mock import MockFactory, MockPin

from keyrig import Rig

CONFIG = """
recordings = "recordings"
leds.led = { pin = 24, time = "1ns" }
[inputs]
key_a = { pin = 17, debounce = "0s" }
key_b = { pin = 27, debounce = "0s" }
fire = { pin = 22, debounce = "0s" }
"""


def press_until_killed(config, reports):
    dark_again = threading.Semaphore(0)

    class ReportingPin(MockPin):
        def _set_state(self, value):
            if value:
                os.write(reports, b"*")
            elif self.state:
                dark_again.release()
            super()._set_state(value)

    pins = MockFactory(pin_class=ReportingPin)
    with Rig(pin_factory=pins, config=config):
        os.write(reports, b"-")
        while True:  # one order for each lighting, so that a single missing order shows
            for number in (17, 27, 22):
                pins.pin(number).drive_low()
                pins.pin(number).drive_high()
            dark_again.acquire()


def main(folder, kills, seed):
    chance = random.Random(seed)
    config = folder / "rig.toml"
    config.write_text(CONFIG)
    Rig(config=config)  # imports all that a rig needs
    for _ in range(kills):
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                press_until_killed(config, writing)
            finally:
                os._exit(1)
        os.close(writing)
        with open(reading, "rb") as reports:
            heard = reports.read(chance.randint(1, 3))
            time.sleep(chance.uniform(0, 0.002))
            os.kill(child, signal.SIGKILL)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
            heard += reports.read()
        paths = list(folder.glob("orders/*.json"))
        print(json.dumps({"lightings": heard.count(b"*"), "orders": [path.read_text() for path in paths]}))
        for path in paths:
            path.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
