"""Records as lines of text or of JSON, the same live and in replay."""

from collections.abc import Sequence

import msgspec

from keyrig.rules.errors import printable
from keyrig.rules.plan.durations import format_seconds
from keyrig.rules.records import Failure, Led, Log, Miss, Order, Print, Record, Send, kind_of

RESULTS = (Order, Print, Log, Send, Miss)

_LABELS: dict[type[Record], str] = {kind: f"{kind_of(kind):5}" for kind in (*RESULTS, Led, Failure)}
_encoder = msgspec.json.Encoder()


def encode_jsonl(records: Sequence[Record]) -> bytes:
    return _encoder.encode_lines(records)


def encode_text(records: Sequence[Record]) -> bytes:
    return "".join([f"{format_text(record)}\n" for record in records]).encode()


def format_text(record: Record) -> str:
    """One line: the time in seconds, the kind, and what the record says, with users' text escaped."""
    return f"{format_seconds(record.t_ns)}  {_LABELS[type(record)]}  {printable(_says(record))}"


def _says(record: Record) -> str:
    if isinstance(record, Order):
        presses = ", ".join([f"{name} at {format_seconds(ns)}" for name, ns in record.presses.items()])
        return f"{record.rule}: {presses}" if presses else record.rule
    if isinstance(record, Print):
        return record.text
    if isinstance(record, Send):
        return f"{record.channel}: {record.text}"
    if isinstance(record, Log):
        return f"{record.level}: {record.text}"
    if isinstance(record, Led):
        return f"{record.name}: {record.state}"
    assert isinstance(record, Miss | Failure)
    # A rule with no name goes by its place, with which a failure may already begin.
    return record.text if record.text.startswith(f"{record.rule}: ") else f"{record.rule}: {record.text}"
