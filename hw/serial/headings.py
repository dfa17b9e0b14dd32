"""What tells the values of a line apart, where their labels do not: headings and numbering."""

import re
from collections import Counter

from keyrig.hw.serial.shape import Value
from keyrig.hw.serial.units import is_unit

_LEAD_IN = re.compile(r"(.*(?:\.\.\.|[\]!]\s|->))\s*(\S.*)")


def add_headings(values: list[Value], heading: str) -> None:
    """`Gyro: X: 1 Y: 2` states a heading. In `Gyro X: 1 Y: 2` the first label lends one to the rest."""
    labelled = [value for value in values if value.label]
    letters = {value.label for value in labelled if len(value.label) == 1}
    lent, lender = "", None
    for value, before in zip(labelled, [None, *labelled], strict=False):
        if before and value.index:
            value.heading, value.label = before.heading, before.label
            continue
        if lead_in := _LEAD_IN.fullmatch(value.label):
            heading, value.label = lead_in[1].strip(), lead_in[2]
        if value.is_heading:
            heading = f"{heading} {value.label}" if before and before.is_heading else value.label
            lent, lender = "", None
            continue
        value.heading = heading
        first_words, _, last_word = value.label.rpartition(" ")
        is_axis = len(last_word) == 1 and last_word.isalpha() and bool(letters - {last_word})
        if not first_words:
            value.heading = f"{heading} {lent}".strip()
        elif is_axis:
            lent, lender = first_words, last_word
            value.heading, value.label = f"{heading} {lent}".strip(), last_word
        elif lender in (None, last_word) and last_word.isalpha() and not is_unit(last_word):
            lent = first_words
        lender = lender or last_word


def number_values(values: list[Value]) -> None:
    """Give a place to each value with no label of its own, and an index where a label has several."""
    sizes = Counter((value.heading, value.label) for value in values)
    seen: Counter[tuple[str, str]] = Counter()
    place = 0
    for value in values:
        if value.index or not value.label:
            value.place = place = place + 1
        name = value.heading, value.label
        seen[name] += 1
        value.index = seen[name] if value.label and sizes[name] > 1 else 0
