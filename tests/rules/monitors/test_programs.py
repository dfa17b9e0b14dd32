"""Runs each file in programs/. There, `//<` starts a line of the timeline and `//>` a line of output."""

import re
from pathlib import Path

import pytest
from msgspec.structs import astuple

from keyrig.rules.errors import Source
from keyrig.rules.plan.durations import format_seconds
from keyrig.rules.records import Failure, Miss, Print, kind_of
from keyrig.rules.replay_text import replay_text

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.mon"))


def shown(record):
    if isinstance(record, Failure):
        text = record.text.partition(":")[2]
    elif isinstance(record, Print | Miss):
        text = record.text
    else:
        values = astuple(record)[1:]
        text = " ".join(map(str, values[::-1] if hasattr(record, "level") else values))
    time = f"{format_seconds(record.t_ns)} " if record.t_ns else ""
    return time + ("" if isinstance(record, Print) else f"{kind_of(type(record))}: ") + text


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program(path):
    text = path.read_text()
    timeline = "".join(re.findall(r"//< (.*\n)", text))
    expected = re.findall(r"//> (.*)", text)
    records = replay_text(timeline, Source(path.name, text), explain="//explain" in text)
    assert expected
    assert list(map(shown, records)) == expected
