"""Whether the pin library of a config can work under the unit."""

from keyrig.config.settings import Config
from keyrig.hw.backends import libraries


def problem(config: Config) -> str | None:
    """The cause and the remedy. pigpio is not here: the service's config may not even name it."""
    gpio = config.gpio
    if found := libraries.library_problem(gpio):
        return found
    read_only = "detects edges through /sys, which is read-only to the service"
    if config.inputs and libraries.uses_original_rpi_gpio(gpio):
        return f"RPi.GPIO {read_only}\n{libraries.install_advice('rpi-lgpio')}"
    if config.inputs and (gpio.backend, gpio.factory) == ("gpiozero", "native"):
        return f'gpiozero\'s native factory {read_only}\nSet backend = "gpiod", and remove `pin_factory`.'
    return None
