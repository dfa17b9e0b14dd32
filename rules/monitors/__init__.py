"""The monitor language: a compatible subset of Apama's EPL.

parser.py reads a file, definitions.py declares its events, and actions.py compiles the rest to Python
functions. At run time, run.py holds what all monitors share, family.py one monitor, instance.py one instance.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from keyrig.rules.catalog import Catalog
from keyrig.rules.errors import InputError, Source
from keyrig.rules.monitors.actions import compile_all
from keyrig.rules.monitors.definitions import Home, define
from keyrig.rules.monitors.parser import parse
from keyrig.rules.plan import Rule


def declare(sources: list[Source], catalog: Catalog) -> list[Home]:
    with _bounded_depth(sources):
        return define([parse(source) for source in sources], catalog)


def build(declared: list[Home], catalog: Catalog) -> list[Rule]:
    with _bounded_depth([home.file.source for home in declared]):
        return list(compile_all(declared, catalog)) if declared else []


@contextmanager
def _bounded_depth(sources: list[Source]) -> Iterator[None]:
    """Each kind of nesting has its limit, but hundreds of definitions can each lead to the next."""
    try:
        yield
    except RecursionError:
        names = ", ".join(dict.fromkeys(source.name for source in sources))
        hint = "Shorten the chains of constants or events that refer to each other."
        raise InputError(f"{names}: definitions are nested too deeply", hint=hint) from None
