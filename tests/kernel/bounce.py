"""Runs in the guest: changes simulated lines over faster than the kernel's interrupt threads can follow.

bounce.py PLAN [PIN...]    PLAN is a JSON file of [pin, edges, seconds to rest afterwards].
With pins, it claims them itself, reads nothing until the end, and prints the kernel's records in hex.
"""

import json
import os
import sys
import time
from pathlib import Path

import gpiod
from gpiod.line import Bias, Edge

CHIP = Path("/run/chip").resolve()


def bounce(pin, edges):
    pull = os.open(CHIP / f"sim_gpio{pin}/pull", os.O_RDWR)
    is_up = os.read(pull, 16).strip() == b"pull-up"
    # The guest has one CPU, so the line's thread, at priority 50, runs only when this drops its own.
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(99))
    for _ in range(edges):
        is_up = not is_up
        os.pwrite(pull, b"pull-up" if is_up else b"pull-down", 0)
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    os.close(pull)


def play(plan):
    for pin, edges, rest_s in json.loads(Path(plan).read_text()):
        bounce(pin, edges)
        if rest_s:
            time.sleep(rest_s)


def play_and_read(plan, pins):
    switch = gpiod.LineSettings(edge_detection=Edge.BOTH, bias=Bias.PULL_UP, active_low=True)
    with gpiod.request_lines(f"/dev/{CHIP.name}", {pins: switch}, event_buffer_size=1024) as request:
        play(plan)
        print(os.read(request.fd, 1 << 20).hex())


if __name__ == "__main__":
    if pins := tuple(map(int, sys.argv[2:])):
        play_and_read(sys.argv[1], pins)
    else:
        play(sys.argv[1])
