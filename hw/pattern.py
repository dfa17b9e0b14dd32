"""A feed's own pattern, for lines of no common shape. It is rationed, so that it cannot hold up the keys."""

from collections.abc import Callable, Sequence
from time import monotonic, thread_time

import regex

MAX_PATTERN_LENGTH = 1000
MAX_UNROLLED_SIZE = 100_000

# A line that takes longer than a sound pattern needs is paid for from an allowance, which time refills.
FREE_LINE_S = 0.00005
MAX_TRY_S = 0.01
MAX_ALLOWANCE_S = 0.015  # more than one try, so that one hiccup of the machine loses no line
ALLOWANCE_PER_SECOND_S = 0.2
_CPU_READ_EVERY_S = 0.0001  # reading it costs as much as a match


def compile_pattern(pattern: str, fields: Sequence[str]) -> "regex.Pattern[str]":
    """ValueError says what is wrong with it."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise ValueError(f"the pattern is longer than the limit of {MAX_PATTERN_LENGTH} characters")
    if _unrolled_size(pattern) > MAX_UNROLLED_SIZE:
        raise ValueError("the pattern's counts are larger than any line: use + or * instead")
    try:
        compiled = regex.compile(pattern)
    except (regex.error, RecursionError, ValueError) as error:
        raise ValueError(f"the pattern is not a regular expression: {error}") from None
    for name in fields:
        if name not in compiled.groupindex:
            raise ValueError(f"the pattern has no group for field {name!r}: add (?P<{name}>...)")
    for name in compiled.groupindex:
        if name not in fields:
            raise ValueError(f"the pattern's group {name!r} is not a field to be read: add it to `fields`")
    return compiled


def _unrolled_size(pattern: str) -> int:
    """The library compiles x{3} as xxx, so a short pattern with nested counts could fill the memory."""
    groups, last = [0], 0
    for token in regex.finditer(
        r"\{([0-9]+)(?:,[0-9]*)?\}|\[\^?\]?(?:\\.|[^\]\\])*\]|\\?.", pattern, regex.DOTALL
    ):
        if token[1]:
            groups[-1] += last * int(token[1])
        elif token[0] == "(":
            groups.append(0)
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)


class Matcher:
    """`match` is a line hook for the native reader. `labels` has the name of each group, if it has one."""

    def __init__(self, pattern: str, fields: Sequence[str], observer: Callable[[bytes], None] | None) -> None:
        compiled = compile_pattern(pattern, fields)
        names = {number: name for name, number in compiled.groupindex.items()}
        self.labels = tuple(names.get(number + 1) for number in range(compiled.groups))
        self._search = compiled.search
        self._observer = observer
        self._allowance_s, self._topped_up_at, self._cpu_s = MAX_ALLOWANCE_S, 0.0, 0.0

    def match(self, line: bytes) -> tuple[str | None, ...] | bool:
        if self._observer:
            self._observer(line)
        while True:
            started = monotonic()
            if started - self._topped_up_at > _CPU_READ_EVERY_S:
                self._top_up(started)
            if self._allowance_s < 0:
                return True
            try:
                # No keywords, which cost as much as the match: pos, endpos, concurrent, partial, timeout.
                found = self._search(line.decode("utf-8", "replace"), None, None, False, False, MAX_TRY_S)
            except TimeoutError:
                # The library's clock runs on while this thread does not, so a sound pattern can time out.
                self._pay(started)
            else:
                if monotonic() - started > FREE_LINE_S:
                    self._pay(started)
                return found.groups() if found else False

    def _top_up(self, now: float) -> None:
        earned_s = (now - self._topped_up_at) * ALLOWANCE_PER_SECOND_S
        self._allowance_s = min(self._allowance_s + earned_s, MAX_ALLOWANCE_S)
        self._topped_up_at, self._cpu_s = now, thread_time()

    def _pay(self, started: float) -> None:
        """Time in which this thread did not run is not the pattern's fault."""
        spent_s = min(monotonic() - started, thread_time() - self._cpu_s, MAX_TRY_S)
        self._allowance_s -= max(0, spent_s - FREE_LINE_S)
