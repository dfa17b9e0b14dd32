"""Whether a line that is no reading is harmless, or puts the last reading in doubt."""

from enum import IntEnum
from typing import TypeAlias

from keyrig.hw.serial import advice
from keyrig.hw.serial.prose import is_prose, tag_of
from keyrig.hw.serial.shape import Kind, Shape, Value
from keyrig.hw.serial.words import reports_failure, reports_progress
from keyrig.hw.specs import FeedSpec


class LineKind(IntEnum):
    """As in hw/native/feed.h."""

    READING = 0
    OTHER = 1
    REMARK = 2
    FAILURE = 3


NoReading: TypeAlias = tuple[LineKind, str, str]  # with the reason, and a remedy to follow the quoted line


def judge_unmatched(spec: FeedSpec, shape: Shape) -> NoReading:
    return _by_words(spec, shape) or (LineKind.OTHER, "the pattern does not match", "")


def judge_unread(spec: FeedSpec, shape: Shape, values: list[Value], has_match: bool) -> NoReading:
    """`has_match` is for a line with a value that a field would take, had it seen no better match."""
    labels = list(dict.fromkeys(shape.show(value.label) for value in values if value.label))
    # `Error: 5` may be a failure, or a controller's usual report of its error.
    is_count = bool(labels) and not has_match and all(value.kind is Kind.NUMBER for value in values)
    if verdict := _by_words(spec, shape, LineKind.REMARK if is_count else LineKind.FAILURE):
        return verdict
    if has_match or is_prose(shape, values):
        kind = LineKind.OTHER if reports_progress(shape.text) else LineKind.REMARK
        return kind, "the line is no reading", _if_harmless(spec, shape) if kind is LineKind.REMARK else ""
    if labels:
        remedy = advice.write(spec, advice.label_lines(spec, spec.read_fields[0], labels))
        return LineKind.OTHER, "no label in the line is one of the feed's fields or labels", remedy
    if (tag := tag_of(shape, values)) and (spec.labels or tag.startswith("$")):
        return LineKind.OTHER, "the line has none of the feed's values", ""
    remedy = advice.write(spec, advice.comma_lines(spec, shape))
    return LineKind.FAILURE, "the line does not have one value for each field", remedy


def _by_words(spec: FeedSpec, shape: Shape, failure: LineKind = LineKind.FAILURE) -> NoReading | None:
    letters = _letters(shape.text)
    if any(_letters(words) in letters for words in spec.ignore):
        return LineKind.OTHER, "it is listed in `ignore`", ""
    if reports_failure(shape.text):
        return failure, "the sketch reports a failure", _if_harmless(spec, shape)
    return None


def _if_harmless(spec: FeedSpec, shape: Shape) -> str:
    return advice.write(spec, advice.ignore_lines(spec, shape), "If that is harmless, in")


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.casefold()))
