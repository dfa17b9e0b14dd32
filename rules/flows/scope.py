"""What the names in a flow's expressions mean, and how much of an expression the core can take."""

import ast
from collections.abc import Mapping
from functools import partial
from typing import Any

from keyrig.rules import _core, plan
from keyrig.rules.catalog import Catalog
from keyrig.rules.errors import InputError, Place, did_you_mean
from keyrig.rules.expressions import (
    SQL,
    Call,
    Compiler,
    Literal,
    Member,
    Name,
    Node,
    Typed,
    Unit,
    call,
    constant,
    dotted,
    item,
    load,
)
from keyrig.rules.expressions.operators import unless_null
from keyrig.rules.flows.steps import Clause, Compiled, Intake, Store
from keyrig.rules.flows.syntax import function_of, leaves, show
from keyrig.rules.plan import Function
from keyrig.rules.pushdown import Column, Level, Reading, Recipe, condition_of, conjunction, conjuncts, split
from keyrig.rules.types import BOOLEAN, FLOAT, INTEGER, SCALARS, EventType, Type

AGGREGATES = {function.name.lower(): function for function in Function} | {"avg": Function.MEAN}
COUNTS = (Function.COUNT, Function.DISTINCT)


def attribute(code: ast.expr, name: str) -> ast.expr:
    return ast.Attribute(code, name, ast.Load())


def shared_field(intakes: list[Intake], name: str, place: Place) -> Column:
    """A field that every event in a window has, in the same position."""
    columns = {_column(intake.event, name, place) for intake in intakes}
    if len(columns) > 1:
        raise InputError(
            f"'{name}' differs in type or position among {', '.join(i.event.name for i in intakes)}",
            place,
            "Give each of these events a window of its own.",
        )
    return columns.pop()


def _column(event: EventType, name: str, place: Place) -> Column:
    position = event.position(name)
    if position is None:
        hint = did_you_mean(name, (field.name for field in event.fields)) or "It has no fields at all."
        raise InputError(f"{event.name} has no field '{name}'", place, hint)
    return Column(position, event.fields[position].type)


class FlowScope:
    """`windows` has every step by name, with None for one that is not a window."""

    def __init__(
        self, unit: Unit, catalog: Catalog, windows: Mapping[str, Store | None], event: EventType | None
    ) -> None:
        self.unit, self.catalog, self.event = unit, catalog, event
        self._windows = windows
        self._texts: dict[Node, Compiled] = {}
        self.compiler = Compiler(unit, self, SQL)

    def function(self, code: ast.expr, place: Place) -> Compiled:
        return self.unit.function(["windows", "row"], code, place)

    def intake(self, where: Node | None, explained: bool) -> Intake:
        assert self.event
        if where is None:
            return Intake(self.event)
        whole = self._test(where, "'where'")
        self.refuse_keyed(where, None)
        tests, rest = split(where, self.compiler, self._column)
        parts = [(part, condition_of(part, self.compiler, self.operand)) for part in conjuncts(rest or where)]
        remainder = conjunction([part for part, guard in parts if rest and not guard])
        return Intake(
            self.event,
            tests,
            tuple(guard for _, guard in parts if rest and guard),
            self._test(remainder, "'where'") if remainder else None,
            whole if explained else None,
            self.clause(where) if explained else None,
        )

    def condition(self, node: Node, what: str) -> Recipe:
        self.compiler.expect(node, BOOLEAN, what)
        recipe = condition_of(node, self.compiler, self.operand, self._ask)
        assert recipe
        return recipe

    def clause(self, node: Node) -> Clause:
        named = {show(leaf): leaf for leaf in leaves(node) if not isinstance(leaf, Literal)}
        return Clause(show(node), {text: partial(self._text_later, leaf) for text, leaf in named.items()})

    def stores(self, node: Node) -> list[Store]:
        return list(dict.fromkeys(found[0] for leaf in leaves(node) if (found := self.aggregate(leaf))))

    def inputs(self, node: Node) -> list[int]:
        return list(dict.fromkeys(held.number for leaf in leaves(node) if (held := self.held(leaf))))

    def refuse_keyed(self, node: Node, allowed: list[Store] | None) -> None:
        """A window that is kept per key can be read only where it is clear which key is meant."""
        for store in self.stores(node):
            if store.group and store not in (allowed or ()):
                raise InputError(
                    f"'{store.name}' is kept per key, and nothing here says which key",
                    node.place,
                    "Read it in a check's `when`, or add `together = true` to it to read all keys as one.",
                )

    def resolve(self, node: Node, compiler: Compiler, expected: Type | None) -> Typed:
        if self.event and (column := self._column(node)):
            field = self.event.fields[column.position]
            return Typed(item(load("row"), column.position), field.type, field.nullable)
        if held := self.held(node):
            level = attribute(load("windows"), "level")
            return Typed(call(level, constant(held.number)), BOOLEAN, nullable=True)
        if found := self.aggregate(node):
            store, aggregate, type = found
            window = item(load("windows"), store.index)
            if _is_key(node, store, aggregate):
                at = constant(store.group.index(aggregate.field))
                return Typed(call(self.unit.bind(_key_part), window, at), type, nullable=True)
            code = item(call(attribute(window, "read")), store.position(aggregate))
            return Typed(code, type, nullable=aggregate.function not in (*COUNTS, Function.SUM))
        if isinstance(node, Call) and function_of(node) == "abs" and len(node.arguments) == 1:
            number = compiler.check(node.arguments[0])
            if number.type != INTEGER:
                number = compiler.convert(number, FLOAT, node.place, "abs")
            return unless_null(self.unit, number.type, partial(call, self.unit.bind(abs)), number)
        raise self._unknown(node)

    def operand(self, node: Node) -> Reading | Level | None:
        if held := self.held(node):
            return Level(held.number)
        if (found := self.aggregate(node)) and not _is_key(node, *found[:2]):
            store, aggregate, type = found
            return Reading(store.index, store.position(aggregate), type)
        return None

    def held(self, node: Node) -> EventType | None:
        """The input in `held(key_a)`, or in plain `key_a`."""
        inputs = self.catalog.setup.inputs
        if isinstance(node, Call) and function_of(node) == "held":
            name = ", ".join(map(show, node.arguments))
            if name not in inputs:
                raise InputError(f"'{name}' is not an input", node.place, did_you_mean(name, inputs))
            return self.catalog.named[name]
        if isinstance(node, Name) and node.name in inputs and node.name not in self._windows:
            return None if self._column(node) else self.catalog.named[node.name]
        return None

    def aggregate(self, node: Node) -> tuple[Store, plan.Aggregate, Type] | None:
        """What `mean(oven.temperature)` reads. Plain `oven.temperature` is the last such value."""
        if isinstance(node, Member) and dotted(node.target) in self._windows and not self._column(node):
            return self._aggregate(Function.LAST, node)
        if isinstance(node, Call) and (name := function_of(node)) in AGGREGATES:
            if len(node.arguments) != 1:
                raise InputError(f"{name} takes one window", node.place, f"Write {name}(a_step.a_field).")
            return self._aggregate(AGGREGATES[name], node.arguments[0])
        return None

    def _aggregate(self, function: Function, argument: Node) -> tuple[Store, plan.Aggregate, Type]:
        name, place = function.name.lower(), argument.place
        store = self._store(argument.target if isinstance(argument, Member) else argument)
        if not isinstance(argument, Member):
            if function not in COUNTS:
                raise InputError(f"{name} needs a field", place, f"Write {name}({store.name}.a_field).")
            return store, plan.Aggregate(function), INTEGER
        column = shared_field(store.intakes, argument.name, place)
        if function == Function.DISTINCT and column.type not in SCALARS.values():
            hint = "Use a field that is a boolean, integer, float or string."
            raise InputError(f"distinct cannot compare values of type {column.type}", place, hint)
        numeric = function not in (*COUNTS, Function.FIRST, Function.LAST)
        if numeric and column.type not in (INTEGER, FLOAT):
            raise InputError(
                f"{name} needs numbers, but '{argument.name}' is of type {column.type}",
                place,
                "Use count, first or last on it.",
            )
        types = dict.fromkeys(COUNTS, INTEGER) | {Function.MEAN: FLOAT, Function.STDDEV: FLOAT}
        return store, plan.Aggregate(function, column.position), types.get(function, column.type)

    def _store(self, node: Node) -> Store:
        name = show(node)
        if store := self._windows.get(name):
            return store
        if name in self._windows or self.catalog.find(name):
            raise InputError(
                f"'{name}' is not a window, so it holds nothing",
                node.place,
                'Name a step that has `from` and also `window = "1s"` or `last = 1`.',
            )
        raise InputError(f"unknown step '{name}'", node.place, did_you_mean(name, self._windows))

    def _column(self, node: Node) -> Column | None:
        if self.event is None or not isinstance(node, Name | Member):
            return None
        if isinstance(node, Member):
            own = dotted(node.target) == self.event.name and not self._windows.get(self.event.name)
            return _column(self.event, node.name, node.place) if own else None
        return None if self.event.position(node.name) is None else _column(self.event, node.name, node.place)

    def _unknown(self, node: Node) -> InputError:
        if (function := function_of(node)) is not None:
            choices = [*AGGREGATES, "held", "abs"]
            return InputError(f"unknown function '{function}'", node.place, did_you_mean(function, choices))
        name = show(node.target if isinstance(node, Member) else node)
        if self.event and isinstance(node, Name):
            _column(self.event, name, node.place)
        if name in self._windows or self.catalog.find(name):
            hint = f"Write count({name}) or last({name}.a_field), of a step that has a window."
            return InputError(f"'{name}' has no value by itself", node.place, hint)
        names = [*self._windows, *self.catalog.setup.inputs]
        return InputError(f"unknown step '{name}'", node.place, did_you_mean(name, names))

    def _test(self, node: Node, what: str) -> Compiled:
        return self.function(self.compiler.expect(node, BOOLEAN, what).code, node.place)

    def _ask(self, node: Node) -> Recipe:
        test, stores, inputs = self._test(node, "this"), self.stores(node), tuple(self.inputs(node))

        def recipe(windows: Any) -> plan.Condition:
            read = tuple(windows[store.index] for store in stores)
            return plan.Ask(partial(test, windows, None), read, inputs)

        return recipe

    def _text_later(self, node: Node, windows: Any, row: Any) -> str:
        """Most runs explain nothing, so these are compiled at their first use."""
        if node not in self._texts:
            self._texts[node] = self.function(self.compiler.text(self.compiler.check(node)), node.place)
        return str(self._texts[node](windows, row))


def _is_key(node: Node, store: Store, aggregate: plan.Aggregate) -> bool:
    return isinstance(node, Member) and aggregate.field in store.group


def _key_part(window: _core.Window, position: int) -> Any:
    """Unlike the last value of that field, the key is still known when its rows have left."""
    key = window.key()
    return key[position] if key else None
