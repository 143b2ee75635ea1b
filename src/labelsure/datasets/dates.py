"""Dates as people type them. ISO dates need no format, and `cells.to_number` reads them."""

from datetime import UTC, datetime

_DAYS = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y"),
    *("%b %d, %Y", "%B %d, %Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_FORMATS = [day + time for day in _DAYS for time in _TIMES]


def to_days(text: str, date_format: str) -> float | None:
    try:
        moment = datetime.strptime(text.strip(), date_format)
    except ValueError:
        return None
    return moment.replace(tzinfo=UTC).timestamp() / 86400


def formats_of(texts: list[str]) -> list[str]:
    """The formats that read the most of these distinct texts, if that is most of them.

    There are several if the texts can be read in several ways, as 01/02/2024 can.
    """
    top = [text for text in texts[:5] if len(text) < 40 and any(map(str.isdigit, text))]
    readings = {
        tuple(to_days(text, date_format) for text in texts): date_format
        for date_format in _FORMATS
        if any(to_days(text, date_format) is not None for text in top)
    }
    fewest = min((reading.count(None) for reading in readings), default=0)
    best = [form for reading, form in readings.items() if reading.count(None) == fewest]
    return best if fewest <= len(texts) / 5 else []
