"""The first line of a recording, which says what ran and on what wiring."""

import re

import msgspec

from keyrig.rules.errors import InputError, Source, printable
from keyrig.rules.plan.catalog import Setup
from keyrig.rules.plan.durations import MAX_DURATION_NS
from keyrig.rules.plan.types import SCALARS

VERSION = 1
_LATEST_START_NS = 9 * 10**18
_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*"?#keyrig\s+(?=\{)')
# A spreadsheet cuts the header into cells, and would take such a piece of a rule for a formula.
_FORMULA = re.compile(rb'(?:(?<=[,;])|(?<=[,;]"))[-+=@]')


class _Versioned(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSION


class Header(_Versioned, frozen=True):
    setup: Setup
    start_ns: int = 0  # when the rules were loaded
    rules: list[Source] = []
    part: int = 1
    next: str = ""  # the file, in the same folder, where the run goes on if this one has no keyrig.Stop


def header_line(header: Header) -> bytes:
    version_first = {"version": header.version} | msgspec.structs.asdict(header)
    text = _FORMULA.sub(lambda sign: b"\\u%04x" % ord(sign[0]), msgspec.json.encode(version_first))
    return b"#keyrig %b\n" % text


def is_header(line: bytes) -> bool:
    return _START.match(line) is not None


def read_header(line: bytes, name: str) -> Header | None:
    """None if the line is no header."""
    if not (start := _START.match(line)):
        return None
    text = line[start.end() :].rstrip(b",; \t\r\n")
    try:
        if (version := msgspec.json.decode(text, type=_Versioned).version) > VERSION:
            raise InputError(
                f"{name}:1: this recording has format version {version}, and this keyrig reads {VERSION}",
                hint="Replay it with a newer keyrig.",
            )
        header = msgspec.json.decode(text, type=Header)
        _check(header)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(
            f"{name}:1: the recording's header is damaged: {printable(str(error))}",
            hint="A spreadsheet does that when it saves a recording. Copy line 1 back from the original, "
            "or delete it and name the rules and --config.",
        ) from None
    return header


def _check(header: Header) -> None:
    setup = header.setup
    sound = {
        "start_ns": 0 <= header.start_ns <= _LATEST_START_NS,
        "next": header.next.isprintable() and "/" not in header.next,
        "setup.inputs": all(
            name.isprintable() and 0 <= ns <= MAX_DURATION_NS for name, ns in setup.inputs.items()
        ),
        "setup.feeds": all(
            feed.event.isprintable()
            and feed.event not in setup.inputs
            and all(kind in SCALARS for kind in feed.fields.values())
            for feed in setup.feeds.values()
        ),
    }
    for key, is_sound in sound.items():
        if not is_sound:
            raise msgspec.ValidationError(f"Impossible value - at `$.{key}`")
