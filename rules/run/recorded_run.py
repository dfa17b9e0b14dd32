"""Follows the marks of a recording through a replay: how far time went, how it ended, and what to say."""

from collections.abc import Callable
from functools import partial

from keyrig.rules._core import MAX_TIME_NS
from keyrig.rules.errors import InputError
from keyrig.rules.plan.durations import format_seconds
from keyrig.rules.run.replay_check import ReplayCheck
from keyrig.rules.run.runner import Runner
from keyrig.rules.run.virtual_time import VirtualTime
from keyrig.rules.timeline.lines import LineReader
from keyrig.rules.timeline.results import Mark, ResultReader


class RecordedRun:
    """With no `check`, other rules are being tried, and the marks only say how far time went."""

    def __init__(
        self, runner: Runner, time: VirtualTime, until_ns: int | None, check: ReplayCheck | None
    ) -> None:
        self.comments = ResultReader()
        self.has_stopped = False
        self.is_cut_short = False  # by `until_ns`
        self.judged_ns = self.unfiled_orders = 0
        self._last_mark: Mark | None = None
        self._runner, self._time, self._check = runner, time, check
        self._until_ns = MAX_TIME_NS if until_ns is None else until_ns

    def feed(self, reader: LineReader, feed: Callable[[bytes], object], data: bytes) -> bool:
        """Returns whether more is wanted."""
        for lines, mark in self.comments.split(data):
            try:
                feed(lines)
            except ValueError as error:  # the reader knows of no marks, so it is the core that refuses
                if isinstance(error, InputError) or self._runner.contacts.offered_ns != self.judged_ns:
                    raise
                raise InputError(
                    f"{reader.name}: a line is earlier than the mark above it, "
                    f"#judged {format_seconds(self.judged_ns)}",
                    hint="To judge a changed recording afresh, delete line 1 and name the rules.",
                ) from error
            if mark:
                self.judged_ns, self.unfiled_orders = max(self.judged_ns, mark.t_ns), mark.unfiled_orders
                if mark.is_last:
                    self._last_mark = mark  # its results need the line that follows it
                elif not self._last_mark:
                    self._reach(mark, reader)
            if self.is_cut_short:
                return False
        return bool(self._check) or not reader.ended  # a result may still wait for its mark

    def end(self, reader: LineReader) -> None:
        self.has_stopped = reader.stopped
        if self._check and self._last_mark and (reader.stopped or reader.ended):
            self._reach(self._last_mark, reader)
            return
        if self.is_cut_short:
            return
        self.judged_ns = max(reader.last_ns, self.judged_ns)
        self.is_cut_short = reader.ended or self.judged_ns > self._until_ns
        end = partial(self._time.end, self.judged_ns, has_stopped=not reader.ended)
        if not self._check:
            end()
        elif self.is_cut_short:
            self._check.explain_only(end)

    def notes(self) -> list[str]:
        notes, check = [], self._check
        if not (self.has_stopped or self.is_cut_short or self.comments.ending):
            notes.append(
                f"the recording ends at {format_seconds(self.judged_ns)} s with no stop, and so does the "
                "replay: the rig was killed, lost its power or its disk, or is still running"
            )
        if check and (count := len(check.unconfirmed)):
            notes.append(f"results that are left out, since the run is not known to have had them: {count}")
        if check and check.left_out:
            notes.append(
                f"results that are missing, since the rig records only so many a second: {check.left_out}. "
                "No order or failure is among them"
            )
        if check and self.unfiled_orders and not self.is_cut_short:
            notes.append(
                f"orders that were still waiting for their files, and may have none: {self.unfiled_orders}"
            )
        return notes

    def _reach(self, mark: Mark, reader: LineReader) -> None:
        if not (check := self._check):
            return
        is_beyond = mark.t_ns > self._until_ns
        if mark.is_last and not is_beyond:
            self._time.end(reader.last_ns, has_stopped=True)
        else:
            self._time.pass_to(mark.t_ns)
        if not (mark.is_last and is_beyond) and check.confirm(mark):
            return
        if is_beyond:
            self.is_cut_short = True
            check.cut_short(mark, self._until_ns, partial(self._time.end, reader.last_ns))
        else:
            check.fall_back(mark, self._until_ns)
