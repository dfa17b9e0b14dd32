import os
import subprocess
import sys

import pytest


@pytest.fixture
def start_keyrig(tmp_path, tmp_path_factory):
    """Starts the command in `tmp_path`, with a home of its own and no way to reach a real systemd."""
    home = tmp_path_factory.mktemp("h")  # a short name, since a socket's path is limited to 107 bytes
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "NOTIFY_", "WATCHDOG_"))}
    started = []

    def start(*words, env=(), **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(
            subprocess.Popen(
                [sys.executable, "-m", "keyrig", *map(str, words)],
                cwd=tmp_path,
                env={**inherited, "HOME": str(home), "TMPDIR": str(home), **dict(env)},
                text=True,
                **{**pipes, **options},
            )
        )
        return started[-1]

    start.state = home / ".local/state/keyrig"
    yield start
    for process in started:
        with process:
            process.kill()
