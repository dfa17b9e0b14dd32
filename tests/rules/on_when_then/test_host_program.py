"""What a Python program adds: streams from dataclasses, and actions."""

from dataclasses import dataclass, make_dataclass
from datetime import date, datetime
from typing import Optional

import pytest

from keyrig import Engine
from keyrig.rules.errors import InputError, Source
from keyrig.rules.languages.loading import load
from keyrig.rules.plan.types import BOOLEAN, DATE, FLOAT, INTEGER, STRING, DictionaryType, Field
from tests.rules.on_when_then.running import run

NO_RULES = [Source("r.epl", "")]


@dataclass
class Player:
    name: str
    team: "str | None"
    hits: Optional[int]  # noqa: UP045


def test_every_field_type():
    kinds = [("a", str), ("b", int), ("c", float | None), ("d", bool), ("e", datetime), ("f", dict[str, str])]
    assert load(NO_RULES, streams=[make_dataclass("All", kinds)]).catalog.named["All"].fields == (
        Field("a", STRING),
        Field("b", INTEGER),
        Field("c", FLOAT, True),
        Field("d", BOOLEAN),
        Field("e", DATE),
        Field("f", DictionaryType(STRING, STRING)),
    )


def test_rules_use_a_dataclass_and_give_it_a_window():
    rules = "STREAM Player WINDOW LAST 2\nWHEN Player.SUM('hits') > 2 THEN PRINT(Player.name, Player.team)"
    assert run(rules, "1,Player,Ada,,2\n2,Player,Bo,,\n3,Player,Cy,,3", streams=[Player]) == [
        "3.000 print Cy null"
    ]


def test_instances_are_sent_as_events():
    game = make_dataclass("Game", [("day", date), ("home", str)])
    engine = Engine(Source("r.epl", "WHEN Game.day > '2030-03-01' THEN PRINT(Game.home)"), streams=[game])
    engine.send(game(date(2030, 3, 1), "Otters"))
    engine.send(game(date(2030, 3, 2), "Moths"))
    assert [record.text for record in engine.records] == ["Moths"]
    with pytest.raises(InputError, match=r"home.*Game|Game.*home"):
        engine.send(game(date(2030, 3, 3), None))


@pytest.mark.parametrize("kind", [list[int], int | str, dict[str, int], bytes, None])
def test_a_field_that_a_stream_cannot_hold_is_named(kind):
    with pytest.raises(InputError, match=r"Odd\.x has the type .*\nUse str"):
        load(NO_RULES, streams=[make_dataclass("Odd", [("x", kind)])])


@pytest.mark.parametrize(
    ("stream", "said"),
    [
        (str, "is not a dataclass"),
        (Player("Ada", None, 1), "Pass the class itself"),
        (make_dataclass("Odd", [("x", "Nowhere")]), "'Nowhere' is not defined"),
    ],
)
def test_anything_but_a_whole_dataclass_is_refused(stream, said):
    with pytest.raises(InputError, match=said):
        load(NO_RULES, streams=[stream])


def test_an_action_gets_plain_python_values():
    calls = []
    run(
        "STREAM S (n integer NULL, d date, m map)\nON S THEN note(S.n, S.d, S.m, 1.5), note",
        '1,S,,2030-03-01,"{""a"":""b""}"',
        actions={"note": lambda *values: calls.append(values)},
    )
    assert calls == [(None, datetime(2030, 3, 1), {"a": "b"}, 1.5), ()]


def test_an_action_cannot_change_the_event_for_other_rules():
    rules = "STREAM S (m map)\nON S THEN spoil(S.m)\nON S THEN PRINT(S.m['a'])"
    assert run(rules, '1,S,"{""a"":""b""}"', actions={"spoil": dict.clear}) == ["1.000 print b"]


def test_an_action_that_raises_is_reported_and_called_again():
    rules = "STREAM S (n integer)\nRULE r ON S\nTHEN share(S.n), PRINT(S.n)"
    assert run(rules, "1,S,0\n2,S,5", actions={"share": lambda n: 1 / n}) == [
        "1.000 failure r: rules.epl:3: the action share failed with ZeroDivisionError: division by zero",
        "2.000 print 5",
    ]


@pytest.mark.parametrize(
    ("action", "said"),
    [
        ("announce(1, 2)", r"(?s)cannot take 2 values.*It is announce\(text\)"),
        ("anounce(1)", "mean 'announce'"),
    ],
)
def test_a_wrong_call_is_refused_before_the_run(action, said):
    with pytest.raises(InputError, match=said):
        load([Source("r.epl", f"ON fire THEN {action}")], actions={"announce": lambda text: None})
