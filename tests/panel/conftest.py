import pytest

from keyrig.live.status import ask
from tests.controller.conftest import start_keyrig  # noqa: F401


@pytest.fixture
def start_panel(start_keyrig):  # noqa: F811
    """Starts `run` or `replay` with a panel on a free port, and returns the process with its `url`."""

    def start(*words):
        process = start_keyrig(*words, "--panel", "--port", "0")
        said = []
        for line in process.stderr:
            if line.startswith("Panel: "):
                process.url = line.split()[1]
                process.status = lambda: ask(start_keyrig.state / "status.sock")
                return process
            said.append(line)
        raise AssertionError("".join(said))

    return start
