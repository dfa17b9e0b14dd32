"""Which words are units. It is a list, so that noise which turns `1023` into `10z` does not read as 10."""

import re
from functools import lru_cache

from keyrig.hw.serial.shape import MASKS

_LIST = """
    c f k degc degf deg degree celsius fahrenheit kelvin rad radian rh percent pct
    mm cm m km in inch inches ft feet meter metre mile mph kph kmh kt knot dps rpm
    ns us ms s sec second min minute h hr hour d day hz khz mhz bpm
    mv v volt ua ma a amp mw w kw va wh kwh mah ah ohm kohm mohm ut mt gauss pf nf uf
    pa hpa kpa mpa mbar mb bar psi atm mmhg inhg ug mg g kg gram lb oz n nm ml l litre liter
    lx lux lm db dba dbm ppm ppb ppt ntu ph byte kb step count cpm usv
"""
_WORDS = frozenset(_LIST.split())
_SIGNS = (*"%*°º˚µμΩ\N{OHM SIGN}℃℉", "kΩ", "MΩ", "k\N{OHM SIGN}")
_SYNONYMS = {"celsius": "c", "℃": "c", "fahrenheit": "f", "℉": "f", "kelvin": "k", "percent": "%"}
_POWER = re.compile(rf"\^?[²³]$|(?:\^|(?<=/[a-z])|(?<=/[a-z]{{2}}))[{MASKS}0-9]$")
_DEGREES = re.compile(r"^(?:[*°º˚]|deg(?:rees?)?) ?(?=.)")


def is_unit(word: str) -> bool:
    word = _POWER.sub("", word)
    if re.search(f"[{MASKS}0-9]", word):
        return False
    return all(part.startswith(_SIGNS) or _is_listed(part.lower()) for part in word.split("/"))


@lru_cache(maxsize=256)
def is_unit_in_bytes(word: bytes) -> bool:
    return is_unit(word.decode())


def plain_unit(unit: str) -> str:
    """The same for each way of writing one unit, such as `°C`, `*C` and `degrees Celsius`."""
    unit = unit.lower()
    unit = unit if _is_listed(unit) and not unit.startswith(("degc", "degf")) else _DEGREES.sub("", unit)
    return _SYNONYMS.get(unit, unit.removesuffix("s") if len(unit) > 3 else unit)


def _is_listed(word: str) -> bool:
    return word in _WORDS or (len(word) > 2 and word.removesuffix("s") in _WORDS)
