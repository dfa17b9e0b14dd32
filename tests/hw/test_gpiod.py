"""The gpiod backend and the native reader, on pipes that carry the kernel's edge records."""

import random
import threading
import time

import pytest
from gpiod.line import Bias, Direction, Edge, Value

from keyrig.hw.backends import clear_leds
from keyrig.hw.capture import Capture, EdgeCounts
from keyrig.hw.chips import find_chip, line_holders
from keyrig.hw.errors import HardwareError, NoChipError
from keyrig.hw.specs import MAX_INPUTS, GpioSpec, InputSpec, LedSpec
from tests.hw.support import INPUTS, LEDS, Timeline, wait_for
from tests.models.gpio_kernel import LARGEST_QUEUE


@pytest.fixture
def timeline(kernel):
    kernel.add_chip(0, "pinctrl-bcm2711")
    with Capture(INPUTS, LEDS) as capture:
        timeline = Timeline(capture)
        timeline.take()
        assert timeline.texts() == ["key_a,is_off", "key_b,is_off"]
        del timeline.rows[:], timeline.stamps[:]
        yield timeline


def test_lines_are_requested_as_configured(kernel):
    kernel.add_chip(0, "pinctrl-rp1")
    with Capture(
        [InputSpec("a", 5, "down", False), InputSpec("b", 4, "none")], [LedSpec("led", 3, True)]
    ) as capture:
        (request,) = kernel.requests
        capture.set_led("led", True)
        assert request.values[3] == Value.ACTIVE
    assert [
        (pin, s.direction, s.edge_detection, s.bias, s.active_low) for pin, s in request.config.items()
    ] == [
        (5, Direction.INPUT, Edge.BOTH, Bias.PULL_DOWN, False),
        (4, Direction.INPUT, Edge.BOTH, Bias.DISABLED, True),
        (3, Direction.OUTPUT, Edge.NONE, Bias.AS_IS, True),
    ]
    assert (request.options["consumer"], request.options["event_buffer_size"]) == ("keyrig", 1024)
    assert request.released and request.values[3] == Value.INACTIVE


def test_edges_keep_the_kernels_stamps_and_are_sorted_across_lines(kernel, timeline):
    zero = timeline.capture.zero_ns + timeline.horizon_ns
    with kernel.requests[0].unread():
        kernel.requests[0].bounce((zero + 5, 17, True), (zero + 9, 27, True))
        kernel.requests[0].bounce((zero + 15, 17, False), (zero + 20, 17, True))
    start = timeline.horizon_ns
    timeline.until_there_are(2, "key_a")
    assert timeline.texts() == ["key_a,on", "key_b,on", "key_a,on"]
    assert timeline.stamps == [start + 5, start + 9, start + 20]


def test_an_edge_is_held_until_a_slower_one_could_have_come(kernel, timeline):
    kernel.requests[0].edges((time.monotonic_ns(), 17, True))
    timeline.until_there_are(1, "key_a")
    assert timeline.capture.now_ns() - timeline.horizon_ns >= 3_000_000
    assert timeline.capture.counters().edges == EdgeCounts(1, 1, 0, 0)


def test_a_straggler_is_moved_up_to_the_horizon_and_counted(kernel, timeline):
    wait_for(lambda: timeline.take() or timeline.horizon_ns > 10)
    horizon_ns = timeline.horizon_ns
    kernel.requests[0].edges((timeline.capture.zero_ns + 1, 17, True))
    timeline.until_there_are(1, "key_a")
    assert timeline.stamps == [horizon_ns]
    assert timeline.capture.counters().edges == EdgeCounts(1, 1, 0, late=1)


def toggles(start_ns, pin, count):
    return [(start_ns + number, pin, number % 2 == 0) for number in range(count)]


def test_bounce_that_outruns_the_interrupt_thread_is_one_edge_and_no_loss(kernel, timeline):
    now = time.monotonic_ns()
    kernel.requests[0].bounce(*toggles(now, 17, 7))
    kernel.requests[0].bounce(*toggles(now + 10, 27, 3))
    timeline.until_there_are(1, "key_b")
    assert timeline.texts() == ["key_a,on", "key_b,on"]
    assert timeline.stamps[0] == now + 6 - timeline.capture.zero_ns
    assert timeline.capture.counters().edges == EdgeCounts(2, 2, 0, 0)


def test_an_overflow_is_one_loss_at_the_start_of_the_gap(kernel, timeline):
    now, request = time.monotonic_ns(), kernel.requests[0]
    request.edges((now, 17, True))
    with request.unread():
        request.edges((now + 1, 17, False), *toggles(now + 1000, 27, LARGEST_QUEUE + 16))
    timeline.until_there_are(2, "key_a")
    request.edges((time.monotonic_ns(), 17, True))  # only this shows the gap in its own line's numbers
    timeline.until_there_are(3, "key_a")
    assert timeline.texts() == [
        *("key_a,on", "keyrig.Loss,17"),
        *("key_b,on", "key_b,off") * (LARGEST_QUEUE // 2),
        *("key_a,is_off", "key_b,is_off", "key_a,on"),
    ]
    assert timeline.stamps[0] == timeline.stamps[1]
    assert timeline.capture.counters().edges == EdgeCounts(LARGEST_QUEUE + 19, LARGEST_QUEUE + 2, 17, 0)


@pytest.mark.parametrize("seed", range(20))
def test_random_bounce_is_a_loss_exactly_when_the_queue_overflows(kernel, timeline, seed):
    rng, request = random.Random(seed), kernel.requests[0]
    expected, levels = [], {17: False, 27: False}

    def changeover(pin):
        levels[pin] = not levels[pin]
        return time.monotonic_ns(), pin, levels[pin]

    def all_have_come():
        return timeline.capture.counters().edges.delivered == expected.count("edge")

    for _ in range(4):
        dropped, busy_pins = request.lines.dropped, rng.choice([[17], [27], [17, 27]])
        with request.unread():
            for number in range(rng.choice([3, 50, LARGEST_QUEUE - 1, LARGEST_QUEUE + 1, 1500])):
                pin = rng.choice(busy_pins if number else [17, 27])
                request.bounce(*(changeover(pin) for _ in range(rng.choice([1, 1, 2, 3, 9]))))
            expected += ["loss"] * (request.lines.dropped > dropped) + ["edge"] * len(request.lines.queue)
        timeline.until(all_have_come)
    words = [value for _, value in timeline.rows if not value.startswith("is_")]
    assert ["loss" if word.isdigit() else "edge" for word in words] == expected
    counts = timeline.capture.counters().edges
    assert request.lines.dropped <= counts.lost <= request.lines.interrupts - counts.delivered


def test_the_native_thread_reads_while_nobody_takes(kernel, timeline):
    # Several times what the kernel holds: these would wait for ever with no reader.
    now = time.monotonic_ns()
    for number in range(5000):
        kernel.requests[0].edges((now + number, 17, number % 2 == 0))
    assert timeline.until_there_are(5000, "key_a") == [["on"], ["off"]] * 2500


def test_busy_python_threads_change_no_stamp(kernel, timeline):
    done = threading.Event()

    def spin():
        while not done.is_set():
            pass

    spinners = [threading.Thread(target=spin) for _ in range(2)]
    for spinner in spinners:
        spinner.start()
    try:
        stamps = []
        for number in range(10):
            stamps.append(timeline.capture.now_ns())
            kernel.requests[0].edges((timeline.capture.zero_ns + stamps[-1], 17, number % 2 == 0))
            timeline.take()
    finally:
        done.set()
    timeline.until_there_are(10, "key_a")
    assert timeline.stamps == stamps


def test_finish_includes_an_edge_from_just_before(kernel, timeline):
    kernel.requests[0].edges((time.monotonic_ns(), 17, True))
    lines = timeline.capture.finish().lines.splitlines()
    assert [line.partition(b",")[2] for line in lines] == [b"key_a,on", b"keyrig.Stop"]


def test_a_removed_chip_is_a_fault_until_it_comes_back(kernel, timeline, mocker):
    mocker.patch("keyrig.hw.capture.CHIP_RETRY_NS", 1_000_000)
    capture = timeline.capture
    (kernel.folder / "gpiochip0").unlink()
    kernel.requests[0].remove_chip()
    capture.set_led("led", True)
    timeline.until_there_are(1, "keyrig.Loss")
    timeline.until(lambda: timeline.horizon_ns > timeline.stamps[0] + 20_000_000)
    assert "removed" in capture.fault and capture.levels() == {} and kernel.requests[0].released

    kernel.add_chip(4, "pinctrl-bcm2711")
    timeline.until_there_are(1, "key_b")
    kernel.requests[1].edges((time.monotonic_ns(), 17, True))
    timeline.until_there_are(2, "key_a")
    assert timeline.texts() == ["keyrig.Loss,0", "key_a,is_off", "key_b,is_off", "key_a,on"]
    assert capture.fault is None and kernel.requests[1].values[24] == Value.ACTIVE


def test_with_no_chip_the_error_points_to_the_mock():
    with pytest.raises(NoChipError, match=r"no GPIO chip.*--mock"):
        Capture(INPUTS, LEDS)


def test_the_chip_is_found_by_label_and_listed_once(kernel):
    kernel.add_chip(0, "gpio-brcmstb")
    kernel.add_chip(10, "pinctrl-rp1")
    (kernel.folder / "gpiochip4").symlink_to("gpiochip10")
    assert find_chip().name == find_chip(str(kernel.folder / "gpiochip4")).name == "gpiochip10"
    assert {find_chip(name).name for name in ("0", "gpiochip0", "gpio-brcmstb")} == {"gpiochip0"}
    listed = r"no GPIO chip '7'.*one of: gpiochip0 \(gpio-brcmstb\), gpiochip10 \(pinctrl-rp1\)\.$"
    with pytest.raises(HardwareError, match=listed):
        find_chip("7")


@pytest.mark.parametrize(
    ("label", "message"), [("INT34BB:00", "is a Pi's"), ("forbidden", "usermod -aG gpio")]
)
def test_another_machines_chip_is_never_used_unasked(kernel, label, message):
    kernel.add_chip(0, label)
    with pytest.raises(HardwareError, match=message):
        Capture(INPUTS, LEDS)
    assert not kernel.requests


@pytest.mark.parametrize("gpio", [GpioSpec(), GpioSpec("gpiozero"), GpioSpec("rpigpio")])
def test_a_pin_in_use_names_its_holder(kernel, gpio):
    kernel.add_chip(0, "pinctrl-bcm2835")
    kernel.holders = {27: "spi0 CS1", 4: None}
    assert line_holders(find_chip(), [4, 17, 27, 99]) == {4: "the kernel", 27: "spi0 CS1"}
    with pytest.raises(HardwareError, match=r"key_b: GPIO27 \(header pin 13\) is in use by 'spi0 CS1'"):
        Capture(INPUTS, LEDS, gpio=gpio)
    assert not kernel.requests


def test_a_pin_beyond_the_chip_is_refused(kernel):
    kernel.add_chip(0, "pinctrl-bcm2835")
    with pytest.raises(HardwareError, match="has no pin 58"):
        Capture([InputSpec("key", 58)], ())


def test_the_limit_on_inputs(kernel):
    kernel.add_chip(0, "pinctrl-bcm2835")
    kernel.lines = 100
    inputs = [InputSpec(f"key{pin}", pin) for pin in range(MAX_INPUTS + 1)]
    with pytest.raises(HardwareError, match="at most 64"):
        Capture(inputs, ())
    with Capture(inputs[:-1], ()) as capture:
        kernel.requests[0].edges((time.monotonic_ns(), 63, True))
        assert Timeline(capture).until_there_are(2, "key63") == [["is_off"], ["on"]]


def test_leds_can_be_cleared_without_a_rig(kernel):
    kernel.add_chip(0, "pinctrl-bcm2835")
    clear_leds(LEDS, GpioSpec())
    assert kernel.requests[0].values == {24: Value.INACTIVE} and kernel.requests[0].released


def test_real_pins_cannot_run_on_a_virtual_clock(kernel):
    kernel.add_chip(0, "pinctrl-bcm2835")
    with pytest.raises(HardwareError, match="virtual clock"):
        Capture(INPUTS, LEDS, clock=lambda: 0)
    assert kernel.requests[0].released
