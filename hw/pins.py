"""The rig's pins over a whole run, which a chip may leave and come back to."""

from collections.abc import Sequence
from contextlib import suppress
from threading import Lock

from keyrig.hw._capture import Merger
from keyrig.hw.backends import open_backend
from keyrig.hw.backends.base import Backend, Clock, OnMissed
from keyrig.hw.errors import HardwareError
from keyrig.hw.specs import GpioSpec, InputSpec, LedSpec


class Pins:
    """Any thread may call."""

    def __init__(
        self, inputs: Sequence[InputSpec], leds: Sequence[LedSpec], gpio: GpioSpec, pin_factory: object
    ) -> None:
        self._wiring = inputs, leds, gpio, pin_factory
        self._led_numbers = {spec.name: index for index, spec in enumerate(leds)}
        self._lit = [False] * len(leds)
        self._lock = Lock()
        self._backend: Backend | None = open_backend(*self._wiring)
        self.slack_ns = self._backend.slack_ns
        self.fault: str | None = None

    def start(self, merger: Merger, clock: Clock | None, missed: OnMissed) -> None:
        """Deliver edges. If the pins were released, claim them again first, with the LEDs as they were."""
        with self._lock:
            backend = self._backend = self._backend or open_backend(*self._wiring)
            try:
                for index, lit in enumerate(self._lit):
                    backend.set_led(index, lit)
                backend.start(merger, clock, missed)
            except OSError as error:
                raise HardwareError(f"the GPIO chip failed: {error}. Run `keyrig doctor`.") from None
            self.fault = None

    def levels(self) -> list[bool]:
        """Empty while the chip is gone."""
        with self._lock, suppress(OSError):
            if self._backend:
                return self._backend.levels()
        return []

    def set_led(self, name: str, on: bool) -> None:
        index = self._led_numbers[name]
        with self._lock:
            self._lit[index] = on
            try:
                if self._backend:
                    self._backend.set_led(index, on)
                    self.fault = None
            except OSError as error:
                self.fault = f"cannot switch {name}: {error}"

    def release(self, fault: str | None = None) -> None:
        with self._lock, suppress(OSError):  # A chip that has gone lights nothing.
            backend, self._backend, self.fault = self._backend, None, fault
            if backend:
                backend.close()
