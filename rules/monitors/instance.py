"""A monitor instance: its variables, its place in the core, and the work that it has done."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from keyrig.rules._core import LimitError
from keyrig.rules.expressions import RuleError
from keyrig.rules.expressions.printing import limit_text
from keyrig.rules.monitors import limits
from keyrig.rules.monitors.limits import BYTES_A_STEP, Overrun, Runaway
from keyrig.rules.monitors.values import ITEM_BYTES, NO_CONTEXT, Context, deep_copy, text_bytes

if TYPE_CHECKING:
    from random import Random

    from keyrig.rules.monitors.family import Family

# Steps are handed out in portions, so that generated code only counts down. Python keeps
# integers this small ready-made.
_PORTION = 250


class Die(Exception):
    """The `die` statement."""


class Instance:
    """All generated functions take one as their first argument. Its state as plain data is `values`."""

    __slots__ = (
        "action",
        "context",
        "family",
        "fuel",
        "network",
        "owner",
        "random",
        "steps",
        "turn",
        "values",
    )

    def __init__(self, family: "Family", context: Context, action: str, values: list[Any]) -> None:
        self.family, self.context, self.values = family, context, values
        self.action = action  # that it started with
        self.fuel, self.steps, self.turn = _PORTION, 0, -1
        self.network: Any = None  # its stream queries, once it has any
        self.random: Random | None = None
        core = family.run.core
        context.in_core = context.in_core or core.context(context.public, context.number)
        self.owner = core.owner(context.in_core, self)

    # Limits

    def refuel(self) -> None:
        """Called when `fuel` has fallen below zero."""
        spent, self.fuel = _PORTION - self.fuel, _PORTION
        turn = self.family.run.core.turn
        self.steps = spent + (self.steps if turn == self.turn else 0)
        self.turn = turn
        self.family.spend(turn, spent)
        if self.steps > limits.MAX_STEPS:
            raise Overrun(f"more than {limits.MAX_STEPS:,} steps for one event: does a loop never end?")

    def spend(self, steps: int) -> None:
        self.fuel -= steps
        if self.fuel < 0:
            self.refuel()

    def grow(self, size: int, steps: int = 0) -> None:
        """Account for about `size` bytes of new values, and spend any further steps that they took."""
        self.fuel -= steps + size // BYTES_A_STEP
        if self.fuel < 0:
            self.refuel()
        family = self.family
        family.allowance -= size
        if family.allowance < 0:
            family.weigh()

    def long_text(self, text: str) -> str:
        self.grow(text_bytes(text))
        return limit_text(text)

    def walked(self, value: Any) -> Any:
        """Pay for going through every item of a value, as comparing it does."""
        pending = [value]
        while pending:
            inner = pending.pop()
            if type(inner) is list or type(inner) is dict:
                self.spend(1 + len(inner))
                pending += inner.values() if isinstance(inner, dict) else inner
        return value

    def copy(self, value: Any) -> Any:
        copy, items = deep_copy(value)
        self.grow(items * ITEM_BYTES, items)
        return copy

    # Statements

    def spawn(self, action: str, values: list[Any], arguments: list[Any], to: Context | None) -> None:
        """Start another instance, with copies that generated code has made."""
        if not self.owner.alive:
            raise RuleError("an instance that has ended cannot spawn")
        if to is NO_CONTEXT:
            raise RuleError('this context variable was never set: give it a value with context("name")')
        try:
            self.family.start(action, values, arguments, to or self.context, queued=to is not None)
        except LimitError as error:
            raise Runaway(str(error)).with_traceback(error.__traceback__) from None

    def subscribe(self, channel: str) -> None:
        self.grow(limits.LISTENER_BYTES + len(channel))
        self.family.run.subscribe(self, channel)

    def unsubscribe(self, channel: str) -> None:
        self.spend(len(channel) // BYTES_A_STEP)
        self.family.run.unsubscribe(self, channel)

    def die(self) -> None:
        raise Die

    def run(self, function: Callable[..., object], arguments: list[Any], queued: bool) -> None:
        self.owner.start(partial(function, self, 0, *arguments), queued)

    # What the core tells its tags.

    def failed(self, error: Exception) -> bool:
        self.family.report(self, error)
        return True

    def ended(self) -> None:
        if self.network:
            self.network.close()
        self.steps = 0  # so that `ondie` can run after an endless loop
        self.family.remove(self)
