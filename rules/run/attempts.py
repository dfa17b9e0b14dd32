"""Groups the presses that the core reports into attempts, and says once why each came to nothing.

A miss is told only when its presses can no longer be part of a firing, so it comes a little later.
"""

from collections.abc import Container, Iterable
from functools import partial
from typing import Any

from keyrig.rules import _core
from keyrig.rules.plan.durations import SECOND_NS
from keyrig.rules.plan.model import BecomesTrue, Trigger
from keyrig.rules.plan.types import EventType
from keyrig.rules.run.presses import REMEMBERED, Need, Press, Presses, least_rows
from keyrig.rules.run.windows import Windows
from keyrig.rules.run.wording import false_parts, listing, seconds, title, were

# For this long after an incomplete set, the press that it lacked is said to be late.
PATIENCE_NS = 6 * SECOND_NS
_NO_PRESS = {"keyrig.Glitch": "was on for less than its debounce time", "keyrig.Chatter": "chattered"}


class Attempts:
    def __init__(self, windows: Windows, trigger: Trigger, on: BecomesTrue) -> None:
        self.check: _core.Check | None = None
        self._trigger, self._on, self._terms = trigger, on, windows.terms
        self._runtime = runtime = windows.runtime
        self._core, self._types, self._planned = runtime.core, runtime.catalog.types, windows.plan.windows
        self._needs = [
            Need(clause, *found, tuple(self._types[s.event] for s in self._planned[found[0].window].sources))
            for clause in on.when
            if (found := least_rows(clause))
        ]
        self._span_ns = max(self._planned[number].within_ns for number in on.evidence)
        self._owner = self._core.owner(self._core.main, None, True)
        self._timer: _core.Listener | None = None
        self._presses = Presses()
        self._live = Presses()  # those of them that have neither expired nor been blocked
        self._open = False  # a press has come that no firing or miss accounts for
        self._reason: tuple[str, int | None] | None = None  # with late_ns; found before the attempt ended
        self._last_incomplete = Presses(), 0  # an attempt that has been explained, and until when it counts
        self._excuses: dict[EventType, tuple[int, str]] = {}  # when and why an input gave no press
        self._last_presses: dict[EventType, Press] = {}  # but for those that went before their time
        self._seen: set[EventType] = set()  # in the whole run, whatever became of them
        self._pressed_since_levels: set[EventType] = set()
        self._fewest_short = [need.least for need in self._needs]  # at any one moment of this attempt
        self._found_on = "already on at the start"
        for number in on.evidence:
            windows.on_enter[number].append(partial(self._entered, number))
            windows.on_leave[number].append(partial(self._left, number))
        named = runtime.catalog.named
        self._owner.observe(named["keyrig.Loss"].number, (), self._lost)
        for name, words in _NO_PRESS.items():
            self._owner.observe(named[name].number, (), partial(self._no_press, words))
        runtime.on_finish.append(partial(self._close, is_the_end=True))

    def forget(self) -> None:
        """The attempt has fired or been explained. Presses that still count may join the next one."""
        self._open, self._reason = False, None
        self._presses = Presses(self._live)
        self._fewest_short = [need.least for need in self._needs]
        if self._timer:
            self._timer.quit()

    def fired(self) -> None:
        if self._on.consume:
            used = [press for press in self._presses if not press.expired and not press.blocked]
            self._excuse(used, f"used up by '{self._trigger.step}'")
        self.forget()

    def stopped(self, how: str) -> None:
        self._catch_up()
        self._end([press for press in self._presses if not press.expired], how)

    def taken(self, windows: Container[int], how: str) -> None:
        """These windows are about to be emptied."""
        self._catch_up()
        if presses := [press for press in self._live if press.window in windows]:
            self._end(presses, how)

    def left_out(self, window: int, event: EventType, condition: str) -> None:
        self._seen.add(event)
        self._pressed_since_levels.add(event)
        self._excuse([self._press(window, event, self._core.now_ns)], f"left out by the filter {condition}")

    def _end(self, presses: list[Press], how: str) -> None:
        if self._open and presses:
            self._reason = f"{were(press.event for press in presses)} {how}", None
        self._excuse(presses, how)
        self._close()

    def blocked(self, window: int, event: EventType, cause: str) -> None:
        kept_out = self._press(window, event, self._core.now_ns)
        kept_out.blocked = cause
        self._add(kept_out)
        self._excuse([kept_out], f"stopped by {cause}")
        # A cause shows the values of its moment, so each input goes with that of its own last press.
        causes = {press.event: press.blocked for press in self._presses if press.blocked}
        reasons = []
        for during in dict.fromkeys(causes.values()):
            events = [event for event in causes if causes[event] == during]
            verb = "pressed" if all(event.is_input for event in events) else "seen"
            reasons.append(f"{were(events)} {verb} during {during}")
        self._conclude("; ".join(reasons))
        if self._needs and not self._live and self._is_whole(self._presses):
            self._close()

    def _press(self, window: int, event: EventType, stamp_ns: int) -> Press:
        within_ns = self._planned[window].within_ns
        return Press(window, event, stamp_ns, stamp_ns + within_ns if within_ns else None)

    def _catch_up(self) -> None:
        """A window tells of the rows that are too old at this very instant only once it is read."""
        for old in [old for old in self._live if old.expiry_ns == self._core.now_ns] if self._live else ():
            self._leave(old)

    def _entered(self, window: int, stamp_ns: int, type: int, _: list[Any]) -> None:
        self._catch_up()
        press = self._press(window, self._types[type], stamp_ns)
        if self.check and self.check.is_true:  # it has fired, and waits to become false
            self._remember(press)
            return
        incomplete, until_ns = self._last_incomplete
        if not self._open and stamp_ns < until_ns and self._is_whole(Presses([*incomplete, press])):
            self._presses = incomplete
        self._last_incomplete = incomplete, 0
        self._add(press)
        if not self._wants_more():
            if reason := false_parts(self._terms, self._types, self._on.when):
                self._conclude(reason)
        elif self._reason is None and (missed := self._just_missed()):
            assert missed.expiry_ns is not None
            late_ns = stamp_ns - missed.expiry_ns
            how = f"{seconds(late_ns)} s too late" if late_ns else "just too late"
            when = seconds(missed.expiry_ns)
            self._conclude(
                f"{title(press.event)} came {how}: {title(missed.event)} expired at {when} s", late_ns
            )
        elif self._reason is None and self._span_ns:
            # An input that has not been pressed yet may turn out to be late, or never to be pressed at all.
            absent = (event for need in self._needs for event in self._presses.absent_from(need))
            is_unsure = any(event not in self._seen and event not in self._excuses for event in absent)
            self._close_in(max(2 * self._span_ns, PATIENCE_NS * is_unsure))

    def _wants_more(self) -> bool:
        wants_more = False
        for at, need in enumerate(self._needs):
            short = self._live.short_of(need)
            self._fewest_short[at] = min(self._fewest_short[at], short)
            # A window can hold more presses than are remembered here, so the core has the last word.
            wants_more = wants_more or (short > 0 and not self._terms.value(need.clause.test))
        return wants_more

    def _is_whole(self, presses: Presses) -> bool:
        return not any(map(presses.short_of, self._needs))

    def _remember(self, press: Press) -> None:
        if len(self._presses) == REMEMBERED:
            self._drop(next(iter(self._presses)))
        self._presses.add(press)
        self._seen.add(press.event)
        if not press.blocked:
            self._last_presses[press.event] = press
            self._live.add(press)

    def _drop(self, press: Press) -> None:
        self._presses.discard(press)
        self._live.discard(press)

    def _add(self, press: Press) -> None:
        if not self._live and any(old.expired and old.event is press.event for old in self._presses):
            self._close()  # starting over
        self._open = True
        self._remember(press)
        self._pressed_since_levels.add(press.event)
        self._excuses.pop(press.event, None)
        for need in self._needs:
            for event in self._presses.absent_from(need):
                if event.is_input and self._core.level(event.number):
                    how = "still on from before" if event in self._pressed_since_levels else self._found_on
                    text = f"was {how}, which is not a press: release it and press it again"
                    self._excuses[event] = press.stamp_ns, text

    def _left(self, window: int, stamp_ns: int, type: int, _: list[Any]) -> None:
        for press in self._live:
            if press.stamp_ns > stamp_ns:
                return
            if (press.window, press.event.number, press.stamp_ns) == (window, type, stamp_ns):
                self._leave(press)
                return

    def _leave(self, press: Press) -> None:
        if press.expiry_ns is not None and press.expiry_ns <= self._core.now_ns and self._open:
            press.expired = True
            self._live.discard(press)
        else:
            self._drop(press)
            if self._planned[press.window].last and self._open and press.event not in self._excuses:
                self._excuse([press], "no longer in its window")
            if self._last_presses.get(press.event) is press and press.expiry_ns != self._core.now_ns:
                del self._last_presses[press.event]

    def _lost(self, _: list[Any]) -> None:
        self._catch_up()
        if self._open and self._reason is None:
            when = seconds(self._core.now_ns)
            self._reason = f"Edges were lost at {when} s, so the presses before that no longer count", None
        self._excuse(self._live, "forgotten when edges were lost")
        self._close()
        self._last_incomplete = Presses(), 0
        self._pressed_since_levels.clear()
        self._found_on = "already on when it was read after a loss"

    def _excuse(self, presses: Iterable[Press], how: str) -> None:
        """An attempt that follows closely must not be told that these were never pressed."""
        for press in presses:
            verb = "was pressed" if press.event.is_input else "came"
            text = f"{verb} at {seconds(press.stamp_ns)} s, but that was {how}"
            self._excuses[press.event] = press.stamp_ns, text

    def _no_press(self, words: str, fields: list[Any]) -> None:
        now_ns = self._core.now_ns
        if event := self._runtime.catalog.named.get(fields[0]):
            self._pressed_since_levels.add(event)
            self._excuses[event] = now_ns, f"{words} at {seconds(now_ns)} s, which is not a press"

    def _just_missed(self) -> Press | None:
        """The press whose expiry is all that keeps the set from being whole."""
        if not self._is_whole(self._presses):
            return None
        presses = Presses(self._live)
        expired = sorted((p for p in self._presses if p.expired), key=lambda press: press.expiry_ns or 0)
        missed = None
        while not self._is_whole(presses):
            if not expired:
                return None
            presses.add(missed := expired.pop())
        return missed

    def _conclude(self, text: str, late_ns: int | None = None) -> None:
        self._reason = text, late_ns
        self._close_in(self._span_ns or SECOND_NS)

    def _close_in(self, delay_ns: int) -> None:
        if self._timer:
            self._timer.quit()
        self._timer = self._runtime.after(self._owner, delay_ns, self._close)

    def _close(self, is_the_end: bool = False) -> None:
        if self._open and self._reason:
            self._runtime.miss(self._trigger.name, *self._reason)
        elif self._open:
            self._runtime.miss(self._trigger.name, self._incomplete(is_the_end))
            if not self._live and (last_ns := max((press.stamp_ns for press in self._presses), default=0)):
                self._last_incomplete = self._presses, last_ns + PATIENCE_NS
        self.forget()

    def _incomplete(self, is_the_end: bool) -> str:
        reasons: list[str] = []
        missing: list[EventType] = []
        since_ns = min((press.stamp_ns for press in self._presses), default=0) - self._span_ns
        for need in self._needs:
            if not (short := self._presses.short_of(need)):
                continue
            events = [press.event for press in self._presses if press.window == need.read.window]
            for event in dict.fromkeys(events) if need.distinct else ():
                if (count := events.count(event)) > 1:
                    times = "twice" if count == 2 else f"{count} times"
                    reasons.append(f"{title(event)} was pressed {times}, which counts once")
            absent = self._presses.absent_from(need)
            excuses = {event: excuse for event in absent if (excuse := self._excuse_of(event, since_ns))}
            reasons += [f"{title(event)} {excuse}" for event, excuse in excuses.items()]
            if events and not need.distinct:
                reasons.append(f"{listing(events)} came {len(events)} of the {need.least} times needed")
            elif len(absent) <= short or not excuses:
                missing += [event for event in absent if event not in excuses]
        # Only at the end of the run is it known that no press is still to come.
        never = [event for event in missing if is_the_end and event not in self._seen]
        if pressed := [event for event in never if event.is_input]:
            reasons.append(f"{were(pressed)} never pressed")
        if others := [event for event in never if not event.is_input]:
            reasons.append(f"{listing(others)} never came")
        if pressed := [event for event in missing if event.is_input and event not in never]:
            reasons.append(f"{were(pressed)} not pressed in time")
        if others := [event for event in missing if not event.is_input and event not in never]:
            reasons.append(f"{listing(others)} did not come in time")
        return "; ".join(reasons or self._most_reached())

    def _excuse_of(self, event: EventType, since_ns: int) -> str | None:
        """Why an event that came shortly before this attempt, or nearly came, is no part of it."""
        if event in self._excuses and self._excuses[event][0] >= since_ns:
            return self._excuses[event][1]
        last = self._last_presses.get(event)
        if last and last.expiry_ns is not None and since_ns <= last.expiry_ns <= self._core.now_ns:
            return f"expired at {seconds(last.expiry_ns)} s"
        return None

    def _most_reached(self) -> list[str]:
        """The presses have expired by now, so the present values would say nothing."""
        return [
            f"{need.clause.text} was false: {need.read.text} reached {need.least - short}"
            for need, short in zip(self._needs, self._fewest_short, strict=True)
            if short
        ] or ["the presses were never all in their windows at once"]
