"""What a context does that others can see. Each is held back until its place in the order is known."""

from typing import Any

from msgspec import Struct

from keyrig.rules.languages.monitors.running.values import Context
from keyrig.rules.records import Record

MAIN = 0  # the main process. Workers count from 1.

Token = tuple[int, int]  # names an instance: the process that spawned it, and a count there
# Where in a wave: the message being answered, whether for `completed`, the context, and the monitor.
Place = tuple[int, int, int, int]


class Post(Struct):
    type: int
    fields: list[Any]
    to: str | Context


class Spawn(Struct):
    monitor: int
    action: str
    values: list[Any]
    arguments: list[Any]
    to: Context
    token: Token


class Subscription(Struct):
    channel: str
    change: int
    process: int
    is_pending: bool  # the process has yet to carry it out


class Born(Struct):
    monitor: int
    token: Token
    process: int


class Died(Struct):
    monitor: int
    token: Token


class Finish(Struct):
    """The run is ending, so the monitor's oldest instance must unload it."""

    monitor: int


class Unload(Struct):
    monitor: int
    token: Token
    process: int


class Stop(Struct):
    """A monitor passed a limit, and ends in every process."""

    monitor: int


class Unheard(Struct):
    """Nobody in the main process subscribes to an event's channel."""

    type: int
    channel: str


Message = Post | Spawn | Subscription | Unload | Stop  # what a shard can be given
Effect = tuple[Place, int, Message | Record | Born | Died | Finish | Unheard]  # with the length of its chain
Wave = list[tuple[int, int, Message]]  # each with its position among all of the wave, and its chain
Position = tuple[int, int]  # just after a turn: the offset in the event batch, and a timer's deadline or -1
Turn = tuple[Position, list[Effect]]
