"""Measures a switch's bounce from its raw edges, and finds a debounce time to fit."""

from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from keyrig.rules.plan.catalog import DEFAULT_DEBOUNCE_NS

MILLISECOND_NS = 1_000_000
# A level that holds this long is a finger's doing. Not the debounce time, which is what is being tested.
STEADY_NS = 50 * MILLISECOND_NS
CHATTER_NS = 250 * MILLISECOND_NS  # as in rules/native/core/intake.h
_ROUND_TO_NS = 5 * MILLISECOND_NS


class Bounce(Struct, frozen=True):
    """The worst of any one press or release."""

    length_ns: int  # from its first edge to its last
    pause_ns: int  # between two of its edges: a debounce time no longer than this cuts the move in two

    @property
    def fitting_debounce_ns(self) -> int:
        """The next bounce will fall differently, so this outlasts all of this one, and its pause by half."""
        needed_ns = max(self.length_ns, self.pause_ns * 3 // 2)
        return max(DEFAULT_DEBOUNCE_NS, (needed_ns // _ROUND_TO_NS + 1) * _ROUND_TO_NS)


class _Burst(Struct):
    """Edges with no steady level between them."""

    was_on: bool
    edges: list[tuple[int, bool]]


class Contact:
    """What one input has done."""

    def __init__(self, on: bool, debounce_ns: int) -> None:
        self.on, self._debounce_ns = on, debounce_ns
        self.changed_ns = self.edges = 0
        self.was_pressed = self.chatters = False
        self._bursts: list[_Burst] = []

    def edge(self, stamp_ns: int, on: bool) -> None:
        held_ns = stamp_ns - self.changed_ns
        self.was_pressed |= self.on and held_ns >= self._debounce_ns
        if not self.chatters:  # there is nothing more to measure, and it may go on for ever
            if not self._bursts or held_ns >= STEADY_NS:
                self._bursts.append(_Burst(self.on, []))
            edges = self._bursts[-1].edges
            edges.append((stamp_ns, on))
            self.chatters = stamp_ns - edges[0][0] >= CHATTER_NS
        self.on, self.changed_ns = on, stamp_ns
        self.edges += 1

    def bounce(self) -> Bounce:
        moves = [stamps for burst in self._bursts for stamps in _moves(burst)]
        return Bounce(
            length_ns=max((stamps[-1] - stamps[0] for stamps in moves), default=0),
            pause_ns=max((end - start for stamps in moves for start, end in pairwise(stamps)), default=0),
        )


def _moves(burst: _Burst) -> Iterator[list[int]]:
    """The stamps of each press or release in it. A quick tap has both, either side of its longest time on."""
    stamps = [stamp_ns for stamp_ns, _ in burst.edges]
    times_on = [(stamps[n + 1] - stamps[n], n + 1) for n, (_, on) in enumerate(burst.edges[:-1]) if on]
    if times_on and not burst.was_on and not burst.edges[-1][1]:
        _, release = max(times_on)
        yield stamps[:release]
        yield stamps[release:]
    else:
        yield stamps
