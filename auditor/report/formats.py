"""How numbers, dates, rows and users' text are written in a report."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime
from itertools import groupby

import regex

MISSING = "–"
_MOST_RANGES, _MOST_NAMES = 30, 12

# Not strftime: the report is in English whatever the locale.
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_BEYOND_ASCII = regex.compile(r"[^\x20-\x7e\n\t]")
_JOINERS = "\u200c\u200d"  # invisible, but part of the spelling of Persian and Indic words


def number(value: float | None, places: int = 2) -> str:
    if value is None:
        return MISSING
    text = f"{value:z.3g}" if abs(value) >= 10_000 else f"{value:z.{places}f}"
    return text.replace("-", "−")


def percent(value: float | None) -> str:
    if value is None:
        return MISSING
    # Rounding must not turn "a few" into none or "nearly all" into all.
    if 0 < value < 0.001:
        return "<0.1%"
    if 0.999 < value < 1:
        return ">99.9%"
    return f"{number(100 * value, 1).removesuffix('.0')}%"


def interval(low: float | None, high: float | None) -> str:
    if low is None and high is None:
        return MISSING
    return " to ".join("unbounded" if end is None else number(end) for end in (low, high))


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else number(value, 3)


def count(amount: int, singular: str, plural: str | None = None) -> str:
    return f"{amount:,} {singular if amount == 1 else plural or singular + 's'}"


def first_few(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def day(value: date) -> str:
    return f"{value.day} {_MONTHS[value.month - 1]} {value.year}"


def moment(value: datetime) -> str:
    if value.tzinfo is None:
        return f"{day(value)}, {value:%H:%M}"
    utc = value.astimezone(UTC)
    return f"{day(utc)}, {utc:%H:%M} UTC"


def row_ranges(rows: Iterable[int]) -> str:
    """[1, 2, 3, 7] becomes "1–3, 7". Rows too scattered to list are counted."""
    runs = groupby(enumerate(sorted(set(rows))), key=lambda pair: pair[1] - pair[0])
    spans = [[row for _, row in run] for _, run in runs]
    text = ", ".join(f"{s[0]}–{s[-1]}" if len(s) > 1 else str(s[0]) for s in spans[:_MOST_RANGES])
    rest = sum(len(span) for span in spans[_MOST_RANGES:])
    return f"{text} and {rest:,} more in report.json" if rest else text


def clip(text: str, length: int) -> str:
    """Shorten a name in the middle, since paths and references differ at either end."""
    if len(text) <= length:
        return text
    head = length // 2
    return f"{text[:head]}…{text[head + 1 - length :]}"


def escape_characters(text: str, unwanted: Callable[[str], bool]) -> str:
    """Write each unwanted character as its code point. Printable ASCII, so all markup, is kept."""
    return _BEYOND_ASCII.sub(
        lambda match: f"[U+{ord(match[0]):04X}]" if unwanted(match[0]) else match[0], text
    )


def one_line(text: str) -> str:
    """With hidden characters spelled out, as a page has it."""
    return " ".join(escape_characters(text, is_hidden).split())


def is_hidden(character: str) -> bool:
    """Controls, direction overrides and private characters, which can disguise or break text."""
    return unicodedata.category(character).startswith("C") and character not in _JOINERS
