"""Worker processes under the unit, whose system call filter they inherit."""

from tests.kernel.guest import wait_until
from tests.kernel.rig import CONFIG, FIRE

MONITOR = """
monitor Lanes {
    action onload() {
        spawn work(0) to context("first", true);
        spawn work(1) to context("second", true);
    }
    action work(integer lane) {
        on all keyrig.Press() { print "lane " + lane.toString() + " saw a press"; }
    }
}
"""


def workers(rig):
    return set(rig.guest.run(f"ps -o pid= --ppid {rig.unit('MainPID')} || true").split())


def test_workers_run_under_the_unit_and_survive_a_reload(rig):
    rig.start()
    rig.guest.write("/etc/keyrig/lanes.mon", MONITOR)
    rig.guest.write(CONFIG, 'rules = ["two_key.toml", "lanes.mon"]\nworkers = 2')
    rig.guest.run("systemctl restart keyrig")

    def answer(times):
        rig.pins(f"tap {FIRE}")
        for lane in (0, 1):
            said = f"lane {lane} saw a press"
            wait_until(lambda said=said: rig.log().count(said) == times, "the workers' output")
        assert len(workers(rig)) == 2
        assert rig.status()["faults"] == []
        return workers(rig)

    first = answer(1)
    rig.guest.run("systemctl reload keyrig")
    wait_until(lambda: "rules reloaded" in rig.log(), "the reload")
    assert not answer(2) & first

    rig.guest.run("systemctl stop keyrig")
    assert rig.unit("Result") == "success"
    assert rig.guest.attempt("pgrep --uid keyrig")[1] == ""
    assert "Traceback" not in rig.log()
