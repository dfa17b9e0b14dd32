"""Reads from conditions which rows make up an attempt, and which forbid one."""

from functools import partial

from keyrig.rules import plan
from keyrig.rules.counting import count_against_number, counts_in
from keyrig.rules.expressions import Node
from keyrig.rules.flows.scope import COUNTS, FlowScope
from keyrig.rules.flows.steps import Blackout, Need, Step, Store
from keyrig.rules.flows.syntax import leaves
from keyrig.rules.plan import Function


def counted_by(conditions: list[tuple[Node, FlowScope]]) -> dict[str, list[Store]]:
    """The `evidence` and `forbidding` of a step with these conditions."""
    counts = [each for node, scope in conditions for each in counts_in(node, partial(_count, scope))]
    return {
        name: list(dict.fromkeys(store for (store, _), more in counts if more == wanted))
        for name, wanted in (("evidence", True), ("forbidding", False))
    }


def evidence_of(node: Node, scope: FlowScope) -> list[Store]:
    """The windows whose rows a check asks for: those that it counts, or else all that it reads.

    A window that must stay empty is never evidence. A blackout must not keep a press of "abort" out of it.
    """
    counted = counted_by([(node, scope)])
    return counted["evidence"] or [
        store for store in scope.stores(node) if store not in counted["forbidding"]
    ]


def mark_measured(node: Node, scope: FlowScope, counts_too: bool = False) -> None:
    for leaf in leaves(node):
        if (found := scope.aggregate(leaf)) and (counts_too or found[1].function not in COUNTS):
            found[0].measured |= not all(intake.event.is_input for intake in found[0].intakes)


def mark_voided_by_loss(steps: list[Step]) -> None:
    """No order may span a loss, and no loss may lift a ban. What other steps want comes second."""
    decisive = [step for step in steps if step.orders or isinstance(step, Blackout)]
    bans = {store for step in decisive for store in step.forbidding}
    for step in steps:
        for store in step.evidence:
            store.voided_by_loss |= step in decisive or store not in bans


def need_of(node: Node, scope: FlowScope) -> Need | None:
    match count_against_number(node, partial(_count, scope)):
        case ((store, aggregate), ">=" | "=" | ">" as op, int(number)) if number + (op == ">") > 0:
            if aggregate.field < 0:  # attempts know rows, and not their values
                return Need(store, aggregate.function == Function.DISTINCT, number + (op == ">"))
    return None


def _count(scope: FlowScope, node: Node) -> tuple[Store, plan.Aggregate] | None:
    found = scope.aggregate(node)
    return found[:2] if found and found[1].function in COUNTS else None
