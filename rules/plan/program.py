"""Any mix of rule files, checked and lowered."""

from collections.abc import Sequence

from msgspec import Struct

from keyrig.rules.errors import Source
from keyrig.rules.plan.catalog import Catalog
from keyrig.rules.plan.model import Plan
from keyrig.rules.plan.types import EventType


class Program(Struct, frozen=True):
    sources: list[Source]
    catalog: Catalog
    plan: Plan
    streams: Sequence[EventType] = ()  # those that the host program declared
