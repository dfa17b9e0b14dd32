"""Puts into words why an attempt at an event expression ended without firing."""

from typing import Any

from keyrig.rules import plan
from keyrig.rules.durations import format_seconds
from keyrig.rules.expressions import STRICT, RuleError, formatter
from keyrig.rules.monitors.compiled import Site
from keyrig.rules.runtime import Runtime
from keyrig.rules.types import Type

OPS = {
    "=": plan.Op.EQ,
    "!=": plan.Op.NE,
    "<": plan.Op.LT,
    "<=": plan.Op.LE,
    ">": plan.Op.GT,
    ">=": plan.Op.GE,
}
JOINS: dict[str, type[plan.FollowedBy | plan.Or | plan.Xor | plan.And]] = {
    "->": plan.FollowedBy,
    "or": plan.Or,
    "xor": plan.Xor,
    "and": plan.And,
}
_SIGNS = {op: sign for sign, op in OPS.items()}
_WORDS = {join: word for word, join in JOINS.items()}
_LONGEST_VALUE = 200


def explain(
    runtime: Runtime, rule: str, site: Site, values: tuple[Any, ...], label: int, *events: list[Any] | None
) -> None:
    node = site.labelled[label]
    words = _Words(runtime, site, values)
    awaited = words.of(node.operand)
    if isinstance(node, plan.Within):
        cause = f"{awaited} did not come within {words.duration(node)}"
    else:
        cause = f"{awaited} came, which 'not' forbids"
    seen = [shown(type, event) for type, event in zip(site.slots, events, strict=True) if event is not None]
    context = f", after {' and '.join(seen)}" if seen else ""
    runtime.miss(rule, f"{cause}{context} ({site.place.source.name}:{site.place.line})")


def shown(type: Type, value: Any) -> str:
    """A value for people to read, cut short if it is long."""
    try:
        text = formatter(type, STRICT, quoted=True)(value)
    except (RuleError, RecursionError):
        return "..."
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


class _Words:
    """An event expression as text, with the values that one listener has."""

    def __init__(self, runtime: Runtime, site: Site, values: tuple[Any, ...]) -> None:
        self._types, self._late_texts, self._values = runtime.catalog.types, site.late_texts, values

    def of(self, node: plan.Pattern) -> str:
        match node:
            case plan.Template():
                tests = ", ".join(self._test(node, test) for test in node.tests)
                return f"{self._types[node.type].name}({tests})"
            case plan.Wait():
                return f"wait({self.duration(node)})"
            case plan.At():
                return "at(...)"
            case plan.Within():
                return f"{self.of(node.operand)} within({self.duration(node)})"
            case plan.Not() | plan.All():
                return f"{type(node).__name__.lower()} {self.of(node.operand)}"
        return f"({self.of(node.left)} {_WORDS[type(node)]} {self.of(node.right)})"

    def duration(self, node: plan.Wait | plan.Within) -> str:
        late = self._late_texts.get(node.late)
        return f"{late[0] if late else format_seconds(self._values[node.value])} s"

    def _test(self, node: plan.Template, test: plan.Test) -> str:
        field = self._types[node.type].fields[test.field]
        late = self._late_texts.get(node.late)
        value = late[test.value] if late else shown(field.type, self._values[test.value])
        return f"{field.name} {_SIGNS[test.op]} {value}"
