"""What a user would fetch from the network, fetched on the host, since the guest has none."""

import subprocess
import sys
import tomllib

from tests.kernel.readme import CHECKOUT

PYTHONS = {"bookworm": "3.11", "trixie": "3.13"}


def bundle_checkout(bundle, scratch):
    """A repository to clone, of the files as they are now, committed or not."""
    git = ["git", "--git-dir", scratch, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (
        ["init", "--quiet", "--bare", "--initial-branch=main"],
        ["--work-tree", CHECKOUT, "add", "--all"],
        ["--work-tree", CHECKOUT, "commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message=Checkout"],
        ["bundle", "create", "--quiet", bundle, "HEAD", "main"],
    ):
        subprocess.run([*git, *words], cwd=CHECKOUT, check=True)


def download_libraries(folder, release):
    """Wheels for the guest's Python. lgpio comes as source too, for the Pythons that have no wheel of it."""
    settings = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    extras = settings["project"]["optional-dependencies"]
    needs = [*settings["build-system"]["requires"], *settings["project"]["dependencies"], *extras["panel"]]
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", folder]
    for_guest = ["--python-version", PYTHONS[release], "--only-binary", ":all:"]
    for words in (
        [*for_guest, *needs, "wheel"],
        [*for_guest, "--no-deps", "rpi-lgpio", "lgpio"],  # with no bound: the empty wheel must not be taken
        ["--no-deps", "--no-binary", "lgpio", *extras["lgpio"]],
    ):
        subprocess.run([*download, *words], check=True)
