"""Loads any mix of rule files into one checked program."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from os.path import realpath
from pathlib import Path
from typing import Any, Protocol, cast

from msgspec.structs import replace

from keyrig.rules.errors import InputError, Source
from keyrig.rules.plan.catalog import Catalog, Setup
from keyrig.rules.plan.model import Plan
from keyrig.rules.plan.program import Program
from keyrig.rules.plan.types import EventType

SHIPPED_RULE = Path(__file__).parent.with_name("shipped") / "two_key.toml"
# Imported only when needed, since a parser costs start-up time. Streams and events are declared
# before flows, which only use them.
_LANGUAGES = {".mon": "monitors", ".epl": "on_when_then", ".toml": "flows"}
RULE_SUFFIXES = tuple(_LANGUAGES)


class Language(Protocol):
    """What the package of each language provides."""

    def declare(self, sources: list[Source], catalog: Catalog) -> Any:
        """Parse the files and add their event types to the catalog."""

    def build(self, declared: Any, catalog: Catalog, plan: Plan) -> Plan:
        """Check what `declare` returned, now that every type is known, and add it to the plan."""


def load(
    rules: Iterable[str | Path | Source] = (),
    setup: Setup | None = None,
    *,
    streams: Iterable[type] = (),
    actions: Mapping[str, Callable[..., object]] | None = None,
) -> Program:
    """Check and compile rule files, or with none, the shipped rule. `streams` are dataclasses."""
    named = [(rule.name, rule) if isinstance(rule, Source) else (rule, Source.read(rule)) for rule in rules]
    # A file that is named twice, in whatever way, must not make each order twice.
    sources = list({(realpath(path), each.text): each for path, each in named}.values())
    catalog = Catalog(setup or Setup(), actions)
    sources = sources or [_shipped_rule(catalog.setup)]
    hosted = []
    for stream in streams:
        from keyrig.rules.languages.on_when_then.dataclass_streams import declare_dataclass

        hosted.append(declare_dataclass(stream, catalog))
    return build(sources, catalog, hosted)


def _shipped_rule(setup: Setup) -> Source:
    if missing := [name for name in Setup().inputs if name not in setup.inputs]:
        raise InputError(
            f"no rule is named, and the shipped two-key rule needs these inputs: {', '.join(missing)}",
            hint="A config's [inputs] replace the default ones. Add those too, or name a rule of your own: "
            'rules = ["mine.toml"].',
        )
    return Source.read(SHIPPED_RULE)


def build(sources: list[Source], catalog: Catalog, streams: Sequence[EventType] = ()) -> Program:
    """Add what the files define to a catalog that has the host's `streams`."""
    declared = [(language, language.declare(files, catalog)) for language, files in _by_language(sources)]
    catalog.check_feeds()
    plan = Plan()
    for language, parsed in declared:
        plan = language.build(parsed, catalog, plan)
    sources = [replace(each, schemas=(*each.schemas, *catalog.schemas.get(each, ()))) for each in sources]
    return Program(sources, catalog, plan, streams)


def _by_language(sources: list[Source]) -> list[tuple[Language, list[Source]]]:
    files: dict[str, list[Source]] = {suffix: [] for suffix in _LANGUAGES}
    for source in sources:
        suffix = Path(source.name).suffix.lower()
        if suffix not in files:
            raise InputError(
                f"{source.name}: the name does not say which rule language this is",
                hint="End it in .toml for a flow, .mon for monitors or .epl for ON/WHEN/THEN rules.",
            )
        files[suffix].append(source)
    return [
        (cast(Language, import_module(f"keyrig.rules.languages.{package}")), files[suffix])
        for suffix, package in _LANGUAGES.items()
        if files[suffix]
    ]
