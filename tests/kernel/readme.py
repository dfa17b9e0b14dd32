"""The README's commands, so that the guest is set up by the very words that a user is given."""

import re

from tests.kernel.guest import HERE

CHECKOUT = HERE.parent.parent


def command(start):
    """The one line of its shell blocks that starts so, without the comment."""
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (CHECKOUT / "README.md").read_text())
    (line,) = (line for line in "".join(blocks).splitlines() if line.startswith(start))
    return line.partition("#")[0].strip()


def packages():
    return command("sudo apt install").split()[3:]
