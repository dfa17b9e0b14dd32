"""What a GPIO backend does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol, TypeAlias

from keyrig.hw._capture import Merger

Clock: TypeAlias = Callable[[], int]
OnMissed: TypeAlias = Callable[[Exception], object]


class Backend(Protocol):
    """Claimed pins. Inputs and LEDs go by their place in the config, and polarity is already applied."""

    slack_ns: int
    """How long an edge may be on its way after it was stamped."""

    def start(self, merger: Merger, clock: Clock | None, missed: OnMissed) -> None:
        """Deliver every edge from now on. A virtual clock, if given, stamps them.

        A callback tells `missed` of an edge that it cannot deliver. Raising would end the library's thread.
        """

    def levels(self) -> list[bool]:
        """Raises OSError if the chip has gone, as do `set_led` and `close`."""

    def set_led(self, index: int, on: bool) -> None: ...

    def close(self) -> None:
        """Switch the LEDs off, and release every pin."""


class NoPins:
    """For a rig of serial feeds alone, which needs no chip."""

    slack_ns = 0

    def start(self, merger: Merger, clock: Clock | None, missed: OnMissed) -> None:
        pass

    def levels(self) -> list[bool]:
        return []

    def set_led(self, index: int, on: bool) -> None:
        raise IndexError(index)

    def close(self) -> None:
        pass


@contextmanager
def as_os_error() -> Iterator[None]:
    """The libraries under gpiozero and RPi.GPIO each raise a class of their own when the chip has gone."""
    try:
        yield
    except Exception as error:
        raise OSError(str(error)) from error
