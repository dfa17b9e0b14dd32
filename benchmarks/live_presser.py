"""Presses sets of keys from a process of its own, so that no busy thread of the rig's delays a stamp.

python -m benchmarks.live_presser SETS     writes edge records to standard output, and the span of each
set to standard error
"""

import random
import sys
import time

from benchmarks.live_chip import FIRE, KEY_A, KEY_B, PINS
from tests.models.gpio_kernel import LineRequest

MS = 1_000_000
WINDOW_NS = 100 * MS
NEAR_NS = 2 * MS
_HOLD_NS = 30 * MS
_lines = LineRequest(PINS)


def edge(at_ns, pin, on):
    time.sleep(max(0, at_ns - 2 * MS - time.monotonic_ns()) / 1e9)
    while (stamp_ns := time.monotonic_ns()) < at_ns:
        pass
    _lines.edge(stamp_ns, pin, on)
    _lines.send(sys.stdout.fileno())
    return stamp_ns


def press_set(span_ns):
    """Long enough after the last set for its presses to have expired."""
    first_ns = edge(time.monotonic_ns() + WINDOW_NS, KEY_A, True)
    edge(first_ns + _HOLD_NS, KEY_B, True)
    last_ns = edge(first_ns + span_ns, FIRE, True)
    for pin in KEY_A, KEY_B, FIRE:
        edge(last_ns + _HOLD_NS, pin, False)
    return last_ns - first_ns


if __name__ == "__main__":
    rng = random.Random(1)
    for _ in range(int(sys.argv[1])):
        print(press_set(WINDOW_NS + rng.randrange(-NEAR_NS, NEAR_NS)), file=sys.stderr)
