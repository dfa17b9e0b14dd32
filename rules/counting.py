"""Whether a condition asks for events or forbids them. Lost edges void the first, and not the second."""

from collections.abc import Callable
from typing import TypeVar

from keyrig.rules.expressions import Binary, Call, Literal, Node, Unary

Count = TypeVar("Count")

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


def counts_in(
    node: Node, count: Callable[[Node], Count | None], wanted: bool = True
) -> list[tuple[Count, bool]]:
    """Each count in a condition, and whether more events bring the condition closer to `wanted`."""
    if (found := count(node)) is not None:
        return [(found, wanted)]
    if comparison := count_against_number(node, count):
        found, op, number = comparison
        return [(found, wanted != (op in ("<", "<=") or (op == "=" and number == 0)))]
    match node:
        case Unary():
            return counts_in(node.operand, count, wanted != (node.op == "not"))
        case Binary():
            return counts_in(node.left, count, wanted) + counts_in(node.right, count, wanted)
        case Call():
            return [each for argument in node.arguments for each in counts_in(argument, count, wanted)]
    return []


def count_against_number(
    node: Node, count: Callable[[Node], Count | None]
) -> tuple[Count, str, object] | None:
    """The node as `count op number`, whichever way round it is written."""
    if isinstance(node, Binary) and node.op in _MIRRORED:
        for one, other, op in ((node.left, node.right, node.op), (node.right, node.left, _MIRRORED[node.op])):
            if isinstance(other, Literal) and (found := count(one)) is not None:
                return found, op, other.value
    return None
