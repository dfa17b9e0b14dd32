"""Presses sets of keys from a process of its own, so that no busy thread of the rig's delays a stamp.

python -m benchmarks.live_presser SETS     writes edge records to standard output, and the span of each
set to standard error
"""

import itertools
import os
import random
import sys
import time

from benchmarks.live_chip import EDGE, FALLING, FIRE, KEY_A, KEY_B, RISING

MS = 1_000_000
WINDOW_NS = 100 * MS
NEAR_NS = 2 * MS
_HOLD_NS = 30 * MS
_numbers = itertools.count(1)


def edge(at_ns, pin, way):
    time.sleep(max(0, at_ns - 2 * MS - time.monotonic_ns()) / 1e9)
    while (stamp_ns := time.monotonic_ns()) < at_ns:
        pass
    os.write(1, EDGE.pack(stamp_ns, way, pin, next(_numbers), 0))
    return stamp_ns


def press_set(span_ns):
    """Long enough after the last set for its presses to have expired."""
    first_ns = edge(time.monotonic_ns() + WINDOW_NS, KEY_A, RISING)
    edge(first_ns + _HOLD_NS, KEY_B, RISING)
    last_ns = edge(first_ns + span_ns, FIRE, RISING)
    for pin in KEY_A, KEY_B, FIRE:
        edge(last_ns + _HOLD_NS, pin, FALLING)
    return last_ns - first_ns


if __name__ == "__main__":
    rng = random.Random(1)
    for _ in range(int(sys.argv[1])):
        print(press_set(WINDOW_NS + rng.randrange(-NEAR_NS, NEAR_NS)), file=sys.stderr)
