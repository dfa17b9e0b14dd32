"""Each sentence that an explanation can hold, and what must have happened for it to be true."""

import re

from keyrig.rules.records import Order, Print
from tests.explanations.history import GLITCH_MS, INPUTS

NAME = "(?:Key A|Key B|Fire)"
WHO = rf"({NAME}(?:(?:, | and ){NAME})*)"
WERE = rf"{WHO} (?:was|were)"
TIME = r"([0-9]+\.[0-9]{3}) s"
CLAIMS = {}


def claim(pattern):
    def register(check):
        CLAIMS[check.__name__] = re.compile(pattern), check
        return check

    return register


def ms(seconds):
    return round(float(seconds) * 1000)


def named(who):
    return [title.lower().replace(" ", "_") for title in re.findall(NAME, who)]


class Told:
    """One miss, and all that is needed to judge it."""

    def __init__(self, miss, rule, length, history, records):
        self.at, self.late_ns = miss.t_ns // 10**6, miss.late_ns
        self.rule, self.length, self.history = rule, length, history
        self.firings = [record.t_ns // 10**6 for record in records if isinstance(record, Order | Print)]

    def judge(self, sentence):
        """The name of the claim, and whether it is true. A sentence that is not known here is false."""
        for name, (pattern, check) in CLAIMS.items():
            if found := pattern.fullmatch(sentence):
                return name, check(self, *found.groups())
        return "unknown", False

    def presses(self, *names):
        return sorted(time for name in names for time in self.history.pressed(name, until=self.at))

    def moments(self):
        return [*self.presses(*INPUTS), *(time for time, _ in self.history.readings if time <= self.at)]

    def counts(self, function, window, at):
        """All that it can be at this time, given that a flow may have used up or kept out some presses."""
        names = (
            ["fire"]
            if window == "button"
            else ["key_a", "key_b"]
            if '"key_b"]\n   ' in self.rule
            else ["key_a"]
        )
        held = [len(self.history.in_window(name, at, self.length)) for name in names]
        most = sum(held) if function == "count" else sum(map(bool, held))
        is_plain = not re.search("where|clear|blackout|conflict", self.rule) and not self.firings
        return [most] if is_plain else range(most + 1)

    def has_values(self, values, at):
        return all(self._is(read, value, at) for read, value in re.findall(r"(\S+) is (\w+)", values))

    def _is(self, read, value, at):
        value = {"unknown": None, "null": None, "true": True, "false": False}.get(value, value)
        value = int(value) if isinstance(value, str) else value
        if found := re.fullmatch(r"(count|distinct)\((\w+)\)", read):
            was_lost = any(at - self.length < time <= at for time in self.history.losses)
            return was_lost if value is None else value in self.counts(*found.groups(), at)
        if found := re.fullmatch(r"HELD\((\w+)\)", read):
            return value is self.history.level(found[1], at)
        if found := re.fullmatch(r"(\w+)\.COUNT\(\)", read):
            return value == len(self.history.in_window(found[1], at, self.length))
        return read in ("now.c", "Oven.c") and value == self.history.reading(at)

    def had_cause(self, how, name, press):
        """Whether this befell a press while it counted."""
        span = range(press, min(press + self.length, self.at + 1))
        if how == "left out by the filter now.c <= 40":
            return name != "fire" and (self.history.reading(press) or 99) > 40
        if name == "fire" and how in ("used up by 'other'", "cleared by Fire"):
            return False  # these empty only the window of keys
        if how.startswith("used up"):
            return any(time in span for time in self.firings)
        if how == "cleared by Fire":
            return any(time in span for time in self.presses("fire"))
        if how == "forgotten when edges were lost":
            return any(time in span for time in self.history.losses)
        return any(self.was_blocked(how, time) for time in self.moments() if time in span)

    def was_blocked(self, how, at):
        if found := re.search(r"the blackout 'hot' \((.*)\)$", how):
            return self.has_values(found[1], at) and (self.history.reading(at) or 99) > 40
        if "the blackout 'rest'" in how:
            return any(0 <= at - time < 2000 for time in self.firings)
        return "conflict 'clash'" in how and all(
            self.history.pressed(key, at - 200, at) for key in INPUTS[:2]
        )

    def starts(self, shown):
        """When the attempts of a monitor began."""
        if shown is None:
            return self.presses(re.search(r"on all \(?(\w+)", self.rule)[1])
        return [
            time for time, value in self.history.readings if shown == str(value).replace("None", "unknown")
        ]


# Flows


@claim(rf"{WERE} never pressed")
def never_pressed(told, who):
    return not any(told.history.pressed(name) for name in named(who))


@claim(rf"{WERE} not pressed in time")
def not_in_time(told, who):
    def is_absent(name, at):
        return not told.history.pressed(name, at, min(at + told.length - 1, told.at))

    return all(any(is_absent(name, at) for at in told.presses(*{*INPUTS} - {name})) for name in named(who))


@claim(rf"{WHO} came (?:{TIME}|just) too late: {WHO} expired at {TIME}")
def too_late(told, who, late, other, when):
    late = ms(late or 0)
    is_exact = told.late_ns == late * 10**6 and ms(when) + late in told.presses(*named(who))
    return is_exact and expired(told, other, when)


@claim(rf"{WHO} expired at {TIME}")
def expired(told, who, when):
    press = ms(when) - told.length
    was_lost = any(press < time < ms(when) for time in told.history.losses)
    return ms(when) <= told.at and press in told.presses(*named(who)) and not was_lost


@claim(rf"{WHO} was pressed (twice|[0-9]+ times), which counts once")
def pressed_again(told, who, times):
    return len(told.presses(*named(who))) >= (2 if times == "twice" else int(times.split()[0]))


@claim(rf"{WHO} came ([0-9]+) of the ([0-9]+) times needed")
def too_few(told, who, times, needed):
    return int(times) <= len(told.presses(*named(who))) and int(times) < int(needed)


@claim(rf"{WHO} was pressed at {TIME}, but that was (.*)")
def no_longer_counts(told, who, when, how):
    return ms(when) in told.presses(*named(who)) and told.had_cause(how, *named(who), ms(when))


@claim(rf"{WERE} ((?:used up|cleared|stopped) by .*)")
def taken_away(told, who, how):
    return all(any(told.had_cause(how, name, at) for at in told.presses(name)) for name in named(who))


@claim(rf"{WERE} pressed during (.*)")
def pressed_in_a_blackout(told, who, how):
    return all(any(told.was_blocked(how, at) for at in told.presses(name)) for name in named(who))


@claim(rf"{WHO} was (already on|still on) (.*), which is not a press: release it and press it again")
def was_on(told, who, how, since):
    [name] = named(who)
    if how == "still on":
        causes = told.presses(name)
    else:
        causes = [time for time in told.history.found_on[name] if (time == 0) == (since == "at the start")]

    def lasted(start, end):
        return start < end and all(on for time, on in told.history.levels[name] if start < time <= end)

    return any(lasted(start, at) for start in causes for at in told.presses(*INPUTS))


@claim(rf"{WHO} was on for less than its debounce time at {TIME}, which is not a press")
def glitch(told, who, when):
    return any(0 <= ms(when) - time <= GLITCH_MS for time in told.history.glitches[named(who)[0]])


@claim(
    rf"Edges were lost at {TIME}, so (?:the presses|a press|the press of (\w+)) "
    "before that (?:no longer count|makes no order)"
)
def lost(told, when, name):
    presses = told.presses(*([name] if name else INPUTS))
    return ms(when) in told.history.losses and presses and presses[-1 if name else 0] < ms(when) <= told.at


@claim(rf"{WHO} was not still held")
def let_go(told, who):
    return any(not told.history.level(named(who)[0], at) for at in told.presses(*INPUTS))


@claim(r".* was false: (count|distinct)\((\w+)\) reached ([0-9]+)")
def reached(told, function, window, most):
    return any(int(most) in told.counts(function, window, at) for at in told.presses(*INPUTS))


@claim(r"(?!WHEN).* was (?:false|unknown): (\S+ is \w+(?:, \S+ is \w+)*)")
def values_of_a_check(told, values):
    return any(told.has_values(values, at) for at in told.moments())


# ON/WHEN/THEN


@claim(r"(?:WHEN was (?:false|unknown): )?it needs .*, but (.*)")
def values_at_the_event(told, values):
    return " is " in values and told.has_values(values, told.at)


# Monitors

PLACE = r"(?:, after Oven\((\w+)\))? \(rule\.mon:1\)"


@claim(rf"(\w+)\(\) came (?:{TIME}|just) too late to be within {TIME}{PLACE}")
def late_for_within(told, name, late, length, reading):
    late = ms(late or 0)
    start = told.at - late - told.length
    is_exact = (told.late_ns, ms(length)) == (late * 10**6, told.length)
    return is_exact and start in told.starts(reading) and told.history.pressed(name, start)[:1] == [told.at]


@claim(rf"(\w+)\(\) did not come within {TIME}{PLACE}")
def did_not_come(told, name, length, reading):
    ended = [start for start in told.starts(reading) if start + told.length <= told.at]
    return ms(length) == told.length and any(
        not told.history.pressed(name, start, start + told.length) for start in ended
    )


@claim(rf"(\w+)\(\) came, which 'not' forbids{PLACE}")
def forbidden(told, name, reading):
    return told.at in told.presses(name) and told.starts(reading)


@claim(rf"The run ended with the wait due at {TIME}{PLACE}")
def cut_short(told, due, reading):
    return told.at == told.history.end < ms(due) and ms(due) - 6000 in told.starts(reading)


@claim(r"rule\.mon:1: a condition was unknown, so the 'if' took no branch")
def no_branch(told):
    return any(0 < told.at - start < told.length for start in told.starts("unknown"))
