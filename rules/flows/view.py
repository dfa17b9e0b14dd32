"""What a flow's steps hold now: as lines of the log for a tap, and as data for the panel."""

from functools import partial
from typing import TYPE_CHECKING, Any

from keyrig.rules.durations import format_seconds
from keyrig.rules.expressions import RuleError, formatter
from keyrig.rules.flows.steps import (
    COUNT_AT,
    Blackout,
    Check,
    Conflict,
    Step,
    Store,
    Stream,
    Value,
    keyed,
)
from keyrig.rules.records import Log
from keyrig.rules.types import EventType

if TYPE_CHECKING:
    from keyrig.rules.flows.running import Run

SHOWN_ROWS = 12
SHOWN_CHARACTERS = 200


def describe(event: EventType, fields: list[Any]) -> str:
    return formatter(event)(fields)[:SHOWN_CHARACTERS] if event.fields else event.name


class Taps:
    def __init__(self, run: "Run") -> None:
        self._run = run
        for step in run.steps:
            if step.tap and isinstance(step, Stream) and step.store:
                run.windows.on_enter[step.store].append(partial(self._moved, step, step.store, "entered"))
                run.windows.on_leave[step.store].append(partial(self._moved, step, step.store, "left"))

    def say(self, step: Step, text: str) -> None:
        run = self._run
        key = run.key(step.stores) if isinstance(step, Check | Value) else ()
        run.runtime.emit(Log(run.core.now_ns, f"{step.name}{list(key) or ''}: {text}", "TAP"))

    def passed(self, step: Step, event: EventType, fields: list[Any]) -> None:
        self.say(step, describe(event, fields))

    def _moved(self, step: Step, store: Store, verb: str, _: int, type: int, fields: list[Any]) -> None:
        run = self._run
        key = [fields[position] for position in store.group] or None
        count = run.windows[store.index].read(key)[COUNT_AT]
        text = f"{describe(run.runtime.catalog.types[type], fields)} {verb}; holds {count or 'nothing'}"
        if 0 < count <= SHOWN_ROWS and not key:
            rows = _rows(run, [store])["rows"]
            text += ": " + ", ".join(f"{row['text']} at {format_seconds(row['t_ns'])}" for row in rows)
        self.say(step, text)


def view(run: "Run") -> dict[str, Any]:
    return {
        "flow": run.flow.name,
        "file": run.flow.source.name,
        "running": run.owner.alive,
        "steps": [_step(run, step) for step in run.steps],
    }


def _step(run: "Run", step: Step) -> dict[str, Any]:
    shown: dict[str, Any] = {
        "name": step.name,
        "kind": type(step).__name__.lower(),
        "line": step.place.line,
        "from": step.sources,
        "blocked_by": [blocker.name for blocker in step.blockers],
        "settings": {key: _setting(value) for key, value in step.written.items()},
    }
    if not run.owner.alive:
        return shown
    if isinstance(step, Stream) and step.store:
        shown |= {"kind": "window", **_rows(run, [step.store])}
    elif isinstance(step, Conflict):
        shown |= _rows(run, step.members)
    try:
        shown |= _state(run, step)
    except RuleError as error:
        shown["error"] = str(error)
    return shown


def _state(run: "Run", step: Step) -> dict[str, Any]:
    state: dict[str, Any] = {}
    if check := run.checks.get(step):
        state = {"true": check.is_true, "fired": check.fired}
    if isinstance(step, Blackout):
        state["true"] = run.core.judge(run.conditions[step]) is not False
    elif isinstance(step, Value) and not keyed(step.stores):
        state["value"] = step.text(run.windows, None)[:SHOWN_CHARACTERS]
    elif isinstance(step, Check) and not keyed(step.stores):
        state["parts"] = [
            {
                "text": part.clause.text,
                "true": run.core.judge(part.condition(run.windows)),
                "values": run.windows.values(part.clause)[:SHOWN_CHARACTERS],
            }
            for part in step.parts
        ]
    return state


def _setting(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_setting(part)}" for key, part in value.items())
    if isinstance(value, list):
        return ", ".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _rows(run: "Run", stores: list[Store]) -> dict[str, Any]:
    windows, types = [run.windows[store.index] for store in stores], run.runtime.catalog.types
    count = sum(aggregates[COUNT_AT] for window in windows for _, aggregates in window.groups())
    rows = [row for window in windows for row in window.rows(SHOWN_ROWS)]
    return {
        "window_ns": stores[0].within_ns or None,
        "last": stores[0].last or None,
        "count": count,
        "rows": [
            {"t_ns": stamp, "name": types[type].name, "text": describe(types[type], fields)}
            for stamp, type, fields in sorted(rows, key=lambda row: row[0])[-SHOWN_ROWS:]
        ],
    }
