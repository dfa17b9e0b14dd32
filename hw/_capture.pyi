"""The C side of capture (hw/native). Every stamp here is on the clock of `now_ns`, or a virtual one."""

from collections.abc import Callable
from typing import TypeAlias, final

# Sees every whole line of a feed. It returns the text of each group; None, to have the line read by its
# shape; False, if the line does not match; or True, if there was no time to find out.
LineHook: TypeAlias = Callable[[bytes], tuple[str | None, ...] | bool | None]
# label, type (boolean, integer, float, string: 0 to 3), constant, position, is bare hex, takes the line,
# keeps its last value
FieldLayout: TypeAlias = tuple[str, int, str | None, int, bool, bool, bool]
# name, event with its channel, fields, silent_ns, hook, the label of each of its groups or None
FeedLayout: TypeAlias = tuple[str, str, tuple[FieldLayout, ...], int, LineHook | None, tuple[str | None, ...]]

def now_ns() -> int: ...
def line_fields(line: bytes, /) -> dict[str, int | float | str | None]:
    """The readings in a serial line, in order, by the labels that a feed's fields would find them under."""

@final
class Merger:
    """The rings, the reader thread and the merge. One thread at a time may take, or restart."""

    def __new__(
        cls, inputs: tuple[str, ...], feeds: tuple[FeedLayout, ...], zero_ns: int, slack_ns: int, /
    ) -> Merger: ...
    def push_edge(self, input: int, on: bool, stamp_ns: int | None = None, /) -> None: ...
    def watch_lines(self, fd: int, pins: tuple[int, ...], /) -> None:
        """Read a kernel line request, until the chip is gone or `stop`. `pins` is in input order."""

    def hold_level(self, input: int, on: bool, stamp_ns: int, /) -> None: ...
    def hold_text(self, text: str, stamp_ns: int, /) -> None: ...
    def take(self, virtual_ns: int | None, /) -> tuple[bytes, int, int, bool, bool]:
        """The lines; the horizon; the first stamp held back; whether edges were lost; and the chip too."""

    def restart(self) -> int:
        """Make the horizon time zero, and return it."""

    def attach_port(self, feed: int, fd: int, baud: int, /) -> int:
        """Read a port. Keep it open until the descriptor that is returned becomes readable."""

    def report_down(self, feed: int, reason: str, /) -> None: ...
    def edge_counts(self) -> tuple[int, int, int, int]:
        """Offered, delivered, lost, late."""

    def feed_status(self, feed: int, /) -> tuple[int, bytes, bool, int, int, int, int]:
        """State (starting, up, silent, down); reason; mid-line; offered, delivered, skipped, lost."""

    def fileno(self) -> int: ...
    def wake(self) -> None: ...
    def stop(self) -> None: ...
