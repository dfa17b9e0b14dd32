"""What `make` says and does before and while it installs. tests/kernel runs it on a bare Debian."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tools import install

ROOT = Path(__file__).parent.parent
# Each takes one thing away from the real Python, as it starts.
OLD = "import sys; sys.version_info = (3, 10, 14)"
NO_ENSUREPIP = "import sys; sys.modules['ensurepip'] = None"
NO_HEADERS = "import sysconfig; sysconfig.get_path = lambda name: '/nowhere'"


@pytest.fixture
def make(tmp_path):
    """Runs the real Makefile with a venv of its own, on a PATH that has only what make itself needs."""
    for tool in ("sh", "find", "cksum", "echo", "basename"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    (tmp_path / "python3").symlink_to(os.path.realpath(sys.executable))

    def run(*words, python="", compiler=True):
        (tmp_path / "sitecustomize.py").write_text(python)
        environment = {"PATH": str(tmp_path), "PYTHONPATH": str(tmp_path)}
        if compiler:
            environment["CC"] = shutil.which("cc")
        command = [shutil.which("make"), f"VENV={tmp_path}/venv", *words]
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
        assert done.returncode != 0
        assert not (tmp_path / "venv").exists()
        return done.stderr

    return run


@pytest.mark.parametrize(
    ("python", "compiler", "named", "packages"),
    [
        (NO_ENSUREPIP, True, ["ensurepip"], "python3-venv"),
        (NO_HEADERS, True, ["Python.h"], "python3-dev"),
        ("", False, ["a C compiler"], "build-essential"),
        (
            f"{NO_ENSUREPIP}; {NO_HEADERS}",
            False,
            ["ensurepip", "Python.h", "a C compiler"],
            "python3-venv python3-dev build-essential",
        ),
    ],
)
def test_every_missing_piece_is_named_at_once_with_one_apt_line(make, python, compiler, named, packages):
    said = make("demo", python=python, compiler=compiler)
    assert [name for name in named if name not in said] == []
    assert f"sudo apt install {packages}\n" in said


def test_a_python_that_is_too_old_or_absent_is_named(make):
    said = make("demo", python=OLD)
    assert "Python 3.11 or later" in said
    assert "make PYTHON=" in said
    assert "sudo apt install python3-dev python3-venv\n" in make("demo", "PYTHON=python-gone")


def test_a_compiler_without_the_c_librarys_headers_is_named(make):
    said = make("demo", f"CC={shutil.which('cc')} -nostdinc")
    assert "stdlib.h" in said
    assert "sudo apt install build-essential\n" in said


@pytest.mark.parametrize(
    ("extra", "version", "bits", "needs_swig"),
    [
        ("lgpio", 13, 64, True),
        ("rpi-lgpio", 13, 64, True),
        ("lgpio", 11, 32, True),
        ("lgpio", 12, 64, False),
        ("pigpio", 13, 64, False),
    ],
)
def test_swig_is_asked_for_only_where_lgpio_has_no_wheel(make, extra, version, bits, needs_swig):
    python = (
        f"{NO_HEADERS}; import sys; sys.version_info = (3, {version}); sys.maxsize = {2 ** (bits - 1) - 1}"
    )
    said = make("setup", f"EXTRAS={extra}", python=python)
    assert f"sudo apt install python3-dev{' swig' * needs_swig}\n" in said


def test_no_pin_library_but_gpiod_and_gpiozero_is_forced_on_anyone():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    unasked = " ".join([*project["dependencies"], *install.requirements(["panel", "dev"])]).lower()
    assert [name for name in ("rpi", "lgpio", "pigpio") if name in unasked] == []
    assert list(install.requirements(["rpi-lgpio"])) == ["lgpio>=0.2.2", "rpi-lgpio>=0.6"]


@pytest.mark.parametrize(
    ("extras", "installed", "removes"),
    [
        ([], ["RPi.GPIO", "rpi-lgpio"], False),
        (["panel"], ["rpi-lgpio"], False),
        (["rpi-lgpio"], ["rpi-lgpio"], False),
        (["rpi-lgpio"], ["RPi.GPIO"], True),
        (["rpi-lgpio"], ["RPi.GPIO", "rpi-lgpio"], True),
        (["rpi-gpio"], ["rpi-lgpio"], True),
    ],
)
def test_a_library_is_removed_only_when_its_rival_is_asked_for(mocker, extras, installed, removes):
    mocker.patch.object(install, "metadata").distributions = lambda name: [name] * (name in installed)
    uninstall = mocker.patch("subprocess.call", return_value=0)
    pip = mocker.patch.object(install, "run_with_progress", return_value=0)
    assert install.main(extras) == 0
    assert [call.args[0][-2:] for call in uninstall.call_args_list] == [["RPi.GPIO", "rpi-lgpio"]] * removes
    assert "--prefer-binary" in pip.call_args.args[0]
    assert ("--editable" in pip.call_args.args[0]) == (not extras)


@pytest.mark.parametrize(
    ("extras", "complaint"),
    [
        (["lgpoi"], "no extra 'lgpoi'. Choose from: .*lgpio"),
        (["rpi-gpio", "rpi-lgpio"], "overwrite each other"),
    ],
)
def test_wrong_extras_are_refused(extras, complaint):
    with pytest.raises(SystemExit, match=complaint):
        install.main(extras)


PIP_SAYS = """\
Requirement already satisfied: lark>=1.2 in ./.venv/lib/python3.11/site-packages (1.2.2)
Building wheels for collected packages: keyrig, msgspec
  Building editable for keyrig (pyproject.toml): started
  Building editable for keyrig (pyproject.toml): finished with status 'done'
  Building wheel for msgspec (pyproject.toml): started"""


def test_a_quick_install_says_only_what_it_compiles_and_what_went_wrong(capfd):
    pip = f"print({PIP_SAYS!r}); import os; os.write(2, b'ERROR: no good\\n'); raise SystemExit(1)"
    assert install.run_with_progress([sys.executable, "-c", pip], longest_silence_s=600) == 1
    printed = capfd.readouterr()
    assert printed.out == ""
    assert sorted(printed.err.splitlines()) == ["  compiling keyrig", "  compiling msgspec", "ERROR: no good"]


def test_a_long_build_says_that_it_is_still_going(tmp_path, mocker):
    # The build ends only once it has been reported.
    heard = tmp_path / "heard"
    pip = f"""
import os, time
print({PIP_SAYS!r}, flush=True)
for _ in range(6000):
    if os.path.exists({str(heard)!r}):
        raise SystemExit(0)
    time.sleep(0.01)
raise SystemExit(1)"""
    mocker.patch.object(install, "_say", lambda text: "still compiling msgspec (" in text and heard.touch())
    assert install.run_with_progress([sys.executable, "-c", pip], longest_silence_s=0.01) == 0
