"""The unit's ExecStopPost: switch off the LEDs of a config, whose rig may have been killed with one lit."""

import sys

from keyrig import config
from keyrig.config.wiring import led_specs
from keyrig.hw.backends import clear_leds
from keyrig.hw.errors import HardwareError
from keyrig.rules.errors import InputError


def main(path: str) -> int:
    try:
        settings = config.load(path, for_service=True)
    except InputError:
        return 0  # the rig refused this config too, before it claimed a pin, and has said why
    try:
        clear_leds(led_specs(settings), settings.gpio)
    except HardwareError as error:
        print(f"keyrig: the LEDs were not switched off: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
