"""Events from the host program. They too enter as timeline lines, so that they are recorded."""

from collections.abc import Sequence

from keyrig.rules.catalog import BUILT_IN, Catalog
from keyrig.rules.errors import InputError, did_you_mean
from keyrig.rules.host_values import fields_from_host, name_and_values
from keyrig.rules.reading.timeline import TimelineReader


def event_line(catalog: Catalog, event: object, values: Sequence[object], channel: str) -> str:
    """The line, less its time. InputError if the event does not fit its declaration, or one line."""
    name, values = (event, values) if isinstance(event, str) else name_and_values(event)
    names = [known for known in catalog.named if known not in BUILT_IN]
    if name not in names:
        raise InputError(f"there is no event or input '{name}'", hint=did_you_mean(name, names))
    fields = fields_from_host(catalog.named[name], values)
    line = ",".join([_cell(f"{channel}/{name}") if channel else name, *map(_cell, fields)])
    if "\n" in line or "\r" in line or any(isinstance(field, list | dict) for field in fields):
        raise InputError(f"{name}: a live event cannot hold a line break, a sequence or a dictionary")
    # A trial reading tells the caller now what the loop could only log later.
    TimelineReader(catalog, lambda batch: None, name="send").feed(f"0,{line}\n".encode())
    return line


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool | int | float):
        return str(value).lower()
    return '"{}"'.format(str(value).replace('"', '""'))
