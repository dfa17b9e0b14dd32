"""What has been captured but not yet judged, handed out in pieces that are each little work."""

from keyrig.hw.capture import Batch

# Rules have a budget of work for each second of event time, so a short stretch of it is a bounded task.
PIECE_NS = 10_000_000


class Backlog:
    """Pieces end between lines, and time passes no further than the next line. So cuts change no result."""

    def __init__(self) -> None:
        self.end_ns = 0
        self._lines, self._at = b"", 0
        self._has_more = False

    def __bool__(self) -> bool:
        return self._has_more

    def add(self, batch: Batch) -> None:
        self._lines, self._at = self._lines[self._at :] + batch.lines, 0
        self.end_ns, self._has_more = batch.horizon_ns, True

    def take_all(self) -> Batch:
        rest = self._lines[self._at :]
        self._lines, self._at, self._has_more = b"", 0, False
        return Batch(rest, self.end_ns)

    def take(self, size: int, due_ns: int | None) -> Batch:
        """The lines that start within `size` bytes and PIECE_NS. `due_ns` is when the next timer is due."""
        start, first_ns = self._at, self._stamp_at(self._at)
        reach_ns = min(first_ns, first_ns if due_ns is None else due_ns) + PIECE_NS
        if start < len(self._lines) and first_ns <= reach_ns:
            limit = min(start + size, len(self._lines))
            while self._stamp_at(last := self._start_of_line(limit - 1)) > reach_ns:
                limit = (start + last + 1) // 2
            self._at = self._lines.index(b"\n", last) + 1
        piece = Batch(self._lines[start : self._at], min(reach_ns, self._stamp_at(self._at)))
        if self._at == len(self._lines) and piece.horizon_ns == self.end_ns:
            self.take_all()
        return piece

    def _start_of_line(self, at: int) -> int:
        return self._lines.rfind(b"\n", 0, at) + 1

    def _stamp_at(self, at: int) -> int:
        """Capture writes every stamp with nine decimals."""
        if at == len(self._lines):
            return self.end_ns
        return int(self._lines[at : self._lines.index(b",", at)].replace(b".", b""))
