"""The names that a config can call a quantity by, and how well a wanted label matches one."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from msgspec.structs import replace

from keyrig.hw.serial.shape import MASKS, Quantity, Shape, Value
from keyrig.hw.serial.units import is_unit, plain_unit

ANY_HEADING = "* "
BY_PLACE = re.compile(r"(?:.* )?value[0-9]+(?: .*)?")
# The best match wins, in this order. A name is altered if it has a heading to add, or a unit to drop.
EXACT, EXACT_ALTERED, LOOSE, LOOSE_ALTERED, RUN_TOGETHER, IN_ORDER = range(6)

_UNIT_IN_LABEL = re.compile(r"(.*?\S)(?: ?[(\[]([^()\[\]]+)[)\]]| ([*°%]\S*)| is)")


def by_place(value: Value, heading: str, out_of: int) -> Quantity:
    return Quantity(f"value{value.place}", value.label or heading, value.unit, out_of=out_of)


def unmasked(quantity: Quantity, shape: Shape) -> Quantity:
    label, heading, unit = map(shape.unmask, (quantity.label, quantity.heading, quantity.unit))
    return replace(quantity, label=label, heading=heading, unit=unit)


def unit_of(quantity: Quantity) -> str:
    return plain_unit(quantity.unit)


def names_of(quantity: Quantity, is_extra: bool = False) -> Iterator[tuple[str, bool]]:
    """Each with whether it differs from the label as printed. The plainest come first."""
    labels = [(quantity.label, False)]
    if (found := _UNIT_IN_LABEL.fullmatch(quantity.label)) and is_unit(found[2] or found[3] or "s"):
        labels.append((found[1], True))
    endings = [] if is_extra else [""]
    endings += [f" {quantity.unit}", f" {unit_of(quantity)}"] if quantity.unit else []
    endings += [f".{quantity.index}"] if quantity.index else []
    endings += [f" of {quantity.out_of}"] if quantity.out_of else []
    for ending in endings:
        for label, is_altered in labels:
            if quantity.heading:
                # A tag is no part of a place's name, or `value2` would prefer the lines that have none.
                is_altered |= not quantity.out_of
                yield label + ending, is_altered
            yield f"{quantity.heading} {label}{ending}".strip(), is_altered


def rank(wanted: str, quantity: Quantity, is_extra: bool = False) -> int | None:
    wanted = " ".join(wanted.split())
    loose = _loosely(wanted)
    if not wanted.endswith(f".{quantity.index}"):
        quantity = replace(quantity, index=0)  # or `sensor1` would find the 1 of `Sensor 1 512`
    ranks = []
    for name, is_altered in names_of(quantity, is_extra):
        if " ".join(name.split()) == wanted:
            ranks.append(EXACT + is_altered)
        elif loose and _loosely(name) == loose:
            ranks.append(LOOSE + is_altered)
        elif loose and re.sub(r"\.(?!0)", "", _loosely(name)) == loose:
            ranks.append(RUN_TOGETHER)  # pm25 finds `PM 2.5`, but pm10 must not find `PM 1.0`
    return min(ranks, default=None)


def might_match(wanted: str, quantity: Quantity) -> bool:
    """Whether it is worth looking at the numbers in a masked name. Hex numbers hold letters too."""
    return any(_skeleton(name) == _skeleton(wanted) for name, _ in names_of(quantity))


def without_ending(wanted: str) -> str | None:
    """`Temp: error` has neither the unit nor the index that `Temp F` and `Temp.2` ask for."""
    found = re.fullmatch(r"(.+)(?:\.[0-9]+|[ _]([^ _]+))", wanted)
    return found[1] if found and is_unit(found[2] or "s") else None


def telling_name(quantity: Quantity, others: Collection[Quantity], is_extra: bool = False) -> str | None:
    """A name that picks this quantity, whichever of the others comes first."""
    names = [name for name, _ in names_of(quantity, is_extra)]
    unique = (name for name in names if all(rank(name, other) is None for other in others))
    best = (name for name in names if all(_beats(name, quantity, other) for other in others))
    return next(unique, None) or next(best, None)


def _beats(name: str, quantity: Quantity, other: Quantity) -> bool:
    theirs = rank(name, other)
    return theirs is None or (rank(name, quantity) or EXACT) < theirs


@lru_cache(maxsize=1024)
def _loosely(name: str) -> str:
    """Without case, spaces and punctuation, except that whatever parts two digits becomes a point."""
    return re.sub(r"[^\w\0]|_", "", re.sub(r"(?<=\d)[\W_]+(?=\d)", "\0", name.casefold())).replace("\0", ".")


@lru_cache(maxsize=1024)
def _skeleton(name: str) -> str:
    return re.sub(rf"[\W\d_a-fx{MASKS}]", "", name.casefold())
