"""The one syntax tree, type checker and compiler for the expressions of all three languages."""

from keyrig.rules.expressions.compiler import MAX_DEPTH, Compiler, Scope
from keyrig.rules.expressions.failures import RuleError, describe_failure
from keyrig.rules.expressions.numbers import MAX_INTEGER, MIN_INTEGER, wrap
from keyrig.rules.expressions.printing import MAX_TEXT, format_float, formatter, quote
from keyrig.rules.expressions.tree import (
    Binary,
    Call,
    Index,
    IsNull,
    Literal,
    Member,
    Name,
    Node,
    Unary,
    dotted,
)
from keyrig.rules.expressions.typed import NOT_CONSTANT, NULL, SQL, STRICT, Dialect, Typed, constant_value
from keyrig.rules.expressions.unit import Unit, call, constant, item, load, store

__all__ = [
    "MAX_DEPTH", "MAX_INTEGER", "MAX_TEXT", "MIN_INTEGER", "NOT_CONSTANT", "NULL", "SQL", "STRICT",
    "Binary", "Call", "Compiler", "Dialect", "Index", "IsNull", "Literal", "Member", "Name", "Node",
    "RuleError", "Scope", "Typed", "Unary", "Unit",
    "call", "constant", "constant_value", "describe_failure", "dotted", "format_float", "formatter",
    "item", "load", "quote", "store", "wrap",
]  # fmt: skip
