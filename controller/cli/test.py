"""`keyrig test`: runs scenario files against rules in virtual time, for one author or a whole class."""

import io
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from pathlib import Path

from keyrig.rules.errors import InputError, printable
from keyrig.scenarios.collecting import collect
from keyrig.scenarios.reporting import Result, describe, junit_xml, summarise
from keyrig.scenarios.subprocesses import run_in_subprocess

DEFAULT_TIME_LIMIT_S = 10.0
MIN_TIME_LIMIT_S, MAX_TIME_LIMIT_S = 0.1, 86_400


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="scenario files or folders (default: this folder), and rule files to test in place of theirs",
    )
    add(
        "--each",
        nargs="+",
        action="extend",
        default=[],
        type=Path,
        metavar="HAND_INS",
        help="test each rule file by itself; in a folder, each file or subfolder is one student's",
    )
    add("--config", type=Path, metavar="FILE", help="inputs, LEDs and feeds, in place of the scenario's")
    add("--junit", type=Path, metavar="FILE", help="also write the results to this .xml file, as JUnit XML")
    add(
        "--time-limit",
        type=_seconds,
        default=DEFAULT_TIME_LIMIT_S,
        metavar="SECONDS",
        help="fail a scenario that takes more processor time than this (default: %(default)g)",
    )


def run(arguments: Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as replay writes, whatever the locale
    if arguments.junit:
        _check_report_path(arguments.junit)
    cases = collect(arguments.paths, arguments.each, arguments.config)
    of_a_class = bool(arguments.each)
    results: list[Result] = []
    previous = None
    for result in zip(cases, run_in_subprocess(cases, arguments.time_limit), strict=True):
        results.append(result)
        if not of_a_class or result[1].verdict != "ok":  # a class's passes are left to the summary
            for line in describe(result, previous, of_a_class):
                print(line, flush=True)
            previous = result
    if arguments.junit:
        arguments.junit.parent.mkdir(parents=True, exist_ok=True)
        arguments.junit.write_bytes(junit_xml(results))
    print(*([""] if previous else []), *summarise(results, of_a_class), sep="\n")
    verdicts = {outcome.verdict for _, outcome in results}
    # A student's broken rule is a result of the check. One's own is bad input.
    return 2 if "ERROR" in verdicts and not of_a_class else int(verdicts != {"ok"})


def _check_report_path(path: Path) -> None:
    """With its argument forgotten, --junit would take the next one, and write over a scenario or a rule."""
    if path.is_dir() or (path.is_file() and path.suffix.lower() != ".xml"):
        hint = "Give --junit a name such as results.xml."
        raise InputError(f"{printable(str(path))} exists, and is not a report to replace", hint=hint)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if MIN_TIME_LIMIT_S <= float(text) <= MAX_TIME_LIMIT_S:
            return float(text)
    raise ArgumentTypeError(f"give a number of seconds from {MIN_TIME_LIMIT_S} to {MAX_TIME_LIMIT_S:,}")
