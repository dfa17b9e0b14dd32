"""Random rules over random timelines: every sentence of every explanation must be true."""

import io
import random
from collections import Counter

import pytest

from keyrig import Setup, Source
from keyrig.rules.languages.loading import load
from keyrig.rules.plan.catalog import FeedSetup
from keyrig.rules.records import Failure, Miss
from keyrig.rules.run.replay import Replay
from keyrig.rules.run.runner import Runner
from tests.explanations import random_rules
from tests.explanations.claims import CLAIMS, Told
from tests.explanations.history import History

SETUP = Setup(feeds={"oven": FeedSetup("Oven", {"c": "integer"})})
LANGUAGES = {"toml": random_rules.flow, "epl": random_rules.on_when_then, "mon": random_rules.monitor}
SEEDS = {"toml": 150, "epl": 30, "mon": 30}
TIMELINES = 25  # for each rule


def judged(suffix, seed):
    """For each sentence: its claim, whether it is true, and how to see it again."""
    rng = random.Random(seed)
    length = rng.choice([500, 1000, 2000])
    rule = LANGUAGES[suffix](rng, length)
    program = load([Source(f"rule.{suffix}", rule)], SETUP)
    for _ in range(TIMELINES):
        history, records = History(rng), []
        with Runner(program, records.append, explain=True) as runner:
            Replay(io.BytesIO("\n".join(history.lines).encode()), "events").run(runner, history.end * 10**6)
        assert not [record for record in records if isinstance(record, Failure)]
        for miss in (record for record in records if isinstance(record, Miss)):
            told = Told(miss, rule, length, history, records)
            for sentence in miss.text.split("; "):
                yield *told.judge(sentence), f"{sentence}\n{miss}{rule}\n{'; '.join(history.lines)}"


def test_every_sentence_is_true_and_every_kind_is_met():
    met = Counter()
    for suffix, seeds in SEEDS.items():
        for seed in range(seeds):
            for name, is_true, evidence in judged(suffix, seed):
                assert is_true, evidence
                met[name] += 1
    assert set(CLAIMS) - set(met) == set()


@pytest.mark.parametrize(
    ("suffix", "target", "broken"),
    [
        ("toml", "keyrig.rules.run.attempts.seconds", lambda ns: f"{ns / 1e9 + 0.001:.3f}"),
        ("toml", "keyrig.rules.run.attempts.were", lambda events: "Fire was"),
        ("epl", "keyrig.rules.run.wording.clipped", lambda text: text.replace("null", "0")),
        ("mon", "keyrig.rules.languages.monitors.running.misses.shown", lambda *_: "Oven(0)"),
    ],
)
def test_a_false_explanation_is_caught(monkeypatch, suffix, target, broken):
    monkeypatch.setattr(target, broken)
    assert not all(is_true for seed in range(SEEDS[suffix]) for _, is_true, _ in judged(suffix, seed))
