"""A `[feeds]` table for the config, made from the lines that a port was seen to send."""

import re
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from math import ceil

from msgspec import Struct
from msgspec.structs import replace

from keyrig.hw.serial import advice, names
from keyrig.hw.serial.prose import BOOLEAN_WORDS, is_prose, tag_of
from keyrig.hw.serial.shape import Kind, Quantity, Shape, Value
from keyrig.hw.serial.values import find_values
from keyrig.hw.serial.words import reports_failure
from keyrig.hw.specs import MAX_FIELDS, WHOLE_LINE, FeedSpec

_MOST_QUANTITIES = 4 * MAX_FIELDS  # beyond that, the lines hold a count or an id that is taken for a label


class _Column(Struct):
    is_extra: bool
    times_s: list[float]
    types: set[str]


def feed_table(spec: FeedSpec, lines: Sequence[tuple[float, bytes]]) -> str | None:
    """`lines` have their times in seconds. None if not one could be read."""
    parsed = list(_parse(lines, spec.comma))
    if not parsed:
        return None
    columns = _columns([line for line in parsed if not is_prose(*line[1:])])
    # What came once, while other lines came again and again, was a banner.
    rounds = max((len(column.times_s) for column in columns.values()), default=0)
    regular = {quantity: column for quantity, column in columns.items() if len(column.times_s) > (rounds > 2)}
    fields: dict[str, str] = {}
    labels: dict[str, str] = {}
    for quantity, column in list(regular.items())[:MAX_FIELDS]:
        if label := _label(quantity, column, [other for other in columns if other != quantity]):
            name = _field_name(label, fields)
            fields[name], labels[name] = _type_of(column.types), label
    rows = [f"[feeds.{spec.name}]", f"port = {advice.toml_value(spec.port)}", f"baud = {spec.baud}"]
    rows += [f'event = "{spec.event}"', f"fields = {advice.toml_value(fields or {WHOLE_LINE: 'string'})}"]
    if any(name != label for name, label in labels.items()):
        rows.append(f"labels = {advice.toml_value(labels)}")
    if spec.comma:
        rows.append(f'comma = "{spec.comma}"')
    gaps_s = (after - before for column in regular.values() for before, after in pairwise(column.times_s))
    if (silent_s := ceil(2.5 * max(gaps_s, default=0))) > spec.silent_ns / 1e9:
        rows.append(f'silent_after = "{silent_s}s"')
    return "\n".join([*rows, *_comma_remark(spec, parsed), ""])


def _parse(
    lines: Sequence[tuple[float, bytes]], comma: str | None
) -> Iterator[tuple[float, Shape, list[Value]]]:
    for time_s, line in lines:
        try:
            shape = Shape(line, comma)
            values = [value for value in find_values(shape, comma) if not value.is_heading]
        except ValueError:
            continue
        if values and (not reports_failure(shape.text) or any(value.kind is Kind.NUMBER for value in values)):
            yield time_s, shape, values


def _columns(lines: list[tuple[float, Shape, list[Value]]]) -> dict[Quantity, _Column]:
    # Where lines with no labels are all alike, their first word is an id. Otherwise it tells them apart.
    has_tags = len({len(values) for _, shape, values in lines if tag_of(shape, values)}) > 1
    counts = _counting_headings(lines)
    columns: dict[Quantity, _Column] = {}
    for time_s, shape, values in lines:
        tag = tag_of(shape, values)
        tag = tag if has_tags or tag.startswith("$") else ""
        for value in values[bool(tag) :]:
            quantity = value.quantity if value.label else names.by_place(value, tag, len(values))
            if quantity.heading in counts:
                quantity = replace(quantity, heading=names.ANY_HEADING)
            quantity = names.unmasked(quantity, shape)
            if value.kind is Kind.UNKNOWN or (quantity not in columns and len(columns) >= _MOST_QUANTITIES):
                continue
            column = columns.setdefault(quantity, _Column(value.is_extra, [], set()))
            column.times_s.append(time_s)
            column.types.add(_printed_type(shape, value))
    # `Distance: out of range` is no second quantity beside `Distance: 12 cm`.
    with_units = {replace(quantity, unit="") for quantity in columns if quantity.unit}
    return {quantity: column for quantity, column in columns.items() if quantity not in with_units}


def _counting_headings(lines: list[tuple[float, Shape, list[Value]]]) -> set[str]:
    """Those whose number never comes back, as in `Run 17: heat: 5`. It is a count or a time, and no id."""
    shown: dict[tuple[str, str], list[str]] = {}
    for _, shape, values in lines:
        for heading, label in {(value.heading, value.label) for value in values}:
            shown.setdefault((heading, label), []).append(shape.show(heading))
    return {heading for (heading, _), texts in shown.items() if len(set(texts)) == len(texts) > 2}


def _printed_type(shape: Shape, value: Value) -> str:
    if value.kind is Kind.NUMBER:
        return "float"  # even if whole so far: an integer field would refuse the first fraction
    return "boolean" if BOOLEAN_WORDS.fullmatch(shape.text[value.start : value.end]) else "string"


def _type_of(types: set[str]) -> str:
    return next(kind for kind in ("float", "string", "boolean") if kind in types)


def _label(quantity: Quantity, column: _Column, others: list[Quantity]) -> str | None:
    if quantity.heading == names.ANY_HEADING:
        label = _label(
            replace(quantity, heading=""), column, [replace(other, heading="") for other in others]
        )
        return label and names.ANY_HEADING + label
    rivals = [other for other in others if names.rank(quantity.label, other) is not None]
    if len(quantity.label) == 1 and quantity.heading and not rivals:
        return f"{quantity.heading} {quantity.label}"
    is_owner = not column.is_extra and quantity.unit and quantity.index == 1
    return names.telling_name(quantity, rivals, column.is_extra or bool(is_owner))


def _field_name(label: str, taken: dict[str, str]) -> str:
    name = "_".join(re.findall("[a-z0-9]+", label.lower()))[:40].strip("_")
    name = name if name[:1].isalpha() and name != WHOLE_LINE else f"field_{name}".strip("_")
    numbered = (f"{name}_{number}" for number in count(2))
    return name if name not in taken else next(other for other in numbered if other not in taken)


def _comma_remark(spec: FeedSpec, lines: list[tuple[float, Shape, list[Value]]]) -> list[str]:
    for _, shape, values in lines:
        is_doubtful = any(value.may_be_split or value.index for value in values)
        if is_doubtful and advice.comma_lines(spec, shape):
            return ["# A comma may be part of a number. If so, run this again with --comma, which says how."]
    return []
