"""Events from the host program. They too enter as timeline lines, so that they are recorded."""

import dataclasses
from collections.abc import Sequence

from keyrig.rules.catalog import BUILT_IN, Catalog
from keyrig.rules.errors import InputError, did_you_mean
from keyrig.rules.reading.timeline import TimelineReader


def event_line(catalog: Catalog, event: object, fields: Sequence[object], channel: str) -> str:
    """The line, less its time. InputError if the event does not fit its declaration."""
    if dataclasses.is_dataclass(event) and not isinstance(event, type):
        fields = [getattr(event, field.name) for field in dataclasses.fields(event)]
        event = type(event).__name__
    name = str(event)
    names = [known for known in catalog.named if known not in BUILT_IN]
    if name not in names:
        raise InputError(f"there is no event or input '{name}'", hint=did_you_mean(name, names))
    line = ",".join([_cell(f"{channel}/{name}") if channel else name, *map(_cell, fields)])
    if "\n" in line or "\r" in line:
        raise InputError(
            f"{name}: text cannot hold a line break, since an event is one line of the recording"
        )
    # A trial reading tells the caller now what the loop could only log later.
    TimelineReader(catalog, lambda batch: None, name="send").feed(f"0,{line}\n".encode())
    return line


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return str(value)
    return '"{}"'.format(str(value).replace('"', '""'))
