"""The config lines that settle what a feed could not."""

import json
import re
from collections.abc import Mapping, Sequence

from keyrig.hw.serial import names
from keyrig.hw.serial.shape import MASKS, Quantity, Shape
from keyrig.hw.specs import FeedSpec

MAX_CHOICES = 4
MAX_IGNORED = 200  # characters


def toml_value(value: str | Sequence[str] | Mapping[str, str]) -> str:
    if isinstance(value, str):
        # JSON's escapes are TOML's too, but for those of characters past U+FFFF.
        return '"' + "".join(_escaped(character) for character in value) + '"'
    if isinstance(value, Mapping):
        pairs = (f"{_toml_key(key)} = {toml_value(text)}" for key, text in value.items())
        return f"{{ {', '.join(pairs)} }}"
    return f"[{', '.join(map(toml_value, value))}]"


def _escaped(character: str) -> str:
    if character.isprintable():
        return json.dumps(character, ensure_ascii=False)[1:-1]
    return f"\\U{ord(character):08x}"


def _toml_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else toml_value(key)


def write(spec: FeedSpec, lines: Sequence[str], opening: str = "In") -> str:
    return f". {opening} [feeds.{spec.name}], write {' or '.join(lines)}" if lines else ""


def label_lines(spec: FeedSpec, field: str, labels: Sequence[str]) -> list[str]:
    return [f"labels = {toml_value(spec.labels | {field: label})}" for label in labels[:MAX_CHOICES]]


def picking_lines(spec: FeedSpec, field: str, rivals: Sequence[Quantity]) -> list[str]:
    """A line to pick each. Where they differ only in what may be a count or a state, one to take them all."""
    telling = (names.telling_name(one, [other for other in rivals if other != one]) for one in rivals)
    labels = [name for name in telling if name][:MAX_CHOICES]
    kinds = {(one.label, one.unit, one.index, re.sub("[0-9]", "", one.heading)) for one in rivals}
    places = {(one.label, one.unit, one.out_of) for one in rivals}
    if len(kinds) == 1 or (len(places) == 1 and rivals[0].out_of):
        labels = [*labels[: MAX_CHOICES - 1], names.ANY_HEADING + rivals[0].label]
    return label_lines(spec, field, labels)


def comma_lines(spec: FeedSpec, shape: Shape) -> list[str]:
    line = shape.show(shape.text)
    fits = {
        "decimal": r"(?<![\d.,])\d+,\d+(?![\d.]|,\d)",
        "thousands": r"(?<![\d.,])\d{1,3}(,\d{3})+(?!\d|,\d)",
    }
    return [
        f'comma = "{name}"' for name, pattern in fits.items() if not spec.comma and re.search(pattern, line)
    ]


def ignore_lines(spec: FeedSpec, shape: Shape) -> list[str]:
    """The line's own words, as far as a message has room for them. Its numbers would not count."""
    words = re.sub(f"[{MASKS}]", "0", shape.text)
    words = words if len(words) <= MAX_IGNORED else re.sub(r"\w*$", "", words[:MAX_IGNORED])
    return [f"ignore = {toml_value([*spec.ignore, words])}"] if re.search(r"[^\W\d_]", words) else []
