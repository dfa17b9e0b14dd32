"""One guest for all the tests, in which the built wheel has been installed with `keyrig install-service`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kernel.guest import HERE, Guest
from tests.kernel.rig import CLONE, FIRE, INSTALL, KEY_A, KEY_B, Rig, as_pi

# These need QEMU, so they run only when named, as `make test-kernel` does.
collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    share = folder / "share"
    share.mkdir()
    for name in ("agent.py", "pins.sh"):
        shutil.copy(HERE / name, share)
    # pip runs here, since the guest has no network.
    (wheel,) = Path(os.environ["KEYRIG_WHEELS"]).glob("keyrig-*.whl")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder / "packages"]
    for_guest = ["--python-version", "3.11", "--only-binary", ":all:"]
    subprocess.run([*pip, *for_guest, wheel, "lgpio>=0.2.2", "rpi-lgpio>=0.6"], check=True)
    shutil.make_archive(share / "packages", "tar", folder / "packages")

    with Guest(share, folder / "console.txt") as guest:
        guest.run(". /mnt/pins.sh; make_chip")
        guest.run(f"""
            python3 -m venv --without-pip {CLONE}/.venv
            tar -xf /mnt/packages.tar -C {CLONE}/.venv/lib/python3.11/site-packages
            rm -r {CLONE}/.venv/lib/python3.11/site-packages/keyrig/commands/__pycache__  # as in a new clone
            chown -R pi: {CLONE}
        """)
        yield guest


@pytest.fixture(scope="session")
def installed(guest):
    """What a new user gets: the state of the service straight after the first install."""
    printed = guest.run(as_pi(f"umask 077; {INSTALL}"))
    rig = Rig(guest)
    # Not make_order: the shipped config lights the LED for 2 s, which a busy host can miss.
    rig.pins(f"tap {KEY_A} {KEY_B} {FIRE}")
    return rig, printed, rig.wait_for_orders(1)[0]


@pytest.fixture
def rig(installed):
    rig = installed[0]
    yield rig
    # pytest shows this if the test has failed.
    print(rig.guest.attempt("journalctl -u keyrig -o short-monotonic -n 60")[1])
