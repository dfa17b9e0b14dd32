"""The comment lines in which a recording keeps what its rules decided.

#result {"kind":"order",...}     one result
#judged 2.5 3 1c291ca3 1         time was judged this far, and gave 3 results since the last mark, with
                                 this checksum. 1 order has no file yet.
#ended 9.0 0 00000000 0          the same for the last results, those of the keyrig.Stop below it too
#next                            the run goes on in the next part
#gap                             the run went on, but could not be recorded
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from zlib import crc32

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from keyrig.rules._core import MAX_TIME_NS
from keyrig.rules.plan.durations import SECOND_NS
from keyrig.rules.records import Failure, Led, Log, Miss, Order, Print, Record, Send
from keyrig.rules.timeline.header import without_formulas

NEXT, GAP = b"#next\n", b"#gap\n"
# For results other than orders and failures, so that a talkative rule does not crowd out the events.
RESULT_BYTES_A_SECOND = 2048
RESULT_BURST_BYTES = 64 << 10
MAX_FAILURE_CHARACTERS = 2000

_encoder = msgspec.json.Encoder()
_decoder = msgspec.json.Decoder(Order | Print | Log | Send | Led | Failure)
_COMMENT = re.compile(
    rb"#(?:result (?P<result>\{[^\r\n]*)"
    rb"|(?P<word>judged|ended) (?P<s>\d{1,10})\.(?P<ns>\d{9}) "
    rb"(?P<count>\d{1,18}) (?P<sum>[0-9a-f]{8}) (?P<unfiled>\d{1,18})"
    rb"|(?P<end>next|gap))[\r\n]"
)


class Mark(Struct, frozen=True):
    t_ns: int
    count: int
    checksum: int
    unfiled_orders: int
    is_last: bool
    results: list[Record]  # those of the `count` that were written out


def is_result(record: Record) -> bool:
    """A miss is none: which are reported depends on who asks for explanations."""
    return type(record) is not Miss


def checksum_of(results: Iterable[Record]) -> int:
    checksum = 0
    for result in results:
        checksum = crc32(_encoded(result), checksum)
    return checksum


class ResultWriter:
    """Gathers the records of one run, and gives the lines for them a step at a time."""

    def __init__(self) -> None:
        self._lines: list[bytes] = []
        self._count = self._checksum = self._unfiled_orders = 0
        self._has_news = False
        self._room_bytes, self._refilled_ns = RESULT_BURST_BYTES, 0

    def add(self, record: Record) -> None:
        self._has_news = True  # after a miss too, so that a replay gets as far as that
        if not is_result(record):
            return
        text = _encoded(record)
        self._count += 1
        self._checksum = crc32(text, self._checksum)
        if isinstance(record, Failure):
            text = _encoded(replace(record, text=record.text[:MAX_FAILURE_CHARACTERS]))
        elif not isinstance(record, Order) and not self._make_room(len(text), record.t_ns):
            return
        self._lines.append(b"#result %b\n" % without_formulas(text))

    def take(self, judged_ns: int, unfiled_orders: int, is_last: bool = False) -> bytes:
        """The results since the last mark, and a new mark. Nothing if there is nothing new."""
        if not (is_last or self._has_news or unfiled_orders != self._unfiled_orders):
            return b""
        word = b"ended" if is_last else b"judged"
        facts = word, *divmod(judged_ns, SECOND_NS), self._count, self._checksum, unfiled_orders
        lines, self._lines = self._lines, []
        self._count = self._checksum = 0
        self._has_news, self._unfiled_orders = False, unfiled_orders
        return b"".join(lines) + b"#%b %d.%09d %d %08x %d\n" % facts

    def _make_room(self, size: int, now_ns: int) -> bool:
        if (earned := (now_ns - self._refilled_ns) * RESULT_BYTES_A_SECOND // SECOND_NS) > 0:
            self._room_bytes = min(RESULT_BURST_BYTES, self._room_bytes + earned)
            self._refilled_ns = now_ns
        if size > self._room_bytes:
            return False
        self._room_bytes -= size
        return True


class ResultReader:
    """Finds the marks in a recording's bytes, in any chunking. A damaged line is an ordinary comment."""

    def __init__(self) -> None:
        self.ending = b""  # NEXT or GAP, if this part has one
        self._results: list[Record] = []
        self._open_line = b""

    def begin_part(self) -> None:
        self.ending = self._open_line = b""

    def split(self, data: bytes) -> Iterator[tuple[bytes, Mark | None]]:
        """All of `data`, in pieces that each end with their mark. The last has none."""
        text, given = self._open_line + data, len(self._open_line)
        self._open_line = text[max(text.rfind(b"\n"), text.rfind(b"\r")) + 1 :]
        for found in _COMMENT.finditer(text):
            if found.start() and text[found.start() - 1] not in b"\r\n":
                continue  # it is the text of an event
            if found["result"]:
                with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                    self._results.append(_decoder.decode(found["result"]))
            elif found["end"]:
                self.ending = b"#%b\n" % found["end"]
            elif (t_ns := int(found["s"] + found["ns"])) <= MAX_TIME_NS:
                results, self._results = self._results, []
                count, checksum, unfiled = int(found["count"]), int(found["sum"], 16), int(found["unfiled"])
                mark = Mark(t_ns, count, checksum, unfiled, found["word"] == b"ended", results)
                yield text[given : found.end()], mark
                given = found.end()
        yield text[given:], None


def _encoded(record: Record) -> bytes:
    try:
        return _encoder.encode(record)
    except UnicodeEncodeError:  # a file name that is not UTF-8, say
        texts = {name: value for name, value in asdict(record).items() if isinstance(value, str)}
        escaped = {name: text.encode(errors="backslashreplace").decode() for name, text in texts.items()}
        return _encoder.encode(replace(record, **escaped))
