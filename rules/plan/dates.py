"""Dates as rules and event files write them."""

from datetime import UTC, datetime


def parse_date(text: str) -> datetime:
    """An ISO 8601 date or date and time. One with a UTC offset becomes UTC, so that any two compare."""
    try:
        date = datetime.fromisoformat(text.replace("/", "-"))
        return date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date
    except (ValueError, OverflowError):
        raise ValueError("write a date with the year first, as 2027-03-14 or 2027-03-14 18:30:00") from None
