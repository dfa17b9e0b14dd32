"""`--workers`: monitor contexts in processes of their own. Cheap to import, for the run that has none.

spread.py is what both kinds of run share. in_step.py keeps the processes in virtual time, and free.py
lets them run live. link.py joins each to its worker, which is __main__.py. shard.py runs the
contexts of one process, effects.py is what they put out, and traffic.py works out which events can make
one process affect a worker.
"""

from collections.abc import Callable
from typing import Any

from keyrig.rules.plan.program import Program
from keyrig.rules.records import Record
from keyrig.rules.run.runner import Runner


def start_runner(
    program: Program, sink: Callable[[Record], object], workers: int, *, is_live: bool, **options: Any
) -> Runner:
    """With one worker, or rules that spawn to no context, everything stays in this process."""
    if workers > 1 and any(source.name.lower().endswith(".mon") for source in program.sources):
        from keyrig.workers.free import FreeRunner
        from keyrig.workers.in_step import InStepRunner
        from keyrig.workers.traffic import Share, survey

        if traffic := survey(program, options.get("explain", False)):
            share = Share(traffic, workers, is_live, **options)
            return (FreeRunner if is_live else InStepRunner)(program, sink, share)
    return Runner(program, sink, **options)
