"""The two-key rule, written to be obviously right rather than fast.

An event is (stamp_ns, input, what), where `what` is "on" or "off" for a raw edge and None for a clean press.
"""

MS = 1_000_000
SECOND = 1_000 * MS
DEBOUNCE_NS = 20 * MS
CHATTER_NS = 250 * MS
KEYS = ("key_a", "key_b")


def presses(events, debounce_ns=DEBOUNCE_NS):
    """(stamp_ns, input) of each press, in order. Every input starts off."""
    found = [(stamp, position, name) for position, (stamp, name, what) in enumerate(events) if what is None]
    bursts = {}
    for position, (stamp, name, what) in enumerate(events):
        if what is not None:
            own = bursts.setdefault(name, [])
            if not own or stamp - own[-1][-1][0] >= debounce_ns:
                own.append([])
            own[-1].append((stamp, position, what))
    for name, own in bursts.items():
        level = "off"
        for burst in own:
            (first_ns, position, _), (last_ns, _, settled) = burst[0], burst[-1]
            chatter = last_ns - first_ns >= max(CHATTER_NS, 5 * debounce_ns)
            if (level, settled) == ("off", "on") and not chatter:
                found.append((first_ns, position, name))
            level = settled
    return [(stamp, name) for stamp, _, name in sorted(found)]


def orders(events, window_ns=SECOND, keys=KEYS, debounce_ns=DEBOUNCE_NS):
    """(stamp_ns, {input: stamp_ns}) of each order: any two of the keys, and fire."""
    made, latest = [], {}
    for stamp, name in presses(events, debounce_ns):
        latest[name] = stamp
        latest = {name: at for name, at in latest.items() if stamp - at < window_ns}
        if "fire" in latest and sum(key in latest for key in keys) >= 2:
            made.append((stamp, latest))
            latest = {}
    return made


def random_events(rng, sets, window_ns=SECOND, keys=KEYS, bouncing=True):
    """Sets of presses whose spans crowd the limit, and whose bursts overlap across inputs."""
    events, start, free_at = [], 0, {}
    for _ in range(sets):
        start += rng.choice([0, window_ns // 3, window_ns, 3 * window_ns]) + rng.randrange(50 * MS)
        span = rng.choice([window_ns - 1, window_ns, window_ns + 1, 0, 3 * MS, rng.randrange(2 * window_ns)])
        names = [*rng.sample(keys, 2), "fire"] if rng.random() < 0.8 else rng.choices([*keys, "fire"], k=3)
        rng.shuffle(names)
        between = rng.choice([0, span, min(span, rng.randrange(4 * MS)), rng.randint(0, span)])
        for name, offset in zip(names, (0, between, span), strict=True):
            stamp = max(start + offset, free_at.get(name, 0))
            own = _contact(rng, stamp) if bouncing and rng.random() < 0.7 else [(stamp, None)]
            events += [(at, name, what) for at, what in own]
            free_at[name] = own[-1][0] + DEBOUNCE_NS
        start += span
    return sorted(events, key=lambda event: event[0])


def timeline(events):
    return "".join(
        f"{stamp // SECOND}.{stamp % SECOND:09d},{name}{f',{what}' if what else ''}\n"
        for stamp, name, what in events
    )


def _contact(rng, stamp):
    """A press and its release. Some are too short to count, and some chatter."""
    edges = []
    for final, other in (("on", "off"), ("off", "on")):
        for _ in range(rng.choice([0, 0, 1, 2, 4, 4, 30 if rng.random() < 0.3 else 3])):
            for what in (final, other):
                edges.append((stamp, what))
                stamp += rng.choice([1, rng.randrange(1, 3 * MS), DEBOUNCE_NS - 1])
        edges.append((stamp, final))
        stamp += rng.choice([DEBOUNCE_NS - 1, DEBOUNCE_NS, 30 * MS, 30 * MS, rng.randrange(1, 400 * MS)])
    return edges
