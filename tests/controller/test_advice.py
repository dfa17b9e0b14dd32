"""What the command says of rules that load but cannot work, and of mistakes that are easy to misread."""

import pytest

from keyrig.cli import main


def in_monitor(statements, members=""):
    return f"monitor M {{ {members} action onload() {{ {statements} }} }}"


COUNTING = "on all fire() { n := n + 1; print n.toString(); }"
IDLE_CHECK = '[ready]\nwhen = "held(key_a)"\n'
# The file, a rule with a slip, the same without it, and what must be said.
WARNINGS = [
    *(
        (name, rule % "keya", rule % "key_a", ["no input called 'keya'", "Did you mean 'key_a'?"])
        for name, rule in {
            "r.mon": in_monitor('on all keyrig.Press("%s") { print "x"; }'),
            "r.epl": "ON Press WHEN Press.input = '%s' THEN ORDER",
            "r.toml": '[go]\nfrom = "Press"\nwhere = "input = \'%s\'"\nthen = "order"',
        }.items()
    ),
    (
        "r.toml",
        IDLE_CHECK,
        f'{IDLE_CHECK}[go]\nfrom = "fire"\nwhere = "ready"\nthen = "order"',
        ["'ready' has no output, and no other step reads it"],
    ),
    (
        "r.mon",
        in_monitor(f"integer n := 0; {COUNTING}"),
        in_monitor(COUNTING, "integer n;"),
        ["a fresh copy of 'n'", "declare it in the monitor"],
    ),
]
# The command, the text of the last file that it names, the right advice and the wrong.
MISTAKES = [
    ("check r.mon", in_monitor("keyrig.led(true);"), 'Write keyrig.led("led", true)', "toString"),
    ("check r.mon", in_monitor("if keyrig.isOn(key_a) {}"), 'write "key_a", in quotes', "Make one"),
    ("check r.mon", in_monitor("wait(1.0);"), "on wait(1.0) { ... }", "Define it"),
    ("check --config c.toml", "[outputs.buzzer]\npin = 4", "indicator LEDs and nothing else", "'inputs'"),
    ("check --config c.toml", "[inputs.reset]\npin = 4", "replace the default ones", "two_key.toml"),
    ("check c.toml", "[inputs.reset]\npin = 4", "--config c.toml", "unknown key"),
    ("replay r.toml e.csv", "1,fire", "keyrig replay e.csv r.toml", "ename"),
]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("name", "slip", "mended", "parts"), WARNINGS)
def test_a_rule_that_cannot_work_loads_with_a_warning_and_no_ok(tmp_path, capsys, name, slip, mended, parts):
    (tmp_path / name).write_text(slip)
    assert main(["check", name]) == 0
    out, err = capsys.readouterr()
    assert out.splitlines()[-1] == "The rules load, with 1 warning"
    assert err.startswith(f"{name}:")
    assert [part for part in parts if part not in err] == []

    (tmp_path / name).write_text(mended)
    assert main(["check", name]) == 0
    out, err = capsys.readouterr()
    assert (out.splitlines()[-1], err) == ("OK", "")


@pytest.mark.parametrize(("command", "text", "right", "wrong"), MISTAKES)
def test_the_advice_fits_the_mistake(tmp_path, capsys, command, text, right, wrong):
    (tmp_path / command.split()[-1]).write_text(text)
    assert main(command.split()) == 2
    err = capsys.readouterr().err
    assert right in err and wrong not in err
