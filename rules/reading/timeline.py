"""The reader of timelines and recordings: `time,name[,value...]`."""

import re

from keyrig.rules.errors import InputError, printable
from keyrig.rules.reading.header import is_header
from keyrig.rules.reading.lines import LineReader

MAX_TITLE_ROWS = 20
_SEPARATOR = r"[,;|\t]"
_EVENT_ROW = (
    r'[\s"]*[-+]?(?:\d+,\d+|,\d+(?=[^,]*[;|\t])|\d*\.?\d+|\d+\.)(?:[eE][-+]?\d+)?(?:[\s"]*([,;|])|[ "]*(\t))'
)
_TIME_HEADING = r"(t|ts|time|timestamp|stamp|seconds|secs?)(\b|_)"
_OTHER_UNIT = (
    r"(?<![a-z])([mnuµ]s|(milli|micro|nano|m)(s|sec|secs|seconds)|min|mins|minutes|h|hours)(?![a-z])"
)


class TimelineReader(LineReader):
    """Skips the title and heading rows of a spreadsheet, and takes the separator from the first event."""

    torn = False  # whether a recording ended in half a line, which was dropped
    _is_recording = False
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
        text = line.decode(errors="replace")
        if text.lstrip().removeprefix('"').startswith("#"):
            self._is_recording |= is_header(line)
            return None
        if row := re.match(_EVENT_ROW, text):
            return row[1] or row[2]
        cells = [cell.strip().strip('"') for cell in re.split(_SEPARATOR, text)]
        if not any(cells) or text.startswith("sep="):
            return None
        if re.match(_TIME_HEADING, cells[0].casefold()) and len(cells) > 1 and cells[1]:
            self._check_unit(cells[0])
            self._first_title = None
        elif self._is_recording or "\0" in text or self._is_meant_as_event(cells):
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

    def _check_unit(self, heading: str) -> None:
        if re.search(_OTHER_UNIT, heading.lower()):
            raise InputError(
                f"{self.name}:{self._line_number}: the first column is headed '{printable(heading[:60])}', "
                "but a timeline's times are seconds",
                hint="Convert the column to seconds, and head it 'time'.",
            )


def _first_separator(text: str) -> str:
    found = re.search(_SEPARATOR, text)
    return found[0] if found else ","
