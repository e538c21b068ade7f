from datetime import UTC, datetime


def format_time(moment: datetime) -> str:
    """The API's one spelling of a time. Such strings also sort in time order."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
