"""Event expressions, the slow and obvious way: each is a function of the whole list of events.

A moment is (time, step). Timers due at a time come before its events, and all timer durations in a
test are such that two timers are due together only if one started the other's branch.
"""

from typing import NamedTuple

from keyrig.rules.plan import specs

NEVER = (float("inf"), 0)


class Event(NamedTuple):
    moment: tuple
    type: int
    fields: list


class Outcome(NamedTuple):
    matches: list  # of (moment, {slot: fields}), in order of moment
    false_at: tuple = NEVER


def outcome(node, start, bound, events, values, end):
    """What `node` does if it becomes active just after the moment `start`."""

    def run(operand, at=start, with_bound=bound):
        return outcome(operand, at, with_bound, events, values, end)

    def due(position):
        moment = (start[0] + values[position], 0)
        return moment if moment[0] <= end else NEVER

    match node:
        case specs.Template():
            for event in events:
                if event.moment > start and event.type == node.type and _passes(node, event, values):
                    return Outcome([(event.moment, bound | {node.slot: event.fields})])
            return Outcome([])
        case specs.Wait():
            return Outcome([(due(node.value), bound)] if due(node.value) != NEVER else [])
        case specs.Within():
            inner, deadline = run(node.operand), due(node.value)
            matches = [match for match in inner.matches if match[0] < deadline]
            if inner.false_at < deadline:
                return Outcome(matches, inner.false_at)
            return Outcome(matches, NEVER if matches else deadline)
        case specs.Not():
            return Outcome([(start, bound)], _first(run(node.operand)))
        case specs.All():
            matches, starts = [], [start]
            while starts:
                inner = run(node.operand, starts.pop())
                matches += inner.matches
                starts += [moment for moment, _ in inner.matches]
                if not inner.matches and inner.false_at != NEVER:
                    starts.append(inner.false_at)
                if len(matches) > 2000:
                    raise OverflowError
            return Outcome(_in_order(matches))
        case specs.FollowedBy():
            left = run(node.left)
            rights = [run(node.right, moment, so_far) for moment, so_far in left.matches]
            matches = _in_order([match for right in rights for match in right.matches])
            if matches or (left.matches and repeats(node.left) and left.false_at == NEVER):
                return Outcome(matches)
            spent = left.false_at if repeats(node.left) or not left.matches else start
            return Outcome([], max([spent, *(right.false_at for right in rights)]))
        case specs.And():
            return _both(run(node.left), run(node.right))
        case specs.Or() | specs.Xor():
            return _either(node, run(node.left), run(node.right))


def repeats(node):
    if isinstance(node, specs.All | specs.Not):
        return isinstance(node, specs.All)
    return any(repeats(getattr(node, name)) for name in ("operand", "left", "right") if hasattr(node, name))


def _passes(template, event, values):
    compare = {
        specs.Op.EQ: int.__eq__,
        specs.Op.GT: int.__gt__,
        specs.Op.LE: int.__le__,
        specs.Op.NE: int.__ne__,
    }
    return all(compare[test.op](event.fields[test.field], values[test.value]) for test in template.tests)


def _first(result):
    return result.matches[0][0] if result.matches else NEVER


def _in_order(matches):
    return sorted(matches, key=lambda match: match[0])


def _both(left, right):
    false_at = min(left.false_at, right.false_at)
    ready = max(_first(left), _first(right))
    if ready >= false_at:
        return Outcome([], false_at)
    first_left, first_right = left.matches[0][1], right.matches[0][1]
    matches = [(ready, first_left | first_right)]
    matches += [(moment, bound | first_right) for moment, bound in left.matches[1:] if moment >= ready]
    matches += [(moment, first_left | bound) for moment, bound in right.matches[1:] if moment >= ready]
    return Outcome(_in_order(match for match in matches if match[0] < false_at), false_at)


def _either(node, left, right):
    false_at = max(left.false_at, right.false_at)
    both_true = max(_first(left), _first(right))
    if isinstance(node, specs.Xor) and both_true < min(left.false_at, right.false_at):
        false_at = both_true
    matches = []
    for moment in sorted({moment for moment, _ in left.matches + right.matches if moment < false_at}):
        lefts, rights = ([bound for at, bound in side.matches if at == moment] for side in (left, right))
        if lefts and rights:
            lefts[0] = lefts[0] | rights.pop(0)
        matches += [(moment, bound) for bound in lefts + rights]
    return Outcome(matches if repeats(node) else matches[:1], false_at)
