"""`keyrig check`: loads the config and the rules as `run` would, and says what it understood."""

import sys
from argparse import ArgumentParser, Namespace

from keyrig import config, places
from keyrig.output import format_text
from keyrig.rules import program
from keyrig.rules.errors import printable
from keyrig.rules.records import Failure, Record
from keyrig.rules.runner import Runner
from keyrig.wiring import describe


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("rules", nargs="*", metavar="RULES", help="rule files (default: the config's, or the two-key rule)")
    add("--config", metavar="FILE", help=f"wiring and folders (default: ./{places.CONFIG_NAME} if it exists)")


def run(arguments: Namespace) -> int:
    settings = config.load(config.find(arguments.config))
    rules = program.load(arguments.rules or settings.rules, settings.setup)
    # Starting them shows what goes wrong at once, such as a monitor that fails as it loads.
    records: list[Record] = []
    Runner(rules, records.append).close()
    if failures := [record for record in records if isinstance(record, Failure)]:
        print(*map(format_text, failures), sep="\n", file=sys.stderr)
        return 1
    print(*map(printable, describe(settings, rules)), "OK", sep="\n")
    return 0
