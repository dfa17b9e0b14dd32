"""Wall time, which is only a label: the rig follows it with keyrig.Clock lines in the timeline."""

import time
from collections.abc import Callable

from msgspec import Struct

# Smaller differences are the noise of reading two clocks in turn. Slewing moves both clocks alike.
STEP_NS = 50_000_000


class WallTime(Struct, frozen=True):
    unix_ns_at_zero: int  # what the wall clock would have shown at the timeline's time zero
    utc_offset_s: int

    def has_stepped_from(self, earlier: "WallTime") -> bool:
        moved_ns = abs(self.unix_ns_at_zero - earlier.unix_ns_at_zero)
        return moved_ns >= STEP_NS or self.utc_offset_s != earlier.utc_offset_s


def read_wall_time(now_ns: Callable[[], int]) -> WallTime:
    """Set the system's wall clock against the timeline's."""
    # Of three tries, the quickest is the one least likely to have been interrupted between the clocks.
    _, unix_ns, before_ns = min(_read_both(now_ns) for _ in range(3))
    return WallTime(unix_ns - before_ns, time.localtime(unix_ns // 1_000_000_000).tm_gmtoff)


def _read_both(now_ns: Callable[[], int]) -> tuple[int, int, int]:
    before_ns, unix_ns = now_ns(), time.time_ns()
    return now_ns() - before_ns, unix_ns, before_ns
