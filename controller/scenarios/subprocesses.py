"""Runs cases in another process, so that a rule which will not end takes only its own case with it."""

import multiprocessing
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection

from keyrig.scenarios.cases import Case, Outcome, run_case


def run_in_subprocess(cases: Sequence[Case], limit_s: float) -> Iterator[Outcome]:
    """An outcome for each case. The limit is on processor time, so a busy machine fails nobody."""
    done = 0
    while done < len(cases):
        ours, theirs = multiprocessing.Pipe(duplex=False)
        sys.stdout.flush()  # or the copy of the buffer would be written again
        process = multiprocessing.get_context("fork").Process(
            target=_work, args=(cases[done:], limit_s, theirs, ours)
        )
        process.start()
        theirs.close()
        try:
            with suppress(EOFError):
                while True:
                    yield ours.recv()
                    done += 1
            process.join()
        finally:
            process.kill()
            process.join()
            ours.close()
        if done < len(cases):
            yield Outcome("FAIL", [_why_it_ended(process.exitcode, limit_s)])
            done += 1


def _work(cases: Sequence[Case], limit_s: float, results: Connection, other_end: Connection) -> None:
    other_end.close()
    # Each ends this process at once and in silence, even inside the C core.
    for number in (signal.SIGPROF, signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    for case in cases:
        signal.setitimer(signal.ITIMER_PROF, limit_s)
        outcome = run_case(case)
        signal.setitimer(signal.ITIMER_PROF, 0)
        results.send(outcome)


def _why_it_ended(status: int | None, limit_s: float) -> str:
    if status == -signal.SIGPROF:
        return f"stopped after {limit_s:g} s of work. If the rule is only slow, raise --time-limit."
    return f"the process that ran it ended with status {status}, perhaps for lack of memory"
