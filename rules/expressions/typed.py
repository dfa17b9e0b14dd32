"""A checked expression, and the two sets of rules that it can be checked by."""

import ast
from typing import Any

from msgspec import Struct

from keyrig.rules.types import Scalar, Type

NULL = Scalar("null", "o")  # the type of a bare null, which fits any other
NOT_CONSTANT: Any = object()


class Dialect(Struct, frozen=True):
    strict: bool  # no value changes its type unless asked to, there are no nulls, and NaN is as in IEEE 754


STRICT = Dialect(strict=True)
SQL = Dialect(strict=False)


class Typed(Struct, frozen=True):
    code: ast.expr
    type: Type
    nullable: bool = False


def constant_value(typed: Typed) -> Any:
    """The value of a literal, even a negated or widened one. Otherwise NOT_CONSTANT."""
    return typed.code.value if isinstance(typed.code, ast.Constant) else NOT_CONSTANT


def a(type: Type) -> str:
    """A type's name as it reads in a sentence: "an integer"."""
    return f"{'an' if str(type)[0] in 'aeiouAEIOU' else 'a'} {type}"
