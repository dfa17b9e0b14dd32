"""Bounce that outruns a real kernel's interrupt threads, and overflows of its queue."""

import json
import random
import re

import pytest

from tests.kernel.guest import HERE, wait_until
from tests.kernel.rig import FIRE, KEY_A, KEY_B
from tests.models.gpio_kernel import LARGEST_QUEUE, RECORD, LineRequest

SETS = 50


def start(rig, **options):
    """Returns a function that gives the command to play a plan. The service's Python has gpiod."""
    rig.start(**options)
    python = rig.guest.run(f"head -zn1 /proc/{rig.unit('MainPID')}/cmdline | tr -d '\\0'")
    rig.guest.write("/run/bounce.py", (HERE / "bounce.py").read_text())

    def command(plan, name="plan"):
        rig.guest.write(f"/run/{name}.json", json.dumps(plan, separators=",:"))
        return f"{python} /run/bounce.py /run/{name}.json"

    return command


def change_over(pins, rng):
    """Only the first burst changes the level, so a guest that pauses between two makes no second press."""
    first = [[pin, rng.choice([3, 5, 9]), 0] for pin in pins]
    rest = [[pin, rng.choice([2, 4]), 0] for pin in pins]
    rest[-1][-1] = 0.15
    return first + rest


def interrupts(rig):
    """Of the rig's lines. Each has taken one `seqno`."""
    return sum(int(line.split()[1]) for line in rig.guest.run("grep keyrig /proc/interrupts").splitlines())


@pytest.mark.parametrize("pins", [[KEY_A], [KEY_A, KEY_B]], ids=["one line", "two lines"])
@pytest.mark.parametrize("bursts", [20, LARGEST_QUEUE + 20])
def test_linux_merges_numbers_and_drops_as_the_model_does(rig, pins, bursts):
    play, rng = start(rig), random.Random(1)
    plan = [[rng.choice(pins), rng.randint(1, 4), 0] for _ in range(bursts)]
    printed = rig.pins(f"systemctl stop keyrig; {play(plan)} {' '.join(map(str, pins))}")

    model, levels = LineRequest(pins), dict.fromkeys(pins, False)
    for pin, edges, _ in plan:
        for _ in range(edges):
            levels[pin] = not levels[pin]
            model.interrupt(0, pin, levels[pin])
        model.run_thread(pin)
    records = [record[1:] for record in RECORD.iter_unpack(bytes.fromhex(printed))]
    assert records == [record[1:] for record in model.queue]


def test_fifty_bouncing_sets_give_fifty_orders_and_no_loss(rig):
    play, rng = start(rig, window="600s"), random.Random(2)
    plan = []
    for _ in range(2 * SETS):
        plan += change_over(rng.sample([KEY_A, KEY_B, FIRE], 3), rng)
    before = interrupts(rig)
    rig.guest.run(play(plan))

    wait_until(lambda: rig.status()["edges"] >= len(plan), "the last edge")
    status = rig.status()
    # Several numbers were taken for each record, so every record has skipped some.
    assert interrupts(rig) - before == sum(edges for _, edges, _ in plan) > 2 * len(plan)
    assert (status["edges"], status["lost_edges"]) == (len(plan), 0)
    rig.wait_for_orders(SETS)
    assert "keyrig.Loss" not in rig.stop_and_replay()


def test_an_overflow_that_takes_all_of_one_lines_edges_is_reported_once_and_no_order_spans_it(rig):
    play = start(rig, window="600s", unit="WatchdogSec=0")
    rig.pins(f"tap {KEY_A}")
    assert rig.status()["edges"] == 2
    rig.signal("STOP")
    rig.guest.run(f"sleep 0.5; {play([[KEY_B, 3, 0.05], [KEY_B, 3, 0]] + [[FIRE, 2, 0]] * LARGEST_QUEUE)}")
    rig.signal("CONT")
    wait_until(lambda: rig.status()["lost_edges"], "the loss")

    # Without the loss, Key B would complete a set. With a second loss at its gap, Key A would not.
    rig.pins(f"tap {FIRE}; tap {KEY_B}; tap {KEY_A}")
    (order,) = rig.wait_for_orders(1)
    assert order["t_ns"] == order["presses"]["key_a"]
    assert rig.stop_and_replay().count("keyrig.Loss") == 1


def test_the_wiring_test_measures_bounce_and_reports_an_overflow(rig):
    play = start(rig)
    # Key A's edges all merge. Key B's come a millisecond apart, or as soon after as the guest can manage.
    merged = play([[KEY_A, 5, 0.5], [KEY_A, 5, 0]], "merged")
    slow = play([[KEY_B, 1, 0.001]] * 4 + [[KEY_B, 1, 0.5], [KEY_B, 1, 0]], "slow")
    flood = play([[KEY_A, 2, 0]] * (LARGEST_QUEUE + 6) + [[FIRE, 1, 0.5], [FIRE, 1, 0]], "flood")
    printed = rig.pins(f"""
        systemctl stop keyrig
        printf 'y\\nn\\n' | bash -c 'echo $$; exec keyrig doctor --wiring' 2>&1 | {{
            read -r doctor
            while read -r line; do
                echo "$line"
                case $line in
                    "Press key_a"*) {merged} ;;
                    "Press key_b"*) {slow} ;;
                    "Press fire"*) kill -STOP $doctor; {flood}; kill -CONT $doctor ;;
                esac
            done
        }}
    """)
    print(printed)
    assert 'ok    key_a       GPIO17 (header pin 11) works, and shows no bounce: debounce = "20ms"' in printed
    assert re.search(r"key_b .* bounces for [0-9.]+ ms", printed)
    assert re.search(r"FAIL  fire +not tested: [0-9]+ edges were lost.*\nMost edges came from key_a", printed)
