"""Events from the host program. They too enter as timeline lines, so that they are recorded."""

from collections.abc import Sequence

from keyrig.rules.errors import InputError
from keyrig.rules.plan.catalog import BUILT_IN, Catalog
from keyrig.rules.plan.types import DATE, STRING, Scalar, Type
from keyrig.rules.run.host_values import event_named, fields_from_host, name_and_values
from keyrig.rules.timeline.literals import write_literal
from keyrig.rules.timeline.timeline import LiveReader

# As the first character of a cell, these would make a spreadsheet compute it or drop the character.
_NEEDS_MARK = ("", *"=+-@\t'")


def event_line(catalog: Catalog, event: object, values: Sequence[object], channel: str) -> str:
    """The line, less its time. InputError if the event does not fit its declaration, or one line."""
    name, own = (event, []) if isinstance(event, str) else name_and_values(event)
    kind = event_named(catalog, name, channel)
    if kind.name in BUILT_IN:
        raise InputError(f"only the rig itself sends {kind.name}")
    fields = fields_from_host(kind, [*own, *values])
    cells = map(_cell, fields, (field.type for field in kind.fields))
    line = ",".join([_text_cell(f"{channel}/{kind.name}") if channel else kind.name, *cells])
    if any(character in line for character in "\n\r\0"):
        raise InputError(f"{name}: the text of a live event cannot hold a line break or a NUL character")
    # A trial reading tells the caller now what the loop could only log later.
    LiveReader(catalog, lambda batch: None, name="send").feed(f"0,{line}\n".encode())
    return line


def _cell(value: object, type: Type) -> str:
    if value is None:
        return ""
    if type in (STRING, DATE):
        return _text_cell(str(value))
    literal = write_literal(value, type)
    return literal if isinstance(type, Scalar) else _text_cell(literal)


def _text_cell(text: str) -> str:
    mark = "'" if text[:1] in _NEEDS_MARK else ""
    return '"{}{}"'.format(mark, text.replace('"', '""'))
