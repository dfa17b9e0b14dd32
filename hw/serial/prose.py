"""What the words of a line with no labels are: values, a tag that names the line, or a sentence."""

import re

from keyrig.hw.serial.shape import Kind, Shape, Value

BOOLEAN_WORDS = re.compile(r"true|false|on|off|high|low|yes|no", re.IGNORECASE)


def tag_of(shape: Shape, values: list[Value]) -> str:
    """The first word of a line such as `$GPGGA,101010,...`, which says what the values after it are."""
    if len(values) < 2 or values[0].label or values[0].kind is not Kind.TEXT:
        return ""
    word = shape.text[values[0].start : values[0].end]
    return word if re.fullmatch(r"[^\w\s]?[^\W\d_]\S*", word) and not BOOLEAN_WORDS.fullmatch(word) else ""


def is_prose(shape: Shape, values: list[Value]) -> bool:
    """`Knock!` and `2 more taps to go` are, but `ON,OFF` is two values."""
    if any(value.label for value in values):
        return False
    words = [value for value in values if value.kind is Kind.TEXT]
    is_all_words = len(words) == len(values) and (len(words) < 2 or " " in shape.text)
    return is_all_words or any(is_sentence(shape, word, values) for word in words)


def is_sentence(shape: Shape, words: Value, values: list[Value]) -> bool:
    """Whether these words run on from one of the values, which is then a number in a sentence."""
    runs_on = any(not value.label and shape.text[value.word_end : words.start] == " " for value in values)
    return runs_on and " " in shape.text[words.start : words.end] and shape.text[words.start].isalpha()
