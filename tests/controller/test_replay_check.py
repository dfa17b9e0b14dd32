"""A recording gives the results of its live run, however that ended, and never others in their name."""

import io
import json
import re

import pytest
from gpiozero.pins.mock import MockFactory
from msgspec.structs import replace

from keyrig import Rig, config
from keyrig.cli import main
from keyrig.cli import replay as replay_command
from keyrig.panel.stepped_replay import Options, StepRange, replay_steps
from keyrig.rules.errors import InputError, Source
from keyrig.rules.languages.loading import load
from keyrig.rules.records import Failure, Miss, Order, Print
from keyrig.rules.replay_text import replay_text
from keyrig.rules.run.replay import Replay
from keyrig.rules.timeline import results
from keyrig.storage import recorder
from tests.controller.virtual_rig import INPUTS, Stuck, replay_of, replayed

UNARMED = Source("u.epl", "STREAM key_a WINDOW ALL\nRULE unarmed ON fire WHEN key_a.COUNT() = 0 THEN ORDER")
ARMED = Source("a.epl", "STREAM key_a WINDOW ALL\nRULE armed ON fire WHEN key_a.COUNT() > 0 THEN ORDER")


def monitor(body):
    return Source("m.mon", f"monitor M {{ action onload() {{ {body} }} }}")


def order_after(seconds):
    return monitor(f'on all key_a() -> wait({seconds}.0) {{ keyrig.order("key_a"); }}')


@pytest.fixture(autouse=True)
def _no_waiting_for_syncs(monkeypatch, tmp_path):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(capsys):
    """Gives the status, the stamps of the orders and standard error."""

    def run(*words):
        status = main(["replay", "--format", "jsonl", *map(str, words)])
        out, err = capsys.readouterr()
        records = map(json.loads, out.splitlines())
        return status, [record["t_ns"] for record in records if record["kind"] == "order"], err

    return run


def stamps(rig):
    return [order["t_ns"] for order in rig.orders]


def stepped(path):
    """The stamps of the orders that the panel shows, and its notes."""
    with io.FileIO(path) as file:
        replay = Replay(file, str(path))
        page = replay_steps(replay, load(replay.header.rules, replay.header.setup), Options(), StepRange())
    marks = [mark for frame in page.frames for mark in json.loads(bytes(frame))["marks"]]
    return [mark["t_ns"] for mark in marks if mark["kind"] == "order"], "\n".join(page.notes)


def in_parts(virtual_rig, rule):
    """Key A in the first part, which is then pruned, and Fire in the last."""
    rig = virtual_rig(rule, config=replace(config.load(None), recordings_limit=16_000))
    rig.press("key_a", *["key_b"] * 500, "fire")
    rig.stop()
    assert "-part" in rig.recorder.path.name
    return rig


def change(rig, old, new):
    path = rig.recorder.path
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))
    return path


# A rig that has not stopped has left what a kill would leave.


@pytest.mark.parametrize(("wait_s", "run_s", "orders"), [(3, 0.5, 0), (6, 7.5, 1)])
def test_a_killed_run_neither_gains_nor_loses_an_order(virtual_rig, command, wait_s, run_s, orders):
    rig = virtual_rig(order_after(wait_s))
    rig.press("key_a")
    rig.advance(run_s)
    status, replayed_stamps, err = command(rig.recorder.path)
    assert (status, replayed_stamps, len(rig.orders)) == (0, stamps(rig), orders)
    assert "with no stop" in err
    assert stepped(rig.recorder.path)[0] == stamps(rig)


def test_a_killed_run_does_not_unload_its_monitors(virtual_rig):
    text = 'monitor M { action onload() { on all fire() {} } action onunload() { print "bye"; } }'
    rig = virtual_rig(Source("m.mon", text))
    assert replayed(rig.recorder.path) == []
    rig.stop()
    assert replayed(rig.recorder.path) == [Print(rig.now_ns, "bye")]


def test_lines_that_were_recorded_but_not_judged_give_no_order(virtual_rig, command):
    rig = virtual_rig()
    rig.press("key_a", "key_b")
    with rig.recorder.path.open("ab") as file:
        file.write(b"0.200000000,fire,on\n0.300000000,fire,off\n")
    status, orders, err = command(rig.recorder.path)
    assert (status, orders) == (0, [])
    assert "not known to have had them: 2" in err


def test_an_order_that_was_decided_but_had_no_file_yet_is_shown_with_a_note(virtual_rig, command):
    disk = Stuck()
    rig = virtual_rig(order_disk=disk)
    rig.press(*INPUTS)
    status, orders, err = command(rig.recorder.path)
    assert (status, len(orders), rig.orders) == (0, 1, [])
    assert "may have none: 1" in err
    disk.free()
    rig.step()
    assert "may have none" not in command(rig.recorder.path)[2]


def test_an_idle_rig_writes_nothing(virtual_rig):
    rig = virtual_rig(monitor("on all wait(0.5) {}"))
    before = rig.recorder.path.read_bytes()
    rig.advance(600)
    assert rig.recorder.path.read_bytes() == before


def test_other_rules_are_not_checked_and_end_where_the_killed_run_did(virtual_rig, command, tmp_path):
    rig = virtual_rig(order_after(6))
    rig.press("key_a")
    rig.advance(7)
    for wait_s, orders in ((5, [5 * 10**9]), (7, [])):
        (tmp_path / "other.mon").write_text(order_after(wait_s).text)
        status, replayed_stamps, err = command(rig.recorder.path, "other.mon")
        assert (status, replayed_stamps) == (0, orders) and "not its results" in err


def test_the_runs_own_rules_by_another_path_are_still_checked(virtual_rig, command, tmp_path):
    rule = Source(
        "m.mon", 'monitor M { action onload() { on fire() {} } action onunload() { keyrig.order("fire"); } }'
    )
    (tmp_path / "m.mon").write_text(rule.text)
    rig = virtual_rig(rule)
    status, orders, err = command(rig.recorder.path, tmp_path / "m.mon")
    assert (status, orders) == (0, []) and "not its results" not in err


@pytest.mark.parametrize(("rule", "orders"), [(UNARMED, 0), (ARMED, 1)])
def test_a_pruned_recording_gives_the_runs_own_results(virtual_rig, command, tmp_path, rule, orders):
    rig = in_parts(virtual_rig, rule)
    status, replayed_stamps, err = command(rig.recorder.path, "--orders", "again")
    assert (status, replayed_stamps, len(rig.orders)) == (0, stamps(rig), orders)
    assert "lacks the start of its run" in err
    assert [json.loads(path.read_text()) for path in tmp_path.glob("again/*.json")] == rig.orders
    shown, notes = stepped(rig.recorder.path)
    assert shown == stamps(rig)
    assert "lacks the start" in notes and "may not be the run's" in notes


def test_a_missing_next_part_is_a_fault(virtual_rig, command):
    rig = in_parts(virtual_rig, ARMED)
    following = rig.recorder.path.with_name(replay_of(rig.recorder.path).header.next)
    following.unlink()
    status, orders, err = command(rig.recorder.path)
    assert (status, orders) == (1, [])
    assert f"the run went on in {following.name}, which is missing" in err
    with pytest.raises(InputError, match="which is missing"):
        replay_text(rig.recorder.path.read_bytes())


def test_a_recording_that_broke_off_at_a_stuck_disk_says_so(virtual_rig, command, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_BACKLOG_BYTES", 1000)
    disk = Stuck()
    rig = virtual_rig(ARMED, recording_disk=disk)
    rig.press(*["key_a"] * 40)
    disk.free()
    first = rig.recorder.path
    rig.advance(2)
    rig.press("fire")
    rig.stop()
    status, _, err = command(first)
    assert status == 1 and "while its disk took no lines" in err
    assert command(rig.recorder.path)[1] == stamps(rig) != []
    assert "bytes were left out" in rig.recorder.losses()[0]


@pytest.mark.parametrize("rule", [ARMED, UNARMED], ids=["dropped", "invented"])
def test_a_replay_that_differs_gives_the_runs_own_results_and_fails(virtual_rig, command, rule):
    rig = virtual_rig(rule)
    rig.press("key_a", "fire")
    rig.stop()
    path = change(rig, b",key_a,o", b",key_b,o")
    status, orders, err = command(path)
    assert (status, orders) == (1, stamps(rig))
    assert "differs from the live run at 0.100 s" in err
    shown, notes = stepped(path)
    assert shown == stamps(rig) and "differs from the live run" in notes
    assert main(["replay", str(path), "--html", "page.html"]) == 1
    with pytest.raises(InputError, match="differs from the live run"):
        replay_text(path.read_bytes())


def test_a_mark_that_is_later_than_the_next_line_is_refused(virtual_rig, command):
    rig = virtual_rig()
    rig.press(*INPUTS)
    rig.stop()
    status, _, err = command(change(rig, b"#judged 0.", b"#judged 9."))
    assert status == 2 and "a line is earlier than the mark above it" in err


def test_a_bad_line_below_a_mark_is_refused_as_any_other(virtual_rig, command):
    rig = virtual_rig()
    rig.press(*INPUTS)
    rig.stop()
    status, _, err = command(change(rig, b",fire,off", b",fier,off"))
    assert status == 2 and "no input or event called 'fier'" in err


@pytest.mark.parametrize("has_stopped", [False, True])
def test_until_gives_the_results_up_to_then(virtual_rig, has_stopped):
    rig = virtual_rig(Source("t.epl", "ON EVERY 70ms THEN PRINT('tick')\nON fire THEN ORDER"))
    rig.press("fire", "key_a", "fire")
    rig.now_ns += 10**9  # the loop is held up, so that one mark covers many moments
    rig.press("fire")
    if has_stopped:
        rig.stop()
    moments = {record.t_ns + by_ns for record in rig.records for by_ns in (-1, 0, 1)} - {-1}
    for until_ns in (*moments, 10**11):
        replay = replay_of(rig.recorder.path, until_ns)
        assert replay.records == [record for record in rig.records if record.t_ns <= until_ns]
        assert replay.faults == []


def test_count_and_order_files_are_those_of_the_run(virtual_rig, capsys, tmp_path):
    rig = virtual_rig()
    rig.press(*INPUTS, *INPUTS)
    rig.stop()
    assert main(["replay", str(rig.recorder.path), "--count"]) == 0
    assert capsys.readouterr() == ('{"order": 2, "print": 0, "log": 0, "send": 0}\n', "")
    assert main(["replay", str(rig.recorder.path), "--orders", "again"]) == 0
    assert [json.loads(path.read_text()) for path in sorted(tmp_path.glob("again/*.json"))] == rig.orders


def test_results_beyond_the_rate_are_rebuilt_or_else_counted(virtual_rig, monkeypatch):
    monkeypatch.setattr(results, "RESULT_BURST_BYTES", 100)
    prints = "integer i := 0; while i < 10 { print i.toString(); i := i + 1; }"
    rule = monitor(f'on all fire() {{ {prints} keyrig.order("fire"); integer n := i / (i - 10); }}')
    rig = virtual_rig(rule, allow_failures=True)
    rig.press("fire")
    rig.stop()
    assert replayed(rig.recorder.path) == rig.records
    pruned = change(rig, b'"part":1', b'"part":2')
    assert replayed(pruned) == rig.records  # their checksum shows that these are the run's
    change(rig, b",fire,", b",key_a,")
    replay = replay_of(rig.recorder.path)
    assert [type(record) for record in replay.records] == [Print, Print, Order, Failure]
    assert "only so many a second: 8" in replay.notes[-1]


@pytest.mark.parametrize(
    "text", ["a\nb\r0.5,fire", "x,=1+1;@y", '"\0\t', "\n#judged 9.000000000 0 00000000 0\n", "caf\udce9"]
)
def test_a_results_text_stays_text(text):
    writer = results.ResultWriter()
    writer.add(Print(1, text))
    writer.add(Miss(1, "rule", "is not recorded"))
    lines = writer.take(2, 0)
    assert [line[:7] for line in lines.splitlines()] == [b"#result", b"#judged"]
    assert not re.search(rb'[,;\t]"?[-+=@]', lines)
    reader = results.ResultReader()
    [mark] = [mark for byte in lines for _, mark in reader.split(bytes([byte])) if mark]
    assert mark.results == [Print(1, text.replace("\udce9", "\\udce9"))]
    assert mark.checksum == results.checksum_of([Print(1, text)])


def test_an_events_text_is_never_taken_for_a_mark():
    line = b"1.0,Note,#judged 9.000000000 0 00000000 0\n"
    assert list(results.ResultReader().split(line)) == [(line, None)]


def test_random_numbers_differ_between_live_runs_and_still_replay(tmp_path):
    rule, drawn = monitor("print (1.0).rand().toString();"), []
    for _ in range(2):
        with Rig(rule, pin_factory=MockFactory(), orders_dir=tmp_path) as rig:
            drawn += [rig.records[0].text]
        assert replay_text(rig.recording.read_bytes()) == rig.records
    assert drawn[0] != drawn[1]


def test_replay_takes_the_recorded_number_of_workers(virtual_rig, command, mocker):
    rig = virtual_rig(config=config.load(None).with_workers(3))
    rig.stop()
    start = mocker.spy(replay_command, "start_runner")
    command(rig.recorder.path)
    command(rig.recorder.path, "--workers", 1)
    assert [call.args[2] for call in start.call_args_list] == [3, 1]


def test_version_1_with_no_stop_runs_on_and_says_so(command, tmp_path):
    header = {"version": 1, "setup": {}, "rules": [{"name": "m.mon", "text": order_after(3).text}]}
    (tmp_path / "old.csv").write_text(f"#keyrig {json.dumps(header)}\n1,key_a\n")
    status, orders, err = command("old.csv")
    assert (status, orders) == (0, [4 * 10**9])
    assert "Time runs on for 5 s" in err
