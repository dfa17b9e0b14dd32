"""The import directions: rules and hw know nothing of each other or of the controller."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LANGUAGES = ("flows", "monitors", "epl")
# The rules touch no device and read no clock: time and events are handed to them.
OUTSIDE_WORLD = {"time", "socket", "subprocess", "serial", "gpiod", "gpiozero", "RPi", "aiohttp"}


def imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import would hide its direction"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def strays(folder, is_allowed):
    paths = sorted((ROOT / folder).rglob("*.py"))
    assert paths
    return [(path.name, name) for path in paths for name in imports(path.read_text()) if not is_allowed(name)]


def test_the_search_sees_every_form_of_import():
    source = "import a.b\ndef f():\n    from keyrig import hw"
    assert list(imports(source)) == ["a.b", "keyrig.hw"]


@pytest.mark.parametrize("package", ["rules", "hw"])
def test_only_the_controller_joins_the_packages(package):
    assert (
        strays(package, lambda name: not name.startswith("keyrig") or name.split(".")[1:2] == [package]) == []
    )


def test_the_rules_touch_no_device_and_read_no_clock():
    assert strays("rules", lambda name: name.partition(".")[0] not in OUTSIDE_WORLD) == []


@pytest.mark.parametrize("folder", [*LANGUAGES, "expressions", "reading"])
def test_no_language_leans_on_another(folder):
    others = tuple(f"keyrig.rules.{language}." for language in LANGUAGES if language != folder)
    assert strays(f"rules/{folder}", lambda name: not f"{name}.".startswith(others)) == []


def test_the_core_is_plain_c():
    included = {
        name
        for path in ROOT.glob("rules/core/*.[ch]")
        for name in re.findall(r"#include <(.*)>", path.read_text())
    }
    assert included <= {"math.h", "stdbool.h", "stddef.h", "stdint.h", "stdio.h", "stdlib.h", "string.h"}
    assert included


def test_a_replay_of_the_shipped_rule_loads_no_heavy_library(tmp_path):
    (tmp_path / "presses.csv").write_text("0,key_a\n")
    script = "import sys, keyrig.cli; keyrig.cli.main(['replay', 'presses.csv']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert "keyrig.rules.flows" in loaded
    assert not {"lark", "gpiozero", "gpiod", "serial", "aiohttp", "asyncio"} & set(loaded)
