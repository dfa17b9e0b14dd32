"""Says why a WHEN did not hold, from the very code that judged it."""

from collections.abc import Sequence
from typing import Any

from keyrig.rules.epl.compiled import Clause, Code
from keyrig.rules.epl.scope import PARAMETERS
from keyrig.rules.epl.spelling import spell, spell_value
from keyrig.rules.expressions import RuleError, Unit
from keyrig.rules.types import Type

_MOST_SHOWN = 8  # clauses in one explanation, and values in one clause


class Explainer:
    def __init__(self, clauses: Sequence[Clause], unit: Unit) -> None:
        self._clauses = [_Shown(clause, unit) for clause in clauses]

    def why_not(self, row: Any, tools: list[Any]) -> str:
        reasons, verdict = [], "unknown"
        for clause in self._clauses:
            try:
                if result := clause.judge(row, tools):
                    continue
            except RuleError:
                continue  # the rule never came this far, as an earlier clause had stopped it
            reasons.append(clause.reason(row, tools))
            verdict = "false" if result is False else verdict
        more = f"; and {len(reasons) - _MOST_SHOWN} more" if len(reasons) > _MOST_SHOWN else ""
        return f"WHEN was {verdict}: {'; '.join(reasons[:_MOST_SHOWN])}{more}"


class _Shown:
    def __init__(self, clause: Clause, unit: Unit) -> None:
        self.judge = clause.judge
        self._text = spell(clause.node)
        reads = {spell(read.node): read for read in clause.reads}
        self._values: list[tuple[str, Code, Type]] = [
            (label, unit.function(PARAMETERS, read.typed.code, read.node.place), read.typed.type)
            for label, read in list(reads.items())[:_MOST_SHOWN]
        ]

    def reason(self, row: Any, tools: list[Any]) -> str:
        values = []
        for label, read, of in self._values:
            try:
                values.append(f"{label} is {spell_value(read(row, tools), of)}")
            except RuleError:
                continue
        return f"it needs {self._text}" + (f", but {' and '.join(values)}" if values else "")
