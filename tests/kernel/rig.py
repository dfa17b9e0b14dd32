"""The installed service, as the tests see it. What a user would do without root is done as `pi`."""

import json
import shlex

from tests.kernel.guest import wait_until

KEY_A, KEY_B, FIRE = 17, 27, 22
CLONE = "/home/pi/keyrig"
INSTALL = f"sudo {CLONE}/.venv/bin/keyrig install-service"
CONFIG = "/etc/keyrig/keyrig.toml"
RULE = "/etc/keyrig/two_key.toml"
ORDERS = "/var/lib/keyrig/orders"
BACKENDS = ("gpiod", "gpiozero", "rpigpio")
PI_4_REVISION = "c03114"
DROP_IN = "/etc/systemd/system/keyrig.service.d/test.conf"


def as_pi(command):
    return f"cd /home/pi; runuser -u pi -- bash -euc {shlex.quote(command)}"


class Rig:
    def __init__(self, guest):
        self.guest = guest
        self.shipped_rule = guest.run(f"cat {RULE}")
        self._has_pin_libraries = False

    def start(self, config="", window="1s", unit="", backend="gpiod"):
        """Start afresh, with no orders. The LED stays lit for long, so that a slow guest cannot miss it."""
        if backend != "gpiod":
            self.add_pin_libraries()
        self.guest.run("systemctl stop keyrig")
        if backend != "gpiod":
            config += f'[gpio]\nbackend = "{backend}"'
            # These libraries refuse to start on anything but a Pi.
            self.guest.write("/etc/pi-cpuinfo", f"Revision\t: {PI_4_REVISION}")
            unit += "\nBindReadOnlyPaths=/etc/pi-cpuinfo:/proc/cpuinfo"
            unit += f"\nEnvironment=RPI_LGPIO_REVISION={PI_4_REVISION}"
        self.guest.write(CONFIG, f'rules = ["two_key.toml"]\n[leds.led]\npin = 24\ntime = "600s"\n{config}')
        self.set_window(window)
        # A denied system call is made fatal, so that no test can pass over one.
        self.guest.write(DROP_IN, f"[Service]\nSystemCallErrorNumber=kill\n{unit}")
        self.pins(f"""
            rm -rf /var/lib/keyrig/*
            journalctl --sync
            rm -f /run/log-read
            journalctl --cursor-file=/run/log-read -n1 >/dev/null
            open {KEY_A} {KEY_B} {FIRE}
            systemctl daemon-reload
            systemctl start keyrig
        """)

    def add_pin_libraries(self):
        """As docs/wiring.md says to. Only for the tests that need them, since lgpio has to be compiled."""
        if not self._has_pin_libraries:
            self.start()
            self.guest.run(as_pi(f"cd {CLONE}; make setup EXTRAS=rpi-lgpio; {INSTALL}"))
            self._has_pin_libraries = True

    def set_window(self, window):
        assert '"1s"' in self.shipped_rule
        self.guest.write(RULE, self.shipped_rule.replace('"1s"', f'"{window}"'))

    def pins(self, commands):
        return self.guest.run(f". /mnt/pins.sh\n{commands}")

    def led(self):
        return self.pins("led") == "1"

    def signal(self, name):
        self.guest.run(f"kill -{name} {self.unit('MainPID')}")

    def unit(self, name):
        return self.guest.run(f"systemctl show keyrig --value --property={name}")

    def log(self):
        """All that the unit has logged since `start`."""
        return self.guest.run(
            'journalctl --sync; journalctl -u keyrig -o cat --after-cursor="$(</run/log-read)"'
        )

    def status(self):
        _, output = self.guest.attempt(as_pi("keyrig status --format json"))
        return json.loads(output)

    def orders(self):
        lines = self.guest.run(as_pi(f"shopt -s nullglob; for f in {ORDERS}/*.json; do echo $(<$f); done"))
        return [json.loads(line) for line in lines.splitlines()]

    def wait_for_orders(self, count):
        wait_until(lambda: len(self.orders()) >= count, f"order {count}")
        orders = self.orders()
        assert len(orders) == count
        return orders

    def make_order(self):
        """Press all three, and return the order once the LED is lit for it."""
        before = len(self.orders())
        self.pins(f"tap {KEY_A} {KEY_B} {FIRE}")
        order = self.wait_for_orders(before + 1)[-1]
        wait_until(self.led, "the LED")
        return order

    def stop_and_replay(self):
        """Return the recording of the run, having shown that it replays to the same orders."""
        recording = self.status()["recording"]
        self.guest.run("systemctl stop keyrig")
        assert self.unit("Result") == "success"
        assert not self.led()
        printed = self.guest.run(as_pi(f"keyrig replay {recording} --format jsonl 2>/dev/null"))
        replayed = [record for record in map(json.loads, printed.splitlines()) if record["kind"] == "order"]
        assert [(o["t_ns"], o["presses"]) for o in replayed] == [
            (o["t_ns"], o["presses"]) for o in self.orders()
        ]
        return self.guest.run(as_pi(f"tail -n +2 {recording}"))
