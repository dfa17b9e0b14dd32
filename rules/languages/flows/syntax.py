"""Reads a flow's expressions into the shared tree.

Python's own parser does the work, because loading a grammar would double the start-up time. It is
shown only the operators: every name, number and text stands as `_`, so Python's keywords, escapes
and number forms play no part.
"""

import ast
import re
from collections.abc import Iterator

from keyrig.rules.errors import InputError, Place, printable
from keyrig.rules.languages.expressions.tree import (
    Binary,
    Call,
    IsNull,
    Literal,
    Member,
    Name,
    Node,
    Unary,
    dotted,
)
from keyrig.rules.plan.functions import CALLABLE
from keyrig.rules.plan.printing import formatter
from keyrig.rules.plan.types import BOOLEAN, FLOAT

MAX_TOKENS = 400

_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|\w+|[<>=!]=|<>|\S""")
_WIDTH = 4  # of each token as Python sees it, so that a column leads back to its token
_SIGNS = "and or not is == != < <= > >= + - * / % ( ) , ."
_IN_PYTHON = {sign: sign for sign in _SIGNS.split()} | {"=": "==", "<>": "!="}
_WORDS = {"true": True, "false": False, "null": None}
_OPERATORS: dict[type, str] = {
    ast.And: "and", ast.Or: "or", ast.Not: "not", ast.USub: "-", ast.UAdd: "+",
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Mod: "%",
    ast.Eq: "=", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}  # fmt: skip
_LOOSEST_FIRST = ("or", "and", "not", "= != < <= > >=", "+ -", "* / %")
_RANK = {op: rank for rank, ops in enumerate(_LOOSEST_FIRST) for op in ops.split()}
_EXAMPLE = "Write something like: count(keys) >= 2 and last(oven.temperature) < 40"
_REMEDIES = {"&": "Write and.", "|": "Write or.", "!": "Write not.", "'": "End the text with a quote."}


def parse(text: str, place: Place) -> Node:
    """`place` is where the text begins."""
    return _Parser(text, place).parse()


def moved(place: Place, passed: str) -> Place:
    """The place that comes after some text."""
    if "\n" in passed:
        return Place(place.source, place.line + passed.count("\n"), len(passed) - passed.rindex("\n"))
    return Place(place.source, place.line, place.column + len(passed))


def function_of(node: Node) -> str | None:
    return (dotted(node.callee) or "").lower() if isinstance(node, Call) else None


def leaves(node: Node) -> Iterator[Node]:
    """The names, aggregates and literals of an expression, from left to right."""
    pending = [node]
    while pending:
        match pending.pop():
            case Binary(left=left, right=right):
                pending += [right, left]
            case Unary(operand=operand) | IsNull(operand=operand):
                pending.append(operand)
            case Call() as call if function_of(call) in CALLABLE:
                pending += call.arguments
            case leaf:
                yield leaf


def show(node: Node, outer_rank: int = 0) -> str:
    """An expression as text, for explanations and the panel."""
    match node:
        case Binary(op=op):
            rank, text = _RANK[op], f"{show(node.left, _RANK[op])} {op} {show(node.right, _RANK[op] + 1)}"
        case Unary(op=op):
            rank, text = _RANK[op], f"{'not ' if op == 'not' else op}{show(node.operand, len(_RANK))}"
        case IsNull():
            rank, text = _RANK["="], f"{show(node.operand, _RANK['+'])} is {'not ' * node.negated}null"
        case Call():
            return f"{show(node.callee)}({', '.join(map(show, node.arguments))})"
        case Literal(value=value):
            return repr(value) if isinstance(value, str) else _show_word_or_number(value)
        case _:
            return dotted(node) or "..."
    return f"({text})" if rank < outer_rank else text


def _show_word_or_number(value: object) -> str:
    return formatter(BOOLEAN if isinstance(value, bool) else FLOAT)(value)


class _Parser:
    def __init__(self, text: str, place: Place) -> None:
        self._text, self._start = text, place
        self._tokens = list(_TOKEN.finditer(text))

    def parse(self) -> Node:
        if len(self._tokens) > MAX_TOKENS:
            raise InputError(
                f"an expression may have at most {MAX_TOKENS} words and signs",
                self._start,
                "Give a part of it a name, as a step with `value`.",
            )
        code = "".join(self._for_python(at).ljust(_WIDTH) for at in range(len(self._tokens)))
        try:
            return self._convert(ast.parse(code, mode="eval").body)
        except SyntaxError as error:
            if "never closed" in error.msg:
                raise InputError("this bracket is never closed", self._at(error), "Add a ).") from None
            raise InputError("cannot read the expression here", self._at(error), _EXAMPLE) from None

    def _for_python(self, at: int) -> str:
        token = self._tokens[at][0]
        if token.lower() in _IN_PYTHON:
            return _IN_PYTHON[token.lower()]
        if len(token) == 1 and not (token.isidentifier() or token in "0123456789"):
            hint = _REMEDIES.get(token.replace('"', "'"), _EXAMPLE)
            raise InputError(f"'{printable(token)}' has no meaning here", self._place(at), hint)
        return "_"

    def _at(self, error: SyntaxError) -> Place:
        return self._place((error.offset - 1) // _WIDTH if error.offset else len(self._tokens))

    def _place(self, at: int) -> Place:
        return moved(self._start, self._text[: self._tokens[at].start() if at < len(self._tokens) else None])

    def _convert(self, node: ast.expr) -> Node:
        at = node.col_offset // _WIDTH
        place = self._place(at)
        match node:
            case ast.Name():
                return _operand(self._tokens[at][0], place)
            case ast.Attribute(end_col_offset=int(end)):
                return Member(place, self._convert(node.value), self._tokens[(end - 1) // _WIDTH][0])
            case ast.Call(keywords=[]):
                return Call(place, self._convert(node.func), tuple(map(self._convert, node.args)))
            case ast.UnaryOp():
                return Unary(place, _OPERATORS[type(node.op)], self._convert(node.operand))
            case ast.BinOp():
                left, right = self._convert(node.left), self._convert(node.right)
                return Binary(place, _OPERATORS[type(node.op)], left, right)
            case ast.BoolOp():
                return _chain(_OPERATORS[type(node.op)], list(map(self._convert, node.values)))
            case ast.Compare():  # 1 < x < 5 means what it does in mathematics
                sides = list(map(self._convert, [node.left, *node.comparators]))
                return _chain("and", list(map(_compare, node.ops, sides, sides[1:])))
        raise InputError("cannot read the expression here", place, _EXAMPLE)


def _operand(token: str, place: Place) -> Node:
    if token[0] in "'\"":
        return Literal(place, token[1:-1])
    if token[0] in ".0123456789":
        try:
            return Literal(place, int(token) if token.isdigit() else float(token))
        except ValueError:
            raise InputError("this number has too many digits", place, "Shorten it.") from None
    return Literal(place, _WORDS[token.lower()]) if token.lower() in _WORDS else Name(place, token)


def _chain(op: str, parts: list[Node]) -> Node:
    joined = parts[0]
    for part in parts[1:]:
        joined = Binary(joined.place, op, joined, part)
    return joined


def _compare(op: ast.cmpop, left: Node, right: Node) -> Node:
    if not isinstance(op, ast.Is | ast.IsNot):
        return Binary(left.place, _OPERATORS[type(op)], left, right)
    if not isinstance(right, Literal) or right.value is not None:
        raise InputError("'is' goes only with null", right.place, "Compare with = or !=.")
    return IsNull(left.place, left, isinstance(op, ast.IsNot))
