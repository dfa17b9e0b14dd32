"""The one driver of virtual time, under replay, scenarios, the stepper and `Engine`.

It gives a Runner what the live loop gives it from the clock and the capture: the silence of feeds, the
settling of contacts, and an end.
"""

from keyrig.rules import _core
from keyrig.rules.plan.durations import SECOND_NS
from keyrig.rules.run.runner import Runner

RUN_ON_NS = 5 * SECOND_NS  # after the last event, unless an end is given


class VirtualTime:
    """Feed the runner the events up to `read_until_ns`, and then call `end`. Only a recording has the
    capture's own lines.
    """

    def __init__(self, runner: Runner, until_ns: int | None = None, is_recording: bool = False) -> None:
        self._runner, self._until_ns, self.read_until_ns = runner, until_ns, None
        if not is_recording:
            runner.infer_silence()
        if until_ns is not None:
            # A contact that moves just before the end counts or not by what it does just after.
            debounce_ns = max(runner.program.catalog.setup.inputs.values(), default=0)
            longest_burst_ns = max(_core.CHATTER_NS, _core.CHATTER_DEBOUNCES * debounce_ns) + debounce_ns
            self.read_until_ns = min(until_ns + longest_burst_ns, _core.MAX_TIME_NS)
            runner.contacts.stop_at(until_ns)

    def pass_to(self, to_ns: int) -> None:
        """Nothing stamped before `to_ns` is still to come."""
        self._runner.advance(to_ns if self.read_until_ns is None else min(to_ns, self.read_until_ns))

    def end(self, last_ns: int, has_stopped: bool = False) -> None:
        """`last_ns` is the stamp of the last event. With `has_stopped`, no more time passes after it."""
        if has_stopped:
            end_ns = last_ns
        else:
            end_ns = min(last_ns + RUN_ON_NS if self._until_ns is None else self._until_ns, _core.MAX_TIME_NS)
        self._runner.advance(end_ns)
        self._runner.contacts.end_bursts()  # they hold still after their last edges
        self._runner.advance(end_ns)
        self._runner.finish()
