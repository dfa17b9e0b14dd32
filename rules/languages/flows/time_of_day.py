"""Times of day, as a blackout gives them."""

import re

from keyrig.rules.errors import InputError, Place
from keyrig.rules.plan.durations import SECOND_NS


def parse_time_of_day(written: object, place: Place) -> int:
    """Nanoseconds since midnight."""
    match = re.fullmatch(r"([01]?[0-9]|2[0-3]|24(?=[:0]+$)):([0-5][0-9])(?::([0-5][0-9]))?", str(written))
    if not match:
        raise InputError(
            f"{str(written)!r} is not a time of day",
            place,
            'Use the 24-hour clock, as in "07:30" or "22:00".',
        )
    hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return (hours * 3600 + minutes * 60 + seconds) * SECOND_NS
