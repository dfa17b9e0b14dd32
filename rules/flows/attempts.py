"""Groups the presses that the core reports into attempts, and says once why each came to nothing.

A miss is told only when its presses can no longer be part of a firing, so it comes a little later.
"""

from collections.abc import Iterable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from keyrig.rules import _core, plan
from keyrig.rules.durations import SECOND_NS
from keyrig.rules.flows.presses import REMEMBERED, Press, Presses
from keyrig.rules.flows.steps import Check, Need, Store
from keyrig.rules.flows.wording import false_parts, listing, seconds, title, were
from keyrig.rules.types import EventType

if TYPE_CHECKING:
    from keyrig.rules.flows.running import Run

_NO_PRESS = {"keyrig.Glitch": "was on for less than its debounce time", "keyrig.Chatter": "chattered"}


class Attempts:
    def __init__(self, run: "Run", step: Check) -> None:
        self._run, self._step, self._core = run, step, run.core
        self._types = run.runtime.catalog.types
        self._needs = [part.need for part in step.parts if part.need]
        self._span_ns = max(store.within_ns for store in step.evidence)
        self._wait = run.core.pattern(plan.Wait(0), 0)
        self._timer: _core.Listener | None = None
        self._presses = Presses()
        self._live = Presses()  # those of them that have neither expired nor been blocked
        self._open = False  # a press has come that no firing or miss accounts for
        self._reason: tuple[str, int | None] | None = None  # with late_ns; found before the attempt ended
        self._excuses: dict[EventType, tuple[int, str]] = {}  # when and why an input gave no press
        self._ever_pressed: set[EventType] = set()
        self._found_on = "already on at the start"
        for store in step.evidence:
            run.windows.on_enter[store].append(partial(self._entered, store))
            run.windows.on_leave[store].append(partial(self._left, store))
        named = run.runtime.catalog.named
        run.owner.observe(named["keyrig.Loss"].number, (), self._lost)
        for name, words in _NO_PRESS.items():
            run.owner.observe(named[name].number, (), partial(self._no_press, words))
        run.runtime.on_finish.append(self._close)

    def forget(self) -> None:
        """The attempt has fired or been explained. Presses that still count may join the next one."""
        self._open, self._reason = False, None
        self._presses = Presses(self._live)
        if self._timer:
            self._timer.quit()

    def fired(self) -> None:
        if self._step.consume:
            used = [press for press in self._presses if not press.expired and not press.blocked]
            self._excuse(used, f"used up by '{self._step.name}'")
        self.forget()

    def stopped(self, how: str) -> None:
        presses = [press for press in self._presses if not press.expired]
        if self._open and presses:
            self._reason = f"{were(press.event for press in presses)} {how}", None
        self._excuse(presses, how)
        self._close()

    def blocked(self, store: Store, event: EventType, cause: str) -> None:
        self._add(kept_out := Press(store, event, self._core.now_ns, blocked=True))
        self._excuse([kept_out], f"stopped by {cause}")
        events = [press.event for press in self._presses if press.blocked]
        verb = "pressed" if all(event.is_input for event in events) else "seen"
        self._conclude(f"{were(events)} {verb} during {cause}")
        if self._needs and not self._live and self._is_whole(self._presses):
            self._close()

    def _entered(self, store: Store, stamp_ns: int, type: int, _: list[Any]) -> None:
        press = Press(store, self._types[type], stamp_ns)
        if self._run.checks[self._step].is_true:  # it has fired, and waits to become false
            self._remember(press)
            return
        self._add(press)
        if not self._wants_more():
            if reason := false_parts(self._run.windows, self._step.parts):
                self._conclude(reason)
        elif self._reason is None and (missed := self._just_missed()):
            late_ns = stamp_ns - missed.expiry_ns
            how = f"{seconds(late_ns)} s too late" if late_ns else "just too late"
            when = seconds(missed.expiry_ns)
            self._conclude(
                f"{title(press.event)} came {how}: {title(missed.event)} expired at {when} s", late_ns
            )
        elif self._reason is None and self._span_ns:
            # One more span, in case the missing press is only late.
            self._close_in(2 * self._span_ns)

    def _wants_more(self) -> bool:
        # A window can hold more presses than are remembered here, so the core has the last word.
        for need, condition in self._conditions:
            if self._live.short_of(need) and not self._core.judge(condition):
                return True
        return False

    @cached_property
    def _conditions(self) -> list[tuple[Need, plan.Condition]]:
        return [(part.need, part.condition(self._run.windows)) for part in self._step.parts if part.need]

    def _is_whole(self, presses: Presses) -> bool:
        return not any(map(presses.short_of, self._needs))

    def _remember(self, press: Press) -> None:
        if len(self._presses) == REMEMBERED:
            self._drop(next(iter(self._presses)))
        self._presses.add(press)
        if not press.blocked:
            self._live.add(press)

    def _drop(self, press: Press) -> None:
        self._presses.discard(press)
        self._live.discard(press)

    def _add(self, press: Press) -> None:
        if not self._live and any(old.expired and old.event is press.event for old in self._presses):
            self._close()  # starting over
        self._open = True
        self._remember(press)
        self._ever_pressed.add(press.event)
        self._excuses.pop(press.event, None)
        for need in self._needs:
            for event in self._presses.absent_from(need):
                if event.is_input and self._core.level(event.number):
                    how = "still on from before" if event in self._ever_pressed else self._found_on
                    text = f"was {how}, which is not a press: release it and press it again"
                    self._excuses[event] = press.stamp_ns, text

    def _left(self, store: Store, stamp_ns: int, type: int, _: list[Any]) -> None:
        for press in self._live:
            if press.stamp_ns > stamp_ns:
                return
            if (press.store, press.event.number, press.stamp_ns) == (store, type, stamp_ns):
                if store.within_ns and press.expiry_ns <= self._core.now_ns and self._open:
                    press.expired = True
                    self._live.discard(press)
                else:
                    self._drop(press)
                return

    def _lost(self, _: list[Any]) -> None:
        if self._open and self._reason is None:
            when = seconds(self._core.now_ns)
            self._reason = f"Edges were lost at {when} s, so the presses before that no longer count", None
        self._excuse(self._live, "forgotten when edges were lost")
        self._close()
        self._ever_pressed.clear()
        self._found_on = "already on when it was read after a loss"

    def _excuse(self, presses: Iterable[Press], how: str) -> None:
        """An attempt that follows closely must not be told that these were never pressed."""
        for press in presses:
            verb = "was pressed" if press.event.is_input else "came"
            text = f"{verb} at {seconds(press.stamp_ns)} s, but that was {how}"
            self._excuses[press.event] = press.stamp_ns, text

    def _no_press(self, words: str, fields: list[Any]) -> None:
        now_ns = self._core.now_ns
        if event := self._run.runtime.catalog.named.get(fields[0]):
            self._excuses[event] = now_ns, f"{words} at {seconds(now_ns)} s, which is not a press"

    def _just_missed(self) -> Press | None:
        """The press whose expiry is all that keeps the set from being whole."""
        if not self._is_whole(self._presses):
            return None
        presses = Presses(self._live)
        expired = sorted((p for p in self._presses if p.expired), key=lambda press: press.expiry_ns)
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
        self._timer = self._run.owner.listen(self._wait, [delay_ns], self._close)

    def _close(self) -> None:
        if self._open and self._run.owner.alive:
            self._run.runtime.miss(self._step.rule, *(self._reason or (self._incomplete(), None)))
        self.forget()

    def _incomplete(self) -> str:
        reasons: list[str] = []
        never: list[EventType] = []
        since_ns = min((press.stamp_ns for press in self._presses), default=0) - self._span_ns
        for need in self._needs:
            if not (short := self._presses.short_of(need)):
                continue
            events = [press.event for press in self._presses if press.store is need.store]
            for event in dict.fromkeys(events) if need.distinct else ():
                if (count := events.count(event)) > 1:
                    times = "twice" if count == 2 else f"{count} times"
                    reasons.append(f"{title(event)} was pressed {times}, which counts once")
            absent = self._presses.absent_from(need)
            excused = [e for e in absent if e in self._excuses and self._excuses[e][0] >= since_ns]
            reasons += [f"{title(event)} {self._excuses[event][1]}" for event in excused]
            if events and not need.distinct:
                reasons.append(f"{listing(events)} came {len(events)} of the {need.least} times needed")
            elif len(absent) <= short or not excused:
                never += [event for event in absent if event not in excused]
        if pressed := [event for event in never if event.is_input]:
            reasons.append(f"{were(pressed)} never pressed")
        if others := [event for event in never if not event.is_input]:
            reasons.append(f"{listing(others)} never came")
        return "; ".join(reasons) or false_parts(self._run.windows, self._step.parts)
