"""The two-key rule as a gpiozero script: each press is stamped in its callback. It has no debounce."""

import json
import os
import time
from functools import partial

from gpiozero import LED, Button

PINS = {"key_a": 17, "key_b": 27, "fire": 22}


class TwoKeys:
    def __init__(self, pins, folder, window_s=1.0):
        self.folder, self.window_s = folder, window_s
        self.pressed_at = {}
        self.fire_presses = 0
        self.orders = []  # for each, how often Fire had been pressed
        self.led = LED(24, pin_factory=pins)
        self.buttons = [Button(pin, pin_factory=pins) for pin in PINS.values()]
        for name, button in zip(PINS, self.buttons, strict=True):
            button.when_pressed = partial(self.pressed, name)

    def pressed(self, name):
        now = self.pressed_at[name] = time.monotonic()
        self.fire_presses += name == "fire"
        if len(self.pressed_at) == 3 and now - min(self.pressed_at.values()) < self.window_s:
            self.orders.append(self.fire_presses)
            with open(self.folder / f"order-{len(self.orders)}.json", "w") as file:
                json.dump(self.pressed_at, file)
                file.flush()
                os.fsync(file.fileno())
            self.pressed_at.clear()
            self.led.on()

    def close(self):
        for device in self.led, *self.buttons:
            device.close()
