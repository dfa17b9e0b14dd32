"""`keyrig doctor`: what stops the rig from working, each with its remedy."""

import argparse
import sys
from collections.abc import Iterable

from msgspec.structs import replace

from keyrig import config
from keyrig.config import paths
from keyrig.config.wiring import open_capture
from keyrig.doctor.checks import examine
from keyrig.doctor.finding import Finding
from keyrig.doctor.guided_wiring import WiringTest
from keyrig.errors import RigError
from keyrig.live.status import ask


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", metavar="FILE", help=f"default: ./{paths.CONFIG_NAME}, or else the service's"
    )
    parser.add_argument(
        "--wiring", action="store_true", help="test each input and LED instead, with you at the rig"
    )


def run(arguments: argparse.Namespace) -> int:
    path = config.find(arguments.config)
    if path is None and paths.SERVICE_CONFIG.exists():
        path = paths.SERVICE_CONFIG
    settings = config.load(path)
    problems = _test_wiring(settings) if arguments.wiring else _report(examine(settings))
    if problems:
        print(f"\n{problems} problem{'s' if problems > 1 else ''} found.")
    else:
        print("\nThe wiring is right." if arguments.wiring else "\nAll is well. --wiring tests the wires.")
    return 1 if problems else 0


def _report(findings: Iterable[Finding]) -> int:
    problems = 0
    for finding in findings:
        print(finding, flush=True)
        problems += finding.is_problem
    return problems


def _test_wiring(settings: config.Config) -> int:
    if rig := ask(settings.status_socket):
        stop = "Run `sudo systemctl stop keyrig`" if paths.is_service(settings.path) else "Stop it"
        raise RigError(f"a running rig, process {rig.pid}, holds the pins\n{stop} first.")
    with open_capture(replace(settings, feeds={})) as capture:
        _tell("No rule runs and no order is written during this test. Ctrl-C ends it.")
        return _report(WiringTest(settings, capture, _tell, _confirm).run())


def _tell(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


def _confirm(question: str) -> bool:
    while True:
        _tell(f"{question} [y/n] ", end="")
        if not (answer := sys.stdin.readline()):
            raise RigError("the question got no answer\nRun the wiring test in a terminal.")
        if (word := answer.strip().lower()) in ("y", "yes", "n", "no"):
            return word.startswith("y")
