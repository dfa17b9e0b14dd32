"""The events that a timer rule holds until its next tick."""

from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

MAX_WAITING_EVENTS = 100_000  # for one rule

Source = TypeVar("Source")


class Waiting(Generic[Source]):
    """Keeps only the fields that are read later. Events of which none is read are only counted."""

    def __init__(self) -> None:
        self.count = 0
        self.dropped = 0
        self._entries: list[tuple[Source, tuple[Any, ...] | int]] = []

    def add(self, source: Source, row: Sequence[Any], kept: tuple[int, ...]) -> None:
        entries = self._entries
        if not kept and entries and entries[-1][0] is source and isinstance(repeats := entries[-1][1], int):
            entries[-1] = source, repeats + 1
        elif len(entries) < MAX_WAITING_EVENTS:
            entries.append((source, tuple([row[position] for position in kept]) or 1))
        else:
            self.dropped += 1
            return
        self.count += 1

    def __iter__(self) -> Iterator[tuple[Source, tuple[Any, ...]]]:
        for source, values in self._entries:
            if isinstance(values, int):
                yield from ((source, ()) for _ in range(values))
            else:
                yield source, values
