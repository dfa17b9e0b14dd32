"""The guided wiring test: the user presses each input and looks at each LED, and is told what is wrong."""

from collections.abc import Callable, Iterator

from keyrig.config.settings import Config, Input
from keyrig.doctor.bounce import MILLISECOND_NS, Bounce, Contact
from keyrig.doctor.finding import Finding
from keyrig.errors import RigError
from keyrig.hw.capture import Capture
from keyrig.hw.specs import describe_pin

PATIENCE_NS = 30_000_000_000
QUIET_NS = 2_000_000_000  # long enough that a repeated press is not taken for the next input's


class WiringTest:
    def __init__(
        self, config: Config, capture: Capture, tell: Callable[[str], object], confirm: Callable[[str], bool]
    ) -> None:
        self._config, self._capture, self._tell, self._confirm = config, capture, tell, confirm
        self._lost_so_far = 0

    def run(self) -> Iterator[Finding]:
        for name in self._config.inputs:
            yield self._input(name)
        for name in self._config.leds:
            yield self._led(name)
        self._capture.take()
        if lost := self._newly_lost():
            yield Finding(
                "edges",
                f"{lost} were lost between the tests",
                "An input changes faster than it can be read. Look for a loose wire, and test again.",
            )

    def _input(self, name: str) -> Finding:
        spec = self._config.inputs[name]
        where = describe_pin(spec.pin)
        backwards = (
            f'If the switch opens when pressed, set active = "{"high" if spec.active_low else "low"}".'
        )

        if self._capture.levels().get(name):
            contacts = self._watch(
                name, f"{name} is on already. Let go of it, or turn it off.", lambda c: not c[name].on
            )
            if trouble := self._spoiled(name, contacts):
                return trouble
            if contacts[name].on:
                return Finding(
                    name,
                    f"{where} is on with nobody pressing",
                    f"Look for a short. On a four-legged button, use two diagonal legs.\n{backwards}",
                )

        contacts = self._watch(
            name,
            f"Press {name}, then let go. Repeat that to measure its bounce better, then wait.",
            lambda c: any(x.was_pressed and not x.on and not x.chatters for x in c.values()),
        )
        if trouble := self._spoiled(name, contacts):
            return trouble
        contact = contacts.pop(name)
        others = [other for other, seen in contacts.items() if seen.was_pressed and not seen.chatters]
        moved = " and ".join(f"{other} on {describe_pin(self._config.inputs[other].pin)}" for other in others)
        if others and contact.edges:
            return Finding(name, f"it also pressed {moved}", "Their wires touch, or share a breadboard row.")
        if others:
            return Finding(
                name, f"it pressed {moved}", f"Move its wire to {where}, or swap `pin` in the config."
            )
        if contact.was_pressed:
            return self._judge_bounce(name, contact.bounce())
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

    def _spoiled(self, name: str, contacts: dict[str, Contact]) -> Finding | None:
        """What leaves nothing else to be learnt from these edges."""
        spec = self._config.inputs[name]
        where = describe_pin(spec.pin)
        if lost := self._newly_lost():
            busiest = max(contacts, key=lambda other: contacts[other].edges)
            return Finding(
                name,
                f"not tested: {lost} edges were lost, and the rig would forget its presses at such a loss",
                f"Most edges came from {busiest}. {_noise_remedy(self._config.inputs[busiest])}",
            )
        if contacts[name].chatters:
            return Finding(
                name, f"{where} does not settle, as with mains hum or a worn switch", _noise_remedy(spec)
            )
        return None

    def _newly_lost(self) -> int:
        before, self._lost_so_far = self._lost_so_far, self._capture.counters().edges.lost
        return self._lost_so_far - before

    def _judge_bounce(self, name: str, bounce: Bounce) -> Finding:
        spec = self._config.inputs[name]
        where, fitting_ns = describe_pin(spec.pin), bounce.fitting_debounce_ns
        now, fitting = (f"{ns / MILLISECOND_NS:g}ms" for ns in (spec.debounce_ns, fitting_ns))
        measured = f"bounces for {_ms(bounce.length_ns)}" if bounce.length_ns else "shows no bounce"
        if bounce.length_ns and bounce.pause_ns >= spec.debounce_ns:
            config = "the config" if self._config.path else "the config that `keyrig init` writes"
            return Finding(
                name,
                f"{where} {measured}, with a pause of {_ms(bounce.pause_ns)}: {now} of debounce is too short",
                f'Set debounce = "{fitting}" under [inputs.{name}] in {config}.\n'
                "A tap must then last that long to count.",
            )
        if spec.debounce_ns < fitting_ns:
            return Finding(name, f'{where} works, and {measured}: debounce = "{fitting}" is safer than {now}')
        enough = "fits" if spec.debounce_ns == fitting_ns else f"would do, in place of {now}"
        return Finding(name, f'{where} works, and {measured}: debounce = "{fitting}" {enough}')

    def _watch(
        self, name: str, prompt: str, done: Callable[[dict[str, Contact]], bool]
    ) -> dict[str, Contact]:
        """Follow the inputs until `done` holds and they have settled, or the user seems to have given up."""
        self._capture.take()
        levels = self._capture.levels()
        contacts = {
            other: Contact(levels.get(other, False), spec.debounce_ns)
            for other, spec in self._config.inputs.items()
        }
        deadline_ns = self._capture.now_ns() + PATIENCE_NS
        self._tell(prompt)
        while True:
            batch = self._capture.take()
            if fault := self._capture.fault:
                raise RigError(f"{fault}\nThen run the wiring test again.")
            for line in batch.lines.decode().splitlines():
                seconds, source, *values = line.split(",")
                if source in contacts and values in (["on"], ["off"]):
                    contacts[source].edge(int(seconds.replace(".", "")), values == ["on"])
            until_ns = deadline_ns
            if done(contacts):
                settled_ns = max(
                    (seen.changed_ns for seen in contacts.values() if not seen.chatters), default=0
                )
                until_ns = min(until_ns, settled_ns + QUIET_NS)
            if batch.horizon_ns >= until_ns or contacts[name].chatters:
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


def _noise_remedy(spec: Input) -> str:
    rest = "3.3 V" if spec.pull == "up" or (spec.pull == "none" and spec.active_low) else "ground"
    return f"Push its wires in, and check its `pull`. On a long wire, add 4.7 kΩ from the pin to {rest}."


def _ms(ns: int) -> str:
    return f"{ns / MILLISECOND_NS:.{1 if ns >= MILLISECOND_NS else 3}f} ms"
