"""Looks inside the batches that the readers make, with no core involved."""

import ctypes
from typing import NamedTuple

import pytest

from keyrig.rules.errors import InputError
from keyrig.rules.plan.catalog import Catalog, Setup
from keyrig.rules.plan.types import BOOLEAN, DATE, FLOAT, INTEGER, STRING, DictionaryType, Field, SequenceType
from keyrig.rules.timeline.evt import EvtReader
from keyrig.rules.timeline.timeline import TimelineReader

FORMS = ("event", "press", "on", "off", "is_on", "is_off", "time", "set time")


class _Payload(ctypes.Union):
    _fields_ = (("integer", ctypes.c_int64), ("real", ctypes.c_double), ("pointer", ctypes.c_void_p))


class _Value(ctypes.Structure):
    _fields_ = (("payload", _Payload), ("length", ctypes.c_uint32), ("kind", ctypes.c_uint8))

    def get(self):
        if self.kind == 4:
            return ctypes.string_at(self.payload.pointer, self.length).decode()
        if self.kind == 5:
            return ctypes.cast(self.payload.pointer, ctypes.py_object).value
        return (None, self.payload.integer == 1, self.payload.integer, self.payload.real)[self.kind]


class _Record(ctypes.Structure):
    _fields_ = (
        ("stamp_ns", ctypes.c_int64),
        ("values", ctypes.POINTER(_Value)),
        ("channel", ctypes.POINTER(_Value)),
        ("type", ctypes.c_uint32),
        ("form", ctypes.c_uint8),
    )


class _Batch(ctypes.Structure):
    _fields_ = (("records", ctypes.POINTER(_Record)), ("count", ctypes.c_size_t))


_open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(_Batch), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Row(NamedTuple):
    ns: int
    name: str
    what: object  # an event's values, or the form of any other record
    channel: str = ""


def make_catalog():
    catalog = Catalog(Setup())
    point = catalog.declare("geo.Point", (Field("x", FLOAT), Field("y", FLOAT)))
    tree = catalog.declare("Tree", ())
    tree.fields = (Field("children", SequenceType(tree)),)
    for name, fields in {
        "Temperature": [Field("sensor", STRING), Field("value", FLOAT)],
        "Player": [Field("Name", STRING), Field("Team", STRING, True), Field("Hits", INTEGER)],
        "Mixed": [Field(str(kind), kind, True) for kind in (BOOLEAN, INTEGER, FLOAT, STRING)],
        "Tick": [],
        "F": [Field("value", FLOAT)],
        "I": [Field("value", INTEGER)],
        "B": [Field("value", BOOLEAN)],
        "S": [Field("value", STRING)],
        "Game": [Field("day", DATE), Field("notes", DictionaryType(STRING, STRING), True)],
        "Path": [Field("points", SequenceType(point)), Field("names", DictionaryType(INTEGER, STRING))],
        "Wide": [Field(f"f{at}", INTEGER, True) for at in range(64)],
    }.items():
        catalog.declare(name, tuple(fields))
    return catalog


CATALOG = make_catalog()


def rows_in(capsule, catalog=CATALOG):
    batch = _open_capsule(capsule, b"keyrig.batch").contents
    for record in batch.records[: batch.count] if batch.count else ():
        event, form = catalog.types[record.type], FORMS[record.form]
        values = [record.values[at].get() for at in range(len(event.fields))] if form == "event" else form
        channel = record.channel[0].get() if record.channel else ""
        yield Row(record.stamp_ns, "" if form.endswith("time") else event.name, values, channel)


def open_reader(evt=False, catalog=CATALOG, **options):
    """A reader, and the list that its rows go to."""
    rows = []
    kind = EvtReader if evt else TimelineReader
    return kind(catalog, lambda capsule: rows.extend(rows_in(capsule, catalog)), "in", **options), rows


def read(text, chunk=None, **options):
    reader, rows = open_reader(**options)
    data = text.encode() if isinstance(text, str) else text
    chunk = chunk or len(data) or 1
    for start in range(0, len(data), chunk):
        reader.feed(data[start : start + chunk])
    reader.close()
    return rows


def refusal(text, **options):
    with pytest.raises(InputError) as caught:
        read(text, **options)
    return str(caught.value)
