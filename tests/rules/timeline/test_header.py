import json

import pytest

from keyrig.rules.errors import InputError, Source
from keyrig.rules.plan.catalog import FeedSetup, Setup
from keyrig.rules.timeline.header import VERSION, Header, header_line, read_header

HEADER = Header(
    Setup({"pedal": 5_000_000}, ("red",), {"oven": FeedSetup("Oven", {"celsius": "float"}, "kitchen")}),
    start_ns=7,
    rules=[Source("mine.epl", "ON pedal\r\nTHEN PRINT('é')")],
    part=2,
    next="part3.csv",
    seed=12,
    workers=3,
)


def changed(**keys):
    return b"#keyrig " + json.dumps(json.loads(header_line(HEADER)[8:]) | keys).encode()


def test_a_header_is_one_line_that_reads_back():
    line = header_line(HEADER)
    assert line.startswith(b'#keyrig {"version":2,')
    assert line.splitlines() == [line[:-1]]
    assert read_header(line, "r.csv") == read_header(changed(added_later=1) + b",,\r\n", "r.csv") == HEADER


@pytest.mark.parametrize("line", [b"", b"0.25,key_a", b"# keyrig {}", b"#keyrig drill of class 7b"])
def test_other_lines_are_no_header(line):
    assert read_header(line, "r.csv") is None


def test_a_run_of_version_1_had_no_limits_no_seed_and_no_marks():
    header = read_header(b'#keyrig {"version":1,"setup":{}}', "r.csv")
    assert (header.setup.steps_per_second, header.setup.memory_mb) == (0, 0)
    assert (header.seed, header.workers, header.has_results) == (0, 1, False)


def test_a_newer_version_is_refused_whatever_its_shape():
    with pytest.raises(InputError, match=r"(?s)r\.csv:1: .*format version 3.*newer keyrig"):
        read_header(changed(version=VERSION + 1, setup=[]), "r.csv")


@pytest.mark.parametrize(
    "line",
    [
        header_line(HEADER)[:40],
        b'"#keyrig {""version"":1","setup:{""inputs"":{}}}"',
        b'#keyrig {"x":' + b"[" * 100_000,
        b'#keyrig {"setup":{},"next":"\xff"}',
        changed(start_ns=-1),
        changed(seed=-1),
        changed(workers=0),
        changed(setup={"steps_per_second": -1}),
        changed(setup={"memory_mb": 2**60}),
        changed(start_ns=2**70),
        changed(next="../elsewhere.csv"),
        changed(setup={"inputs": {"pedal": -1}}),
        changed(setup={"inputs": {"pe\0dal": 1}}),
        changed(setup={"feeds": {"oven": {"event": "Oven", "fields": {"celsius": "complex"}}}}),
        changed(setup={"feeds": {"oven": {"event": "key_a", "fields": {}}}}),
    ],
    ids=lambda line: repr(line[-30:]),
)
def test_damage_is_refused(line):
    with pytest.raises(InputError, match=r"r\.csv:1: the recording's header is damaged"):
        read_header(line, "r.csv")
