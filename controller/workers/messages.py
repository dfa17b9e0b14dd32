"""What crosses between the main process and a worker, over a socket that only the two of them hold."""

import io
import pickle
import struct
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from keyrig.rules.errors import Source
from keyrig.rules.languages.monitors.running.values import Context, Counter
from keyrig.rules.plan.catalog import Setup
from keyrig.rules.plan.types import EventType
from keyrig.workers.effects import Place, Turn
from keyrig.workers.shard import Timer
from keyrig.workers.traffic import Share

READ_BYTES = 1 << 16
_LENGTH = struct.Struct("Q")


class Brief(Struct):
    """The first frame to a worker. Then come commands, each a Shard method's name and arguments."""

    sources: list[Source]
    setup: Setup
    streams: Sequence[EventType]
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
    try:
        data = pickle.dumps([frame], pickle.HIGHEST_PROTOCOL)
    except RecursionError:
        data = pickle.dumps(_flattened(frame), pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(data)) + data


def _flattened(frame: object) -> list[Any]:
    """For values that are nested more deeply than pickle can go: each list and dictionary by itself."""
    parts: list[list[Any] | dict[Any, Any]] = [[frame]]
    places: dict[int, int] = {}

    class Flattener(pickle.Pickler):
        def persistent_id(self, value: Any) -> tuple[int, bool] | None:
            if type(value) is not list and type(value) is not dict:
                return None
            if id(value) not in places:
                places[id(value)] = len(parts)
                parts.append(value)
            return places[id(value)], type(value) is dict

    flattener = Flattener(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    for part in parts:
        flattener.dump(tuple(part.items() if isinstance(part, dict) else part))
    return [file.getvalue(), len(parts)]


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
        content = _Unpickler(self.data[_LENGTH.size : end], self.context).load()
        del self.data[:end]
        return content[0] if len(content) == 1 else _Unpickler(content[0], self.context).join(content[1])


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes | bytearray, context: Callable[[int, str, bool], Context]) -> None:
        super().__init__(io.BytesIO(data))
        self._context = context
        self._parts: dict[int, Any] = {0: []}

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self._context if found is Context else found

    def persistent_load(self, part: tuple[int, bool]) -> Any:
        return self._parts.setdefault(part[0], {} if part[1] else [])

    def join(self, count: int) -> Any:
        """Undo `_flattened`."""
        for place in range(count):
            part = self._parts[place]
            (part.update if isinstance(part, dict) else part.extend)(self.load())
        return self._parts[0][0]
