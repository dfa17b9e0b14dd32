"""What the monitors hold now, for the panel. Its size does not depend on how many instances there are."""

from itertools import islice
from typing import Any

from keyrig.rules import _core
from keyrig.rules.errors import Place
from keyrig.rules.languages.monitors.running.instances import Instance, Instances
from keyrig.rules.languages.monitors.running.values import shown

SHOWN_INSTANCES = 25  # of each monitor
SHOWN_PARTS = 12  # variables and listeners of an instance, and what one listener waits for
_LONGEST_CONTAINER = 50
_LONGEST_QUERY = 160


def view(loaded: list[Instances]) -> dict[str, Any]:
    contexts: dict[int, dict[str, Any]] = {}
    for instances in loaded:
        for instance in islice(instances.living, SHOWN_INSTANCES):
            context = instance.context
            entry = {"number": context.number, "name": context.name[:80], "public": context.public}
            contexts.setdefault(context.number, entry | {"instances": []})["instances"].append(
                _instance(instance)
            )
    return {
        "monitors": [{"name": each.monitor.name, "instances": len(each.living)} for each in loaded],
        "contexts": [contexts[number] for number in sorted(contexts)],
    }


def _instance(instance: Instance) -> dict[str, Any]:
    monitor, listeners = instance.siblings.monitor, instance.owner.listeners()
    queries = [node for node in instance.network.nodes if node.place] if instance.network else []
    variables = islice(zip(monitor.variables, instance.values, strict=True), SHOWN_PARTS)
    return {
        "monitor": monitor.name,
        "action": instance.action.rpartition(":")[2],
        "variables": {
            variable.name: f"{len(value):,} items" if _is_long(value) else shown(variable.type, value)
            for variable, value in variables
        },
        "listener_count": len(listeners),
        "listeners": [_listener(instance, listener) for listener in listeners[:SHOWN_PARTS]],
        "query_count": len(queries),
        "queries": [_query(node.place, node.results) for node in queries[:SHOWN_PARTS]],
    }


def _query(place: Place, results: int) -> dict[str, Any]:
    line = place.source.text.split("\n", place.line)[place.line - 1]
    text = line[place.column - 1 :][:_LONGEST_QUERY].rstrip(" {")
    return {"place": f"{place.source.name}:{place.line}", "text": text, "results": results}


def _is_long(value: object) -> bool:
    return isinstance(value, list | dict) and len(value) > _LONGEST_CONTAINER


def _listener(instance: Instance, listener: _core.Listener) -> dict[str, Any]:
    types = instance.siblings.run.runtime.catalog.types
    waiting = [
        {"due_ns": due_ns} if type < 0 else {"event": types[type].name}
        for type, due_ns in listener.waiting()[:SHOWN_PARTS]
    ]
    return {"fired": listener.fired, "waiting": waiting}
