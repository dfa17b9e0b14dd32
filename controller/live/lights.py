"""What each LED shows: what the rules asked for, except that the first blinks fast during a fault.

A pulse that is asked for during a fault still shows, since orders go on beside a stopped rule.
"""

from collections.abc import Callable, Mapping

BLINK_NS = 100_000_000  # on for this long, then off for as long


class Lights:
    """`drive(name, lit)` sets a pin. `shown(name, state)` is told of each change: on, off or blinking."""

    def __init__(
        self,
        pulse_ns: Mapping[str, int],
        drive: Callable[[str, bool], object],
        shown: Callable[[str, str], object],
    ) -> None:
        self.states = dict.fromkeys(pulse_ns, "off")
        self._pulse_ns = pulse_ns
        self._drive = drive
        self._shown = shown
        self._lit = dict.fromkeys(pulse_ns, False)
        self._on_until_ns: dict[str, int | None] = {}  # None: until a rule switches it off
        self._next_blink_ns: int | None = None
        self._blinks_from_ns = 0

    def request(self, name: str, state: str, now_ns: int) -> None:
        if state == "off":
            self._on_until_ns.pop(name, None)
        else:
            self._on_until_ns[name] = now_ns + self._pulse_ns[name] if state == "pulse" else None
        if state == "pulse" and self._next_blink_ns is not None and name == next(iter(self.states)):
            self._next_blink_ns = self._blinks_from_ns = now_ns + self._pulse_ns[name]

    def step(self, now_ns: int, fault: bool) -> None:
        self._on_until_ns = {
            name: until for name, until in self._on_until_ns.items() if until is None or now_ns < until
        }
        if not fault:
            self._next_blink_ns, self._blinks_from_ns = None, 0
        for position, name in enumerate(self.states):
            if not fault or position > 0 or now_ns < self._blinks_from_ns:
                on = name in self._on_until_ns
                self._show(name, "on" if on else "off", on)
            elif self._next_blink_ns is None or now_ns >= self._next_blink_ns:
                # Starting dark keeps a passing fault from looking like the start of an order's light.
                self._show(name, "blinking", self._next_blink_ns is not None and not self._lit[name])
                self._next_blink_ns = now_ns + BLINK_NS

    def next_due_ns(self) -> int | None:
        times = (self._next_blink_ns, *self._on_until_ns.values())
        return min((time for time in times if time is not None), default=None)

    def release(self) -> None:
        """The rules that switched LEDs on have gone, and could not switch them off. Pulses run their time."""
        self._on_until_ns = {name: until for name, until in self._on_until_ns.items() if until is not None}

    def switch_off(self) -> None:
        self._on_until_ns.clear()
        self.step(0, fault=False)

    def _show(self, name: str, state: str, lit: bool) -> None:
        if lit != self._lit[name]:
            self._drive(name, lit)
            self._lit[name] = lit
        if state != self.states[name]:
            self.states[name] = state
            self._shown(name, state)
