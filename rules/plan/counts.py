"""Whether a condition asks for a window's rows, or forbids them."""

import math
from collections.abc import Callable, Iterator

from keyrig.rules.plan.aggregates import AGGREGATES
from keyrig.rules.plan.expressions import Aggregate, Apply, Constant, Expression, walk

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


def against_constant(test: Expression) -> tuple[Expression, str, Constant] | None:
    """The test as `something op constant`, whichever way round it is written."""
    if isinstance(test, Apply) and test.function in _MIRRORED:
        left, right = test.operands
        if isinstance(right, Constant):
            return left, test.function, right
        if isinstance(left, Constant):
            return right, _MIRRORED[test.function], left
    return None


def is_count(expression: Expression) -> bool:
    return isinstance(expression, Aggregate) and AGGREGATES[expression.function].of_rows


def leanings(
    test: Expression, most: Callable[[Aggregate], float] = lambda _: math.inf, wanted: bool = True
) -> Iterator[tuple[Aggregate, bool | None]]:
    """Each aggregate, and whether more rows bring the test closer to `wanted`. None if it could be either.

    `most` gives the highest that a count can be.
    """
    function, operands = (test.function, test.operands) if isinstance(test, Apply) else ("", ())
    if function in ("and", "or", "not", "not false"):
        for operand in operands:
            yield from leanings(operand, most, wanted != (function == "not"))
    elif function in ("is null", "is not null"):
        yield from ((read, wanted != (function == "is null")) for read in _aggregates(test))
    elif (compared := against_constant(test)) and _is_total_of_counts(compared[0]):
        total, op, bound = compared
        wants_more = wanted != (op in ("<", "<=") or (op == "=" and bound.value == 0))
        # An exact number can be passed as well as missed.
        is_either = op in ("=", "!=") and bound.value != 0
        if is_either and (bound.value or 0) >= sum(map(most, _aggregates(total))):
            is_either, wants_more = False, wanted == (op == "=")
        yield from ((read, None if is_either else wants_more) for read in _aggregates(total))
    else:
        # With no rows the last value is unknown, which meets no test.
        yield from ((read, True if read.function == "last" else None) for read in _aggregates(test))


def _is_total_of_counts(expression: Expression) -> bool:
    if isinstance(expression, Apply) and expression.function == "+":
        return all(map(_is_total_of_counts, expression.operands))
    return is_count(expression)


def _aggregates(expression: Expression) -> Iterator[Aggregate]:
    return (part for part in walk(expression) if isinstance(part, Aggregate))
