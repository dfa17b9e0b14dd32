"""Puts into words why an attempt at an event expression ended without firing."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from keyrig.rules import _core, plan
from keyrig.rules.durations import SECOND_NS, format_seconds
from keyrig.rules.expressions import STRICT, RuleError, formatter
from keyrig.rules.monitors.compiled import Site
from keyrig.rules.runtime import Runtime
from keyrig.rules.types import Type

if TYPE_CHECKING:
    from keyrig.rules.monitors.instance import Instance

# After a `within` has run out, its event is awaited for as long again, to say how late it was.
LONGEST_WAIT_NS = 3 * SECOND_NS
MAX_UNDECIDED = 1_000  # further misses are told at once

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


Late = Callable[..., Sequence[Any]]  # gives the values of a late node, from the events matched so far
Conclude = Callable[[int | None], None]  # is told how late the event came, if it did


class Misses:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._core = runtime, runtime.core
        self._watches: dict[tuple[str, int], _core.Pattern] = {}
        self._undecided: dict[_core.Owner, Conclude] = {}
        runtime.on_finish.append(self._finish)

    def explain(
        self,
        instance: "Instance",
        site: Site,
        values: tuple[Any, ...],
        late: Late | None,
        label: int,
        *events: list[Any] | None,
    ) -> None:
        node = site.labelled[label]

        def values_of(part: plan.Template | plan.Wait | plan.Within) -> Sequence[Any] | None:
            if part.late < 0:
                return values
            return late(part.late, *events) if late and part.late in site.repeatable else None

        words = _Words(self._runtime, site, values_of)
        awaited = words.of(node.operand)
        pairs = zip(site.slots, events, strict=True)
        seen = " and ".join(shown(type, event) for type, event in pairs if event is not None)
        ending = f"{', after ' * bool(seen)}{seen} ({site.place.source.name}:{site.place.line})"
        miss = partial(self._runtime.miss, instance.family.monitor.name)
        if isinstance(node, plan.Not):
            miss(f"{awaited} came, which 'not' forbids{ending}")
            return
        limit = words.duration(node)

        def conclude(late_ns: int | None) -> None:
            if late_ns is None:
                miss(f"{awaited} did not come within {limit}{ending}")
            else:
                how = f"{format_seconds(late_ns)} s" if late_ns else "just"
                miss(f"{awaited} came {how} too late to be within {limit}{ending}", late_ns)

        template, durations = node.operand, values_of(node)
        if isinstance(template, plan.Template) and durations and len(self._undecided) < MAX_UNDECIDED:
            tested = values_of(template)
            if tested is not None and template.mode != plan.Mode.UNMATCHED:
                wait_ns = min(durations[node.value], LONGEST_WAIT_NS)
                self._wait(instance, self._watch(site, label, template), [wait_ns, *tested], conclude)
                return
        conclude(None)

    def _watch(self, site: Site, label: int, template: plan.Template) -> _core.Pattern:
        """Its duration comes first among its values. `completed` takes nothing from an `unmatched`."""
        if (site.name, label) not in self._watches:
            tests = tuple(replace(test, value=test.value + 1) for test in template.tests)
            watch = plan.Within(plan.Template(template.type, tests, mode=plan.Mode.COMPLETED), 0, label=0)
            self._watches[site.name, label] = self._core.pattern(watch, 0)
        return self._watches[site.name, label]

    def _wait(
        self, instance: "Instance", watch: _core.Pattern, values: list[Any], conclude: Conclude
    ) -> None:
        """In case the event is only late. The listener has its own owner, so that the instance can end."""
        assert instance.context.in_core
        if instance.context is not instance.family.run.main:
            # It may be in a worker, which is not told when the run ends, so nothing may be left unsaid.
            conclude(None)
            conclude = partial(_only_if_late, conclude)
        owner, deadline_ns = self._core.owner(instance.context.in_core, None), self._core.now_ns
        self._undecided[owner] = conclude
        owner.listen(
            watch,
            values,
            lambda: self._decide(owner, self._core.now_ns - deadline_ns),
            None,
            lambda _: self._decide(owner, None),
        )

    def _decide(self, owner: _core.Owner, late_ns: int | None) -> None:
        owner.end()
        self._undecided.pop(owner)(late_ns)

    def _finish(self) -> None:
        for owner in list(self._undecided):
            self._decide(owner, None)


def _only_if_late(conclude: Conclude, late_ns: int | None) -> None:
    if late_ns is not None:
        conclude(late_ns)


def shown(type: Type, value: Any) -> str:
    """A value for people to read, cut short if it is long."""
    try:
        text = formatter(type, STRICT, quoted=True)(value)
    except (RuleError, RecursionError):
        return "..."
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


class _Words:
    """An event expression as text, with the values that one listener has."""

    def __init__(
        self, runtime: Runtime, site: Site, values_of: Callable[[Any], Sequence[Any] | None]
    ) -> None:
        self._types, self._late_texts, self._values_of = runtime.catalog.types, site.late_texts, values_of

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
        values = self._values_of(node)
        return f"{format_seconds(values[node.value]) if values else self._late_texts[node.late][0]} s"

    def _test(self, node: plan.Template, test: plan.Test) -> str:
        field = self._types[node.type].fields[test.field]
        values = self._values_of(node)
        value = shown(field.type, values[test.value]) if values else self._late_texts[node.late][test.value]
        return f"{field.name} {_SIGNS[test.op]} {value}"
