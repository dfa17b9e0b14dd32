"""The RPi.GPIO backend, and gpiozero on a factory that is not the mock."""

import sys
import time

import pytest
from gpiozero.pins.local import LocalPiFactory

from keyrig.hw.capture import Capture
from keyrig.hw.errors import HardwareError
from keyrig.hw.specs import GpioSpec, InputSpec
from tests.hw.support import INPUTS, LEDS, Timeline

RPIGPIO = GpioSpec("rpigpio")


@pytest.fixture
def gpio(mocker):
    gpio = mocker.Mock()
    gpio.levels = {17: 1, 27: 0}
    gpio.input = gpio.levels.get
    mocker.patch.dict(sys.modules, {"RPi": mocker.Mock(), "RPi.GPIO": gpio})
    return gpio


def test_rpigpio_takes_interrupts_on_both_edges_with_no_lock_out(gpio, mocker):
    with Capture(INPUTS, LEDS, gpio=RPIGPIO) as capture:
        watch = gpio.add_event_detect.call_args_list[0]
        assert watch == mocker.call(17, gpio.BOTH, callback=mocker.ANY)
        gpio.levels[17] = 0
        watch.kwargs["callback"](17)
        timeline = Timeline(capture)
        timeline.take()
        capture.set_led("led", True)
        gpio.output.assert_called_with(24, 1)
    assert timeline.texts() == ["key_a,is_off", "key_b,is_on", "key_a,on"]
    gpio.setmode.assert_called_once_with(gpio.BCM)
    gpio.setup.assert_any_call(24, gpio.OUT, initial=0)
    gpio.setup.assert_any_call(17, gpio.IN, pull_up_down=gpio.PUD_UP)
    assert gpio.mock_calls[-2:] == [mocker.call.output(24, 0), mocker.call.cleanup(24)]


def test_an_error_in_a_librarys_callback_is_a_loss_and_leaves_its_thread_alive(gpio, mocker):
    capture = Capture(INPUTS, LEDS, gpio=RPIGPIO)
    with pytest.raises(HardwareError, match=r"lost edges.*bad read"), capture:
        gpio.input = mocker.Mock(side_effect=[RuntimeError("bad read"), 0, 0])
        gpio.add_event_detect.call_args_list[0].kwargs["callback"](17)
        timeline = Timeline(capture)
        timeline.until_there_are(2, "key_a")
        notes = capture.take_notes() + capture.take_notes()
    assert timeline.texts()[2:] == ["keyrig.Loss,1", "key_a,is_on", "key_b,is_on"]
    assert ["bad read" in note for note in notes] == [True]


def test_an_edge_that_gpiozero_cannot_stamp_is_a_loss(mocker):
    factory = mocker.Mock(spec=LocalPiFactory)
    capture = Capture([InputSpec("key", 17)], (), pin_factory=factory)
    with pytest.raises(HardwareError, match="lost edges"), capture:
        factory.pin(17).when_changed(None, 0)
        assert Timeline(capture).until_there_are(1, "keyrig.Loss") == [["1"]]


def test_rpigpio_on_a_new_kernel_names_the_way_out_and_lets_go(gpio):
    gpio.add_event_detect.side_effect = RuntimeError("Failed to add edge detection")
    with pytest.raises(HardwareError, match=r"key_a: .*Failed to add edge detection.*rpi-lgpio"):
        Capture(INPUTS, LEDS, gpio=RPIGPIO)
    assert sorted(call.args[0] for call in gpio.cleanup.call_args_list) == [17, 24, 27]


@pytest.mark.parametrize(
    "error", [ImportError("RPi"), RuntimeError("This module can only be run on a Raspberry Pi!")]
)
@pytest.mark.parametrize(
    ("module", "spec"),
    [("rpigpio_pins", RPIGPIO), ("gpiozero_pins", GpioSpec("gpiozero", factory="rpigpio"))],
)
def test_a_library_that_cannot_start_has_no_stand_in(mocker, module, spec, error):
    mocker.patch(f"keyrig.hw.backends.{module}.import_module", side_effect=error)
    with pytest.raises(HardwareError, match=r"--mock|gpiod"):
        Capture(INPUTS, LEDS, gpio=spec)


def test_lgpio_is_given_the_chip_that_was_found_by_label(kernel, mocker):
    kernel.add_chip(0, "gpio-brcmstb")
    kernel.add_chip(4, "pinctrl-rp1")
    module = mocker.patch("keyrig.hw.backends.gpiozero_pins.import_module").return_value
    Capture(INPUTS, LEDS, gpio=GpioSpec("gpiozero")).close()
    module.LGPIOFactory.assert_called_once_with(chip=4)
    module.LGPIOFactory.return_value.close.assert_called_once()


def test_a_local_factorys_stamp_is_used_and_the_factory_is_left_open(mocker):
    factory = mocker.Mock(spec=LocalPiFactory)
    with Capture([InputSpec("key", 17)], (), pin_factory=factory) as capture:
        stamp_ns = time.monotonic_ns() + 1_000_000
        factory.pin(17).when_changed(stamp_ns / 1e9, 0)
        timeline = Timeline(capture)
        assert timeline.until_there_are(2, "key")[1] == ["on"]
        assert timeline.stamps[1] == pytest.approx(stamp_ns - capture.zero_ns, abs=100)
    factory.close.assert_not_called()
