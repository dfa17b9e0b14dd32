"""The phrases that explanations are made of."""

from collections.abc import Iterable
from typing import Any

from keyrig.rules.durations import format_seconds
from keyrig.rules.flows.steps import Clause, Part
from keyrig.rules.flows.windows import Windows
from keyrig.rules.types import EventType


def seconds(ns: int) -> str:
    """To the millisecond, unless that would make nothing of it."""
    return format_seconds(round(ns, -6) or ns)


def title(event: EventType) -> str:
    """An input as its label would read: Key A."""
    return event.name.replace("_", " ").title() if event.is_input else event.name


def listing(events: Iterable[EventType], word: str = "and") -> str:
    *others, final = dict.fromkeys(map(title, events))
    return f"{', '.join(others)} {word} {final}" if others else final


def were(events: Iterable[EventType]) -> str:
    """Such as "Key A was", or "Key A and Key B were"."""
    different = list(dict.fromkeys(events))
    return f"{listing(different)} {'were' if len(different) > 1 else 'was'}"


def not_true(windows: Windows, clause: Clause, verdict: bool | None, row: list[Any] | None = None) -> str:
    return f"{clause.text} was {'unknown' if verdict is None else 'false'}: {windows.values(clause, row)}"


def false_parts(windows: Windows, parts: Iterable[Part]) -> str:
    """The parts of a condition that the core does not find true now, with their values."""
    reasons = []
    for part in parts:
        verdict = windows.judge(part.condition(windows))
        if part.held and not verdict:
            reasons.append(f"{title(part.held)} was not {'known to be' if verdict is None else 'still'} held")
        elif not verdict:
            reasons.append(not_true(windows, part.clause, verdict))
    return "; ".join(reasons)
