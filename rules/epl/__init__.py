"""ON/WHEN/THEN rules: the beginner's language."""

from keyrig.rules.catalog import Catalog
from keyrig.rules.epl.compiling import compile_rule
from keyrig.rules.epl.parser import Definition, parse
from keyrig.rules.epl.running import StartableRule
from keyrig.rules.epl.streams import Streams, declare_streams
from keyrig.rules.epl.syntax import RuleDefinition, StreamDefinition
from keyrig.rules.epl.windows import WindowPlan, declared_windows
from keyrig.rules.errors import InputError, Place, Source
from keyrig.rules.plan import Rule


def declare(sources: list[Source], catalog: Catalog) -> list[Definition]:
    definitions = [definition for source in sources for definition in parse(source)]
    declare_streams([each for each in definitions if isinstance(each, StreamDefinition)], catalog)
    return definitions


def build(declared: list[Definition], catalog: Catalog) -> list[Rule]:
    streams = Streams(catalog)
    definitions = [each for each in declared if isinstance(each, StreamDefinition)]
    windows = WindowPlan(declared_windows(definitions, streams))
    rules = [each for each in declared if isinstance(each, RuleDefinition)]
    _require_distinct_names(rules)
    return [StartableRule(compile_rule(rule, streams, windows), windows) for rule in rules]


def _require_distinct_names(rules: list[RuleDefinition]) -> None:
    first: dict[str, Place] = {}
    for rule in rules:
        if rule.given_name and first.setdefault(rule.name, rule.place) is not rule.place:
            raise InputError(
                f"there is already a rule called {rule.name}, at {first[rule.name]}",
                rule.place,
                "Rename one of the two, so that orders and explanations say which is meant.",
            )
