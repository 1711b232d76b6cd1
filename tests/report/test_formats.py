from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditor.report import formats


def test_row_ranges_join_neighbours():
    assert formats.row_ranges([7, 1, 3, 2, 9, 10]) == "1–3, 7, 9–10"


@given(st.sets(st.integers(1, 60), min_size=1))
def test_row_ranges_name_exactly_the_rows(rows):
    spans = [span.split("–") for span in formats.row_ranges(rows).split(", ")]
    assert {row for s in spans for row in range(int(s[0]), int(s[-1]) + 1)} == rows


def test_very_scattered_rows_are_counted():
    assert formats.row_ranges(range(1, 200, 2)).endswith("57, 59 and 70 more in report.json")


@pytest.mark.parametrize(
    ("value", "text"), [(None, "–"), (-0.001, "0.00"), (-0.25, "−0.25"), (2e9, "2e+09")]
)
def test_number(value, text):
    assert formats.number(value) == text


@pytest.mark.parametrize(
    ("value", "text"), [(0, "0%"), (1e-4, "<0.1%"), (0.975, "97.5%"), (0.9999, ">99.9%")]
)
def test_percent_never_rounds_to_none_or_all(value, text):
    assert formats.percent(value) == text


def test_clip_keeps_both_ends():
    assert formats.clip("runs/a-long-name/step-900", 16) == "runs/a-l…tep-900"


def test_times_are_given_in_utc():
    sydney = datetime(2027, 1, 1, 8, 5, tzinfo=timezone(timedelta(hours=11)))
    assert formats.moment(sydney) == "31 December 2026, 21:05 UTC"
