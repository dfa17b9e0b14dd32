"""Checks a flow's steps against each other and the catalog, and compiles them."""

from itertools import islice
from typing import Any

from msgspec.structs import replace

from keyrig.rules import plan
from keyrig.rules.catalog import Catalog
from keyrig.rules.errors import InputError, Place, did_you_mean, printable
from keyrig.rules.expressions import Binary, Call, IsNull, Member, Name, Node, Unary, Unit
from keyrig.rules.flows import tables
from keyrig.rules.flows.evidence import counted_by, evidence_of, mark_measured, mark_voided_by_loss, need_of
from keyrig.rules.flows.graph import find_reads, in_order, means_step
from keyrig.rules.flows.hours import parse_time_of_day
from keyrig.rules.flows.outputs import OutputWriter, split_verb
from keyrig.rules.flows.scope import FlowScope, shared_field
from keyrig.rules.flows.steps import (
    COUNT_AT,
    Blackout,
    Check,
    Conflict,
    Intake,
    Outputs,
    Part,
    Step,
    Store,
    Stream,
    Value,
    Wiring,
    keyed,
)
from keyrig.rules.flows.syntax import function_of, leaves, parse
from keyrig.rules.pushdown import conjunction, conjuncts
from keyrig.rules.types import BOOLEAN, EventType, Field

MAX_TERMS = 1000  # in one expression, once named values and the filters before it are filled in
MAX_IN_CONFLICT = 16

Routes = dict[EventType, Node | None]  # each type that comes out of a step, and the filter that it passed

_PERIODS = ({"from", "to"}, {"after", "for"}, {"while"}, {"unless"})


def wire(file: tables.FlowFile, catalog: Catalog) -> Wiring:
    return _Wirer(file, catalog).wire()


class _Wirer:
    def __init__(self, file: tables.FlowFile, catalog: Catalog) -> None:
        self._file, self._catalog, self._unit = file, catalog, Unit(file.source)
        self._reads = find_reads(file, catalog)
        self._steps: dict[str, Step] = {}
        self._stores: list[Store] = []
        self._windows: dict[str, Store | None] = dict.fromkeys(file.steps)
        self._routes: dict[str, Routes] = {}
        self._meanings: dict[str, Node] = {}  # of the steps whose names can stand in an expression
        self._announced: dict[str, tuple[EventType, list[Node]]] = {}
        self._heard: set[str] = set()
        self._scope = self._scope_of(None)

    def wire(self) -> Wiring:
        for name in in_order(self._file, self._reads, self._catalog):
            self._steps[name] = self._step(name, self._file.steps[name])
        # These may name any step, even one that comes of their own.
        for step in self._steps.values():
            self._link_back(step)
        ordering = [step for step in self._steps.values() if step.orders]
        for step in self._steps.values():
            step.rule = self._file.name if ordering == [step] else f"{self._file.name}.{step.name}"
            self._add_outputs(step)
            if isinstance(step, Stream):
                self._pass_on_blockers(step)
        mark_voided_by_loss(list(self._steps.values()))
        return Wiring(list(self._steps.values()), self._stores)

    def _step(self, name: str, table: tables.StepTable) -> Step:
        lines = self._file.items(name, "then") + self._file.items(name, "ended")
        common: dict[str, Any] = {
            "name": name,
            "place": self._file.place(name),
            "tap": table.tap,
            "orders": any(split_verb(line)[0] == "order" for line, _ in lines),
            "sources": list(self._reads[name]),
            "written": self._file.data[name],
        }
        match table:
            case tables.StreamTable():
                return self._stream(name, table, common)
            case tables.ValueTable():
                return self._value(name, common)
            case tables.CheckTable():
                return self._check(name, table, common)
            case tables.ConflictTable():
                return self._conflict(name, table, common)
        assert isinstance(table, tables.BlackoutTable)
        return self._blackout(name, table.blackout, common)

    def _stream(self, name: str, table: tables.StreamTable, common: dict[str, Any]) -> Stream:
        if not table.sources:
            raise self._file.error("'from' is empty", name, "from", hint="Name an input, event or step.")
        routes = self._union(name, self._file.items(name, "from"))
        if table.where is not None:
            fields = {field.name for event in routes for field in event.fields}
            where = _bounded(self._expand(parse(*self._file.items(name, "where")[0]), fields))
            routes = {event: _both(before, where) for event, before in routes.items()}
        self._routes[name] = routes
        intakes = self._intakes(routes, explained=bool(table.then))
        filters = [(where, self._scope_of(event)) for event, where in routes.items() if where]
        for each in filters:
            mark_measured(*each)
        common |= counted_by(filters)
        if table.window is None and table.last is None:
            for key in ("per", "together", "clear"):
                if getattr(table, key):
                    hint = 'Add `window = "1s"` or `last = 1`.'
                    raise self._file.error(f"'{key}' needs a window", name, key, hint=hint)
            return Stream(intakes, None, **common)
        within_ns = 0 if table.window is None else self._length(table.window, name, "window")
        store = self._windows[name] = self._store(name, intakes, within_ns, table.last or 0)
        key_fields = [shared_field(intakes, *item) for item in self._file.items(name, "per")]
        if any(getattr(field.type, "kind", "o") == "o" for field in key_fields):
            hint = "Use a field that is a boolean, integer, float or string."
            raise self._file.error("this field cannot be a key", name, "per", hint=hint)
        store.partition = tuple(dict.fromkeys(field.position for field in key_fields))
        store.group = () if table.together else store.partition
        return Stream(intakes, store, **common)

    def _value(self, name: str, common: dict[str, Any]) -> Value:
        scope = self._scope
        node = self._meanings[name] = self._expression(name, "value")
        typed = scope.compiler.check(node)
        stores = scope.stores(node)
        self._announce(name, stores, {"value": (Field("value", typed.type, nullable=True), node)})
        text = scope.function(scope.compiler.text(typed), node.place)
        return Value(scope.function(typed.code, node.place), text, stores, scope.inputs(node), **common)

    def _check(self, name: str, table: tables.CheckTable, common: dict[str, Any]) -> Check:
        scope, when = self._scope, self._expression(name, "when")
        scope.compiler.expect(when, BOOLEAN, "'when'")
        held = [Call(at, Name(at, "held"), (Name(at, text),)) for text, at in self._file.items(name, "held")]
        node = conjunction([when, *held]) or when
        parts = [
            Part(scope.condition(part, "'when'"), scope.clause(part), need_of(part, scope), scope.held(part))
            for part in conjuncts(node)
        ]
        stores = scope.stores(node)
        if not stores and not scope.inputs(node):
            hint = "Read a window, as in count(keys) >= 2, or an input, as in held(key_a)."
            raise InputError("this condition never changes", when.place, hint)
        mark_measured(node, scope)
        if not table.consume:
            self._meanings[name] = node
        self._announce(name, stores, {})
        common |= counted_by([(node, scope)]) | {"evidence": evidence_of(node, scope)}
        return Check(parts, stores, table.consume, **common)

    def _conflict(self, name: str, table: tables.ConflictTable, common: dict[str, Any]) -> Conflict:
        items = dict(self._file.items(name, "conflict"))
        if not 2 <= len(items) <= MAX_IN_CONFLICT:
            message = f"a conflict is between 2 to {MAX_IN_CONFLICT} different inputs, events or steps"
            raise self._file.error(message, name, "conflict", hint='Write, say, ["fire", "abort"].')
        within_ns = self._length(table.within, name, "within")
        members = [
            self._store(item[0], self._intakes(self._union(name, [item])), within_ns, 1)
            for item in items.items()
        ]
        self._announce(name, [], {})
        return Conflict(members, **common)

    def _blackout(self, name: str, period: tables.Period, common: dict[str, Any]) -> Blackout:
        keys = set(self._file.data[name]["blackout"])
        if keys not in _PERIODS:
            hint = "Give it `from` and `to`, or `after` and `for`, or `while`, or `unless`."
            raise self._file.error("this is not one kind of blackout", name, "blackout", hint=hint)
        if len(keys) == 1:
            node = self._expression(name, "blackout", key := keys.pop())
            self._scope.compiler.expect(node, BOOLEAN, f"'{key}'")
            self._scope.refuse_keyed(node, None)
            mark_measured(node, self._scope, counts_too=True)
            lasting = node if key == "while" else Unary(node.place, "not", node)
            common |= counted_by([(Unary(node.place, "not", lasting), self._scope)])
            common |= {"stores": self._scope.stores(node), "inputs": self._scope.inputs(node)}
            condition = self._scope.condition(lasting, key)
            return Blackout(condition, self._scope.clause(node), **common)
        if "after" in keys and not period.after:
            raise self._file.error(
                "'after' is empty", name, "blackout", "after", hint="Name an input or step."
            )
        length_ns = 0 if period.length is None else self._length(period.length, name, "blackout", "for")
        store = self._store(name, [Intake(self._catalog.private(name, ()))], length_ns, 1)
        step = Blackout(
            lambda windows: plan.Compare(windows[store.index], COUNT_AT, plan.Op.GT, 0), store=store, **common
        )
        if not length_ns:
            start, end = (
                parse_time_of_day(written, self._file.place(name, "blackout", key, value=True))
                for key, written in (("from", period.start), ("to", period.to))
            )
            if start == end:
                hint = 'For the whole day, write from = "00:00", to = "24:00".'
                raise self._file.error("this blackout ends as it starts", name, "blackout", "to", hint=hint)
            step.hours = (start, end)
        return step

    def _link_back(self, step: Step) -> None:
        name, items = step.name, self._file.items
        if isinstance(step, Stream) and step.store:
            step.store.cleared_by = self._intakes(self._union(name, items(name, "clear")))
            if step.store.last == 1 and not (step.store.within_ns or step.store.partition):
                endings = (each for i in step.intakes for each in self._catalog.feed_endings(i.event))
                step.store.cleared_by += [Intake(ending, (test,)) for ending, test in endings]
        elif isinstance(step, Blackout):
            after = items(name, "blackout", "after")
            step.after = [
                (self._step_named(item[0], name), intake)
                for item in after
                for intake in self._intakes(self._union(name, [item]))
            ]
            step.sources += [source for source, _ in after]
            self._block(step, "blocks", items(name, "blocks"))
        elif isinstance(step, Conflict) and (veto := step.written.get("veto")):
            self._block(step, "veto", [] if veto is True else items(name, "veto"))

    def _step_named(self, name: str, reader: str) -> Step | None:
        return self._steps[name] if means_step(name, reader, self._file, self._catalog) else None

    def _pass_on_blockers(self, step: Stream) -> None:
        """What stops all of a step's sources stops its outputs too, or an LED could light for no order."""
        sources = [self._step_named(name, step.name) for name, _ in self._file.items(step.name, "from")]
        first, *others = [source.blockers if isinstance(source, Stream) else [] for source in sources]
        step.blockers += [b for b in first if b not in step.blockers and all(b in each for each in others)]

    def _block(self, blocker: Blackout | Conflict, key: str, named: list[tuple[str, Place]]) -> None:
        choices = {
            name: step
            for name, step in self._steps.items()
            if isinstance(step, Check) or (isinstance(step, Stream | Value) and step.written.get("then"))
        }
        for name, place in named:
            if name not in choices:
                message = f"'{printable(name)}' is not a check or a step with `then`"
                raise InputError(message, place, did_you_mean(name, choices))
        targets = [choices[name] for name in dict(named)] or [s for s in choices.values() if s.orders]
        if not targets:
            raise self._file.error(
                f"'{blocker.name}' would stop nothing, since no step in this file makes an order",
                blocker.name,
                hint=f'Put it in the file of the rule, or name the steps to stop: {key} = ["a_step"].',
            )
        for target in targets:
            target.blockers.append(blocker)

    def _add_outputs(self, step: Step) -> None:
        then = self._file.items(step.name, "then")
        if isinstance(step, Stream):
            focused = [step.store] if step.store else []
            made = (self._outputs(step, then, self._scope_of(i.event), focused, "") for i in step.intakes)
            step.outputs = [outputs for outputs in made if outputs]
            return
        focused = step.stores if isinstance(step, Check | Value) else []
        text = step.name
        if isinstance(step, Value):
            text = f"{step.name} = {{{step.name}}}"
        elif isinstance(step, Conflict):
            text = f"conflict {step.name}"
        if store := keyed(focused):
            text += "".join(f" for {{{store.name}.{field.name}}}" for field in store.key_fields)
        step.then = self._outputs(step, then, self._scope, focused, text, announce=step.name in self._heard)
        ended = self._file.items(step.name, "ended")
        step.ended = self._outputs(step, ended, self._scope, focused, f"{text} ended")

    def _outputs(
        self,
        step: Step,
        lines: list[tuple[str, Place]],
        scope: FlowScope,
        focused: list[Store],
        text: str,
        announce: bool = False,
    ) -> Outputs | None:
        fields = {field.name for field in scope.event.fields} if scope.event else set()
        writer = OutputWriter(scope, lambda node: _bounded(self._expand(node, fields)), focused, text)
        for line in lines:
            writer.add(*line)
        if announce:
            writer.announce(*self._announced[step.name], step.place)
        return writer.finish(step.place)

    def _announce(self, name: str, stores: list[Store], values: dict[str, tuple[Field, Node]]) -> None:
        """Let other steps hear this one fire, as an event that carries its key."""
        place = self._file.place(name)
        if store := keyed(stores):
            if len({tuple(f.type for f in other.key_fields) for other in stores if other.group}) > 1:
                hint = "Give their `per` fields the same types, in the same order."
                raise InputError(f"the windows of '{name}' are kept by different keys", place, hint)
            window = Name(place, store.name)
            keys = {
                f.name: (replace(f, nullable=True), Member(place, window, f.name)) for f in store.key_fields
            }
            values = {**keys, **values}
        event = self._catalog.private(name, tuple(field for field, _ in values.values()))
        self._announced[name] = event, [node for _, node in values.values()]
        self._routes[name] = {event: None}

    def _union(self, reader: str, sources: list[tuple[str, Place]]) -> Routes:
        """An event that arrives by several ways is still one event."""
        routes: Routes = {}
        for name, place in sources:
            for event, where in self._source(reader, name, place).items():
                before = routes.setdefault(event, where)
                if before is not where:
                    routes[event] = _bounded(Binary(place, "or", before, where)) if before and where else None
        return routes

    def _source(self, reader: str, name: str, place: Place) -> Routes:
        catalog, feeds = self._catalog, self._catalog.setup.feeds
        if means_step(name, reader, self._file, catalog):
            if name not in self._routes:
                hint = 'Give it `then = "emit Began"`, and read Began.'
                raise InputError(f"blackout '{name}' makes no events", place, hint)
            self._heard.add(name)
            return self._routes[name]
        if event := catalog.find(name):
            return {event: None}
        if name in feeds:
            event = catalog.named[feeds[name].event]
            if sum(feed.event == event.name for feed in feeds.values()) > 1:
                hint = f'Write from = "{event.name}", and pick this feed by a field, with `where`.'
                raise InputError(f"feed '{name}' is one of several that send {event.name}", place, hint)
            return {event: None}
        if "," in name:
            raise InputError(f"'{printable(name)}' is more than one name", place, tables.as_list(name))
        names = [*catalog.setup.inputs, *self._file.steps, *feeds, *catalog.named]
        raise InputError(
            f"unknown step, input or event '{printable(name)}'",
            place,
            f"{did_you_mean(name, (n for n in names if n != reader))} "
            "A new input needs a pin in the config, and a new event a table with `fields`.",
        )

    def _intakes(self, routes: Routes, explained: bool = False) -> list[Intake]:
        return [self._scope_of(event).intake(where, explained) for event, where in routes.items()]

    def _scope_of(self, event: EventType | None) -> FlowScope:
        return FlowScope(self._unit, self._catalog, self._windows, event)

    def _store(self, name: str, intakes: list[Intake], within_ns: int, last: int) -> Store:
        count = plan.Aggregate(plan.Function.COUNT)
        self._stores.append(Store(len(self._stores), name, intakes, within_ns, last, aggregates=[count]))
        return self._stores[-1]

    def _length(self, length_ns: int, *path: str) -> int:
        if not length_ns:
            raise self._file.error(f"'{path[-1]}' must be more than zero", *path, hint='Write, say, "1s".')
        return int(length_ns)

    def _expression(self, *path: str) -> Node:
        return _bounded(self._expand(parse(*self._file.items(*path)[0]), set()))

    def _expand(self, node: Node, fields: set[str]) -> Node:
        """Put each named value or check in the place of its name."""
        match node:
            case Name() if node.name not in fields:
                return self._meanings.get(node.name, node)
            case Binary():
                return replace(
                    node, left=self._expand(node.left, fields), right=self._expand(node.right, fields)
                )
            case Unary() | IsNull():
                return replace(node, operand=self._expand(node.operand, fields))
            case Call() if function_of(node) == "abs":
                return replace(node, arguments=tuple(self._expand(part, fields) for part in node.arguments))
        return node


def _both(before: Node | None, where: Node) -> Node:
    return _bounded(Binary(where.place, "and", before, where)) if before else where


def _bounded(node: Node) -> Node:
    """Steps that each name the one before them twice would double an expression at every step."""
    if next(islice(leaves(node), MAX_TERMS, None), None):
        message = f"with the steps that it names, this expression has more than {MAX_TERMS} terms"
        raise InputError(message, node.place, "Simplify it.")
    return node
