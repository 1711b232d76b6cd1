"""The desk's rows as lines of CSV. The page joins those that its filters leave."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import UTC, date

from auditor.commands.desk.rows import STATUSES, Line, Row
from auditor.report.spreadsheet import csv_line, text_cell

HEAD = csv_line(
    [
        *("Reference", "Status", "Due", "Extended", "Received", "Organisation", "Warnings"),
        *("Model", "Version", "Verdict", "Result for the request", "Audited", "Notes"),
        *("Countersignatures and waivers", "Report", "As of"),
    ]
)
# A spreadsheet would make 123 of the reference 00123, and a date of 2026-11.
_NUMBER = re.compile(r"[\d.,:/%()\- ]*\d[\d.,:/%()\- ]*([eE][+-]?\d+)?")


def lines_of(row: Row, today: date) -> list[str]:
    """One for each model and version."""
    warnings = " ".join(f"{warning.label} {warning.path}" for warning in row.warnings)
    request = [
        *(_text(row.reference), STATUSES[row.status], row.due, "yes" * row.extended, row.received),
        *(_text(row.controller or ""), _text(warnings)),
    ]
    models = [list(_model(line)) for line in row.lines] or [[""] * 8]
    return [csv_line([*request, *model, today]) for model in models]


def _model(line: Line) -> Iterable[object]:
    report = line.entry.report
    decisions = [f"{d.text} Reason: “{d.reason}”" if d.reason else d.text for d in line.decisions]
    yield from map(_text, (report.model, report.version, line.verdict, line.standing))
    yield report.created.astimezone(UTC).date()
    yield from map(_text, (" ".join(line.notes), " ".join(decisions), line.links[0].path))


def _text(text: str) -> str:
    cell = text_cell(text)
    return f"'{cell}" if _NUMBER.fullmatch(cell) else cell
