"""`keyrig feed`: list the serial ports, or show each line of one beside the fields read from it."""

import csv
import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

import msgspec

from keyrig.errors import RigError
from keyrig.hw._capture import line_fields
from keyrig.hw.capture import Capture
from keyrig.hw.ports import list_ports
from keyrig.hw.specs import FeedSpec
from keyrig.rules.errors import InputError, printable

RAW_COLUMNS = 40
_NEWS = re.compile(rb",keyrig\.Feed.*")


class _Row(msgspec.Struct):
    raw: str
    fields: dict[str, int | float | str | None]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "port", nargs="?", metavar="PORT", help="such as /dev/ttyACM0; omit it to list the ports"
    )
    parser.add_argument(
        "--baud", type=int, default=9600, metavar="N", help="as in Serial.begin (default: 9600)"
    )
    parser.add_argument("--format", choices=("text", "jsonl"), default="text")


def run(arguments: Namespace) -> int:
    as_json = arguments.format == "jsonl"
    if arguments.port is None:
        _show_ports(as_json)
        return 0
    port = os.path.abspath(arguments.port) if os.path.exists(arguments.port) else arguments.port
    try:
        spec = FeedSpec("feed", port, "Line", baud=arguments.baud)
    except ValueError as error:
        raise InputError(str(error)) from None
    _watch(spec, _as_json if as_json else _as_text)
    return 0


def _show_ports(as_json: bool) -> None:
    ports = list_ports()
    if not ports:
        _tell("No serial ports found. Plug in a board, with a USB cable that carries data.")
    for port in ports:
        if as_json:
            print(msgspec.json.encode(port).decode())
        else:
            notes = [port.description, port.device if port.device != port.stable_path else ""]
            print(printable("  ".join(filter(None, [port.stable_path, *notes]))))


def _watch(spec: FeedSpec, show: Callable[[list[bytes]], bytes]) -> None:
    """Until Ctrl-C."""
    lines: list[bytes] = []
    was_up = False
    with Capture((), (), [spec], observer=lines.append) as capture:
        while True:
            capture.wait()
            news = _NEWS.findall(capture.take().lines)
            sys.stdout.buffer.write(show(lines))
            sys.stdout.buffer.flush()
            lines.clear()
            for _, event, _, *details in csv.reader(line.decode() for line in news):
                if event == "keyrig.FeedDown" and not was_up:
                    raise RigError(details[0])
                was_up = True
                _tell(_describe(event, details, spec, capture))


def _describe(event: str, details: list[str], spec: FeedSpec, capture: Capture) -> str:
    if event == "keyrig.FeedUp":
        return f"Reading {spec.port} at {spec.baud} baud. Ctrl-C stops."
    if event == "keyrig.FeedDown":
        return f"Down: {details[0].rstrip('.')}. Waiting for it to come back."
    if event == "keyrig.FeedLoss":
        return f"Could not read {details[0]} line{'' if details[0] == '1' else 's'}: {details[1]}"
    reason = capture.counters().feeds[spec.name].reason or "check that the sketch is running, and prints"
    return f"No reading for {spec.silent_ns / 1e9:g} s: {reason}"


def _tell(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _raw(line: bytes) -> str:
    return line.decode("utf-8", "backslashreplace")


def _as_json(lines: list[bytes]) -> bytes:
    rows = map(_Row, map(_raw, lines), map(line_fields, lines))
    return msgspec.json.Encoder().encode_lines(rows)


def _as_text(lines: list[bytes]) -> bytes:
    return "".join(f"{_text_row(line)}\n" for line in lines).encode()


def _text_row(line: bytes) -> str:
    raw = printable(_raw(line)).replace("\t", "\\t")
    fields = "  ".join(
        f"{label}={'unknown' if value is None else repr(value)}" for label, value in line_fields(line).items()
    )
    return f"{raw:<{RAW_COLUMNS}} | {printable(fields) or '(no reading)'}"
