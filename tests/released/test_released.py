"""Each folder here is what a release left on a disk: its config, a recording, and that run's orders."""

import json
import shutil
from pathlib import Path

import pytest

from keyrig import config
from keyrig.cli import main

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/recording.csv"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def folder(request, tmp_path, monkeypatch):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.json")}


def test_the_config_loads_with_the_inputs_and_feeds_that_were_recorded(folder, capsys):
    assert main(["check"]) == 0
    assert capsys.readouterr().out.endswith("OK\n")
    header = (folder / "recording.csv").read_text().splitlines()[0].removeprefix("#keyrig ")
    recorded, setup = json.loads(header)["setup"], config.load(folder / "keyrig.toml").setup
    assert list(setup.inputs) == list(recorded["inputs"])
    assert {name: (feed.event, feed.fields) for name, feed in setup.feeds.items()} == {
        name: (feed["event"], feed["fields"]) for name, feed in recorded["feeds"].items()
    }


def test_the_recording_replays_to_the_same_order_files(folder, capsys):
    assert main(["replay", "recording.csv", "--orders", "again"]) == 0
    assert capsys.readouterr().err == ""
    assert files_in(folder / "again") == files_in(folder / "orders") != {}


def test_a_rig_goes_on_from_the_last_order_number(folder, virtual_rig):
    before = files_in(folder / "orders")
    rig = virtual_rig(config=folder / "keyrig.toml")
    rig.press("key_a", "key_b", "fire")
    assert [order["number"] for order in rig.orders] == list(range(1, len(before) + 2))
    assert before.items() < files_in(folder / "orders").items()
