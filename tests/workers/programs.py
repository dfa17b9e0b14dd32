"""Random monitor programs whose contexts talk to each other, and timelines for them.

Times lie on a coarse grid, so that events and timers of different contexts often fall on one instant.
A stage only ever makes events of later stages, so every program comes to rest.
"""

import random

STAGES = 5
CONTEXTS = 4
CHANNELS = ('"a"', '"b"', '""')
DELAYS = ("0.0", "0.5", "0.5", "1.0", "1.5")

EVENTS = "".join(f"event E{n} {{ integer k; context origin; }}\n" for n in range(1, STAGES))
EVENTS += "event E0 { integer k; }\n"
FLOW = """
[presses]
from = ["key_a"]
window = "1s"

[twice]
when = "count(presses) >= 2"
consume = true
then = ["order", "led", "send E0(1) to a"]
"""


class Writer:
    def __init__(self, rng, is_pipeline):
        self.rng, self.is_pipeline, self.labels = rng, is_pipeline, 0

    def say(self, k):
        self.labels += 1
        return f'say("{self.labels}", {k});'

    def deed(self, stage, k, in_main, depth):
        """One statement that answers an event of `stage`."""
        rng = self.rng
        if stage + 1 >= STAGES:
            return self.say(k)
        later = rng.randrange(stage + 1, STAGES)
        if self.is_pipeline:
            event = f"E{later}({k}, context.current())"
            return rng.choice([f'send {event} to "a";', f"send {event} to boss;", self.say("10.rand()")])
        event = f"E{later}(({k} + {rng.randrange(3)}) % 3, context.current())"
        choices = [
            f"send {event} to {rng.choice(CHANNELS)};",
            f"send {event} to {rng.choice(CHANNELS)};",
            f"send {event} to peers[{rng.randrange(CONTEXTS)}];",
            f"send {event} to {rng.choice(['boss', 'peers'])};",
            f"route {event};",
            f"monitor.{rng.choice(['subscribe', 'unsubscribe'])}({rng.choice(CHANNELS[:2])});",
            self.say(rng.choice(["integer.getUnique()", 'context("x").getId()', "100.rand()"])),
            f"spawn once{later}({k}) to {rng.choice(['boss', 'peers[1]', 'context(`new`, true)'])};",
            f"if {k} = 2 and said > 3 {{ {rng.choice(['die;', 'said := said / 0;'])} }}",
            rng.choice(['keyrig.order("key_a");', "keyrig.led();", 'print keyrig.isOn("key_a").toString();']),
        ]
        if depth < 1:
            awaited = f"E{later}()"
            choices += [
                f"on wait({rng.choice(DELAYS)}) {self.block(stage, k, in_main, depth + 1)}",
                f"send {event} to peers[{k}]; on wait({rng.choice(DELAYS)}) and not E{STAGES - 1}() "
                + self.block(stage, k, in_main, depth + 1),
                f"on {awaited} as r within(1.0) {{ send E{STAGES - 1}(r.k, boss) to boss; }}"
                if later < STAGES - 1
                else self.say(k),
            ]
        return rng.choice(choices).replace("`", '"')

    def block(self, stage, k, in_main, depth=0, more=""):
        deeds = [self.deed(stage, k, in_main, depth) for _ in range(self.rng.randrange(1, 3))]
        return f"{{ {self.say(k)} {' '.join(deeds)} {more} }}"

    def listener(self, in_main):
        rng = self.rng
        stage = rng.choice([0, *range(STAGES)])
        if self.is_pipeline:
            stage = rng.randrange(STAGES) if in_main else 0
        if rng.random() < 0.1:
            window = rng.choice(["retain 2", "within 1.0", "within 1.0 every 1.0"])
            query = f"from x in all E{stage}() {window} select count() % 3 as n"
            return f"{query} {self.block(stage, 'n', in_main)}"
        template = f"E{stage}({rng.choice(['', '', 'k = me % 3'])}) as e"
        reply = f"send E{stage + 1}(e.k, boss) to e.origin;" if 0 < stage < STAGES - 1 else ""
        pattern, k, more = rng.choice(
            [
                (f"all {template}", "e.k", ""),
                (f"all {template}", "e.k", "" if self.is_pipeline else reply),
                (f"all {rng.choice(['completed', 'unmatched'])} {template}", "e.k", ""),
                (f"all {template} -> E{stage}() within(1.0)", "e.k", ""),
                (f"all {template} -> (wait({rng.choice(DELAYS)}) and not E{stage}(k = e.k))", "e.k", ""),
                (f"all wait({rng.choice(['1.0', '1.5', '2.0'])})", "me % 3", ""),
                (f"all {rng.choice(['key_a()', 'keyrig.Press()', 'keyrig.Release()'])}", "1", ""),
                ("all at(*, *, *, *, *, */3)", "0", ""),
            ][: 4 if self.is_pipeline and rng.random() < 0.8 else None]
        )
        return f"on {pattern} {self.block(stage, k, in_main, more=more)}"

    def listeners(self, in_main):
        channels = [channel for channel in CHANNELS if self.rng.random() < 0.7]
        subscriptions = [f"monitor.subscribe({channel});" for channel in channels]
        return "\n        ".join([*subscriptions, *(self.listener(in_main) for _ in range(3))])

    def monitor(self):
        rng = self.rng
        spawns = " ".join(f"spawn role{rng.randrange(2)}({n}) to peers[{n}];" for n in range(CONTEXTS))
        makes = " ".join(
            f'peers.append(context("c{n}", {rng.choice(["true", "false"])}));' for n in range(CONTEXTS)
        )
        onces = "\n    ".join(
            f"action once{n}(integer k) {{ {self.say('k')} on E{n}() within(1.0) {{ {self.say('k')} }} }}"
            for n in range(1, STAGES)
        )
        last_words = [f"action {name}() {{ {self.say('me')} }}" for name in ("ondie", "onunload")]
        return f"""using com.apama.aggregates.count;
{EVENTS}
monitor M {{
    context boss; sequence<context> peers; integer me; integer said;
    action say(string label, integer k) {{
        said := said + 1;
        print context.current().getId().toString() + " " + label + " " + k.toString() + " "
            + said.toString() + " " + currentTime.toString();
    }}
    action onload() {{
        boss := context.current(); {makes}
        {spawns}
        {self.listeners(True)}
    }}
    action role0(integer n) {{ me := n;
        {self.listeners(False)}
    }}
    action role1(integer n) {{ me := n;
        {self.listeners(False)}
    }}
    {onces}
    {" ".join(action for action in last_words if rng.random() < 0.25)}
}}
"""


def program(seed):
    """The text of a monitor file, and of a flow or None."""
    rng = random.Random(seed)
    return Writer(rng, seed % 3 == 0).monitor(), FLOW if seed % 5 == 4 else None


def timeline(seed, count=16):
    rng, now, lines = random.Random(seed), 0.0, ["0,key_a,is_off"]
    for _ in range(count):
        now += rng.choice([0, 0, 0.005, 0.495, 0.5, 0.5])
        event = f"{rng.choice(['', '', 'a/', 'b/', 'nobody/'])}E0,{rng.randrange(3)}"
        other = rng.choice(["key_a", "key_a,on", "key_a,off", "keyrig.Clock,1798898401000000000,0"])
        lines.append(f"{now:.3f},{event if rng.random() < 0.75 else other}")
    return "\n".join(lines) + "\n"
