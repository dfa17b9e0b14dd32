"""Runs rule text over timeline text, for the tests in this folder."""

from keyrig.rules.errors import Source
from keyrig.rules.replay_text import replay_text
from keyrig.rules.run.record_text import format_text


def lines_of(records):
    return [" ".join(format_text(record).split(None, 2)) for record in records]


def run(rules, timeline, **options):
    return lines_of(replay_text(timeline, Source("rules.epl", rules), **options))
