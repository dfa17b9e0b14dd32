"""What crosses between the main process and a worker, over a socket that only the two of them hold."""

import io
import pickle
import struct
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from keyrig.rules.catalog import Setup
from keyrig.rules.errors import Source
from keyrig.rules.monitors.values import Context, Counter
from keyrig.rules.sharding.effects import Place, Turn
from keyrig.rules.sharding.shard import Share, Timer
from keyrig.rules.types import EventType

READ_BYTES = 1 << 16
_LENGTH = struct.Struct("Q")


class Brief(Struct):
    """The first frame to a worker. Then come commands, each a Shard method's name and arguments."""

    sources: list[Source]
    setup: Setup
    streams: list[EventType]
    actions: list[str]
    share: Share
    process: int


class Report(Struct):
    turns: list[Turn]
    is_last: bool  # of this command
    timer: Timer | None
    step: int


class Draw(Struct):
    """The worker waits for a number from a shared counter."""

    place: Place
    counter: Counter


def pack(frame: object) -> bytes:
    data = pickle.dumps(frame, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(data)) + data


class Unpacker:
    """Takes bytes in any chunking. `context` turns a context's number, name and publicity into its value."""

    def __init__(self, context: Callable[[int, str, bool], Context] = Context) -> None:
        self.context = context
        self.data = bytearray()

    def next(self) -> Any:
        """None until a whole frame has come."""
        if len(self.data) < _LENGTH.size:
            return None
        end = _LENGTH.size + _LENGTH.unpack_from(self.data)[0]
        if len(self.data) < end:
            return None
        unpickler = _Unpickler(io.BytesIO(self.data[_LENGTH.size : end]))
        unpickler.context = self.context
        del self.data[:end]
        return unpickler.load()


class _Unpickler(pickle.Unpickler):
    context: Callable[[int, str, bool], Context]

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self.context if found is Context else found
