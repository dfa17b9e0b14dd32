"""The kernel's GPIO character device. Edges are stamped in the interrupt, and Python never sees them."""

from collections.abc import Sequence
from typing import Any

import gpiod
from gpiod.line import Bias, Direction, Edge, Value

from keyrig.hw._capture import Merger
from keyrig.hw.backends.base import Clock, OnMissed
from keyrig.hw.chips import Chip, require_free
from keyrig.hw.errors import HardwareError
from keyrig.hw.specs import InputSpec, LedSpec

KERNEL_BUFFER_EDGES = 1024  # the most that it grants; hw/native/overflow.h counts on this size
_BIAS = {"up": Bias.PULL_UP, "down": Bias.PULL_DOWN, "none": Bias.DISABLED}


class GpiodPins:
    # The interrupt stamps an edge, and a real-time kernel thread queues it, as a rule within microseconds.
    slack_ns = 3_000_000

    def __init__(self, inputs: Sequence[InputSpec], leds: Sequence[LedSpec], chip: Chip) -> None:
        self._input_pins = [spec.pin for spec in inputs]
        self._led_pins = [spec.pin for spec in leds]
        # Inputs come first, since the native reader asks for their levels by their place in the request.
        settings: dict[Any, Any] = {spec.pin: _input_settings(spec) for spec in inputs}
        settings |= {spec.pin: _led_settings(spec) for spec in leds}
        try:
            require_free(chip, [*inputs, *leds])
            self._request = gpiod.request_lines(
                chip.path, config=settings, consumer="keyrig", event_buffer_size=KERNEL_BUFFER_EDGES
            )
        except OSError as error:
            raise HardwareError(
                f"cannot claim pins on {chip.path}: {error.strerror}. Run `keyrig doctor` to see why."
            ) from None

    def start(self, merger: Merger, clock: Clock | None, missed: OnMissed) -> None:
        merger.watch_lines(self._request.fd, tuple(self._input_pins))

    def levels(self) -> list[bool]:
        values = self._request.get_values(self._input_pins) if self._input_pins else []
        return [value is Value.ACTIVE for value in values]

    def set_led(self, index: int, on: bool) -> None:
        self._request.set_value(self._led_pins[index], Value.ACTIVE if on else Value.INACTIVE)

    def close(self) -> None:
        with self._request:
            for index in range(len(self._led_pins)):
                self.set_led(index, False)


def _input_settings(spec: InputSpec) -> gpiod.LineSettings:
    return gpiod.LineSettings(
        direction=Direction.INPUT, edge_detection=Edge.BOTH, bias=_BIAS[spec.pull], active_low=spec.active_low
    )


def _led_settings(spec: LedSpec) -> gpiod.LineSettings:
    return gpiod.LineSettings(
        direction=Direction.OUTPUT, active_low=spec.active_low, output_value=Value.INACTIVE
    )
