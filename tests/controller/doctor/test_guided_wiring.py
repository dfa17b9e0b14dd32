"""A scripted user at a miswired rig, on mock pins and a virtual clock."""

import io

import pytest

from keyrig import config
from keyrig.cli import main
from keyrig.doctor.guided_wiring import PATIENCE_NS, WiringTest
from keyrig.hw.mock import mock_factory
from keyrig.wiring import open_capture

MS = 1_000_000
PINS = {"key_a": 17, "key_b": 27, "fire": 22}


def tap(*pins, at=500):
    return [(at, pin, True) for pin in pins] + [(at + 80, pin, False) for pin in pins]


def findings(prompts=None, closed=(), looks_lit=lambda level: level):
    """`prompts` maps a prompt's first words to (ms later, pin, closed) moves. Other inputs are tapped."""
    prompts = {f"Press {name}": tap(pin) for name, pin in PINS.items()} | (prompts or {})
    pins, moves, now = mock_factory(dict.fromkeys(closed, False)), [], [0]

    def tell(prompt):
        planned = next((plan for start, plan in prompts.items() if prompt.startswith(start)), [])
        moves[:] = [(now[0] + round(ms * MS), pin, closed) for ms, pin, closed in planned]

    def wait(until_ns):
        if not moves or moves[0][0] > until_ns:
            now[0] = until_ns
            return
        now[0], pin, closed = moves.pop(0)
        (pins.pin(pin).drive_low if closed else pins.pin(pin).drive_high)()

    settings = config.load(None)
    with open_capture(settings, pins, lambda: now[0]) as capture:
        capture.wait = wait
        test = WiringTest(settings, capture, tell, lambda _: looks_lit(bool(pins.pin(24).state)))
        return {finding.subject: finding for finding in test.run()}


def problems(**rig):
    return {name: str(finding) for name, finding in findings(**rig).items() if finding.is_problem}


def test_right_wiring_passes_and_bounce_is_counted():
    bouncy = [(500, 17, True), (501, 17, False), (502, 17, True), (600, 17, False)]
    found = findings({"Press key_a": bouncy})
    assert [finding.is_problem for finding in found.values()] == [False] * 4
    assert found["key_a"].text == "GPIO17 (header pin 11) works; debounce absorbed 2 edges"


@pytest.mark.parametrize(
    ("moves", "diagnosis"),
    [
        (tap(27), "it pressed key_b on GPIO27 (header pin 13)"),
        (tap(17, 22), "it also pressed fire on GPIO22"),
        ([], "nothing changed on GPIO17 (header pin 11)"),
        ([(500, 17, True), (503, 17, False)], "only flickered"),
        ([(500, 17, True)], "stayed on"),
    ],
)
def test_each_wrong_wire_has_its_own_diagnosis(moves, diagnosis):
    found = problems(prompts={"Press key_a": moves})
    assert list(found) == ["key_a"]
    assert diagnosis in found["key_a"]


@pytest.mark.parametrize(("ms", "passes"), [(-100, True), (100, False)])
def test_patience_has_a_limit(ms, passes):
    assert (problems(prompts={"Press key_a": tap(17, at=PATIENCE_NS // MS + ms)}) == {}) == passes


def test_a_key_left_on_may_be_turned_off_but_a_stuck_one_fails():
    assert problems(closed=[27], prompts={"key_b is on": [(900, 27, False)]}) == {}
    assert 'active = "high"' in problems(closed=[27])["key_b"]


@pytest.mark.parametrize(
    ("looks_lit", "diagnosis"),
    [
        (lambda level: not level, 'active = "low"'),
        (lambda _: True, "always lit"),
        (lambda _: False, "never lit"),
    ],
)
def test_each_wrong_led_has_its_own_diagnosis(looks_lit, diagnosis):
    assert diagnosis in problems(looks_lit=looks_lit)["led"]


@pytest.mark.parametrize(
    ("typed", "status", "shown"),
    [
        ("what?\nY\nno\n", 0, "The wiring is right"),
        ("n\nn\n", 1, "1 problem found"),
        ("", 1, "in a terminal"),
    ],
)
def test_the_command_takes_answers_from_the_keyboard(tmp_path, monkeypatch, capsys, typed, status, shown):
    path = tmp_path / "keyrig.toml"
    path.write_text('status_socket = "s"\n[gpio]\nbackend = "gpiozero"\npin_factory = "mock"\n[inputs]\n')
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert main(["doctor", "--wiring", "--config", str(path)]) == status
    assert shown in "".join(capsys.readouterr())
