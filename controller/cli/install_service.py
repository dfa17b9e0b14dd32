"""`keyrig install-service`: from a working keyrig to one that starts with the machine, and back."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from keyrig import config
from keyrig.config import paths
from keyrig.errors import RigError
from keyrig.service import private_copy
from keyrig.service.installer import Installer

_SYSTEMD_IS_RUNNING = Path("/run/systemd/system")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--config",
        metavar="FILE",
        help="the config to copy, with its rules, if the service has none yet "
        f"(default: ./{paths.CONFIG_NAME}, or else that of `keyrig init`)",
    )
    choice.add_argument("--remove", action="store_true", help="remove the service; config and orders stay")


def run(arguments: argparse.Namespace) -> int:
    if not _SYSTEMD_IS_RUNNING.is_dir():
        raise RigError("this machine is not running systemd\nStart the rig with `keyrig run` instead.")
    if os.geteuid() != 0:
        words = [sys.executable, "-m", "keyrig", *sys.argv[1:]]
        raise RigError(f"only root can install or remove a service\nRun: sudo {shlex.join(words)}")
    sys.dont_write_bytecode = True
    private_copy.remove_roots_bytecode()

    installer = Installer(lambda step: print(step, file=sys.stderr))
    if arguments.remove:
        installer.remove()
        print("The service is removed. These are kept, with the user `keyrig` that owns the second:")
        print(f"  Config and rules       {paths.SERVICE_CONFIG.parent}")
        print(f"  Orders and recordings  {paths.SERVICE_STATE}")
        return 0
    private_copy.check_python()
    installer.install(config.find(arguments.config))
    print("The service is running, and will start at every boot.")
    print(f"  Config   {paths.SERVICE_CONFIG}  (then: sudo systemctl restart keyrig)")
    print(f"  Rules    {paths.SERVICE_CONFIG.parent}  (then: sudo systemctl reload keyrig)")
    print(f"  Orders   {paths.orders(paths.SERVICE_CONFIG)}")
    print("  State    keyrig status")
    print("  Log      journalctl -u keyrig -f")
    return 0
