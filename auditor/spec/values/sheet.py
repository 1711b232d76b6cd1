"""`values.csv`: the values that an audit tests. `audit init` writes it; the user may edit it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, get_args

from auditor.core.matching import words
from auditor.core.values import Kind, Source, Value
from auditor.spec.rows import NamedRow, parse_rows
from auditor.spec.values.locating import kind_of, same_value
from auditor.spec.values.person import Person

T = TypeVar("T", bound=str)

_NEEDED = ("subject", "attribute", "value")
_COLUMNS = (*_NEEDED, "kind", "found", "rows")
# A spreadsheet program would run such a cell as a formula.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True, repr=False)
class Listed:
    origin: str
    subject: str
    attribute: str
    text: str
    kind: Kind
    source: Source


def sheet_bytes(people: Sequence[Person]) -> bytes:
    """A row for each distinct value. `rows` counts the people's records from 1, in their order."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_COLUMNS)
    row = 0
    for person in people:
        listed: list[tuple[Value, list[int]]] = []
        for record in person.records:
            row += 1
            for value in record.values:
                rows = next((rows for known, rows in listed if _is_same(known, value)), None)
                if rows is None:
                    listed.append((value, rows := []))
                rows.append(row)
        subject = person.records[0].subject or person.name or ""
        for value, rows in listed:
            cells = (subject, value.attribute, value.text, value.kind, value.source)
            writer.writerow([*map(as_text, cells), " ".join(map(str, rows))])
    return text.getvalue().encode()


def parse_sheet(raw: bytes, path: Path) -> list[Listed]:
    return [_listed(row) for row in parse_rows(raw, path, expected=_COLUMNS)]


def _is_same(first: Value, second: Value) -> bool:
    """Two labelled facts that happen to be equal are still two facts."""
    is_apart = "labelled" in (first.source, second.source) and first.attribute != second.attribute
    return not is_apart and same_value(first.text, second.text)


def as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _listed(row: NamedRow) -> Listed:
    subject, attribute, text = (_filled(row, name) for name in _NEEDED)
    kind: Kind | None = _one_of(row, "kind", get_args(Kind))
    source: Source | None = _one_of(row, "found", get_args(Source))
    return Listed(row.origin, subject, attribute, text, kind or kind_of(text), source or "labelled")


def _filled(row: NamedRow, name: str) -> str:
    cell = row.text(name) or ""
    if not words(cell):
        raise row.error(f"`{name}` is missing or empty. Fill it in, or remove the row")
    return from_text(cell)


def _one_of(row: NamedRow, name: str, choices: Sequence[T]) -> T | None:
    cell = (row.text(name) or "").casefold()
    chosen = next((choice for choice in choices if choice == cell), None)
    if cell and chosen is None:
        raise row.error(f"`{name}` is not one of {', '.join(choices)}. Choose one, or empty it")
    return chosen
