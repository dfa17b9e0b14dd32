"""Compiles the expressions of monitors, through `ast` nodes, to Python code objects."""

from keyrig.rules.languages.monitors.expressions.compiler import NOT_CONSTANT, Compiler, Scope, constant_value
from keyrig.rules.languages.monitors.expressions.failures import describe_failure
from keyrig.rules.languages.monitors.expressions.numbers import wrap
from keyrig.rules.languages.monitors.expressions.unit import Typed, Unit, call, constant, item, load, store

__all__ = [
    "NOT_CONSTANT", "Compiler", "Scope", "Typed", "Unit",
    "call", "constant", "constant_value", "describe_failure", "item", "load", "store", "wrap",
]  # fmt: skip
