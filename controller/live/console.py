"""What a live rig says: results on standard output, all else on standard error."""

import os
from typing import Self

from keyrig.live.output_queue import OutputQueue
from keyrig.observer import Observer
from keyrig.rules.errors import printable
from keyrig.rules.records import Failure, Record
from keyrig.rules.run.record_text import RESULTS, encode_jsonl, format_text
from keyrig.storage.orders import Written

_STDOUT, _STDERR = 1, 2
_PATIENCE_S = 2.0


class Diagnostics(Observer):
    """Shows only what went wrong. Leaving its `with` block waits briefly for the reader."""

    def __init__(self) -> None:
        self._errors = OutputQueue(_STDERR, self._dropped)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._errors.close(_PATIENCE_S)

    def say(self, text: str) -> None:
        self._errors.put(_line("\n".join(map(printable, text.split("\n")))))

    def notice(self, text: str) -> None:
        self.say(f"keyrig: {text}")

    def record(self, record: Record) -> None:
        if isinstance(record, Failure):
            self.say(format_text(record))

    def _dropped(self, count: int) -> None:
        self.notice(f"{count} lines of output were dropped, because they were not read in time")


class Console(Diagnostics):
    def __init__(self, jsonl: bool = False, show_leds: bool = False) -> None:
        super().__init__()
        self._jsonl = jsonl
        self._show_leds = show_leds
        # On one terminal or journal, one queue keeps the lines of both in order.
        shared = os.path.sameopenfile(_STDOUT, _STDERR)
        self._results = self._errors if shared else OutputQueue(_STDOUT, self._dropped)

    def __exit__(self, *_: object) -> None:
        if self._results is not self._errors:
            self._results.close(_PATIENCE_S)
        super().__exit__()

    def result(self, text: str) -> None:
        self._results.put(_line(text))

    def record(self, record: Record) -> None:
        if not isinstance(record, RESULTS):
            super().record(record)
        elif self._jsonl:
            self._results.put(encode_jsonl([record]))
        else:
            self.result(format_text(record))

    def written(self, order: Written) -> None:
        self.say(f"Order {order.number} is on disk: {order.path}")

    def led(self, name: str, state: str) -> None:
        if self._show_leds:
            self.say(f"LED '{name}' is {state}")


def _line(text: str) -> bytes:
    return f"{text}\n".encode(errors="backslashreplace")
