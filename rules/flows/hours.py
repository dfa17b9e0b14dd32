"""Blackouts by time of day."""

import re
from collections.abc import Callable

from keyrig.rules import _core, plan
from keyrig.rules.durations import SECOND_NS
from keyrig.rules.errors import InputError, Place
from keyrig.rules.runtime import Runtime

DAY_NS = 86_400 * SECOND_NS


def parse_time_of_day(written: object, place: Place) -> int:
    """Nanoseconds since midnight."""
    match = re.fullmatch(r"([01]?[0-9]|2[0-3]|24(?=[:0]+$)):([0-5][0-9])(?::([0-5][0-9]))?", str(written))
    if not match:
        raise InputError(
            f"{str(written)!r} is not a time of day",
            place,
            'Use the 24-hour clock, as in "07:30" or "22:00".',
        )
    hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return (hours * 3600 + minutes * 60 + seconds) * SECOND_NS


class Hours:
    """Tells `switch` whether local time is in [start, end): now, at each boundary and at each clock step."""

    def __init__(
        self, runtime: Runtime, owner: _core.Owner, hours: tuple[int, int], switch: Callable[[bool], object]
    ) -> None:
        self._runtime, self._owner, self._switch = runtime, owner, switch
        self._start_ns, end_ns = hours
        self._length_ns = (end_ns - self._start_ns) % DAY_NS or DAY_NS
        self._wait = runtime.core.pattern(plan.Wait(0), 0)
        self._timer: _core.Listener | None = None
        runtime.on_clock_step.append(self._update)
        self._update()

    def _update(self) -> None:
        local_ns = self._runtime.unix_ns() + self._runtime.utc_offset_s * SECOND_NS
        since_start_ns = (local_ns - self._start_ns) % DAY_NS
        inside = since_start_ns < self._length_ns
        if self._timer:
            self._timer.quit()
        left_ns = (self._length_ns if inside else DAY_NS) - since_start_ns
        self._timer = self._owner.listen(self._wait, [left_ns], self._update)
        self._switch(inside)
