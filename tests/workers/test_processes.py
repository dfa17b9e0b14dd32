"""Workers as real processes: the commands, the live rig, and how workers end."""

import json
import os
import signal
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from gpiozero.pins.mock import MockFactory

from keyrig import Rig, RigError
from keyrig.config import load
from keyrig.config.settings import MAX_WORKERS
from keyrig.rules.errors import InputError, Source
from keyrig.rules.languages.loading import SHIPPED_RULE
from keyrig.rules.records import Failure, Order, Print
from keyrig.rules.replay_text import replay_text
from keyrig.workers import link
from tests.controller.waiting import PATIENCE_S, eventually

ECHO = """
event Job { integer n; } event Done { integer n; context who; }
monitor Echo {
    action onload() {
        spawn work(0) to context("even", true);
        spawn work(1) to context("odd", true);
        monitor.subscribe("done");
        on all Done() as done { print done.who.getName() + " " + done.n.toString(); }
    }
    action work(integer rest) {
        on all Job() as job { if job.n % 2 = rest { send Done(job.n, context.current()) to "done"; } }
        on all keyrig.Loss() as loss { print "lost " + loss.count.toString(); }
        on all Job(n = rest + 100) -> wait(0.01) { print context("late").getName(); keyrig.order("key_a"); }
    }
    action onunload() { print "bye"; }
}
"""
KEYS = Source("keys.toml", SHIPPED_RULE.read_text().replace('"1s"', '"1h"'))


def workers_of(pid):
    found = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        found += map(int, (task / "children").read_text().split())
    return sorted(each for each in found if b"keyrig.workers" in Path(f"/proc/{each}/cmdline").read_bytes())


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def texts(rig, kind=Print):
    return [record.text for record in rig.records if isinstance(record, kind)]


@pytest.fixture
def start_rig(tmp_path):
    @contextmanager
    def start(*more, workers=2, **options):
        pins = MockFactory()
        rules = KEYS, Source("echo.mon", ECHO), *more
        with Rig(*rules, pin_factory=pins, orders_dir=tmp_path, workers=workers, **options) as rig:
            rig.press_keys = lambda: [pins.pin(number).drive_low() for number in (17, 27, 22)]
            rig.pids = workers_of(os.getpid())
            yield rig

    return start


@pytest.fixture
def piped_replay(start_keyrig, tmp_path):
    (tmp_path / "echo.mon").write_text(ECHO)
    replay = start_keyrig("replay", "-", "echo.mon", "--workers", 2)
    replay.stdin.write("1,Job,1\n")
    replay.stdin.flush()
    assert "Done(1," in replay.stdout.readline()
    return replay


def test_replay_prints_and_counts_the_same(start_keyrig, tmp_path):
    (tmp_path / "echo.mon").write_text(ECHO)
    (tmp_path / "jobs.csv").write_text("".join(f"{n},Job,{n}\n" for n in range(102)))

    def replay(*words):
        process = start_keyrig("replay", "jobs.csv", "echo.mon", *words)
        return *process.communicate(timeout=PATIENCE_S), process.returncode

    assert replay("--workers", 3, "--orders", "orders") == replay()
    assert len(list((tmp_path / "orders").glob("order-*"))) == 2
    assert json.loads(replay("--workers", 2, "--count")[0]) == {
        "order": 2,
        "print": 105,
        "log": 0,
        "send": 102,
    }


def test_replay_reports_a_dead_worker(piped_replay):
    first, second = workers_of(piped_replay.pid)
    os.kill(first, signal.SIGKILL)
    _, err = piped_replay.communicate("2,Job,2\n", PATIENCE_S)
    assert piped_replay.returncode == 1
    assert "worker 1 " in err and "Traceback" not in err
    assert has_ended(second)


def test_workers_do_not_outlive_a_killed_rig_even_while_busy(start_keyrig, tmp_path):
    (tmp_path / "busy.mon").write_text("""monitor Busy {
        action onload() { spawn spin() to context("busy"); }
        action spin() {
            print "spinning";
            on all wait(0.000001) { integer i := 0; while i < 999999 { i := i + 1; } }
        }
    }""")
    (tmp_path / "keyrig.toml").write_text("workers = 2\n")
    rig = start_keyrig("run", "busy.mon", "--mock")
    while "spinning" not in (line := rig.stdout.readline()):
        assert line
    workers = workers_of(rig.pid)
    assert len(workers) == 2
    # Standard input, output and error, and its socket: no pin, port, lock or recording.
    eventually(lambda: all(len(os.listdir(f"/proc/{pid}/fd")) == 4 for pid in workers))
    rig.kill()
    eventually(lambda: all(map(has_ended, workers)))


def test_live_messages_timers_and_orders_cross_and_the_recording_replays(start_rig):
    @dataclass
    class Reading:
        value: float

    noted = []
    rule = Source("note.epl", "ON Done THEN note(Done.n)")
    with start_rig(rule, streams=[Reading], actions={"note": noted.append}) as rig:
        for n in (1, 3, 100):
            rig.send("Job", n)
        assert rig.wait_for_orders(1, PATIENCE_S)
        rig.send("Job", 5)
    assert all(map(has_ended, rig.pids))
    assert [text for text in texts(rig) if text.startswith("odd")] == ["odd 1", "odd 3", "odd 5"]
    assert texts(rig)[-1] == "bye" and sorted(noted) == [1, 3, 5, 100]
    again = replay_text(rig.recording.read_bytes(), actions={"note": noted.append})
    assert sorted(record.text for record in again if isinstance(record, Print)) == sorted(texts(rig))


@pytest.mark.parametrize("workers", [1, 2])
def test_live_results_are_those_of_the_replay_however_long_the_work_takes(start_rig, monkeypatch, workers):
    monkeypatch.setattr(link, "_LOOK_S", 0.02)
    race = """event Ask { integer steps; } event Reply {}
    monitor Race {
        action onload() {
            spawn work() to context("slow", true);
            monitor.subscribe("replies");
            on all Ask() -> (wait(0.001) and not Reply()) { print "late"; keyrig.order("fire"); }
            on all Reply() { print "in time " + 1000000.rand().toString(); }
        }
        action work() {
            on all Ask(steps > 0) as ask {
                integer i := 0;
                while i < ask.steps { i := i + 1; }
                print 1000000.rand().toString();
                send Reply() to "replies";
            }
        }
    }"""
    with start_rig(Source("race.mon", race), workers=workers) as rig:
        rig.send("Ask", 3_000_000)
        rig.send("Ask", 0)
        assert rig.wait_for_orders(1, PATIENCE_S)
    live = [record for record in rig.records if isinstance(record, Order | Print | Failure)]
    again = replay_text(rig.recording.read_bytes())
    assert [record for record in again if isinstance(record, Order | Print | Failure)] == live
    assert texts(rig).count("late") == 1 and texts(rig)[1].startswith("in time")


def test_a_hung_worker_is_ended_and_the_keys_and_other_workers_go_on(start_rig):
    with pytest.raises(RigError, match="worker 1 hung"), start_rig() as rig:
        os.kill(rig.pids[0], signal.SIGSTOP)
        rig.press_keys()
        assert rig.wait_for_orders(1, PATIENCE_S)
        assert rig.status().faults == ["worker 1 hung, and was ended"]
        eventually(lambda: has_ended(rig.pids[0]))
        rig.send("Job", 1)
        eventually(lambda: "odd 1" in texts(rig))
    assert len(texts(rig, Failure)) == 1


def test_the_live_rig_goes_on_without_a_dead_worker_and_a_reload_replaces_it(start_rig):
    with pytest.raises(RigError, match="worker 1 was killed"), start_rig() as rig:
        os.kill(rig.pids[0], signal.SIGKILL)
        [fault] = eventually(lambda: rig.status().faults)
        assert fault.startswith("worker 1 ") and texts(rig, Failure)
        rig.press_keys()
        assert rig.wait_for_orders(1, PATIENCE_S)
        rig.reload()
        assert not rig.status().faults and all(map(has_ended, rig.pids))
        rig.send("Job", 2)
        eventually(lambda: "even 2" in texts(rig))


def test_a_stopping_rig_gives_up_on_a_stuck_worker_and_says_so(start_rig):
    with pytest.raises(RigError, match="worker 1 hung"), start_rig() as rig:
        os.kill(rig.pids[0], signal.SIGSTOP)
        rig.send("Job", 2)
    assert any(text.startswith("worker 1 hung") for text in texts(rig, Failure))
    assert all(map(has_ended, rig.pids))


def test_the_number_of_workers_is_checked(tmp_path):
    assert load(None).with_workers(MAX_WORKERS).workers == MAX_WORKERS
    for wrong in (0, MAX_WORKERS + 1):
        with pytest.raises(InputError, match="from 1 to 64"):
            Rig(workers=wrong)
        (tmp_path / "keyrig.toml").write_text(f"workers = {wrong}\n")
        with pytest.raises(InputError, match="workers"):
            load(tmp_path / "keyrig.toml")
