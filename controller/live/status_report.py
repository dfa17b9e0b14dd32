"""Gathers the status of a live rig from its parts."""

import os

from keyrig.config.wiring import rule_names
from keyrig.live.loop import Loop
from keyrig.live.status import VERSION, FeedStatus, InputStatus, LastOrder, OrdersStatus, Status
from keyrig.rules.errors import encodable


def status_of(loop: Loop, backend: str, uptime_ns: int, reload_error: str | None) -> Status:
    counters, levels = loop.capture.counters(), loop.runner.levels()
    outbox, recorder, last = loop.outbox, loop.recorder, loop.outbox.last
    faults = loop.faults() + ([recorder.trouble] if recorder and recorder.trouble else [])
    return Status(
        version=VERSION,
        pid=os.getpid(),
        uptime_ns=uptime_ns,
        backend=backend,
        rules=rule_names(loop.runner.program),
        inputs={name: InputStatus(spec.pin, levels[name]) for name, spec in loop.config.inputs.items()},
        leds=dict(loop.lights.states),
        feeds={
            name: FeedStatus(feed.state, feed.reason, feed.delivered, feed.skipped, feed.lost)
            for name, feed in counters.feeds.items()
        },
        edges=counters.edges.delivered,
        lost_edges=counters.edges.lost,
        statistics=loop.runner.statistics(),
        orders=OrdersStatus(
            encodable(str(outbox.folder.path)),
            outbox.written,
            len(outbox),
            outbox.refused,
            LastOrder(last.number, last.time, last.order.rule, encodable(str(last.path))) if last else None,
        ),
        ended_rules={
            name: encodable(failure.text) if failure else "it had nothing left to wait for"
            for name, failure in loop.runner.runtime.ended_rules.items()
        },
        recording=encodable(str(recorder.path)) if recorder and recorder.path else None,
        faults=list(map(encodable, faults)),
        reload_error=reload_error and encodable(reload_error),
    )
