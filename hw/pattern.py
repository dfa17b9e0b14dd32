"""A feed's own pattern, for lines of no common shape. It is rationed, so that it cannot hold up the keys."""

from collections.abc import Callable, Sequence
from time import monotonic, thread_time

import regex

MAX_PATTERN_LENGTH = 1000
MAX_UNROLLED_SIZE = 100_000

# Matching spends from an allowance. Each line adds more than a sound pattern needs, and so does time.
MAX_ALLOWANCE_S = 0.02
ALLOWANCE_PER_LINE_S = 0.00005
ALLOWANCE_PER_SECOND_S = 0.2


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
    """A line hook for the native reader."""

    def __init__(self, pattern: str, fields: Sequence[str], observer: Callable[[bytes], None] | None) -> None:
        self._search = compile_pattern(pattern, fields).search
        self._observer = observer
        self._allowance_s, self._topped_up_at = MAX_ALLOWANCE_S, monotonic()

    def __call__(self, line: bytes) -> tuple[tuple[str, str], ...] | bool:
        if self._observer:
            self._observer(line)
        now = monotonic()
        earned_s = (now - self._topped_up_at) * ALLOWANCE_PER_SECOND_S
        self._allowance_s, self._topped_up_at = min(self._allowance_s + earned_s, MAX_ALLOWANCE_S), now
        if self._allowance_s < MAX_ALLOWANCE_S / 2:
            return True
        started = thread_time()
        try:
            match = self._search(line.decode(errors="replace"), concurrent=False, timeout=MAX_ALLOWANCE_S / 2)
        except TimeoutError:
            return True
        finally:
            self._allowance_s += ALLOWANCE_PER_LINE_S - (thread_time() - started)
        return tuple(match.groupdict("").items()) if match else False
