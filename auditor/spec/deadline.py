"""When the answer to a request is due, by GDPR Art. 12(3)."""

import calendar
from datetime import date


def due_date(received: date, *, extended: bool = False) -> date:
    """One month after receipt, or three: the day with the same number, or that month's last.

    It is not moved off a weekend or a holiday. Which days those are differs from place to place,
    and an early answer is never wrong.
    """
    year, month = divmod(12 * received.year + received.month - 1 + (3 if extended else 1), 12)
    return date(year, month + 1, min(received.day, calendar.monthrange(year, month + 1)[1]))
