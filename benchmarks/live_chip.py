"""A pipe in place of the GPIO chip. The native reader gets the kernel's edge records from it, but no
kernel driver is involved: whoever writes to the pipe makes them, with tests/models/gpio_kernel.py.

python -m benchmarks.live_chip DESCRIPTOR run ...     is `keyrig run` on such a chip
"""

import sys
from contextlib import contextmanager

import gpiod
from gpiod.line import Value

from keyrig.hw import chips

KEY_A, KEY_B, FIRE, LED = 17, 27, 22, 24
PINS = KEY_A, KEY_B, FIRE, LED


class PipeChip:
    """Stands for gpiod's line request."""

    def __init__(self, fd):
        self.fd = fd

    def get_values(self, pins):
        return [Value.INACTIVE] * len(pins)

    def set_value(self, pin, value):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        pass


@contextmanager
def pipe_chip(fd):
    stand_ins = [
        (gpiod, "request_lines", lambda *_, **__: PipeChip(fd)),
        (chips, "find_chip", lambda _: chips.Chip("pipe", "pipe", "pipe", 58)),
        (chips, "line_holders", lambda *_: {}),
    ]
    # Not unittest.mock, whose imports would count towards the rig's memory.
    originals = [(module, name, getattr(module, name)) for module, name, _ in stand_ins]
    for stand_in in stand_ins:
        setattr(*stand_in)
    try:
        yield
    finally:
        for original in originals:
            setattr(*original)


if __name__ == "__main__":
    from keyrig.cli import main

    with pipe_chip(int(sys.argv.pop(1))):
        sys.exit(main())
