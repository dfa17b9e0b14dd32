"""Flows: named steps in a TOML file, wired by name.

`tables` reads a file, `wiring` checks it and makes `steps`, and `running` sets those up in the core.
"""

from keyrig.rules.catalog import Catalog
from keyrig.rules.errors import Source
from keyrig.rules.flows.events import declare_emitted, declare_events
from keyrig.rules.flows.running import Flow
from keyrig.rules.flows.tables import FlowFile
from keyrig.rules.flows.wiring import wire
from keyrig.rules.plan import Rule


def declare(sources: list[Source], catalog: Catalog) -> list[FlowFile]:
    files = [FlowFile(source) for source in sources]
    for file in files:
        declare_events(file, catalog)
    for file in files:
        declare_emitted(file, catalog)
    return files


def build(declared: list[FlowFile], catalog: Catalog) -> list[Rule]:
    return [Flow(file.name, file.source, wire(file, catalog)) for file in declared]
