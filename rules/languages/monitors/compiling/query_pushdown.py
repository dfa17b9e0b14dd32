"""The parts of `where` and `having` that the core can judge, so that Python runs only for matches."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from keyrig.rules.languages.expressions.tree import Binary, Node, Unary, conjuncts
from keyrig.rules.languages.monitors.expressions import NOT_CONSTANT, Compiler, constant_value
from keyrig.rules.languages.monitors.queries.plans import Condition
from keyrig.rules.plan.functions import COMPARISONS
from keyrig.rules.plan.specs import Op, Term, Test
from keyrig.rules.plan.types import BOOLEAN, Type

_MIRRORED = {Op.LT: Op.GT, Op.LE: Op.GE, Op.GT: Op.LT, Op.GE: Op.LE}


class Slot(Struct, frozen=True):
    """A field of the event, or an aggregate of the window."""

    position: int
    type: Type


Find = Callable[[Node], Slot | None]


def tests_of(node: Node, compiler: Compiler, find: Find) -> tuple[Test, ...] | None:
    """Tests that all pass exactly when the expression is true, or else None."""
    tests = [_test(part, compiler, find) for part in conjuncts(node)]
    return None if None in tests else tuple(filter(None, tests))


def condition_of(node: Node, compiler: Compiler, find: Find) -> Condition | None:
    """One that is false only where the expression is."""
    parts = [part for each in conjuncts(node) if (part := _exactly(each, compiler, find))]
    return _joined("and", parts) if parts else None


def _compared(window: Any, test: Test) -> Term:
    operands = Term("aggregate", value=test.field, window=window), Term("constant", value=test.value)
    return Term("compare", operands, test.op, ieee=True)


def _exactly(node: Node, compiler: Compiler, find: Find) -> Condition | None:
    if isinstance(node, Unary | Binary) and node.op in ("not", "and", "or"):
        sides = (node.operand,) if isinstance(node, Unary) else (node.left, node.right)
        parts = [part for side in sides if (part := _exactly(side, compiler, find))]
        return _joined(node.op, parts) if len(parts) == len(sides) else None
    test = _test(node, compiler, find)
    return (lambda window: _compared(window, test)) if test else None


def _joined(operation: str, parts: list[Condition]) -> Condition:
    if len(parts) == 1 and operation != "not":
        return parts[0]
    return lambda window: Term(operation, tuple(part(window) for part in parts))


def _test(node: Node, compiler: Compiler, find: Find) -> Test | None:
    is_negated = isinstance(node, Unary) and node.op == "not"
    if (
        slot := find(node.operand if isinstance(node, Unary) and is_negated else node)
    ) and slot.type == BOOLEAN:
        return Test(slot.position, Op.EQ, not is_negated)
    if not (isinstance(node, Binary) and node.op in COMPARISONS):
        return None
    op = COMPARISONS[node.op]
    for one, other, sense in (node.left, node.right, op), (node.right, node.left, _MIRRORED.get(op, op)):
        if slot := find(one):
            value = constant_value(compiler.check(other))
            return Test(slot.position, sense, value) if value is not NOT_CONSTANT and value == value else None
    return None
