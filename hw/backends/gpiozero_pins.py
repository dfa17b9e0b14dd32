"""gpiozero, on the pin factory that was asked for. Its edges pass through Python."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import Any

from gpiozero import GPIOPinInUse
from gpiozero.pins.local import LocalPiFactory
from gpiozero.pins.mock import MockFactory

from keyrig.hw._capture import Merger, now_ns
from keyrig.hw.backends.base import Clock, OnMissed, as_os_error
from keyrig.hw.backends.libraries import extra_for, install_advice
from keyrig.hw.chips import MOCK_HINT, find_chip, require_free_if_known
from keyrig.hw.errors import HardwareError
from keyrig.hw.mock import limit_history
from keyrig.hw.specs import GpioSpec, InputSpec, LedSpec, describe_pin

# A stamp from the library reaches us through its thread, which has to wait for the interpreter.
CALLBACK_SLACK_NS = 20_000_000
_FACTORY_CLASSES = {
    "lgpio": "LGPIOFactory",
    "rpigpio": "RPiGPIOFactory",
    "pigpio": "PiGPIOFactory",
    "native": "NativeFactory",
    "mock": "MockFactory",
}


class GpiozeroPins:
    def __init__(
        self, inputs: Sequence[InputSpec], leds: Sequence[LedSpec], gpio: GpioSpec, factory: Any = None
    ) -> None:
        self._input_specs, self._led_specs = inputs, leds
        self._callbacks: list[Callable[[Any, int], None]] = []  # gpiozero holds them only weakly
        with ExitStack() as self._undo:
            if factory is None:
                factory = _make_factory(gpio, [*inputs, *leds])
                self._undo.callback(factory.close)
            self._factory = factory
            self._is_mock = isinstance(factory, MockFactory)
            self.slack_ns = 0 if self._is_mock else CALLBACK_SLACK_NS
            self._undo.callback(factory.release_all, self)
            self._inputs = [self._claim(spec) for spec in inputs]
            self._leds = [self._claim(spec) for spec in leds]
            self._undo = self._undo.pop_all()

    def __repr__(self) -> str:
        return "keyrig"  # gpiozero names the holder of a pin by this

    def _conflicts_with(self, other: object) -> bool:
        """gpiozero asks this of whoever reserves a pin."""
        return True

    def _claim(self, spec: InputSpec | LedSpec) -> Any:
        try:
            self._factory.reserve_pins(self, spec.pin)
            pin = self._factory.pin(spec.pin)
            if self._is_mock:
                limit_history(pin)
            if isinstance(spec, LedSpec):
                pin.output_with_state(spec.active_low)
                # Left as an output: made an input again, it could be pulled back on.
                self._undo.callback(setattr, pin, "state", spec.active_low)
            else:
                pin.input_with_pull("floating" if spec.pull == "none" else spec.pull)
                pin.bounce, pin.edges = None, "both"
                self._undo.callback(setattr, pin, "when_changed", None)
        except Exception as error:  # Each factory lets its own library's errors through.
            remedy = "Close that first" if isinstance(error, GPIOPinInUse) else "Check its `pin` and `pull`"
            raise HardwareError(
                f"{spec.name}: cannot use {describe_pin(spec.pin)}: {error}. {remedy}."
            ) from None
        return pin

    def start(self, merger: Merger, clock: Clock | None, missed: OnMissed) -> None:
        for index, (spec, pin) in enumerate(zip(self._input_specs, self._inputs, strict=True)):
            self._callbacks.append(self._callback(merger, index, spec.active_low, clock, missed))
            try:
                pin.when_changed = self._callbacks[-1]
            except Exception as error:
                raise HardwareError(
                    f"{spec.name}: gpiozero cannot watch {describe_pin(spec.pin)}: {error}. "
                    'Use backend = "gpiod", or pin_factory = "lgpio".'
                ) from None

    def _callback(
        self, merger: Merger, index: int, active_low: bool, clock: Clock | None, missed: OnMissed
    ) -> Callable[[Any, int], None]:
        def changed(ticks: Any, level: int) -> None:
            try:
                merger.push_edge(index, bool(level) != active_low, clock() if clock else self._stamp(ticks))
            except Exception as error:
                missed(error)

        return changed

    def _stamp(self, ticks: Any) -> int | None:
        if self._is_mock:
            return None  # The ring stamps it, so that the horizon cannot pass it by.
        if isinstance(self._factory, LocalPiFactory):
            return round(float(ticks) * 1e9)  # seconds on our own clock
        return now_ns() - round(float(self._factory.ticks_diff(self._factory.ticks(), ticks)) * 1e9)

    def levels(self) -> list[bool]:
        with as_os_error():
            states = [bool(pin.state) for pin in self._inputs]
        return [state != spec.active_low for state, spec in zip(states, self._input_specs, strict=True)]

    def set_led(self, index: int, on: bool) -> None:
        with as_os_error():
            self._leds[index].state = on != self._led_specs[index].active_low

    def close(self) -> None:
        with as_os_error():
            self._undo.close()


def _make_factory(gpio: GpioSpec, specs: list[InputSpec | LedSpec]) -> Any:
    """Left to itself, gpiozero would try one library after another."""
    options = {"chip": int(find_chip(gpio.chip).name.removeprefix("gpiochip"))} if gpio.is_lgpio else {}
    if gpio.factory != "mock":
        require_free_if_known(gpio.chip, specs)
    try:
        return getattr(import_module(f"gpiozero.pins.{gpio.factory}"), _FACTORY_CLASSES[gpio.factory])(
            **options
        )
    except ImportError as error:
        extra = extra_for(gpio)
        advice = install_advice(extra) if extra else 'Use backend = "gpiod".'
        raise HardwareError(
            f"gpiozero's {gpio.factory} factory needs a package that is missing: {error}. {advice}"
        ) from None
    except Exception as error:
        raise HardwareError(f"gpiozero's {gpio.factory} factory cannot start: {error}. {MOCK_HINT}") from None
