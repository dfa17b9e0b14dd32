"""A checked query: what is fixed when it is compiled, and what is worked out each time that it starts."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from keyrig.rules.errors import Place
from keyrig.rules.plan import specs
from keyrig.rules.plan.specs import Term

Function = Callable[..., Any]  # generated, and bound to its instance and the locals that it reads
Condition = Callable[[Any], Term]  # takes the query's window, which exists only once the query has started


class Aggregation(Struct, frozen=True):
    """The window that keeps a query's aggregates."""

    spec: specs.WindowSpec  # without its limits
    row_type: int
    blank: tuple[None, ...]  # stands for the measures of an item that fails `where`
    shown: tuple[int, ...] | None  # where a row has the group's key, if the core's key is only its text
    having: Condition | None  # false only where `having` is


class QueryPlan(Struct, frozen=True):
    place: Place
    row_types: tuple[int, ...]  # of each input's own window, in rows.py: a Row, then its partition
    rstream: bool
    aggregation: Aggregation | None


class Window(Struct, frozen=True):
    """A limit of 0 is none. The functions take an item, and give a tuple."""

    within_ns: int
    retain: int
    every_ns: int
    every_count: int
    partition: Function | None
    unique: Function | None


class Functions(Struct, frozen=True):
    where: Function | None = None  # of the items, as are the next two
    select: Function | None = None
    measure: Function | None = None  # the group's key and the aggregates' arguments
    result: Function | None = None  # of a group's key and aggregates: None unless `having` holds
    keys: tuple[Function, ...] = ()  # of an equi-join, each of its own item


def hashable(key: Sequence[Any]) -> tuple[Any, ...]:
    """To the core all NaNs are one key, but to Python only if they are one object."""
    for part in key:
        if part != part:
            return tuple(each if each == each else math.nan for each in key)
    return tuple(key)
