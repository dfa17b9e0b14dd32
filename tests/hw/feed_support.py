"""A feed on a socket pair: the real framing, native reader and Python, with no port to wait for."""

import csv
import socket
import tomllib

from msgspec.structs import replace

from keyrig.hw._capture import Merger
from keyrig.hw.serial.feeds import Feed
from keyrig.hw.serial.other_lines import LineKind
from keyrig.hw.specs import FeedSpec
from keyrig.hw.waiting import wait_readable

SKIPPED, LOST = "skipped", "lost"


class Heard:
    """`outcomes` has, for each line, SKIPPED, LOST, or its event's values: a tuple if there are several."""

    def __init__(self, spec, lines):
        self.spec, self.lines, self.outcomes = spec, lines, []
        feed = Feed(spec, self._observe)
        merger = Merger((), (feed.layout,), 0, 0)
        ours, theirs = socket.socketpair()
        with ours, theirs:
            hung_up = merger.attach_port(0, ours.fileno(), 9600, 0)
            theirs.sendall(
                b"".join((line if type(line) is bytes else line.encode()) + b"\r\n" for line in lines)
            )
            timeline = merger.take(0)[0]
            while len(self.outcomes) < len(lines):
                wait_readable([merger.fileno(), hung_up], 1)
                timeline += merger.take(0)[0]
            merger.stop()
        self.timeline = [row[1:] for row in csv.reader(timeline.decode().split("\n")[1:-1])]
        self.shapes = len(feed.meanings.known)
        self.status, self.hint, self.notes = feed.status(merger, 0), feed.meanings.hint, feed.take_notes()

    def _observe(self, feed, line, outcome, detail):
        if outcome != LineKind.READING:
            self.outcomes.append(SKIPPED if outcome == LineKind.OTHER else LOST)
            return
        (cells,) = csv.reader([detail.decode()])
        values = tuple(map(_value, cells[1:], self.spec.fields.values()))
        self.outcomes.append(values[0] if len(values) == 1 else values)

    def with_advice(self, message):
        """The same lines again, for each line of config that the message offers."""
        offers = message.rpartition("], write ")[2].split(" or ")
        return [Heard(replace(self.spec, **tomllib.loads(offer)), self.lines) for offer in offers]


def _value(cell, kind):
    convert = {"float": float, "integer": int, "boolean": "true".__eq__, "string": str}[kind]
    return convert(cell) if cell else None


def hear(lines, *labels, fields=None, **options):
    """A float field for each label. One that could be a field's name is that, and needs no `labels`."""
    names = [label if label.isidentifier() else f"f{at}" for at, label in enumerate(labels)]
    if renamed := {name: label for name, label in zip(names, labels, strict=True) if name != label}:
        options["labels"] = renamed
    return Heard(
        FeedSpec(
            "oven", "/port", "T", dict.fromkeys(names, "float") if fields is None else fields, **options
        ),
        lines,
    )
