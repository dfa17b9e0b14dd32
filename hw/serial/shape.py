"""A line with its numbers masked, and the values found in one."""

import re
from enum import Enum, auto

from msgspec import Struct

from keyrig.hw._capture import split_line
from keyrig.hw.specs import COMMAS

MAX_VALUES = 128
# Each number is masked by a surrogate of its own, since no text can hold one.
_FIRST_MASK = 0xD800
MASKS = "\ud800-\udbff"
NUMBER = f"[{MASKS}]"


class Unreadable(ValueError):
    """The text says why."""


class Kind(Enum):
    NUMBER = auto()
    UNKNOWN = auto()  # nan, ovf, a dash, or an empty place
    TEXT = auto()


class Quantity(Struct, frozen=True):
    """What a value measures, as far as its line says: `Gyro Z: 0.06 rad/s` has a heading, label and unit."""

    label: str
    heading: str = ""
    unit: str = ""
    index: int = 0  # from 1, where a label has several values
    out_of: int = 0  # for a value known by its place: how many its line has


class Value(Struct):
    """Offsets and texts are the shape's, with the numbers masked."""

    kind: Kind
    start: int
    end: int  # of the number, where a unit follows
    word_end: int  # with a unit that is joined to it
    unit: str = ""
    label: str = ""
    heading: str = ""
    index: int = 0
    place: int = 0  # among the values that have no label of their own, from 1
    is_extra: bool = False  # it follows its label's own value, as 70 does in `21 C 70 F`
    is_heading: bool = False  # a label that has only other labels after it
    is_quoted: bool = False
    has_escapes: bool = False
    may_be_split: bool = False  # a comma beside it may be part of the number

    @property
    def quantity(self) -> Quantity:
        return Quantity(self.label, self.heading, self.unit, self.index)


class Shape:
    """What is worked out from `text` alone holds for every line of this shape.

    `unmask` notes the numbers that were looked at, and it then holds only for lines with the same ones.
    """

    def __init__(self, line: bytes, comma: str | None = None, has_hex: bool = False) -> None:
        self.key, *self.numbers = split_line(line, comma_code(comma), has_hex)
        masks = map(chr, range(_FIRST_MASK, _FIRST_MASK + len(self.numbers)))
        self.text = re.sub("\0", lambda _: next(masks), self.key.decode())
        self.looked_at: set[int] = set()

    def unmask(self, text: str) -> str:
        self.looked_at.update(ord(mask) - _FIRST_MASK for mask in re.findall(NUMBER, text))
        return self.show(text)

    def show(self, text: str) -> str:
        """For a message, which may quote the first line of a shape for them all."""
        return re.sub(NUMBER, lambda mask: self.numbers[ord(mask[0]) - _FIRST_MASK].decode(), text)

    def key_offset(self, offset: int) -> int:
        return len(self.text[:offset].encode(errors="replace"))

    def key_offset_of_number(self, number: int) -> int:
        return self.key_offset(self.text.index(chr(_FIRST_MASK + number)))


def comma_code(comma: str | None) -> int:
    """As in hw/native/cell.h."""
    return COMMAS.index(comma) if comma else 0
