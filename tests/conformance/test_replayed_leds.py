"""`replay` shows each change of an LED, but not the pulse that goes with an order."""

import json

import pytest

from tests.conformance.case import LANGUAGES, Case, monitor
from tests.conformance.drivers import command

CASE = Case(
    "LEDs",
    "1,key_a; 2,key_a; 3,key_b; 4,fire",
    "",
    flow="""
        [a]
        from = "key_a"
        then = "led armed on"
        [b]
        from = "key_b"
        then = ["led armed off", "led"]
        [go]
        from = "fire"
        then = [FIRST, SECOND, "led armed pulse"]
    """,
    on_when_then="""
        ON key_a THEN LED('armed', ON)
        ON key_b THEN LED('armed', OFF), LED
        RULE go ON fire THEN FIRST, SECOND, LED('armed')
    """,
    monitor=monitor(
        """on all key_a() { keyrig.led("armed", true); }
        on all key_b() { keyrig.led("armed", false); keyrig.led(); }
        on all fire() { FIRST; SECOND; keyrig.led("armed"); }"""
    ),
)
ORDER_AND_PULSE = {
    "flow": ('"order"', '"led"'),
    "on_when_then": ("ORDER", "LED"),
    "monitor": ('keyrig.order("fire")', "keyrig.led()"),
}


@pytest.mark.parametrize("step", [1, -1], ids=["order first", "pulse first"])
@pytest.mark.parametrize("language", LANGUAGES)
def test_in_text_and_in_json(language, step, tmp_path):
    config, _ = CASE.write(language, tmp_path)
    first, second = ORDER_AND_PULSE[language][::step]
    rule, events = tmp_path / f"rule.{LANGUAGES[language]}", tmp_path / "events.csv"
    rule.write_text(rule.read_text().replace("FIRST", first).replace("SECOND", second))
    events.write_text("\n".join(CASE.lines))

    assert command("replay", events, rule, "--config", config)[1].splitlines() == [
        "1.000  led    armed: on",
        "3.000  led    armed: off",
        "3.000  led    led: pulse",
        f"4.000  order  {'go' if language == 'on_when_then' else 'rule'}: fire at 4.000",
        "4.000  led    armed: pulse",
    ]
    _, out, _ = command("replay", events, rule, "--config", config, "--format", "jsonl")
    assert [record for record in map(json.loads, out.splitlines()) if record["kind"] != "order"] == [
        {"kind": "led", "t_ns": 1_000_000_000, "name": "armed", "state": "on"},
        {"kind": "led", "t_ns": 3_000_000_000, "name": "armed", "state": "off"},
        {"kind": "led", "t_ns": 3_000_000_000, "name": "led", "state": "pulse"},
        {"kind": "led", "t_ns": 4_000_000_000, "name": "armed", "state": "pulse"},
    ]
