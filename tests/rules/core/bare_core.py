"""A bare core with a few event types, for driving it through its own interface."""

import os

from keyrig.rules import _core
from keyrig.rules.plan.catalog import BUILT_IN
from keyrig.rules.plan.specs import Term
from keyrig.rules.plan.types import EventType

MS = 1_000_000
PRESS, RELEASE, CHATTER, GLITCH, LOSS = range(5)


def seeds(count):
    """Fewer under emulation, where KEYRIG_TEST_SCALE is small."""
    return range(max(1, round(count * float(os.environ.get("KEYRIG_TEST_SCALE", "1")))))


def compare(window, aggregate, op, value=None):
    return Term(
        "compare", (Term("aggregate", value=aggregate, window=window), Term("constant", value=value)), op
    )


def held(input):
    return Term("level", value=input)


def negation(term):
    return Term("not", (term,))


def all_of(terms):
    return Term("and", tuple(terms))


def any_of(terms):
    return Term("or", tuple(terms))


class BareCore:
    def __init__(self, tracing=False, **kinds):
        self.failures, self.endings, self.unheard_events = [], [], []
        self.core = _core.Core(self, tracing, 0)
        for name, fields in BUILT_IN.items():
            self.core.define(name, EventType(0, name, fields).kinds)
        self.types = {name: self.core.define(name, letters) for name, letters in kinds.items()}

    def input(self, name, debounce_ns=10 * MS):
        self.types[name] = self.core.define(name, "", debounce_ns)
        return self.types[name]

    def owner(self, tag="owner", context=None, lasting=False):
        return self.core.owner(context or self.core.main, tag, lasting)

    def listen(self, owner, pattern, action, values=(), slots=1, late=None, on_miss=None):
        return owner.listen(self.core.pattern(pattern, slots), values, action, late, on_miss)

    def send(self, name, *fields, at=None, to=""):
        stamp = self.core.offered_ns if at is None else at
        self.core.offer(stamp, _core.EVENT, self.types[name], fields, to)

    def held(self):
        """What the core still holds, beyond the main context."""
        counts = self.core.statistics()
        counts["contexts"] -= 1
        return {key: n for key, n in counts.items() if n and key not in ("offered", "glitches")}

    def failed(self, tag, error):
        self.failures.append((tag, error))
        return True

    def ended(self, tag):
        self.endings.append(tag)

    def review_usage(self, steps_left, bytes_left):
        return 1 << 60, 1 << 60

    def unheard(self, type, fields, channel):
        self.unheard_events.append((type, fields, channel))

    def __enter__(self):
        return self

    def __exit__(self, error_type, *_):
        self.core.close()
        assert error_type or not {"owners", "listeners", "branches", "rows", "timers"} & set(self.held())
