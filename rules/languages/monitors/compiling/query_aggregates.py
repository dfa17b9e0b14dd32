"""The aggregate functions: which ones a file may use, what the core keeps for each, and what each gives."""

import ast
import math
from collections.abc import Callable

from keyrig.rules.errors import InputError, Place, did_you_mean
from keyrig.rules.languages.expressions.mistakes import a
from keyrig.rules.languages.expressions.tree import Binary, Call, Member, Node, dotted
from keyrig.rules.languages.monitors.compiling.generated import new_value
from keyrig.rules.languages.monitors.compiling.scope import ActionScope
from keyrig.rules.languages.monitors.expressions import Typed, call, constant
from keyrig.rules.languages.monitors.expressions.unit import compare
from keyrig.rules.languages.monitors.running.values import PRIMITIVES
from keyrig.rules.plan.aggregates import AGGREGATES, NUMBERS
from keyrig.rules.plan.specs import Function
from keyrig.rules.plan.types import BOOLEAN, FLOAT, INTEGER, Type
from keyrig.rules.plan.unknown import UNKNOWN

PACKAGE = "com.apama.aggregates."


# Apama's name for each aggregate of the plan's table.
_SIMPLE = {
    {"distinct": "countUnique"}.get(name, name): kind for name, kind in AGGREGATES.items() if name != "count"
}
NAMES = (*_SIMPLE, "count", "stddev2", "wavg")
_LEFT_OUT = {
    "nth": "Use first() or last().",
    "prior": "Use first() over `retain 2`, or `select rstream`.",
    "percentile": "Keep the values in a sequence, and sort it.",
}

# Has the core keep a function of an argument, or with None of the rows, and gives the code that reads it.
Keep = Callable[[Function, Node | None], ast.expr]


def check_known(name: str, place: Place) -> None:
    if name in _LEFT_OUT:
        raise InputError(f"the aggregate {name} is not supported", place, _LEFT_OUT[name])
    if name not in NAMES:
        raise InputError(f"there is no aggregate named '{name}'", place, did_you_mean(name, NAMES))


def name_of(scope: ActionScope, node: Node) -> str | None:
    """The aggregate that this node calls, if any."""
    if not (isinstance(node, Call) and (name := dotted(node.callee))):
        return None
    if name.startswith(PACKAGE) or any(using.name == PACKAGE + name for using in scope.home.file.usings):
        check_known(name := name.removeprefix(PACKAGE), node.place)
        return name
    if name in (*NAMES, *_LEFT_OUT) and name not in scope.home.actions and not scope.home.find_type(name):
        check_known(name, node.place)
        hint = f"Put `using {PACKAGE}{name};` at the top of the file."
        raise InputError(f"this file does not use the aggregate {name}", node.place, hint)
    return None


def misplaced(name: str, place: Place) -> InputError:
    hint = "Put it in the 'select' or 'having' of a query, and not inside another aggregate."
    return InputError(f"the aggregate {name} cannot be used here", place, hint)


def is_simple(name: str, node: Call) -> bool:
    """Whether the core's own value is the result, while there are rows."""
    return name in _SIMPLE or (name == "count" and not node.arguments)


def check(scope: ActionScope, name: str, node: Call, type_of: Callable[[Node], Type], keep: Keep) -> Typed:
    unit, arguments = scope.unit, node.arguments
    if name == "count" and not arguments:
        return Typed(keep(Function.COUNT, None), INTEGER)
    if len(arguments) != (wanted := 2 if name == "wavg" else 1):
        written = {"wavg": "value, weight", "count": ") or count(condition"}.get(name, "value")
        message = f"{name} takes {wanted} value{'s' * (wanted > 1)}, not {len(arguments)}"
        raise InputError(message, node.place, f"Write {name}({written}).")

    def taken(argument: Node, allowed: tuple[Type, ...] | None) -> Type:
        type = type_of(argument)
        if allowed and type not in allowed:
            message = f"{name} needs {' or '.join(map(a, allowed))}, but this is {a(type)}"
            hint = "To count all items, write count()." if name == "count" else "Give it a field that is one."
            raise InputError(message, argument.place, hint)
        return type

    if name == "count":
        taken(arguments[0], (BOOLEAN,))
        return Typed(keep(Function.SUM, Tally(node.place, arguments[0])), INTEGER)
    if name == "stddev2":
        taken(arguments[0], NUMBERS)
        parts = keep(Function.STDDEV, arguments[0]), keep(Function.COUNT, arguments[0])
        return Typed(call(unit.bind(_of_a_sample), *parts), FLOAT)
    if name == "wavg":
        value, weight = (each if taken(each, NUMBERS) == FLOAT else _to_float(each) for each in arguments)
        parts = keep(Function.SUM, Binary(node.place, "*", value, weight)), keep(Function.SUM, weight)
        return Typed(call(unit.bind(_ratio), *parts), FLOAT)
    simple = _SIMPLE[name]
    type = taken(arguments[0], simple.takes)
    type = simple.gives or type
    code = keep(simple.kept, arguments[0])
    if simple.kept == Function.SUM:
        # To the core, a sum of no values is the integer 0.
        return Typed(ast.BinOp(code, ast.Mult(), constant(1.0)) if type == FLOAT else code, type)
    if type in PRIMITIVES:
        return Typed(code, type)
    first, again = unit.keep(code)
    return Typed(ast.IfExp(compare(first, ast.Is(), unit.bind(UNKNOWN)), new_value(unit, type), again), type)


class Tally(Node, frozen=True):
    """1 where a condition holds, and otherwise 0."""

    condition: Node


def _to_float(node: Node) -> Node:
    return Call(node.place, Member(node.place, node, "toFloat"), ())


# Multiplying NaN by an unknown value gives that value.


def _of_a_sample(deviation: float, count: int) -> float:
    return deviation * math.sqrt(count / (count - 1)) if count > 1 else math.nan * count


def _ratio(weighted: float, weights: float) -> float:
    return weighted / weights if weights else math.nan * weights
