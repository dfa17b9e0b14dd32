"""File names that are not UTF-8, as from an old memory stick."""

import json
import os
from pathlib import Path

import pytest

from keyrig.rules.errors import InputError, Source
from keyrig.rules.languages.loading import load
from tests.controller.running import type_in
from tests.controller.waiting import PATIENCE_S, eventually

NAME = os.fsdecode(b"caf\xe9")
SHOWN = r"caf\udce9"
RULES = {
    ".epl": "ON fire THEN ORDER",
    ".toml": '[go]\nfrom = "fire"\nthen = "order"',
    ".mon": 'monitor M { action onload() { on all fire() { keyrig.order("fire"); } } }',
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / NAME).mkdir()
    return tmp_path / NAME


@pytest.fixture
def keyrig(start_keyrig):
    def run(*words, typed=""):
        process = start_keyrig(*words, env={"PYTHONIOENCODING": "utf-8:strict"})
        out, err = process.communicate(typed, PATIENCE_S)
        assert process.returncode == 0, err
        return out

    return run


@pytest.mark.parametrize("suffix", RULES)
def test_a_run_writes_its_order_and_a_recording_that_replays(keyrig, folder, suffix):
    (rule := folder / f"{NAME}{suffix}").write_text(RULES[suffix])
    (config := folder / f"{NAME}-rig.toml").write_text('recordings = "recordings"')
    out = keyrig("run", rule, "--mock", "--config", config, "--format", "jsonl", typed="f")
    [order], [recording] = (folder / "orders").glob("*.json"), (folder / "recordings").iterdir()
    assert json.loads(order.read_text())["rule"] == json.loads(out)["rule"]
    assert keyrig("replay", recording, "--format", "jsonl") == out


def test_other_commands_show_the_name_escaped(keyrig, folder):
    (rule := folder / f"{NAME}.epl").write_text(RULES[".epl"])
    (scenario := folder / f"{NAME}.scenario").write_text("0,fire\nexpect order\n")
    (events := folder / f"{NAME}.csv").write_text("0,fire\n")
    assert SHOWN in keyrig("init", folder)
    assert SHOWN in keyrig("check", rule, "--config", folder / "keyrig.toml")
    assert SHOWN in keyrig("test", scenario, rule, "--junit", folder / "report.xml")
    assert SHOWN in keyrig("replay", events, rule, "--orders", folder)


def test_a_source_from_a_host_and_an_error_can_be_encoded():
    assert Source(f"{NAME}.epl", "").name == f"{SHOWN}.epl"
    assert Source("café.epl", "").name == "café.epl"
    with pytest.raises(InputError) as refusal:
        Source.read(NAME)
    assert str(refusal.value) == f"{SHOWN}: No such file or directory"


def test_a_file_that_is_named_twice_still_loads_once(folder):
    (rule := folder / "rule.epl").write_text(RULES[".epl"])
    (link := Path(folder, "link.epl")).symlink_to(rule)
    assert len(load([rule, link]).sources) == 1


def test_status_shows_such_folders_and_their_faults(start_rig, folder):
    rig = start_rig("--orders", folder / "orders", "--recordings", folder / "recordings")
    type_in(rig, "abf\n")
    status = eventually(lambda: (now := rig.status()).orders.last and now.recording and now)
    assert all(SHOWN in path for path in (status.orders.folder, status.orders.last.path, status.recording))
    (folder / "orders").rename(folder / "moved")
    (folder / "orders").touch()
    type_in(rig, "abf\n")
    assert SHOWN in eventually(lambda: rig.status().faults)[0]


def test_the_parsers_do_without_a_cache_in_such_a_folder(start_keyrig, folder):
    (rule := folder / "rule.epl").write_text(RULES[".epl"])
    assert start_keyrig("check", rule, env={"XDG_CACHE_HOME": str(folder)}).wait(PATIENCE_S) == 0


def test_a_schema_in_such_a_folder_is_refused_by_its_cause(folder):
    (rule := folder / "rule.epl").write_text("STREAM Game FROM 'game.xsd'")
    with pytest.raises(InputError, match="whose name is not UTF-8"):
        load([rule])
