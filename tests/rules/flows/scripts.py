"""Runs a flow over a timeline written on one line, and gives what it put out as short texts."""

from keyrig.rules.errors import Source
from keyrig.rules.languages.loading import SHIPPED_RULE
from keyrig.rules.plan.catalog import DEFAULT_DEBOUNCE_NS, Setup
from keyrig.rules.records import Led, Miss, Order, Send
from keyrig.rules.replay_text import replay_text

TWO_KEY = SHIPPED_RULE.read_text()
SETUP = Setup(dict.fromkeys(("key_a", "key_b", "fire", "abort"), DEFAULT_DEBOUNCE_NS), ("led", "green"))
OVEN = '[Oven]\nfields = { id = "string", temperature = "float" }\n'


def full_set(at):
    return f"{at:.1f},key_a {at + 0.1:.1f},key_b {at + 0.2:.1f},fire "


def replay(flow, events, *others, setup=SETUP, **options):
    return replay_text("\n".join(events.split()), Source("f.toml", flow), *others, setup=setup, **options)


def results(flow, events, *others, **options):
    return [f"{record.t_ns / 1e9:g} {_text(record)}" for record in replay(flow, events, *others, **options)]


def order_times(flow, events):
    """The same whether or not the flow is explained."""
    plain, explained = (
        [record.t_ns / 1e9 for record in replay(flow, events, explain=explain) if isinstance(record, Order)]
        for explain in (False, True)
    )
    assert plain == explained
    return plain


def misses(flow, events):
    return [record.text for record in replay(flow, events, explain=True) if isinstance(record, Miss)]


def _text(record):
    match record:
        case Order():
            return "order"
        case Led():
            return f"{record.name} {record.state}"
        case Send():
            return f"{record.channel}: {record.text}"
    return record.text
