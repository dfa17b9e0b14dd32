"""The local variables of one generated function."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from keyrig.rules.errors import InputError, Place
from keyrig.rules.languages.monitors.expressions import Unit
from keyrig.rules.plan.types import Type


class Local(Struct, frozen=True):
    generated: str  # its name in generated code, which no other variable has
    type: Type
    constant: bool = False


class Frame:
    """A listener's frame has the one around it as its parent, and gets copies of what it uses there."""

    def __init__(self, unit: Unit, parent: "Frame | None" = None, result: Type | None = None) -> None:
        self._unit, self.parent = unit, parent
        self.result = result  # what `return` gives; None in a listener
        self.captured: dict[str, None] = {}  # generated names, in the order first used
        self.loops = 0
        self.repeats = False  # it is the block of an `on all`
        self.assigned: set[str] = set()  # by now, on every way through the function
        self._blocks: list[dict[str, Local]] = [{}]

    @contextmanager
    def block(self) -> Iterator[None]:
        assigned = set(self.assigned)
        self._blocks.append({})
        yield
        self._blocks.pop()
        self.assigned = assigned

    def declare(self, name: str, type: Type, place: Place, constant: bool = False) -> Local:
        if name in self._blocks[-1]:
            raise InputError(f"'{name}' is already declared here", place, "Rename one of the two.")
        return self.adopt(name, Local(self._unit.fresh(name), type, constant))

    def adopt(self, name: str, local: Local) -> Local:
        self._blocks[-1][name] = local
        return local

    def find(self, name: str) -> Local | None:
        for block in reversed(self._blocks):
            if name in block:
                return block[name]
        local = self.parent.find(name) if self.parent else None
        if local:
            self.captured[local.generated] = None
        return local

    def is_copy(self, name: str) -> bool:
        return not any(name in block for block in self._blocks) and self.find(name) is not None

    def names(self) -> list[str]:
        own = [name for block in self._blocks for name in block if name[0] != "."]
        return own + (self.parent.names() if self.parent else [])


def as_target(code: ast.expr) -> ast.expr:
    """The same variable or item, to assign to."""
    if isinstance(code, ast.Subscript):
        return ast.Subscript(code.value, code.slice, ast.Store())
    assert isinstance(code, ast.Name)
    return ast.Name(code.id, ast.Store())
