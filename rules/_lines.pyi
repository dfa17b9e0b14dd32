"""The C readers of timeline and .evt lines. `keyrig.rules.timeline` is their only user."""

from collections.abc import Callable
from typing import final

MAX_LINE_BYTES: int

class Fault(Exception):
    """A line was refused, after all before it were judged.

    The arguments: cause, line number, the line's first bytes, the offending bytes, event type and
    field (or -1), and for the cause "object", the ValueError of `make`.
    """

@final
class Lines:
    """`judge` gets each keyrig.batch capsule, which is empty once it returns.

    `make(type, field, text)` gives the value of a field that the core does not look into.
    """

    def __new__(
        cls,
        names: list[tuple[str, bool, int, bool, str, int]],
        separator: str,
        line_number: int,
        start_ns: int,
        until_ns: int,
        recorded: bool,
        /,
    ) -> Lines:
        """A name is (text, stands for any letter case, type, is an input, kinds, a bit for each nullable).

        Of two with the same text, the later counts. An empty separator means .evt lines.
        If `recorded`, an apostrophe that starts a quoted cell is no part of its text.
        """

    def push(
        self, data: bytes, judge: Callable[[object], object], make: Callable[[int, int, str], object], /
    ) -> None:
        """Judge every complete line. After a Fault, another push goes on behind the refused line."""

    def pull(
        self, descriptor: int, judge: Callable[[object], object], make: Callable[[int, int, str], object], /
    ) -> bool:
        """Judge the rest of a regular file, parsing ahead on a thread. False if none could be started."""

    def progress(self) -> tuple[int, int, bool, bool]:
        """The last stamp and event type (or -1), whether `until_ns` was passed, and if a line is open."""
