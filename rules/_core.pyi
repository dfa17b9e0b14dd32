"""The C core. Times are integer nanoseconds, and an event is the list of its fields.

Lists are copied on the way in and made anew for each receiver. Objects inside them are shared.
"""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, Protocol, final

from keyrig.rules import plan

MAX_TIME_NS: int
MAX_CHAIN: int  # routes, sends, spawns and instant timers, each caused by the one before
MAX_CAUSED: int  # routes, sends and spawns by one owner in one turn; all owners may make four times as many
MAX_WAITING: int  # active parts of all of one owner's event expressions
MAX_ROWS: int  # in one window
MAX_WINDOW_MIB: int  # of its events and keys: 24 bytes each, 16 a field, and their text
MAX_PATTERN_DEPTH: int

# Forms of a record, as in record.h.
EVENT: int
PRESS: int
EDGE_ON: int
EDGE_OFF: int
IS_ON: int
IS_OFF: int
TIME: int
SET_TIME: int

def seconds_to_ns(seconds: float, /) -> int: ...

class LimitError(Exception): ...

class Host(Protocol):
    def failed(self, tag: Any, error: Exception) -> bool:
        """An owner's callback raised, or it passed a limit. True ends it; a LimitError always does."""

    def ended(self, tag: Any) -> None:
        """An owner has ended, for whatever reason. It may still route and send from here."""

    def unheard(self, type: int, fields: list[Any], channel: str) -> None:
        """Only when tracing: nobody subscribes to this event's channel, and nothing observed it."""

@final
class Context:
    """Lives while it is referred to, has owners or has events queued."""

    @property
    def number(self) -> int: ...  # 0 is the main context

@final
class Pattern: ...

@final
class Listener:
    def quit(self) -> None: ...
    @property
    def active(self) -> bool: ...
    @property
    def fired(self) -> int: ...
    def waiting(self) -> list[tuple[int, int | None]]:
        """What it waits for now: (event type, None) for a template, (-1, deadline) for a timer."""

@final
class Window:
    """Rows of input types are dropped, and reported as leaving, at a keyrig.Loss."""

    def push(self, type: int, fields: Sequence[Any], stamp_ns: int | None = None, /) -> int:
        """Add a row and return its number. Checks are judged when the running callback returns."""

    def remove(self, row: int, /) -> None: ...
    def expire(self) -> None: ...
    def clear(self) -> None: ...
    def close(self) -> None:
        """Drop the rows without reporting them, and take no more."""

    def read(self, key: Sequence[Any] | None = None, /) -> list[Any]:
        """The aggregates of one group. With no key, of the group in focus.

        The focus is on the group being judged by a check, or else that of the row last pushed.
        """

    def key(self) -> list[Any] | None:
        """The key of the group in focus."""

    def newest(self) -> list[Any] | None:
        """The fields of the last row to enter the group in focus, even if it has just left."""

    def groups(self) -> list[tuple[list[Any], list[Any]]]:
        """Key and aggregates of each group that has rows."""

    def rows(self, newest: int = ..., /) -> list[tuple[int, int, list[Any]]]:
        """Stamp, type and fields of all rows or the newest few, oldest first."""

@final
class Check:
    @property
    def fired(self) -> int: ...
    @property
    def is_true(self) -> bool: ...  # for any key
    def presses(self) -> dict[str, int]:
        """The latest stamp of each input in the evidence, oldest first."""

    def quit(self) -> None: ...

@final
class Owner:
    """A monitor instance, flow or rule. When it ends, all that it made ends.

    It ends by itself once a callback has returned and it has no listener and no start pending,
    unless it is `lasting`. After its end, what it makes is inactive from the start.
    """

    @property
    def alive(self) -> bool: ...
    def start(self, action: Callable[[], object], queued: bool, /) -> None:
        """Run `action` as this owner: once the running callback returns or, if queued, behind sent events."""

    def listen(
        self,
        pattern: Pattern,
        values: Sequence[Any],
        action: Callable[..., object],
        late: Callable[..., Sequence[Any]] | None = None,
        on_miss: Callable[..., object] | None = None,
        /,
    ) -> Listener:
        """Call `action(*events)`, one for each slot and None where unbound, at every match.

        A null field arrives as NaN, 0, "" or False. `on_miss(label, *events)` is told when a
        Within or a Not ends a branch that has not matched.
        """

    def observe(
        self,
        type: int,
        tests: Sequence[plan.Test],
        target: Window | Callable[[list[Any]], object] | None,
        *,
        guard: plan.Condition | None = None,
        on_blocked: Callable[[list[Any]], object] | None = None,
        everywhere: bool = True,
    ) -> Listener:
        """Hand each event that passes the tests and the guard to a window or a function; None only counts.

        `everywhere` hears all channels and the main context, and keeps nulls. Otherwise it hears
        what the owner's context does, as a listener. Older observers and listeners go first.
        """

    def window(
        self,
        spec: plan.WindowSpec,
        on_enter: Callable[[int, int, list[Any]], object] | None = None,
        on_leave: Callable[[int, int, list[Any]], object] | None = None,
    ) -> Window:
        """The callbacks get stamp, type and fields, once the window is whole again and before its checks."""

    def check(
        self,
        spec: plan.CheckSpec,
        action: Callable[[], object] | None,
        on_end: Callable[[], object] | None = None,
        on_veto: Callable[[], object] | None = None,
    ) -> Check:
        """The action runs before the evidence is consumed; None only counts."""

    def subscribe(self, channel: str, /) -> None: ...
    def unsubscribe(self, channel: str, /) -> None: ...
    def listeners(self) -> list[Listener]: ...
    def end(self) -> None:
        """Host.ended is called once the running callback has returned."""

@final
class Core:
    def __new__(cls, host: Host, tracing: bool, start_ns: int, /) -> Core: ...
    @property
    def now_ns(self) -> int: ...
    @property
    def main(self) -> Context: ...
    @property
    def turn(self) -> int:
        """Rises with each outside event or timer. All that one causes shares its turn."""

    def define(self, name: str, kinds: str, debounce_ns: int | None = None, /) -> int:
        """Add the next event type, or with a debounce time, an input."""

    def context(self, public: bool, number: int = ..., /) -> Context:
        """Contexts are served in order of number. Give each its own, or leave all to the core."""

    def owner(self, context: Context, tag: Any, lasting: bool = False, /) -> Owner: ...
    def pattern(self, root: plan.Pattern, slots: int, /) -> Pattern:
        """ValueError if an `all` would repeat without waiting for anything."""

    # For callbacks.
    def route(self, type: int, fields: Sequence[Any], /) -> None: ...
    def send(self, type: int, fields: Sequence[Any], to: str | Context, /) -> None: ...
    def judge(self, condition: plan.Condition, /) -> bool | None: ...
    def level(self, input: int, /) -> bool | None: ...
    def reschedule_calendar(self) -> None: ...

    # For the outside. Each returns when all that it caused is done; stamps may not go backwards.
    def settle(self) -> None:
        """Run what was started, routed or sent from outside any callback."""

    def offer(
        self, stamp_ns: int, form: int, type: int, fields: Sequence[Any], to: str | Context, /
    ) -> None: ...
    def offer_row(self, row: Sequence[Any], routes: dict[str, tuple[int, int, str]], /) -> bool:
        """Offer a tuple of (seconds or None, name, *fields), if it is plainly right.

        `routes` gives each name's form, type and channel, which may never change.
        """

    def offer_many(
        self,
        rows: Iterable[Sequence[Any]],
        routes: dict[str, tuple[int, int, str]],
        other: Callable[[Any, int], object],
        /,
    ) -> None:
        """As `offer_row`. A row that it passes over goes to `other(row, position)`."""

    def feed(self, batch: object, /) -> None:
        """Offer the records in a keyrig.batch capsule."""

    def advance(self, to_ns: int, /) -> None:
        """Nothing stamped before `to_ns` is still to come."""

    def end_bursts(self, quiet_until_ns: int | None, /) -> None:
        """No more edges come. A contact counts if it would settle by this time, or with None, at all.

        The next `advance` judges all that waited, even if it lets no time pass.
        """

    @property
    def offered_ns(self) -> int:
        """The latest time offered. `now_ns` trails it while a contact settles."""

    def next_due_ns(self) -> int | None:
        """When `advance` will next have something to do."""

    def held(self, tags: Container[Any], /) -> tuple[int, list[Any]]:
        """What these owners' listeners, windows, subscriptions and queued work hold: bytes, and objects."""

    def statistics(self) -> dict[str, int]: ...
    def close(self) -> None:
        """Let go of every callback, calling none."""

    # For several cores that keep step. One only sifts, and the others play its tapes.
    def sift(self, batch: object | None, to_ns: int, /) -> tuple[bytes, list[Any], int]:
        """As `feed` and `advance`, but what comes through debouncing is returned instead of judged.

        The result is a tape, the objects in its fields, and how many events it has.
        """

    def scan(self, tape: bytes, at: int, types: bytes, from_ns: int, /) -> tuple[int, int, int]:
        """Start, end and stamp of the next entry whose type is flagged, or that follows a timer at `from_ns`.

        The stamp is -1 if no timer may come just before the entry. With none, both ends are the tape's.
        """

    def play(self, tape: bytes, objects: list[Any], at: int, stop: int, until_ns: int, /) -> tuple[int, int]:
        """Judge the entries from `at` to `stop` and then timers up to `until_ns`, or stop at a `pause`.

        Returns where to go on, and the deadline of the last turn if that was a timer's, or else -1.
        """

    def pause(self) -> tuple[int, int, int]:
        """Have `play` return after this turn.

        Returns whether `completed` is being delivered, the running context's number, and the chain's length.
        """

    def first_timer(self) -> tuple[int, int, int] | None:
        """Its deadline, when it was set, in half steps, and its context's number: one order for all cores."""

    def fire_timer(self) -> None: ...
    def begin_turn(self, now_ns: int, /) -> None:
        """Join a turn that began in another core. No timer fires."""

    def begin_step(self, step: int, chain: int = ..., loading: bool = ..., /) -> int:
        """Date what follows with at least this step, and return the step in force."""
