"""The reader of timelines and recordings: `time,name[,value...]`."""

import re

from keyrig.rules.errors import InputError, printable
from keyrig.rules.timeline.header import is_header
from keyrig.rules.timeline.lines import LineReader

MAX_TITLE_ROWS = 20
_LONGEST_TITLE_BYTES = 4096
_COMMENT = r'\s*"?#(?!([A-Z/0]{3,}[!?]|N/A)[,;|\t"])'  # but not a spreadsheet's #REF!
_SEPARATOR = r"[,;|\t]"
_NUMBER = r"[-+]?(?:\d++,\d++|\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d+)?"
_EVENT_ROW = rf'[\s"]*{_NUMBER}(?:[\s"]*([,;|])|[ "]*(\t))'
_TIME_HEADING = r"(t|ts|time|timestamp|stamp|seconds|secs?)(\b|_)"
_OTHER_UNIT = (
    r"(?<![a-z])([mnuµ]s|(milli|micro|nano|m)(s|sec|secs|seconds)|min|mins|minutes|h|hours)(?![a-z])"
)


class TimelineReader(LineReader):
    """Skips the title and heading rows of a spreadsheet, and takes the separator from the first event."""

    torn = False  # whether a recording ended in half a line, which was dropped
    _has_text = False
    _first_title: tuple[int, bytes] | None = None
    _titles = 0

    def close(self) -> None:
        if self._is_recording and self._in_a_line and not self.ended:
            self.torn = True
            self.notes.append(f"{self.name}: the last line was cut short, and is left out")
        else:
            super().close()
        if self._lines is None and self._first_title:
            # With no event below them they were no titles: have the first explained.
            self._line_number, line = self._first_title
            self._start_parser(_first_separator(line.decode(errors="replace")))
            self.notes.clear()
            self.feed(line + b"\n")

    def _separator_in(self, line: bytes) -> str | None:
        text = line[:_LONGEST_TITLE_BYTES].decode(errors="replace")
        if is_header(line) and not self._is_recording:
            if self._has_text:
                # Passed over as a comment, it would leave the wrong wiring and rules in force.
                raise self._refusal("a recording's header must be its first line", "Move the lines above it.")
            self._is_recording = True
        self._has_text |= bool(line.strip())
        if re.match(_COMMENT, text):
            return None
        if row := re.match(_EVENT_ROW, text):
            return row[1] or row[2]
        cells = [cell.strip().strip('"') for cell in re.split(_SEPARATOR, text)]
        if len(line) > _LONGEST_TITLE_BYTES or "\0" in text:
            return _first_separator(text)
        if not any(cells) or text.startswith("sep="):
            return None
        if self._is_heading(cells):
            self._first_title = None
        elif self._is_recording or self._is_meant_as_event(cells):
            return _first_separator(text)
        else:
            self._first_title = self._first_title or (self._line_number, line)
            self.notes.append(f"{self.name}:{self._line_number}: skipped as a title: {printable(text[:60])}")
        self._titles += 1
        return None if self._titles <= MAX_TITLE_ROWS else _first_separator(text)

    def _is_meant_as_event(self, cells: list[str]) -> bool:
        """A mistyped first line must be refused, not taken for a title."""
        if re.match(r"[-+.]?\d", cells[0]):
            if len(cells) > 1 and cells[1]:
                return True
            cells = cells[0].split()
            if len(cells) == 1:
                return True
        names = {name.casefold() for name in self.catalog.named}
        return any(cell.rpartition("/")[2].casefold() in names for cell in cells[:3])

    def _is_heading(self, cells: list[str]) -> bool:
        """Columns are read by position, so headings that say otherwise are refused, not ignored."""
        headings = [cell.lower() for cell in cells]
        if len(headings) < 2 or not headings[1]:
            return False
        if not re.match(_TIME_HEADING, headings[0]):
            if "time" in headings:
                raise self._refusal("time is not the first column", "Order them as time, name, values.")
            return False
        if re.search(_OTHER_UNIT, headings[0]):
            raise self._refusal(
                f"the first column is headed '{printable(cells[0][:60])}', but times are seconds",
                "Convert the column to seconds, and head it 'time'.",
            )
        columns = [heading for heading in headings[2:] if heading]
        orders = {
            event: [field.name.lower() for field in event.fields] for event in self.catalog.named.values()
        }
        for event, order in orders.items():
            if sorted(order) == sorted(columns) and columns not in orders.values():
                raise self._refusal(
                    f"the columns are not in the order of the fields of {event}",
                    f"Order them as time, name, {', '.join(field.name for field in event.fields)}.",
                )
        return True

    def _refusal(self, cause: str, hint: str) -> InputError:
        return InputError(f"{self.name}:{self._line_number}: {cause}", hint=hint)


class LiveReader(TimelineReader):
    """For a rig's own lines as they come: a recording without its header."""

    _is_recording = True


def _first_separator(text: str) -> str:
    found = re.search(_SEPARATOR, text)
    return found[0] if found else ","
