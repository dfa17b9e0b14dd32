"""reactivex. Stamps travel in the events, since its own time operators follow a scheduler's clock.

reactive.py JOB FILE     prints the number of matches
"""

import sys

import reactivex
from reactivex import operators

SECOND = 10**9


def total(stream):
    totals = []
    stream.pipe(operators.sum()).subscribe(totals.append)
    return totals[0]


def two_key(events):
    def press(latest, event):
        latest = latest | {event[1]: event[0]} if latest is not None else {event[1]: event[0]}
        return None if len(latest) == 3 and event[0] - min(latest.values()) < SECOND else latest

    used_up = reactivex.from_iterable(events).pipe(
        operators.scan(press, None),
        operators.filter(lambda latest: latest is None),
        operators.map(lambda _: 1),
    )
    return total(used_up)


def sensors(events):
    """State for each sensor by group_by and scan, which is far faster than a stream for each wait."""
    normal = {}

    def is_raised(event):
        _, name, sensor, value = event
        if name == "AddSensor":
            normal[sensor] = value
            return False
        return value >= (
            normal[sensor][0] * 1.02 if name == "Factory1/Temperature" else normal[sensor][1] * 1.05
        )

    def follow(state, event):
        now, name, sensor, value = event
        waiting = [since for since in state[0] if now - since < 3 * SECOND]
        if name == "Factory1/Temperature":
            return [*waiting, now], int(value >= normal[sensor][0] * 1.10)
        return [], len(waiting) + (value >= normal[sensor][1] * 1.10)

    alerts = reactivex.from_iterable(events).pipe(
        operators.filter(is_raised),
        operators.group_by(lambda event: event[2]),
        operators.flat_map(lambda one_sensor: one_sensor.pipe(operators.scan(follow, ([], 0)))),
        operators.map(lambda state: state[1]),
    )
    return total(alerts)


JOBS = {"two_key": two_key, "sensors": sensors}

if __name__ == "__main__":
    import plain

    print(JOBS[sys.argv[1]](plain.JOBS[sys.argv[1]][1](sys.argv[2])))
