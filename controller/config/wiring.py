"""From a config to the hardware, and to words."""

import os
from collections.abc import Callable, Iterator
from typing import Any

from keyrig.config.settings import Config
from keyrig.errors import RigError
from keyrig.hw.capture import Capture
from keyrig.hw.errors import HardwareError
from keyrig.hw.specs import InputSpec, LedSpec, describe_pin
from keyrig.rules.languages.loading import SHIPPED_RULE
from keyrig.rules.plan.program import Program


def led_specs(config: Config) -> list[LedSpec]:
    return [LedSpec(name, led.pin, led.active_low) for name, led in config.leds.items()]


def open_capture(config: Config, pin_factory: Any = None, clock: Callable[[], int] | None = None) -> Capture:
    """Claim the pins and start reading the feeds."""
    inputs = [InputSpec(name, spec.pin, spec.pull, spec.active_low) for name, spec in config.inputs.items()]
    try:
        return Capture(
            inputs, led_specs(config), list(config.feeds.values()), config.gpio, pin_factory, clock
        )
    except HardwareError as error:
        raise RigError(str(error)) from None


def rule_names(program: Program) -> list[str]:
    shipped = str(SHIPPED_RULE)
    return ["the shipped two-key rule" if file.name == shipped else file.name for file in program.sources]


def describe(config: Config, program: Program, mock: bool = False) -> Iterator[str]:
    """What the rig is about to do, a line for each part."""
    yield f"Config  {config.path or 'none, so the default wiring'}"
    yield f"Rules   {', '.join(rule_names(program))}"
    yield f"Pins    {'mock' if mock else config.gpio.backend}"
    for name, spec in config.inputs.items():
        electrics = (
            f"pull {spec.pull}, active {_level(spec.active_low)}, debounce {spec.debounce_ns / 1e6:g}ms"
        )
        yield f"Input   {name} on {describe_pin(spec.pin)}, {electrics}"
    for name, led in config.leds.items():
        yield f"LED     {name} on {describe_pin(led.pin)}, active {_level(led.active_low)}"
    for name, feed in config.feeds.items():
        yield f"Feed    {name} on {feed.port} at {feed.baud} baud, as {feed.event}({', '.join(feed.fields)})"
    yield f"Orders  {os.path.abspath(config.orders)}"


def _level(active_low: bool) -> str:
    return "low" if active_low else "high"
