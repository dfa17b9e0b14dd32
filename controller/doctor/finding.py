"""One line of the doctor's report."""

from textwrap import indent

from msgspec import Struct

from keyrig.rules.errors import printable

_MARGIN = 18


class Finding(Struct, frozen=True):
    subject: str
    text: str
    remedy: str | None = None  # None: all is well

    @classmethod
    def of(cls, subject: str, error: Exception | str) -> "Finding":
        """A problem, from a message that gives the cause and then the remedy."""
        message = str(error)
        cause, _, remedy = message.partition("\n" if "\n" in message else ". ")
        return cls(subject, cause, remedy)

    @property
    def is_problem(self) -> bool:
        return self.remedy is not None

    def __str__(self) -> str:
        head = f"{'FAIL' if self.is_problem else 'ok':<6}{self.subject} ".ljust(_MARGIN)
        remedy = [printable(line) for line in (self.remedy or "").splitlines()]
        return "\n".join([head + printable(self.text), *(indent(line, " " * _MARGIN) for line in remedy)])
