"""The one table of aggregates. Each language has its own way to write them, and all mean these."""

from msgspec import Struct

from keyrig.rules.plan.specs import Function
from keyrig.rules.plan.types import FLOAT, INTEGER, SCALARS, STRING, Type

NUMBERS = (INTEGER, FLOAT)


class AggregateKind(Struct, frozen=True):
    kept: Function  # what the core keeps for it
    takes: tuple[Type, ...] | None  # None: any type
    gives: Type | None  # None: the type that it takes
    nullable: bool = True  # over no values
    of_rows: bool = False  # it can do without a field


AGGREGATES = {
    "count": AggregateKind(Function.COUNT, None, INTEGER, nullable=False, of_rows=True),
    "distinct": AggregateKind(Function.DISTINCT, (*SCALARS.values(),), INTEGER, nullable=False, of_rows=True),
    "sum": AggregateKind(Function.SUM, NUMBERS, None, nullable=False),
    "mean": AggregateKind(Function.MEAN, NUMBERS, FLOAT),
    "avg": AggregateKind(Function.MEAN, NUMBERS, FLOAT),
    "stddev": AggregateKind(Function.STDDEV, NUMBERS, FLOAT),
    "min": AggregateKind(Function.MIN, (*NUMBERS, STRING), None),
    "max": AggregateKind(Function.MAX, (*NUMBERS, STRING), None),
    "first": AggregateKind(Function.FIRST, None, None),
    "last": AggregateKind(Function.LAST, None, None),
}
