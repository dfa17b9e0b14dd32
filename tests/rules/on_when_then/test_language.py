"""Each file in cases/ is a rule file whose comments give its events and all that it must put out.

A case that expects no miss says nothing about them.
"""

import io
import re
from collections import Counter
from pathlib import Path

import pytest

from keyrig.rules.errors import Source
from keyrig.rules.languages.loading import SHIPPED_RULE, load
from keyrig.rules.records import kind_of
from keyrig.rules.replay_text import replay_text
from keyrig.rules.run.replay import Replay
from keyrig.rules.run.runner import Runner
from tests.rules.on_when_then.running import lines_of

CASES = sorted(Path(__file__).with_name("cases").glob("*.epl"))
each_case = pytest.mark.parametrize("case", CASES, ids=[case.stem for case in CASES])


def read(case):
    text = case.read_text(encoding="utf-8")
    events, expected = (re.findall(f"^-- {word}: (.*)", text, re.MULTILINE) for word in ("event", "expect"))
    assert events and expected
    return Source(case.name, text), "\n".join(events), expected


def without_misses(lines):
    return [line for line in lines if line.split()[1] != "miss"]


@each_case
def test_output(case):
    source, timeline, expected = read(case)
    assert lines_of(replay_text(timeline, source)) == without_misses(expected)


@each_case
def test_explaining_adds_only_misses(case):
    source, timeline, expected = read(case)
    lines = lines_of(replay_text(timeline, source, explain=True))
    assert (without_misses(lines) if without_misses(expected) == expected else lines) == expected


@each_case
def test_counting_counts_the_same(case):
    source, timeline, expected = read(case)
    records = []
    with Runner(load([source]), records.append, counting=True) as runner:
        Replay(io.BytesIO(timeline.encode()), "events.csv").run(runner)
        counts = runner.tallied() + Counter(kind_of(type(record)) for record in records)
    assert counts == Counter(line.split()[1] for line in without_misses(expected))


def shipped(name):
    rules = SHIPPED_RULE.with_name(f"{name}.epl")
    return lines_of(replay_text(rules.with_suffix(".csv").read_text(), rules))


def test_the_news_ticker():
    assert shipped("spring_training") == [
        "90.000 print ALERT (Otters) Ada Quickmitt goes 3 for 4",
        "300.000 print ROUND-UP (Otters) home runs for Ada Quickmitt: 1",
        "300.000 print ROUND-UP (no team) home runs for Eli Popfly: 2",
        "410.000 print TREND (Otters) 8 hits from the last three batters",
        "600.000 print ROUND-UP (Moon Moths) home runs for Gus Curveball: 1",
    ]


def test_the_first_rules():
    assert shipped("first_rules") == [
        "2.500 print Key B was pressed twice",
        "2.500 led led: pulse",
        "4.000 print Key A was pressed",
        "4.500 order fire_while_held: fire at 4.500",
        "4.500 led led: pulse",
    ]
