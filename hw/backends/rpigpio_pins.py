"""RPi.GPIO, or rpi-lgpio in its place. It gives neither stamp nor level, so the callback takes both."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from typing import Any

from keyrig.hw._capture import Merger
from keyrig.hw.backends.base import Clock, OnMissed, as_os_error
from keyrig.hw.backends.libraries import install_advice
from keyrig.hw.chips import MOCK_HINT, require_free_if_known
from keyrig.hw.errors import HardwareError
from keyrig.hw.specs import InputSpec, LedSpec, describe_pin


class RpiGpioPins:
    slack_ns = 0

    def __init__(self, inputs: Sequence[InputSpec], leds: Sequence[LedSpec]) -> None:
        self._inputs, self._leds = inputs, leds
        require_free_if_known(None, [*inputs, *leds])
        self._gpio = gpio = _import_library()
        pulls = {"up": gpio.PUD_UP, "down": gpio.PUD_DOWN, "none": gpio.PUD_OFF}
        with ExitStack() as undo:
            for led in leds:
                with _explained(led):
                    gpio.setup(led.pin, gpio.OUT, initial=int(led.active_low))
                undo.callback(gpio.cleanup, led.pin)
                undo.callback(gpio.output, led.pin, int(led.active_low))
            for spec in inputs:
                with _explained(spec):
                    gpio.setup(spec.pin, gpio.IN, pull_up_down=pulls[spec.pull])
                undo.callback(gpio.cleanup, spec.pin)
            self._undo = undo.pop_all()

    def start(self, merger: Merger, clock: Clock | None, missed: OnMissed) -> None:
        for index, spec in enumerate(self._inputs):
            with _explained(spec):
                # No bouncetime: it is a lock-out that swallows short taps.
                self._gpio.add_event_detect(
                    spec.pin, self._gpio.BOTH, callback=partial(self._changed, merger, missed, index)
                )
            self._undo.callback(self._gpio.remove_event_detect, spec.pin)

    def _changed(self, merger: Merger, missed: OnMissed, index: int, pin: int) -> None:
        try:
            merger.push_edge(index, self._is_on(self._inputs[index]))
        except Exception as error:
            missed(error)

    def _is_on(self, spec: InputSpec) -> bool:
        return bool(self._gpio.input(spec.pin)) != spec.active_low

    def levels(self) -> list[bool]:
        with as_os_error():
            return [self._is_on(spec) for spec in self._inputs]

    def set_led(self, index: int, on: bool) -> None:
        with as_os_error():
            self._gpio.output(self._leds[index].pin, int(on != self._leds[index].active_low))

    def close(self) -> None:
        with as_os_error():
            self._undo.close()


def _import_library() -> Any:
    try:
        gpio = import_module("RPi.GPIO")
        gpio.setwarnings(False)  # It would warn of the LED that the last run left as an output.
        gpio.setmode(gpio.BCM)
    except ImportError as error:
        raise HardwareError(
            f"the rpigpio backend needs a package that is missing: {error}. {install_advice('rpi-lgpio')}"
        ) from None
    except Exception as error:  # RuntimeError off a Pi; rpi-lgpio has others
        raise HardwareError(f"RPi.GPIO cannot start: {error} {MOCK_HINT}") from None
    return gpio


@contextmanager
def _explained(spec: InputSpec | LedSpec) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise HardwareError(
            f"{spec.name}: RPi.GPIO cannot use {describe_pin(spec.pin)}: {error}. On a Pi 5, from Linux 6.6 "
            f"on and in the service, rpi-lgpio must take its place. {install_advice('rpi-lgpio')}"
        ) from None
