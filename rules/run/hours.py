"""A window that has a row between two times of day."""

from keyrig.rules import _core
from keyrig.rules.plan.durations import DAY_NS, SECOND_NS
from keyrig.rules.run.runtime import Runtime


class Hours:
    """It follows steps of the clock. `row` is the type of an event with no fields."""

    def __init__(
        self, runtime: Runtime, owner: _core.Owner, hours: tuple[int, int], window: _core.Window, row: int
    ) -> None:
        self._runtime, self._owner, self._window, self._row = runtime, owner, window, row
        self._start_ns, end_ns = hours
        self._length_ns = (end_ns - self._start_ns) % DAY_NS or DAY_NS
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
        self._timer = self._runtime.after(self._owner, left_ns, self._update)
        if inside:
            self._window.push(self._row, ())
        else:
            self._window.clear()
