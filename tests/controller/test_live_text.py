"""What a sensor or the host program sends comes out of the recording as it went in."""

import csv
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from keyrig.rules.errors import InputError, Source
from keyrig.rules.records import Print
from keyrig.rules.replay_text import replay_text
from keyrig.testing.virtual_rig import VirtualRig
from tests.controller.virtual_rig import replayed

ECHO = Source(
    "echo.epl", "-- a,=1+1;@x\nON Note WHEN Note.text IS NOT NULL THEN PRINT('[' + Note.text + ']')"
)
AWKWARD = ["=1+1", "+x", "-x", "@SUM(A1)", "'", "'quoted'", "''=x", '="a","b"', "plain"]
BASKET = Source(
    "basket.mon",
    """
    event Item { string name; boolean ripe; }
    event Basket { sequence<Item> items; dictionary<string, sequence<float> > prices; }
    monitor M { action onload { on all Basket() as basket { print basket.toString(); } } }
    """,
)


@dataclass
class Note:
    text: str | None


def printed(records):
    return [record.text for record in records if isinstance(record, Print)]


def assert_no_formula(path):
    with path.open(newline="") as file:
        assert [
            cell for row in csv.reader(file) for cell in row if cell[:1] in ("=", "+", "-", "@", "\t")
        ] == []


def test_a_sensors_text_is_no_formula_in_the_recording(tmp_path):
    (tmp_path / "rig.toml").write_text('[feeds.note]\nport = "/p"\nevent = "Note"\nfields.text = "string"')
    with VirtualRig(tmp_path, ECHO, config=tmp_path / "rig.toml") as rig:
        rig.serial("note", *AWKWARD)
    assert printed(rig.records) == printed(replayed(rig.recorder.path)) == [f"[{text}]" for text in AWKWARD]
    assert_no_formula(rig.recorder.path)


@given(st.lists(st.text("=+-@\t'\", ;é", max_size=4), max_size=20))
@example([*AWKWARD, ""])
@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
def test_the_hosts_text_is_no_formula_in_the_recording(tmp_path_factory, texts):
    with VirtualRig(tmp_path_factory.mktemp("rig"), ECHO, streams=[Note]) as rig:
        for text in [*texts, None]:
            rig.send(Note(text), channel="=hall")
    again = replay_text(rig.recorder.path.read_bytes(), streams=[Note])
    assert printed(rig.records) == printed(again) == [f"[{text}]" for text in texts]
    assert_no_formula(rig.recorder.path)


def test_a_typed_timeline_keeps_its_apostrophes():
    assert printed(replay_text('1,Note,"\'tis"\n', ECHO, streams=[Note])) == ["['tis]"]


def test_the_host_sends_sequences_dictionaries_and_nested_events(tmp_path):
    with VirtualRig(tmp_path, BASKET) as rig:
        rig.send("Basket", [('a "b",\\', True), ("two\nlines", False)], {"x:y": [1.5, -2, 1e30], "": []})
        rig.send("Basket", [], {})
    assert printed(rig.records) == [
        r'Basket([Item("a \"b\",\\",true),Item("two\nlines",false)],{"":[],"x:y":[1.5,-2,1e+30]})',
        "Basket([],{})",
    ]
    assert replayed(rig.recorder.path) == rig.records


@pytest.mark.parametrize(
    ("event", "channel", "cause"),
    [
        (("Stop",), "", "only the rig"),
        (("keyrig.Loss", 1), "", "only the rig"),
        (("fire",), "hall", "no channel"),
        (("Note", "a\0b"), "", "NUL"),
        (("Note", "a"), "two\nlines", "line break"),
    ],
)
def test_what_the_host_cannot_send_is_refused(tmp_path, event, channel, cause):
    with VirtualRig(tmp_path, ECHO, streams=[Note]) as rig, pytest.raises(InputError, match=cause):
        rig.send(*event, channel=channel)
