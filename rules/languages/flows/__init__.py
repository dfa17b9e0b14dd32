"""Flows: named steps in a TOML file, wired by name.

`tables` reads a file, `checking` makes `steps` of it, and `lowering` adds those to the plan.
"""

from keyrig.rules.errors import Source
from keyrig.rules.languages.flows.checking import CheckedFlow
from keyrig.rules.languages.flows.events import declare_emitted, declare_events
from keyrig.rules.languages.flows.lowering import rule_of, windows_of
from keyrig.rules.languages.flows.tables import FlowFile
from keyrig.rules.plan.catalog import Catalog
from keyrig.rules.plan.model import Plan


def declare(sources: list[Source], catalog: Catalog) -> list[FlowFile]:
    files = [FlowFile(source) for source in sources]
    for file in files:
        declare_events(file, catalog)
    for file in files:
        declare_emitted(file, catalog)
    return files


def build(declared: list[FlowFile], catalog: Catalog, plan: Plan) -> Plan:
    for file in declared:
        flow = CheckedFlow(file, catalog, first_window=len(plan.windows))
        plan = Plan((*plan.windows, *windows_of(flow)), (*plan.rules, rule_of(flow)), plan.scripts)
    return plan
