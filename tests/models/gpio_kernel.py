"""A line request as Linux keeps it (drivers/gpio/gpiolib-cdev.c): how it merges, numbers and drops edges.

Every stand-in for a GPIO chip gets its records here. tests/hw/native/gpio_kernel.h is the same for C.
"""

import fcntl
import os
import struct
import termios
import time
from collections import deque
from typing import NamedTuple

RECORD = struct.Struct("QIIII24x")  # struct gpio_v2_line_event
RISING, FALLING = 1, 2
LARGEST_QUEUE = 1024


class Record(NamedTuple):
    stamp_ns: int
    direction: int
    pin: int
    seqno: int
    line_seqno: int


class LineRequest:
    """`pins` are all its lines, outputs too."""

    def __init__(self, pins, event_buffer_size=LARGEST_QUEUE):
        size = min(event_buffer_size or 16 * len(pins), LARGEST_QUEUE)
        self.queue = deque(maxlen=1 << (size - 1).bit_length())  # when full, it drops its oldest
        self.interrupts = self.dropped = 0
        self.due = {}  # for each pin whose thread has been woken: the last stamp, its number, and the level
        self._line_seqnos = dict.fromkeys(pins, 0)

    def interrupt(self, stamp_ns, pin, on):
        """It overwrites the stamp and number of one that the line's thread has not got to."""
        self.interrupts += 1
        self.due[pin] = stamp_ns, self.interrupts, on

    def run_thread(self, pin):
        """Queue one record for all the line's interrupts so far. Its direction is the level as it is now."""
        stamp_ns, seqno, on = self.due.pop(pin)
        self._line_seqnos[pin] = line_seqno = self._line_seqnos[pin] + 1
        if len(self._line_seqnos) == 1:
            seqno = line_seqno
        self.dropped += len(self.queue) == self.queue.maxlen
        self.queue.append(Record(stamp_ns, RISING if on else FALLING, pin, seqno % 2**32, line_seqno % 2**32))

    def edge(self, stamp_ns, pin, on):
        """An interrupt that the thread keeps up with."""
        self.interrupt(stamp_ns, pin, on)
        self.run_thread(pin)

    def read(self):
        records = b"".join(RECORD.pack(*record) for record in self.queue)
        self.queue.clear()
        return records

    def send(self, pipe):
        """Empty the queue into a pipe, which so never shows its reader a full queue that was not one."""
        while (unread := _unread_records(pipe)) and unread + len(self.queue) >= self.queue.maxlen:
            time.sleep(0.0001)
        os.write(pipe, self.read())


def _unread_records(pipe):
    return struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))[0] // RECORD.size
