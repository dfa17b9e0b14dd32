"""Finds the values in a shape, each with its label and unit. Headings are added by headings.py."""

import re

from keyrig.hw.serial.headings import add_headings, number_values
from keyrig.hw.serial.objects import object_values
from keyrig.hw.serial.shape import MASKS, MAX_VALUES, NUMBER, Kind, Shape, Unreadable, Value
from keyrig.hw.serial.units import is_unit, plain_unit
from keyrig.hw.serial.words import reports_failure


def _regex(pattern: str) -> re.Pattern[str]:
    """In these patterns `#` stands for a number."""
    return re.compile(pattern.replace("#", NUMBER), re.IGNORECASE)


_COLOUR = _regex(rf"\x1b\[[;{MASKS}]*m")
_BRACKETS = _regex(r"\s*(?:(\()[^)]*(\))|(\[)[^\]]*(\])|(<).*(>)|(/\*).*(\*/)|(\$)(?=#).*)\s*")
_ESP_LOG = _regex(r"\s*([EWIDV]) \(#(?::#:#)?\) ([^\s:]+): ")
_OBJECT = _regex(r"""\s*(?=\{)|([^{"']*)(?=\{.*:.*\}\s*$)""")
_TELEPLOT = _regex(r"\s*>([^:|]+):(?:[^|]*;)?(?:#:)?([^:;§|]*)(?:§([^|]*))?(?:\|(?!.*xy).*)?")

_END = r"(?=[.!]?(?:\s|$)|[,;|)\]])"
_NOT_A_NUMBER = r"[-+]?(?:nan|inf(?:inity)?|ovf)|none|null"
_NUMERAL = _regex(rf"(#)|{_NOT_A_NUMBER}|(?:--?(?:\.-+)?|\?|n/?a)(?=[\s,;|)\]]|$)")
_WORD = r"[^\s,;|:=()\[\]/!.]"
_UNIT = _regex(
    rf"( ?)(?:\(({_WORD}+)\)|((?:(?:deg(?:rees?)?|[°*%]) (?=(?:[cfk]|celsius|fahrenheit|rh){_END}))?"
    rf"{_WORD}++(?:/(?!#){_WORD}++)*+))"
)
_AFTER_NUMBER = _regex(rf"{_END}(?!\s*:)")
_EQUALS = _regex(r"\s*=")
_TIME = r"#:#(?::#)?(?: ?[ap]m\b|z\b|[-+]#:#)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = rf"#[-/.]#(?:[-/]#)?|(?:[a-z]{{3}} )?(?:{_MONTH} +#|#[ -]{_MONTH})(?:[ -]#(?= #:))?"
_ADDRESS = rf"(?:[a-f{MASKS}]{{1,2}}:){{4,}}[a-f{MASKS}]+"
_STAMP = _regex(rf"(?:{_ADDRESS}|(?:{_DATE})[T ]{_TIME}|#[-/]#[-/]#|{_TIME}){_END}")
_NUMBERED_CHANNELS = _regex(r"\s*#:#(?:[\s,;|]+#:#)+[\s,;|]*")
_QUOTED = _regex(r"""(?:"([^"]*)"|'([^']*)')(?=[\s,;|)\]]|$)""")
_LABEL = _regex(r"((?:#:#:#|[^,;|\t:=])++)[:=]++[ \t]*+|([^\s,;|:=\[]+)\[(?=#\](?!\s*[:=]))")
_PAIR = _regex(rf"((?:[^\W\d_][^\s,;|]* ){{1,3}}?) *(?=(?:#|{_NOT_A_NUMBER})(?!\w*[:=]))")
# These units are more often the first word of a label, if one follows: `Step count: 9`.
_START_OF_LABEL = _regex(r" (?:step|count|ph|second|minute|hour|day|byte|amp|(min)) [^\W\d_][^,;|\t]*[:=]")
_MAX = _regex(r"\bmax")
_REST_OF_PAIR = _regex(r" #(?:$|[,;|\t]| (?![cf]\b)[a-z]+ #)")
_PHRASE = _regex(r"[^,;|\t]*")
_GAP = _regex(r"(?:[\s,;|)\]]|[.!](?=\s|$)|->|- (?=[^\W\d_][^,;|\t]*[:=])|[/=(\[] ?(?=#))*+")
_LIST_GAP = re.compile(r" | ?, ?")
_HEX_WORDS = _regex(rf"[a-f{MASKS}\s,;|]*")


def find_values(shape: Shape, comma: str | None = None, has_hex: bool = False) -> list[Value]:
    """Raises Unreadable. Text that is passed over is blanked out, so that offsets stay the shape's."""
    text = _COLOUR.sub(lambda found: " " * len(found[0]), shape.text)
    heading, start = "", 0
    if log := _ESP_LOG.match(text):
        heading, start = f"error {log[2]}" if log[1] == "E" else log[2], log.end()
    if before := _OBJECT.match(text, start):
        heading = (before[1] or heading).strip(" :=")
        values = object_values(shape, text, before.end())
        for value in values:
            value.heading = heading
    elif plot := _TELEPLOT.fullmatch(text.rstrip()):
        value = _Scanner(text[: plot.end(2)], plot.start(2)).labelled_value()
        value.label, value.unit = plot[1], plot[3] or value.unit
        values = [value]
    elif has_hex and _HEX_WORDS.fullmatch(text):
        words = re.finditer(r"[^\s,;|]+", text)
        values = [Value(Kind.NUMBER, *word.span(), word.end()) for word in words]
    else:
        values = _Scanner(_without_brackets(text), start, comma is not None).values()
        add_headings(values, heading)
        if comma is None:
            _doubt_commas(text, values)
    if len(values) > MAX_VALUES:
        raise Unreadable(f"more than {MAX_VALUES} values in a line")
    number_values(values)
    return values


def _without_brackets(text: str) -> str:
    if found := _BRACKETS.fullmatch(text):
        for group, bracket in enumerate(found.groups(), 1):
            if bracket:
                text = text[: found.start(group)] + " " * len(bracket) + text[found.end(group) :]
    return text


def _doubt_commas(text: str, values: list[Value]) -> None:
    """`40,9 °C` and `21,5;40,2` may have decimal commas, where `12,400,1023` and `12,400` read as lists."""
    runs: list[list[Value]] = []
    for value in values:
        if value.kind is Kind.NUMBER:
            if runs and text[runs[-1][-1].end : value.start] == ",":
                runs[-1].append(value)
            else:
                runs.append([value])
    unlabelled = [run for run in runs if not run[0].label]
    for run in runs:
        has_other_dividers = len(run) == 2 and not run[0].label and len(unlabelled) > 1
        if len(run) == 2 and (run[-1].unit or has_other_dividers):
            for value in run:
                value.may_be_split = True


class _Scanner:
    def __init__(self, text: str, start: int, comma_is_settled: bool = False) -> None:
        self._text, self._at, self._comma_is_settled = text, start, comma_is_settled
        self._has_stamps = not _NUMBERED_CHANNELS.fullmatch(text)
        self._values: list[Value] = []

    def values(self) -> list[Value]:
        while len(self._values) <= MAX_VALUES:
            gap = self._match(_GAP)
            assert gap
            at_end = self._at == len(self._text)
            value = None if at_end else self._next_value()
            if not (value.label if value else self._values and self._values[-1].label):
                # Tabs also line things up, so only the other dividers can leave a place empty.
                for _ in range(len(re.findall("[,;|]", gap[0])) - bool(self._values)):
                    self._add(Value(Kind.UNKNOWN, gap.start(), gap.start(), gap.start()), ",")
            if not value:
                break
            self._add(value, gap[0])
        return self._values

    def _add(self, value: Value, gap: str) -> None:
        """A number after a labelled one is the rest of a list, or an extra, as in another unit."""
        last = self._values[-1] if self._values else None
        self._values.append(value)
        if value.label or not last or not last.label or Kind.TEXT in (last.kind, value.kind):
            return
        if value.kind is Kind.UNKNOWN and "," not in gap and not self._text[value.start].isalpha():
            return
        value.label = last.label
        in_brackets = last.index or self._text[last.start - 1] in "(["
        is_alike = not last.unit or plain_unit(last.unit) == plain_unit(value.unit)
        is_list = is_alike and _LIST_GAP.fullmatch(gap) and not (gap == "," and self._comma_is_settled)
        value.is_extra = last.is_extra or not (is_list or (in_brackets and not set(gap) & set(")]")))
        value.index = -1  # number_values counts it

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _next_value(self) -> Value:
        if value := self._quoted() or self._stamp() or self._number(may_be_label=True):
            return value
        if (label := self._match(_LABEL)) and (name := (label[1] or label[2]).strip()):
            value = self.labelled_value()
            value.label = name
            return value
        self._at = label.start() if label else self._at
        return self._pair() or self._phrase()

    def labelled_value(self) -> Value:
        start = self._at
        if self._text.startswith(("(", "["), start):
            self._at += 1 + self._text.startswith(" ", start + 1)
        if value := self._quoted() or self._stamp() or self._number(may_be_label=False):
            return value
        self._at = start
        # Text runs to the next divider. If a label follows before that, the text is the word before it.
        if not (label := _LABEL.match(self._text, start)) or label[2]:
            return self._phrase()
        words = (label[1].rpartition("  ")[0] or label[1].strip().partition(" ")[0]).rstrip()
        if words == label[1].strip():
            return Value(Kind.UNKNOWN, start, start, start, is_heading=True)
        self._at += len(words)
        return Value(Kind.TEXT, start, self._at, self._at)

    def _quoted(self) -> Value | None:
        if not (found := self._match(_QUOTED)):
            return None
        start, end = found.start() + 1, found.end() - 1
        kind = Kind.NUMBER if re.fullmatch(NUMBER, self._text[start:end]) else Kind.TEXT
        return Value(kind, start, end, end, is_quoted=True)

    def _stamp(self) -> Value | None:
        found = self._match(_STAMP) if self._has_stamps else None
        return Value(Kind.TEXT, *found.span(), found.end()) if found else None

    def _number(self, may_be_label: bool) -> Value | None:
        """A number counts only if all of its word is that number, and perhaps a unit."""
        text = self._text
        if not (found := _NUMERAL.match(text, self._at)):
            return None
        value = Value(Kind.NUMBER if found[1] else Kind.UNKNOWN, *found.span(), found.end())
        unit = _UNIT.match(text, value.end)
        if unit and self._is_unit(unit):
            value.unit, self._at = unit[2] or unit[3], unit.end()
            value.word_end = value.end if unit[1] else unit.end()
        elif _AFTER_NUMBER.match(text, value.end) and not (may_be_label and _EQUALS.match(text, value.end)):
            self._at = value.end
        else:
            return None
        return value

    def _is_unit(self, found: re.Match[str]) -> bool:
        """In `a: 1 V: 2` and `a 1 g 2` the letter is a label."""
        text, end = self._text, found.end()
        # `min` is minutes, unless there is a `max` to go with it.
        if (word := _START_OF_LABEL.match(text, found.start())) and (not word[1] or _MAX.search(text)):
            return False
        if found[1] and (_EQUALS.match(text, end) or self._is_next_pair(found)):
            return False
        ends_well = _AFTER_NUMBER.match(text, end) or text.startswith("/", end)
        return bool(ends_well) and all(map(is_unit, (found[2] or found[3]).split()))

    def _is_next_pair(self, unit: re.Match[str]) -> bool:
        after = _REST_OF_PAIR.match(self._text, unit.end())
        return bool(after and (unit[3] or "").isalpha() and not _LABEL.search(self._text))

    def _pair(self) -> Value | None:
        """`temp 21.5 light 300`, but not a sentence that happens to hold a number."""
        start = self._at
        phrase = _PHRASE.match(self._text, start)
        assert phrase
        last_word = re.sub(f".*[ {MASKS}]", "", phrase[0].rstrip(" ."))
        if (not last_word or is_unit(last_word) or _NUMERAL.match(last_word)) and (
            pair := self._match(_PAIR)
        ):
            is_sentence = " " in pair[1].strip() and reports_failure(pair[1])
            if not is_sentence and (value := self._number(may_be_label=False)):
                value.label = pair[1].strip()
                return value
        self._at = start
        return None

    def _phrase(self) -> Value:
        found = self._match(_PHRASE)
        assert found
        end = found.start() + len(found[0].rstrip())
        return Value(Kind.TEXT if end > found.start() else Kind.UNKNOWN, found.start(), end, end)
