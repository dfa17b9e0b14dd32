"""A thread that ends in an error is reported, and fails the run."""

import subprocess
import sys

import pytest

from tests.controller.waiting import PATIENCE_S


@pytest.fixture
def run_broken(tmp_path):
    """Runs the rig with one method that raises, until it has said `awaited`."""

    def run(module, method, awaited, *words):
        script = (
            f"import sys, keyrig.cli, {module}\n"
            f"{module}.{method} = lambda *_: 1 / 0\n"
            "sys.exit(keyrig.cli.main(sys.argv[1:]))"
        )
        command = [sys.executable, "-c", script, "run", "--mock", *words]
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, cwd=tmp_path, env={"HOME": str(tmp_path)}, text=True, **pipes) as rig:
            try:
                said = ""
                for line in rig.stderr:
                    said += line
                    if awaited in said and "Keys: " in said:
                        break
                rig.stdin.write("a\n")
                rig.stdin.close()
                said += rig.stderr.read()
                rig.wait(PATIENCE_S)
            finally:
                rig.kill()
        assert "Traceback" not in said
        return rig.returncode, said

    return run


def test_the_rig_stops_when_its_keyboard_fails(run_broken):
    status, said = run_broken("keyrig.live.mock_keys", "MockKeys.tap", "")
    assert status == 1
    assert "keyrig: the keyboard is no longer read, so the rig stops: ZeroDivisionError" in said


def test_any_other_thread_is_named(run_broken):
    status, said = run_broken(
        "keyrig.panel.mock_presses", "MockPresses.obey", "has died", "--panel", "--port", "0"
    )
    assert status == 1
    assert "keyrig: the thread 'keyrig presses' has died" in said


def test_a_panel_that_fails_loses_nothing_of_the_run(run_broken):
    status, said = run_broken("keyrig.panel.host", "Panel._send", "has stopped", "--panel", "--port", "0")
    assert status == 0
    assert "the rig goes on without it: ZeroDivisionError" in said
