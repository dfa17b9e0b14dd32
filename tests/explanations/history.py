"""A random timeline, with its own account of what happened in it. Times are whole milliseconds."""

INPUTS = ("key_a", "key_b", "fire")
GLITCH_MS = 5


class History:
    """No two things happen at one time, but many happen exactly a window apart."""

    def __init__(self, rng):
        self.lines, self.losses = [], []
        self.presses = {name: [] for name in INPUTS}
        self.glitches = {name: [] for name in INPUTS}
        self.levels = {name: [(0, False)] for name in INPUTS}  # None is unknown
        self.found_on = {name: [] for name in INPUTS}
        self.readings = []  # (time, value or None)
        self._contacts = dict.fromkeys(INPUTS, False)
        for name in INPUTS:
            self._read_level(0, name, rng.random() < 0.1)
        names, now = rng.sample(INPUTS, rng.choice([2, 3, 3])), 0
        for _ in range(rng.randint(1, 12)):
            now += rng.choice([50, 100, 100, 250, 250, 500, 500, 1000, 1500, 4000, 7000])
            moves = [self._tap, self._move, self._glitch, self._lose, self._measure]
            rng.choices(moves, [10, 3, 1, 1, 3])[0](rng, now, rng.choice(names))
        self.end = now + 5000

    def level(self, name, at):
        return [on for time, on in self.levels[name] if time <= at][-1]

    def reading(self, at):
        return [None, *(value for time, value in self.readings if time <= at)][-1]

    def pressed(self, name, after=-1, until=10**9):
        return [time for time in self.presses[name] if after < time <= until]

    def in_window(self, name, at, length):
        """The presses that have neither expired nor been lost."""
        return self.pressed(name, max([at - length, *(time for time in self.losses if time <= at)]), at)

    def _say(self, at, line):
        self.lines.append(f"{at / 1000:.3f},{line}")

    def _tap(self, rng, at, name):
        if self._contacts[name]:
            return self._move(rng, at, name)
        self._say(at, name)
        self.presses[name].append(at)
        self.levels[name] += [(at, True), (at + 1, False)]
        return None

    def _move(self, rng, at, name):
        self._contacts[name] = on = not self._contacts[name]
        self._say(at, f"{name},{'on' if on else 'off'}")
        self.presses[name] += [at] * on
        self.levels[name].append((at, on))

    def _glitch(self, rng, at, name):
        if not self._contacts[name]:
            self._say(at, f"{name},on")
            self._say(at + GLITCH_MS, f"{name},off")
            self.glitches[name].append(at)

    def _lose(self, rng, at, _):
        self._say(at, "keyrig.Loss,2")
        self.losses.append(at)
        for name in INPUTS:
            self._read_level(at, name, self._contacts[name] != (rng.random() < 0.2))

    def _read_level(self, at, name, on):
        self._contacts[name] = on
        self._say(at, f"{name},is_{'on' if on else 'off'}")
        self.levels[name].append((at, on))
        self.found_on[name] += [at] * on

    def _measure(self, rng, at, _):
        value = None if rng.random() < 0.3 else rng.randrange(10, 80)
        self._say(at, f"Oven,{'' if value is None else value}")
        self.readings.append((at, value))
