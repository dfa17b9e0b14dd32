"""The guided wiring test: the user presses each input and looks at each LED, and is told what is wrong."""

from collections.abc import Callable, Iterator

from keyrig.config import Config
from keyrig.doctor.finding import Finding
from keyrig.hw.capture import Capture
from keyrig.hw.specs import describe_pin

PATIENCE_NS = 30_000_000_000
# Longer than any switch bounces.
QUIET_NS = 200_000_000


class _Contact:
    """What one input has done since the last prompt."""

    def __init__(self, on: bool, debounce_ns: int) -> None:
        self.on, self._debounce_ns = on, debounce_ns
        self.changed_ns = 0
        self.edges = self.presses = 0

    def edge(self, stamp_ns: int, on: bool) -> None:
        if self.on and not on and stamp_ns - self.changed_ns >= self._debounce_ns:
            self.presses += 1
        self.on, self.changed_ns = on, stamp_ns
        self.edges += 1


class WiringTest:
    def __init__(
        self, config: Config, capture: Capture, tell: Callable[[str], object], confirm: Callable[[str], bool]
    ) -> None:
        self._config, self._capture, self._tell, self._confirm = config, capture, tell, confirm

    def run(self) -> Iterator[Finding]:
        for name in self._config.inputs:
            yield self._input(name)
        for name in self._config.leds:
            yield self._led(name)

    def _input(self, name: str) -> Finding:
        spec = self._config.inputs[name]
        where = describe_pin(spec.pin)
        backwards = (
            f'If the switch opens when pressed, set active = "{"high" if spec.active_low else "low"}".'
        )

        if self._capture.levels().get(name):
            contacts = self._watch(
                f"{name} is on already. Let go of it, or turn it off.", lambda c: not c[name].on
            )
            if contacts[name].on:
                return Finding(
                    name,
                    f"{where} is on with nobody pressing",
                    f"Look for a short. On a four-legged button, use two diagonal legs.\n{backwards}",
                )

        contacts = self._watch(f"Press {name}, then let go.", lambda c: any(x.presses for x in c.values()))
        contact = contacts.pop(name)
        others = [other for other, seen in contacts.items() if seen.presses]
        moved = " and ".join(f"{other} on {describe_pin(self._config.inputs[other].pin)}" for other in others)
        if others and contact.edges:
            return Finding(name, f"it also pressed {moved}", "Their wires touch, or share a breadboard row.")
        if others:
            return Finding(
                name, f"it pressed {moved}", f"Move its wire to {where}, or swap `pin` in the config."
            )
        if contact.presses:
            bounces = contact.edges - 2 * contact.presses
            return Finding(
                name, f"{where} works" + (f"; debounce absorbed {bounces} edges" if bounces > 0 else "")
            )
        if contact.on:
            return Finding(name, f"{where} came on and stayed on", f"Turn it off again, too.\n{backwards}")
        if contact.edges:
            return Finding(
                name,
                f"{where} only flickered, for less than its debounce time",
                "Push its wires in, and check `pull` and `debounce`.",
            )
        return Finding(
            name,
            f"nothing changed on {where}",
            f"Wire the switch between that pin and {'ground' if spec.active_low else '3.3 V'}.\n"
            "`pin` is the GPIO number, not the position on the header.",
        )

    def _watch(self, prompt: str, done: Callable[[dict[str, _Contact]], bool]) -> dict[str, _Contact]:
        """Follow the inputs until `done` holds and they have settled, or the user seems to have given up."""
        self._capture.take()
        levels = self._capture.levels()
        contacts = {
            name: _Contact(levels.get(name, False), spec.debounce_ns)
            for name, spec in self._config.inputs.items()
        }
        deadline_ns = self._capture.now_ns() + PATIENCE_NS
        self._tell(prompt)
        while True:
            batch = self._capture.take()
            for line in batch.lines.decode().splitlines():
                seconds, name, *values = line.split(",")
                if name in contacts and values in (["on"], ["off"]):
                    contacts[name].edge(int(seconds.replace(".", "")), values == ["on"])
            until_ns = deadline_ns
            if done(contacts):
                until_ns = min(until_ns, max(contact.changed_ns for contact in contacts.values()) + QUIET_NS)
            if batch.horizon_ns >= until_ns:
                return contacts
            self._capture.wait(until_ns)

    def _led(self, name: str) -> Finding:
        spec = self._config.leds[name]
        where = describe_pin(spec.pin)
        self._capture.set_led(name, True)
        lit_when_on = self._confirm(f"Is {name} lit?")
        self._capture.set_led(name, False)
        lit_when_off = self._confirm(f"And now, is {name} lit?")
        if lit_when_on and not lit_when_off:
            return Finding(name, f"{where} works")
        if lit_when_off and not lit_when_on:
            return Finding(
                name,
                "it is lit when it should be dark",
                f'Set active = "{"high" if spec.active_low else "low"}".',
            )
        if lit_when_on:
            return Finding(name, "it is always lit", f"Its wire is on a power pin. Move it to {where}.")
        return Finding(
            name,
            "it never lit",
            f"Turn the LED round, and check that it runs from {where} through a resistor to "
            f"{'3.3 V' if spec.active_low else 'ground'}.",
        )
