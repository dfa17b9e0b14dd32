"""The values of a line under their names, to show to a person who has no config yet."""

from collections import Counter
from typing import TypeAlias

from keyrig.hw.serial import names
from keyrig.hw.serial.objects import unescape
from keyrig.hw.serial.prose import is_prose
from keyrig.hw.serial.shape import Kind, Shape, Value
from keyrig.hw.serial.values import find_values
from keyrig.hw.specs import WHOLE_LINE

MAX_NUMBER_LENGTH = 40
Shown: TypeAlias = int | float | str | None


def line_fields(line: bytes, comma: str | None = None) -> dict[str, Shown]:
    """Each name is a label that a feed's field could have. Empty if the line cannot be read."""
    try:
        shape = Shape(line, comma)
        named = _named_values(shape, find_values(shape, comma))
        return {shape.show(name): _shown(shape, value, comma) for name, value in named}
    except ValueError:
        return {}


def _named_values(shape: Shape, found: list[Value]) -> list[tuple[str, Value]]:
    values = [value for value in found if not value.is_heading]
    if values and is_prose(shape, values):
        return [(WHOLE_LINE, Value(Kind.TEXT, 0, len(shape.text), len(shape.text)))]
    headings = Counter(label for label, _ in {(value.label, value.heading) for value in values})
    uses = Counter((value.heading, value.label) for value in values if not value.is_extra)
    units = Counter((value.heading, value.label, value.unit) for value in values)
    named = []
    for value in values:
        name = value.label or names.by_place(value, "", 0).label
        if value.heading and (headings[value.label] > 1 or len(value.label) == 1):
            name = f"{value.heading} {name}"
        if value.label and (value.is_extra or uses[value.heading, value.label] > 1):
            has_own_unit = value.unit and units[value.heading, value.label, value.unit] == 1
            name += f" {value.unit}" if has_own_unit and value.is_extra else f".{value.index}"
        named.append((name, value))
    return named


def _shown(shape: Shape, value: Value, comma: str | None) -> Shown:
    text = shape.show(shape.text[value.start : value.end])
    if value.kind is Kind.UNKNOWN:
        return None
    if value.kind is Kind.TEXT or value.is_quoted:
        return unescape(text) if value.has_escapes else text
    return _number(text.replace(",", "." if comma == "decimal" else ""))


def _number(text: str) -> Shown:
    """As hw/native/cell.c would have it: what is too long for any field stays text."""
    is_hex = text[:2].lower() == "0x"
    if is_hex or text.lstrip("+-").isdigit():
        whole = int(text, 16 if is_hex else 10)
        if -(2**63) <= whole < 2**63:
            return whole
    if is_hex or len(text) > MAX_NUMBER_LENGTH:
        return text
    return float(text) if abs(float(text)) < 1e300 else None
