"""Hands as much of a checked expression as it can to the core, where it costs no Python.

What is handed over gives exactly the result that the compiled expression would.
"""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct

from keyrig.rules import plan
from keyrig.rules.expressions import Binary, Compiler, IsNull, Literal, Node, Unary, constant_value
from keyrig.rules.plan import Op
from keyrig.rules.types import BOOLEAN, FLOAT, INTEGER, STRING, Type

if TYPE_CHECKING:
    from keyrig.rules._core import Window


class Column(Struct, frozen=True):
    """A field of the event."""

    position: int
    type: Type


class Reading(Struct, frozen=True):
    """An aggregate of one of the windows that a recipe is given."""

    window: int
    position: int
    type: Type


class Level(Struct, frozen=True):
    """Whether an input is held."""

    input: int


# Windows exist only once a rule has started.
Recipe = Callable[[Sequence["Window"]], plan.Condition]
Subject = TypeVar("Subject", Column, Reading)

_OPS = {"=": Op.EQ, "!=": Op.NE, "<": Op.LT, "<=": Op.LE, ">": Op.GT, ">=": Op.GE}
_MIRRORED = {Op.LT: Op.GT, Op.LE: Op.GE, Op.GT: Op.LT, Op.GE: Op.LE}
_OPPOSITE = {
    Op.EQ: Op.NE, Op.NE: Op.EQ, Op.LT: Op.GE, Op.GE: Op.LT, Op.GT: Op.LE, Op.LE: Op.GT,
    Op.IS_NULL: Op.NOT_NULL, Op.NOT_NULL: Op.IS_NULL,
}  # fmt: skip
_PYTHON_TYPES: dict[Type, type] = {BOOLEAN: bool, INTEGER: int, FLOAT: float, STRING: str}
_EXACT_FLOATS = 2**53  # below this, an integer is the same number once it is widened


def conjuncts(node: Node) -> list[Node]:
    """The parts of `a and b and c`."""
    if isinstance(node, Binary) and node.op == "and":
        return conjuncts(node.left) + conjuncts(node.right)
    return [node]


def conjunction(nodes: Sequence[Node]) -> Node | None:
    """Joined as a balanced tree, so that many parts do not meet the limit on nesting."""
    if len(nodes) <= 1:
        return nodes[0] if nodes else None
    left, right = conjunction(nodes[: len(nodes) // 2]), conjunction(nodes[len(nodes) // 2 :])
    assert left and right
    return Binary(right.place, "and", left, right)


def split(
    node: Node, compiler: Compiler, column: Callable[[Node], Column | None]
) -> tuple[tuple[plan.Test, ...], Node | None]:
    """Tests and a remainder. The expression is true exactly when all of them are."""
    parts = [(part, tests_of(part, compiler, column)) for part in conjuncts(node)]
    return (
        tuple(test for _, tests in parts for test in tests or ()),
        conjunction([part for part, tests in parts if tests is None]),
    )


def tests_of(
    node: Node, compiler: Compiler, column: Callable[[Node], Column | None], negated: bool = False
) -> list[plan.Test] | None:
    """Tests that all pass exactly when the expression is true (if `negated`, false), or else None."""
    if isinstance(node, Unary) and node.op == "not":
        return tests_of(node.operand, compiler, column, not negated)
    if isinstance(node, Binary) and node.op == ("or" if negated else "and"):
        left, right = (tests_of(side, compiler, column, negated) for side in (node.left, node.right))
        return None if left is None or right is None else left + right
    if not (comparison := _comparison(node, compiler, column)):
        return None
    subject, op, value = comparison
    test = plan.Test(subject.position, _OPPOSITE[op] if negated else op, value)
    if subject.type == FLOAT and compiler.dialect.strict and negated and op in _MIRRORED:
        return None  # a NaN is neither below a number nor at or above it
    if subject.type == FLOAT and not compiler.dialect.strict and test.op == Op.NE:
        return [test, plan.Test(subject.position, Op.NOT_NULL)]  # a NaN is unknown, not different
    return [test]


def condition_of(
    node: Node,
    compiler: Compiler,
    operand: Callable[[Node], Reading | Level | None],
    ask: Callable[[Node], Recipe] | None = None,
) -> Recipe | None:
    """A condition with the expression's value: true, false or unknown.

    `ask` makes a plan.Ask of a part that the core cannot judge. Without it, such a part gives None.
    """

    def reading(node: Node) -> Reading | None:
        found = operand(node)
        return found if isinstance(found, Reading) else None

    def convert(node: Node) -> Recipe | None:
        if isinstance(node, Unary) and node.op == "not":
            inner = convert(node.operand)
            return (lambda windows: plan.Negation(inner(windows))) if inner else None
        if isinstance(node, Binary) and node.op in ("and", "or"):
            left, right = convert(node.left), convert(node.right)
            return _joined(plan.AllOf if node.op == "and" else plan.AnyOf, left, right)
        if isinstance(node, Literal) and isinstance(node.value, bool):
            return lambda _: plan.AllOf(()) if node.value else plan.AnyOf(())
        if isinstance(level := operand(node), Level):
            return lambda _: plan.Held(level.input)
        if comparison := _comparison(node, compiler, reading):
            subject, op, value = comparison
            ieee = compiler.dialect.strict
            return lambda windows: plan.Compare(windows[subject.window], subject.position, op, value, ieee)
        return ask(node) if ask else None

    return convert(node)


def _joined(kind: type[plan.AllOf | plan.AnyOf], left: Recipe | None, right: Recipe | None) -> Recipe | None:
    if left is None or right is None:
        return None

    def make(windows: Sequence["Window"]) -> plan.Condition:
        sides = (left(windows), right(windows))
        return kind(tuple(p for side in sides for p in (side.operands if isinstance(side, kind) else [side])))

    return make


def _comparison(
    node: Node, compiler: Compiler, find: Callable[[Node], Subject | None]
) -> tuple[Subject, Op, Any] | None:
    """The node as `subject op constant`, with a constant of the subject's own type."""
    if isinstance(node, IsNull):
        subject = find(node.operand)
        if subject is None or subject.type not in _PYTHON_TYPES:
            return None
        return subject, Op.NOT_NULL if node.negated else Op.IS_NULL, None
    if not isinstance(node, Binary):
        subject = find(node)
        return (subject, Op.EQ, True) if subject is not None and subject.type == BOOLEAN else None
    if node.op not in _OPS:
        return None
    op = _OPS[node.op]
    for one, other, sense in ((node.left, node.right, op), (node.right, node.left, _MIRRORED.get(op, op))):
        if (subject := find(one)) is not None:
            exact = _exact(sense, constant_value(compiler.check(other)), subject.type)
            return (subject, exact[0], exact[1]) if exact else None
    return None


def _exact(op: Op, value: Any, wanted: Type) -> tuple[Op, Any] | None:
    if value != value:
        return None
    if type(value) is _PYTHON_TYPES.get(wanted):
        return op, value
    if wanted == FLOAT and type(value) is int:
        return op, float(value)
    if wanted == INTEGER and type(value) is float and abs(value) < _EXACT_FLOATS:
        if value.is_integer():
            return op, int(value)
        if op in _MIRRORED:
            return (Op.LE, math.floor(value)) if op in (Op.LT, Op.LE) else (Op.GE, math.ceil(value))
    return None
