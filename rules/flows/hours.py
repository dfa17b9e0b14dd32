"""Blackouts by time of day."""

import re
from functools import partial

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
    """Keeps a row in a window while local time is in [start, end), through steps of the clock.

    Timers of one instant fire in the order that their windows were made. So make this before the flow's
    windows: a boundary is then passed before whatever else falls due with it.
    """

    def __init__(self, runtime: Runtime, owner: _core.Owner, hours: tuple[int, int], mark: int) -> None:
        self._runtime, self._owner, self._mark = runtime, owner, mark
        self._start_ns, end_ns = hours
        self._length_ns = (end_ns - self._start_ns) % DAY_NS or DAY_NS
        self._wait = runtime.core.pattern(plan.Wait(0), 0)
        self._timer: _core.Listener | None = None
        self._last_nanosecond = owner.window(plan.WindowSpec(within_ns=1), None, self._update)

    def start(self, window: _core.Window) -> None:
        self._window = window
        self._runtime.on_clock_step.append(self._update)
        self._update()

    def _update(self, *_: object) -> None:
        local_ns = self._runtime.unix_ns() + self._runtime.utc_offset_s * SECOND_NS
        since_start_ns = (local_ns - self._start_ns) % DAY_NS
        inside = since_start_ns < self._length_ns
        if self._timer:
            self._timer.quit()
        left_ns = (self._length_ns if inside else DAY_NS) - since_start_ns
        arm = partial(self._last_nanosecond.push, self._mark, ())
        self._timer = self._owner.listen(self._wait, [left_ns - 1], arm)
        if inside:
            self._window.push(self._mark, ())
        else:
            self._window.clear()
