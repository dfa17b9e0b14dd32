"""Random rules in each language. All windows of one rule have the same length."""

from tests.explanations.history import INPUTS


def flow(rng, length):
    keys = rng.choice([['"key_a"', '"key_b"'], ['"key_a"', '"key_b"'], ['"key_a"']])
    tests = [
        rng.choice(["distinct(keys) >= 2", "distinct(keys) = 2", "count(keys) >= 1", "count(keys) >= 3"]),
        *rng.choice([[], ["count(button) >= 1"], ["count(button) >= 1"]]),
        *rng.choice([[], [], [], ["now.c <= 40"], ["held(key_a)"], ["count(keys) < 4"]]),
    ]
    narrowed = rng.choice(["", "", "", "", 'clear = "fire"', 'where = "now.c <= 40"'])
    other = rng.choice(
        [
            *[""] * 4,
            '[hot]\nblackout = { unless = "now.c <= 40" }',
            '[rest]\nblackout = { after = "go", for = "2s" }',
            '[clash]\nconflict = ["key_a", "key_b"]\nwithin = "200ms"\nveto = true',
            '[other]\nwhen = "count(keys) >= 2"\nconsume = true\nthen = "print other"',
        ]
    )
    return f"""
        [now]
        from = "Oven"
        last = 1
        [keys]
        from = [{", ".join(keys)}]
        window = "{length}ms"
        {narrowed}
        [button]
        from = "fire"
        window = "{length}ms"
        [go]
        when = "{" and ".join(tests)}"
        consume = {rng.choice(["true", "true", "false"])}
        then = "order"
        {other}
    """


def on_when_then(rng, length):
    tests = [
        *("key_a.COUNT() >= 1", "key_b.COUNT() >= 2", "HELD(key_a)", "NOT HELD(key_b)"),
        *("Oven.c <= 40", "Oven.c * 2 > 70", "(Oven.c > 60 OR HELD(fire))"),
    ]
    return f"""
        STREAM key_a WINDOW {length}ms
        STREAM key_b WINDOW {length}ms
        ON {rng.choice([*INPUTS, "Oven"])}
        WHEN {" AND ".join(rng.sample(tests, rng.randint(1, 3)))} THEN ORDER
    """


def monitor(rng, length):
    (first, second), seconds = rng.sample(INPUTS, 2), length / 1000
    order = f'keyrig.order("{first}");'
    listener = rng.choice(
        [
            f"on all {first}() -> {second}() within({seconds}) {{ {order} }}",
            f"on all ({first}() -> {second}() within({seconds})) {{ {order} }}",
            f"on all {first}() -> (wait({seconds}) and not {second}()) {{ {order} }}",
            f"on all {first}() -> (wait(6.0) and not {second}()) {{ {order} }}",
            f"on all Oven() as o -> {second}() within({seconds}) {{ if o.c <= 40 {{ keyrig.order(); }} }}",
        ]
    )
    return f"monitor M {{ action onload() {{ {listener} }} }}"
