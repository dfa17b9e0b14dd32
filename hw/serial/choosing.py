"""Which value of a line one field takes. It remembers earlier lines, to notice a label with two meanings."""

from msgspec import Struct
from msgspec.structs import replace

from keyrig.hw.serial import names
from keyrig.hw.serial.shape import Kind, Quantity, Shape, Value

# A rival quantity that came only once was more likely noise or a banner. It is dropped after this many lines.
LINES_TO_FORGET = 20
MAX_RIVALS = 8


class Candidate(Struct, frozen=True):
    value: Value
    quantity: Quantity
    rank: int


class _Sighting(Struct):
    last_line: int
    times: int = 0


class Chooser:
    def __init__(self, wanted: str) -> None:
        self.any_heading = wanted.startswith(names.ANY_HEADING)
        self.wanted = wanted.removeprefix(names.ANY_HEADING)
        self.wants_place = names.BY_PLACE.fullmatch(self.wanted) is not None
        self.best_rank = names.IN_ORDER
        self._seen: dict[Quantity, _Sighting] = {}
        self._lines = 0

    def candidates(self, shape: Shape, values: list[Value], tag: str) -> list[Candidate]:
        """The values of a line that match best. `tag` is the word that starts a line with no labels."""
        found = []
        for value in values:
            if value.label:
                found += self._match(shape, value, value.quantity, value.is_extra)
            if value.place and self.wants_place:
                found += self._match(shape, value, names.by_place(value, tag, len(values)), False)
        real = [candidate for candidate in found if not candidate.value.is_heading] or found
        best_rank = min((candidate.rank for candidate in real), default=None)
        return [candidate for candidate in real if candidate.rank == best_rank]

    def _match(self, shape: Shape, value: Value, quantity: Quantity, is_extra: bool) -> list[Candidate]:
        if self.any_heading:
            quantity = replace(quantity, heading="", out_of=0)
        lacks_ending = value.kind is not Kind.NUMBER and not (value.unit or value.index or value.is_heading)
        for wanted in self.wanted, lacks_ending and names.without_ending(self.wanted):
            if wanted and names.might_match(wanted, quantity):
                whole = names.unmasked(quantity, shape)
                if (rank := names.rank(wanted, whole, is_extra)) is not None:
                    return [Candidate(value, whole, rank)]
        return []

    def see(self, candidate: Candidate) -> bool:
        """Take note of a line's value. True if that changes what earlier lines mean."""
        was_torn, is_better = bool(self.rivals()), candidate.rank < self.best_rank and bool(self._seen)
        if candidate.rank < self.best_rank:
            self.best_rank, self._seen = candidate.rank, {}
        self._lines += 1
        quantity = replace(candidate.quantity, index=0)
        if quantity in self._seen or len(self._seen) < MAX_RIVALS:
            sighting = self._seen.setdefault(quantity, _Sighting(self._lines))
            sighting.last_line = self._lines
            sighting.times += 1
        self._seen = {
            quantity: sighting
            for quantity, sighting in self._seen.items()
            if sighting.times > 1 or self._lines - sighting.last_line < LINES_TO_FORGET
        }
        return is_better or was_torn != bool(self.rivals())

    def rivals(self) -> list[Quantity]:
        """The quantities that have matched equally well, if they differ. A missing unit is no difference."""
        units = {names.unit_of(quantity) for quantity in self._seen} - {""}
        kinds = {replace(quantity, unit="") for quantity in self._seen}
        return list(self._seen) if len(units) > 1 or len(kinds) > 1 else []

    @property
    def is_undecided(self) -> bool:
        """Whether a quantity has come only once. Every line must be seen until it returns or is forgotten."""
        return any(sighting.times == 1 for sighting in self._seen.values())
