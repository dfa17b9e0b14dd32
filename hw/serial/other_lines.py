"""Whether a line that is no reading is harmless, or puts the last reading in doubt."""

import re
from enum import IntEnum
from typing import TypeAlias

from keyrig.hw.serial import advice, names
from keyrig.hw.serial.prose import is_prose, tag_of
from keyrig.hw.serial.shape import Kind, Shape, Value
from keyrig.hw.serial.words import gives_all_clear, has_words, reports_failure, reports_progress
from keyrig.hw.specs import FeedSpec

_NO_NUMBER = re.compile(r"(?:nan|ovf|\binf)(?![a-z])", re.IGNORECASE)


class LineKind(IntEnum):
    """As in hw/native/feed.h."""

    READING = 0
    OTHER = 1
    REMARK = 2
    FAILURE = 3


NoReading: TypeAlias = tuple[LineKind, str, str]  # with the reason, and a remedy to follow the quoted line


def is_failure(spec: FeedSpec, shape: Shape, text: str) -> bool:
    """Whether this part of a line reports one. To ignore `Motion` is not to ignore `Motion sensor failed`."""
    return reports_failure(text) and not any(map(reports_failure, _ignored_words(spec, shape)))


def judge_unmatched(spec: FeedSpec, shape: Shape) -> NoReading:
    if verdict := _by_words(spec, shape):
        return verdict
    if _NO_NUMBER.search(shape.text):
        return LineKind.REMARK, "the pattern does not match", _if_harmless(spec, shape)
    return LineKind.OTHER, "the pattern does not match", ""


def judge_unread(
    spec: FeedSpec, shape: Shape, values: list[Value], matches: dict[str, Value], has_read: bool
) -> NoReading:
    """`matches` has the values that fields would take, had they seen no better match and no failure."""
    labels = list(dict.fromkeys(shape.show(value.label) for value in values if value.label))
    is_report = bool(labels) and not matches and all(_is_no_alarm(shape, value) for value in values)
    if verdict := _by_words(spec, shape, LineKind.REMARK if is_report else LineKind.FAILURE):
        return verdict
    for field, value in matches.items():
        if value.heading:
            lines = advice.label_lines(spec, field, [names.ANY_HEADING + _wanted(spec, field)])
            remedy = advice.write(spec, lines, "If it is the same thing, in")
            return LineKind.REMARK, f"the label of {field} has a heading that it lacks in other lines", remedy
    if matches or is_prose(shape, values):
        kind = LineKind.OTHER if reports_progress(shape.text) else LineKind.REMARK
        return kind, "the line is no reading", _if_harmless(spec, shape) if kind is LineKind.REMARK else ""
    if labels:
        remedy = advice.write(spec, advice.label_lines(spec, spec.read_fields[0], labels))
        reason = "no label in the line is one of the feed's fields or labels"
        if has_read and _mentions_a_field(spec, values):
            return LineKind.REMARK, reason, _if_harmless(spec, shape)
        return LineKind.OTHER, reason, remedy
    if (tag := tag_of(shape, values)) and (spec.labels or tag.startswith("$")):
        return LineKind.OTHER, "the line has none of the feed's values", ""
    remedy = advice.write(spec, advice.comma_lines(spec, shape))
    return LineKind.FAILURE, "the line does not have one value for each field", remedy


def _wanted(spec: FeedSpec, field: str) -> str:
    return spec.labels.get(field, field).removeprefix(names.ANY_HEADING)


def _mentions_a_field(spec: FeedSpec, values: list[Value]) -> bool:
    """`High heat: 55` may have come in place of `heat: 55`. Labels with digits are not compared."""
    wanted = [_wanted(spec, field) for field in spec.read_fields]
    plain = [label for label in wanted if re.fullmatch(r"(?:[^\W\d]|\s)+", label)]
    return any(has_words(value.label, label) for value in values for label in plain)


def _is_no_alarm(shape: Shape, value: Value) -> bool:
    """`Error: 5` may be a controller's usual report of its error, and `Fault: false` is good news."""
    text = shape.text[value.start : value.end]
    if value.kind is not Kind.TEXT:
        return not (value.is_heading and reports_failure(value.label))
    return not reports_failure(text) and (gives_all_clear(text) or not reports_failure(value.label))


def _by_words(spec: FeedSpec, shape: Shape, failure: LineKind = LineKind.FAILURE) -> NoReading | None:
    if is_failure(spec, shape, shape.text):
        return failure, "the sketch reports a failure", _if_harmless(spec, shape)
    if _ignored_words(spec, shape):
        return LineKind.OTHER, "it is listed in `ignore`", ""
    return None


def _ignored_words(spec: FeedSpec, shape: Shape) -> list[str]:
    return [words for words in spec.ignore if has_words(shape.text, words)]


def _if_harmless(spec: FeedSpec, shape: Shape) -> str:
    return advice.write(spec, advice.ignore_lines(spec, shape), "If that is harmless, in")
