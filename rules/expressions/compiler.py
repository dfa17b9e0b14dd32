"""Checks the types of an expression and makes its code, in one pass."""

import ast
from functools import partial
from typing import Protocol

from keyrig.rules.errors import InputError, Place
from keyrig.rules.expressions import operators
from keyrig.rules.expressions.numbers import MAX_INTEGER, MIN_INTEGER, wrap
from keyrig.rules.expressions.operators import COMPARISONS, unless_null
from keyrig.rules.expressions.printing import formatter, limit_text
from keyrig.rules.expressions.tree import Binary, IsNull, Literal, Node, Unary
from keyrig.rules.expressions.typed import NOT_CONSTANT, NULL, Dialect, Typed, a, constant_value
from keyrig.rules.expressions.unit import Unit, call, compare, constant, located
from keyrig.rules.types import BOOLEAN, DATE, FLOAT, INTEGER, STRING, Type

MAX_DEPTH = 100  # operators, calls and brackets inside one another

_LITERAL_TYPES = {bool: BOOLEAN, int: INTEGER, float: FLOAT, str: STRING, type(None): NULL}
_NUMBERS = (INTEGER, FLOAT)


class Scope(Protocol):
    def resolve(self, node: Node, compiler: "Compiler", expected: Type | None) -> Typed:
        """Check a node that is neither a literal nor an operator. `expected` is only a hint."""


class Compiler:
    def __init__(self, unit: Unit, scope: Scope, dialect: Dialect) -> None:
        self.unit, self.scope, self.dialect = unit, scope, dialect
        self.long_text = unit.bind(limit_text)  # is handed each long string that `+` makes
        self._depth = 0

    def check(self, node: Node, expected: Type | None = None) -> Typed:
        if self._depth >= MAX_DEPTH:
            raise InputError(
                f"this expression is nested more than {MAX_DEPTH} deep", node.place, "Split it into parts."
            )
        self._depth += 1
        try:
            match node:
                case Literal():
                    typed = self._literal(node)
                case Unary():
                    typed = self._unary(node)
                case Binary():
                    typed = self._binary(node)
                case IsNull():
                    test = operators.is_(self._nan_as_null(self.check(node.operand)).code, None)
                    typed = Typed(ast.UnaryOp(ast.Not(), test) if node.negated else test, BOOLEAN)
                case _:
                    typed = self.scope.resolve(node, self, expected)
        finally:
            self._depth -= 1
        located(typed.code, node.place)
        return typed

    def expect(self, node: Node, type: Type, what: str) -> Typed:
        """Check an expression that must be of a type. `what` names the thing that needs it."""
        return self.convert(self.check(node, type), type, node.place, what)

    def convert(self, typed: Typed, type: Type, place: Place, what: str) -> Typed:
        if fitted := self._fit(typed, type, place):
            return fitted
        raise InputError(
            f"{what} needs {a(type)}, but this is {a(typed.type)}", place, self._remedy(typed.type, type)
        )

    def text(self, typed: Typed) -> ast.expr:
        """Code for the value as it prints."""
        if typed.type == STRING and not typed.nullable:
            return typed.code
        return call(self.unit.bind(formatter(typed.type, self.dialect)), typed.code)

    def comparison(self, op: str, left: Typed, right: Typed) -> Typed:
        left, right = self._nan_as_null(left), self._nan_as_null(right)
        return unless_null(self.unit, BOOLEAN, lambda x, y: compare(x, COMPARISONS[op](), y), left, right)

    def _nan_as_null(self, typed: Typed) -> Typed:
        value = constant_value(typed)
        if self.dialect.strict or typed.type != FLOAT or (value is not NOT_CONSTANT and value == value):
            return typed
        first, again = self.unit.keep(typed.code)
        return Typed(ast.IfExp(compare(first, ast.Eq(), again), again, constant(None)), FLOAT, nullable=True)

    def _fit(self, typed: Typed, type: Type, place: Place) -> Typed | None:
        if typed.type == type:
            return typed
        if self.dialect.strict:
            return None
        value = constant_value(typed)
        if typed.type == NULL:
            return Typed(typed.code, type, nullable=True)
        if (typed.type, type) == (INTEGER, FLOAT):
            if isinstance(value, int):
                return Typed(constant(float(value)), FLOAT)
            return unless_null(self.unit, FLOAT, partial(call, self.unit.bind(float)), typed)
        if type == DATE and isinstance(value, str):
            return Typed(self.unit.bind(_date(value, place)), DATE)
        return None

    def _remedy(self, found: Type, wanted: Type) -> str:
        if self.dialect.strict and wanted == STRING:
            return "Add .toString() to make a string of it."
        if self.dialect.strict and (found, wanted) == (INTEGER, FLOAT):
            return "Write a float with a point, as in 3.0, or add .toFloat()."
        if self.dialect.strict and (found, wanted) == (FLOAT, INTEGER):
            return "Add .round(), .floor() or .ceil() to make an integer of it."
        if wanted == BOOLEAN:
            return "Compare it with something, as in x > 0."
        if found == STRING and wanted in _NUMBERS:
            return "Write a number without quotes."
        return f"Put {a(wanted)} here."

    def _literal(self, node: Literal) -> Typed:
        literal_type = _LITERAL_TYPES.get(type(node.value))
        if literal_type is None:
            return Typed(self.unit.bind(node.value), DATE)
        if literal_type == INTEGER and not MIN_INTEGER <= node.value <= MAX_INTEGER:
            raise InputError(
                "this integer does not fit in 64 bits", node.place, "Write it with a point, as a float."
            )
        return Typed(constant(node.value), literal_type, nullable=node.value is None)

    def _unary(self, node: Unary) -> Typed:
        if node.op == "-" and isinstance(node.operand, Literal) and node.operand.value == -MIN_INTEGER:
            return self._literal(Literal(node.place, -node.operand.value))
        operand = self.check(node.operand)
        if node.op == "not":
            if self.dialect.strict and operand.type == INTEGER:
                return Typed(ast.UnaryOp(ast.Invert(), operand.code), INTEGER)
            operand = self.convert(operand, BOOLEAN, node.operand.place, "'not'")
            return unless_null(self.unit, BOOLEAN, partial(ast.UnaryOp, ast.Not()), operand)
        if operand.type not in (*_NUMBERS, NULL):
            raise InputError(
                f"'{node.op}' needs a number, but this is {a(operand.type)}", node.place, "Remove the sign."
            )
        if node.op == "+" or operand.type == NULL:
            return operand
        if (value := constant_value(operand)) not in (NOT_CONSTANT, None):
            return Typed(constant(wrap(-value) if operand.type == INTEGER else -value), operand.type)

        def negated(code: ast.expr) -> ast.expr:
            code = ast.UnaryOp(ast.USub(), code)
            return operators.wrapped(self.unit, code) if operand.type == INTEGER else code

        return unless_null(self.unit, operand.type, negated, operand)

    def _binary(self, node: Binary) -> Typed:
        # `a + b + c` leans left. Walking down that side lets a long text be joined in one step.
        chain = [node]
        while node.op == "+" and isinstance(chain[-1].left, Binary) and chain[-1].left.op == "+":
            chain.append(chain[-1].left)
        left = self.check(chain[-1].left)
        outer_depth = self._depth
        try:
            while chain:
                link = chain.pop()
                right = self.check(link.right, left.type)
                if link.op == "+" and STRING in (left.type, right.type):
                    parts = [(link, left), (link, right), *((n, self.check(n.right)) for n in chain[::-1])]
                    return self._join(parts)
                left = self._operate(link, left, right)
                located(left.code, link.place)
                self._depth += 1
        finally:
            self._depth = outer_depth
        return left

    def _join(self, parts: list[tuple[Binary, Typed]]) -> Typed:
        texts = []
        for node, part in parts:
            if part.type != STRING and self.dialect.strict:
                raise self._mismatch(node, STRING, part.type)
            texts.append(unless_null(self.unit, STRING, partial(self._text_of, part.type), part))
        return unless_null(self.unit, STRING, partial(operators.joined, self.unit, self.long_text), *texts)

    def _text_of(self, type: Type, code: ast.expr) -> ast.expr:
        return self.text(Typed(code, type))

    def _operate(self, node: Binary, left: Typed, right: Typed) -> Typed:
        op = node.op
        if op in ("and", "or", "xor"):
            return self._logical(node, left, right)
        if op in COMPARISONS and NULL in (left.type, right.type):
            raise InputError(
                "a comparison with null is never true", node.place, "Write IS NULL or IS NOT NULL."
            )
        if fitted := self._fit(right, left.type, node.right.place):
            right = fitted
        elif fitted := self._fit(left, right.type, node.left.place):
            left = fitted
        else:
            raise self._mismatch(node, left.type, right.type)
        type = left.type
        if op in ("=", "!=") or (op in COMPARISONS and type in (*_NUMBERS, STRING, DATE, BOOLEAN)):
            return self.comparison(op, left, right)
        if type == INTEGER or (type == FLOAT and op not in ("<<", ">>")):
            return unless_null(
                self.unit, type, partial(operators.arithmetic, self.unit, op, type), left, right
            )
        raise InputError(f"'{op}' does not work on {a(type)}", node.place, "Use it on numbers.")

    def _logical(self, node: Binary, left: Typed, right: Typed) -> Typed:
        if self.dialect.strict and left.type == right.type == INTEGER:
            bitwise = {"and": ast.BitAnd(), "or": ast.BitOr(), "xor": ast.BitXor()}[node.op]
            return Typed(ast.BinOp(left.code, bitwise, right.code), INTEGER)
        left = self.convert(left, BOOLEAN, node.left.place, f"'{node.op}'")
        right = self.convert(right, BOOLEAN, node.right.place, f"'{node.op}'")
        if node.op == "xor":
            return unless_null(self.unit, BOOLEAN, lambda x, y: compare(x, ast.NotEq(), y), left, right)
        return operators.logical(self.unit, node.op, left, right)

    def _mismatch(self, node: Binary, left: Type, right: Type) -> InputError:
        if {left, right} == set(_NUMBERS):
            hint = self._remedy(INTEGER, FLOAT)
        elif node.op == "+" and left == STRING:
            hint = self._remedy(right, STRING)
        elif STRING in (left, right) and {left, right} & set(_NUMBERS):
            hint = "Write a number without quotes, and text in quotes."
        else:
            hint = "Give both sides the same type."
        verb = "compare" if node.op in COMPARISONS else "combine"
        return InputError(f"'{node.op}' cannot {verb} {a(left)} and {a(right)}", node.place, hint)


def _date(text: str, place: Place) -> object:
    from keyrig.rules.dates import parse_date

    try:
        return parse_date(text)
    except ValueError:
        raise InputError(
            f"{text!r} is not a date", place, "Write it as '2030-03-01' or '2030-03-01 14:30:00'."
        ) from None
