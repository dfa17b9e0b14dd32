"""gpiozero's mock pins, fit for a long run and for a key that is on from the start."""

from collections.abc import Mapping
from typing import Any

from gpiozero.pins.mock import MockFactory, MockPin

MAX_HISTORY = 1024


def mock_factory(on_at_start: Mapping[int, bool] | None = None) -> Any:
    """Mock pins. Each pin in `on_at_start` is at that electrical level (False is low), whatever its pull."""
    factory = MockFactory(pin_class=MockPin)
    for number, level in (on_at_start or {}).items():
        factory.pin(number, pin_class=_HeldPin, level=level)
    return factory


def limit_history(pin: Any) -> None:
    """A mock pin remembers every change for ever. Have it keep the latest ones only."""
    pin.states = _History(pin.states)


class _History(list[Any]):
    def append(self, state: Any) -> None:
        super().append(state)
        if len(self) > MAX_HISTORY:
            del self[: MAX_HISTORY // 2]


class _HeldPin(MockPin):  # type: ignore[misc]
    """A plain mock pin jumps to its pull when it is set up. A closed switch does not."""

    def __init__(self, factory: Any, info: Any, level: bool) -> None:
        super().__init__(factory, info)
        self._state = level

    def _set_pull(self, value: str) -> None:
        self._pull = value
