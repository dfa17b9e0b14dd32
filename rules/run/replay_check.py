"""Holds a replay to the marks of its recording, so that only the live run's results come out of it."""

from collections.abc import Callable

from keyrig.rules.records import Order, Record
from keyrig.rules.timeline.results import Mark, checksum_of, is_result


class ReplayCheck:
    """`take` is the runner's sink. A result waits there until a mark shows that the live run had it too.

    Where the two differ, the results that the recording holds go to `sink` instead.
    """

    def __init__(self, sink: Callable[[Record], object], has_start: bool) -> None:
        self.differs_at_ns: int | None = None  # only for a run that should have been rebuilt
        self.left_out = 0  # results that could not be rebuilt, and were not written out
        self._sink = sink
        self._is_rebuilt = has_start  # the rules hold what they held live, so their misses are true
        self._waiting: list[Record] = []

    def take(self, record: Record) -> None:
        if self._waiting or is_result(record):
            self._waiting.append(record)
        elif self._is_rebuilt:
            self._sink(record)

    @property
    def unconfirmed(self) -> list[Record]:
        return [record for record in self._waiting if is_result(record)]

    def confirm(self, mark: Mark) -> bool:
        """Pass on the results of this mark, if the rules have given them. Later ones go on waiting."""
        results = self.unconfirmed
        if len(results) < mark.count or (mark.is_last and len(results) > mark.count):
            return False
        if checksum_of(results[: mark.count]) != mark.checksum:
            return False
        waiting, self._waiting, left = self._waiting, [], mark.count
        for at, record in enumerate(waiting):
            if is_result(record) and not left:
                self._waiting = waiting[at:] if self._is_rebuilt else []
                break
            left -= is_result(record)
            self._pass_on(record)
        return True

    def fall_back(self, mark: Mark, until_ns: int) -> None:
        """Pass on what the recording holds, in place of what the rules have given."""
        if self._is_rebuilt:
            first_ns = min([mark.t_ns, *(record.t_ns for record in self.unconfirmed + mark.results)])
            self.differs_at_ns, self._is_rebuilt = first_ns, False
        self._waiting = []
        self.left_out += max(0, mark.count - len(mark.results))
        for result in mark.results:
            if result.t_ns <= until_ns:
                self._sink(result)

    def cut_short(self, mark: Mark, until_ns: int, end: Callable[[], object]) -> None:
        """The replay ends among the results of this mark, so their checksum is of no use."""
        rebuilt, recorded = self.unconfirmed, [each for each in mark.results if each.t_ns <= until_ns]
        if len(mark.results) < mark.count:  # some were left out, but never an order
            rebuilt = [each for each in rebuilt if isinstance(each, Order)]
            recorded = [each for each in recorded if isinstance(each, Order)]
        rest = recorded[len(rebuilt) :]
        # What is still to come at the last instant comes with `end`.
        if (
            not self._is_rebuilt
            or rebuilt != recorded[: len(rebuilt)]
            or any(each.t_ns < until_ns for each in rest)
        ):
            self.fall_back(mark, until_ns)
            return
        waiting, self._waiting = self._waiting, []
        for record in (*waiting, *rest):
            self._sink(record)
        self.explain_only(end)

    def explain_only(self, end: Callable[[], object]) -> None:
        """End the rules where the live run did not. Open attempts are explained, and nothing else counts."""
        self._waiting = []
        end()
        for record in self._waiting:
            if not is_result(record):
                self._pass_on(record)
        self._waiting = []

    def _pass_on(self, record: Record) -> None:
        if self._is_rebuilt or is_result(record):
            self._sink(record)
