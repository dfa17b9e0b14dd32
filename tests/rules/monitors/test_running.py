import gc
import json

import pytest

from keyrig.rules.catalog import FeedSetup, Setup
from keyrig.rules.errors import Source
from keyrig.rules.monitors import view
from keyrig.rules.monitors.instance import Instance
from keyrig.rules.monitors.values import Context
from keyrig.rules.program import load
from keyrig.rules.reading.replay import replay_text
from keyrig.rules.runner import Runner

MANY = Source(
    "many.mon",
    """monitor M {
        integer i;
        action onload() { while i < 300 { i := i + 1; spawn idle() to context("c" + i.toString()); } }
        action idle() { on key_a() within(2.0) {} }
    }""",
)


def test_files_load_in_any_order():
    files = [
        Source("a.mon", "package a; using b.E; monitor M { action onload() { route E(E.N); } }"),
        Source("b.mon", "package b; event E { constant integer N := 3; integer n; }"),
        Source("c.mon", "monitor M { action onload() { on b.E() as e print e.toString(); } }"),
    ]
    for order in (files, files[::-1]):
        assert [record.text for record in replay_text("", *order)] == ["b.E(3)"]


def test_an_unknown_reading_is_blank_and_satisfies_no_qualifier():
    setup = Setup(feeds={"oven": FeedSetup("Oven", {"celsius": "float", "door": "integer"})})
    text = (
        'monitor M { action onload() { on Oven(door = 0) print "shut"; on Oven() as o print o.toString(); } }'
    )
    records = replay_text("1,Oven,,\n", Source("m.mon", text), setup=setup)
    assert [record.text for record in records] == ["Oven(NaN,0)"]


def test_runs_of_one_program_share_nothing():
    text = "monitor M { sequence<integer> s; action onload() { s.append(1000.rand()); print s.toString(); } }"
    program, records = load([Source("m.mon", text)]), []
    with Runner(program, records.append), Runner(program, records.append):
        assert records[0] == records[1]


def test_an_error_of_the_host_is_not_the_rules_fault():
    def closed_pipe(record):
        if record.__struct_config__.tag == "print":
            raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        Runner(load([Source("m.mon", 'monitor M { action onload() { print "x"; } }')]), closed_pipe)


def test_the_view_is_bounded():
    with Runner(load([MANY]), print) as runner:
        (shown,) = json.loads(json.dumps(runner.snapshot()))["monitors"]
    assert shown["monitors"] == [{"name": "M", "instances": 300}]
    assert len(shown["contexts"]) == view.SHOWN_INSTANCES
    (instance,) = shown["contexts"][0]["instances"]
    assert (instance["action"], instance["variables"]) == ("idle", {"i": "1"})
    waiting = instance["listeners"][0]["waiting"]
    assert sorted(waiting, key=str) == [{"due_ns": 2_000_000_000}, {"event": "key_a"}]


def test_finished_instances_and_contexts_are_freed():
    def alive():
        gc.collect()
        return sum(isinstance(each, Instance | Context) for each in gc.get_objects())

    with Runner(load([MANY]), print) as runner:
        before = alive()
        runner.advance(3_000_000_000)
        assert before - alive() == 600
