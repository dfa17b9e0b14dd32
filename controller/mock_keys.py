"""Mock pins, and a finger to work them with."""

import time

from keyrig.config import Config
from keyrig.hw.mock import mock_factory
from keyrig.rules.durations import SECOND_NS

_BEYOND_DEBOUNCE_S = 0.02
_BOUNCE_GAPS_S = (0.0004, 0.0007, 0.0009, 0.0005, 0.0013, 0.0003)  # a cheap switch: 4 ms in all


class MockKeys:
    """Give `factory` to the rig. The methods take real time, so call them from a thread of their own."""

    def __init__(self, config: Config) -> None:
        self._inputs = config.inputs
        self._held: set[str] = set()
        self._steady_at: dict[str, float] = {}
        # An input with no pull has nothing else to keep it off.
        self.factory = mock_factory(on_at_start={spec.pin: spec.active_low for spec in self._inputs.values()})

    def tap(self, name: str) -> None:
        self.set(name, True)
        self.set(name, False)

    def toggle(self, name: str) -> bool:
        self.set(name, name not in self._held)
        return name in self._held

    def set(self, name: str, on: bool, bounce: bool = False) -> None:
        """Move a contact, once its last level has held long enough to count."""
        spec = self._inputs[name]
        time.sleep(max(0.0, self._steady_at.get(name, 0.0) - time.monotonic()))
        pin = self.factory.pin(spec.pin)
        there, back = (
            (pin.drive_low, pin.drive_high) if on == spec.active_low else (pin.drive_high, pin.drive_low)
        )
        there()
        for number, gap_s in enumerate(_BOUNCE_GAPS_S if bounce else ()):
            time.sleep(gap_s)
            (there if number % 2 else back)()
        (self._held.add if on else self._held.discard)(name)
        self._steady_at[name] = time.monotonic() + spec.debounce_ns / SECOND_NS + _BEYOND_DEBOUNCE_S
