"""Reads from a check's condition which rows make up an attempt."""

from keyrig.rules.expressions import Binary, Literal, Node, Unary
from keyrig.rules.flows.scope import COUNTS, FlowScope
from keyrig.rules.flows.steps import Need, Store
from keyrig.rules.flows.syntax import leaves
from keyrig.rules.plan import Function

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


def evidence_of(node: Node, scope: FlowScope) -> list[Store]:
    """The windows whose rows the condition asks for: those that it counts, or else all that it reads.

    A window that must stay empty is never evidence. A blackout must not keep a press of "abort" out of it.
    """
    counted = _counted(node, scope, True)
    unwanted = {store for store, wanted in counted if not wanted}
    stores = list(dict.fromkeys(store for store, wanted in counted if wanted))
    return stores or [store for store in scope.stores(node) if store not in unwanted]


def mark_measured(node: Node, scope: FlowScope, counts_too: bool = False) -> None:
    for leaf in leaves(node):
        if (found := scope.aggregate(leaf)) and (counts_too or found[1].function not in COUNTS):
            found[0].measured |= not all(intake.event.is_input for intake in found[0].intakes)


def need_of(node: Node, scope: FlowScope) -> Need | None:
    match _count_against_number(node, scope):
        case (store, function, ">=" | "=" | ">" as op, int(number)) if number + (op == ">") > 0:
            return Need(store, function == Function.DISTINCT, number + (op == ">"))
    return None


def _counted(node: Node, scope: FlowScope, wanted: bool) -> list[tuple[Store, bool]]:
    if isinstance(node, Unary) and node.op == "not":
        return _counted(node.operand, scope, not wanted)
    if isinstance(node, Binary) and node.op in ("and", "or"):
        return _counted(node.left, scope, wanted) + _counted(node.right, scope, wanted)
    if comparison := _count_against_number(node, scope):
        store, _, op, number = comparison
        return [(store, wanted != (op in ("<", "<=") or (op == "=" and number == 0)))]
    found = (scope.aggregate(leaf) for leaf in leaves(node))
    return [(each[0], wanted) for each in found if each and each[1].function in COUNTS]


def _count_against_number(node: Node, scope: FlowScope) -> tuple[Store, Function, str, object] | None:
    if isinstance(node, Binary) and node.op in _MIRRORED:
        for one, other, op in ((node.left, node.right, node.op), (node.right, node.left, _MIRRORED[node.op])):
            found = scope.aggregate(one)
            if found and found[1].function in COUNTS and isinstance(other, Literal):
                return found[0], found[1].function, op, other.value
    return None
