"""Read a table as people bring it: CSV, TSV or Excel, with whatever surrounds the header.

A file gives the same table as its clean form, or an error that names the row. Errors never quote
a cell, not even the header: where that is missing, a person's data stands in its place.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import regex

from auditor.errors import InputError
from auditor.matching import words
from auditor.spec.cells import MAX_BYTES, Cell, Row, Unreadable
from auditor.spec.delimited import decode_text, delimited_rows
from auditor.spec.files import read_bytes

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_INVISIBLE = regex.compile(r"^[\s\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]+")
_INVISIBLE_END = regex.compile(r"(?r)[\s\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]+\Z")


@dataclass(frozen=True, repr=False)
class Table:
    path: Path
    header: Row
    columns: dict[int, str]
    """Each named column's heading, in lower case with single spaces, by its place in a row."""
    rows: tuple[Row, ...]
    notes: tuple[str, ...]
    """What was assumed in reading, for the user to check."""

    def find(self, name: str) -> int | None:
        wanted = column_key(name)
        return next((at for at, own in self.columns.items() if column_key(own) == wanted), None)

    def text(self, row: Row, column: int) -> str:
        cell = row.cells[column]
        if isinstance(cell, Unreadable):
            raise InputError(f"{self.path}, row {row.number}, column {column + 1}: {cell.problem}.")
        return cell


def column_key(heading: str) -> str:
    """Equal for "Date of birth", "date_of_birth" and "DateOfBirth"."""
    return "".join(words(heading))


def read_limited(path: Path) -> bytes:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Name the file that holds the table.")
    if path.exists() and path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{path} is larger than {MAX_BYTES // 2**20} MB. Keep the people concerned and some "
            "others."
        )
    return read_bytes(path)


def read_table(path: Path, *, sheet: str | None = None, encoding: str | None = None) -> Table:
    """The content decides the format, since exports often carry the wrong extension."""
    raw = read_limited(path)
    notes: list[str] = []
    if raw.startswith(_OLD_OFFICE):
        raise InputError(
            f"{path} is an old (.xls) or password-protected workbook. Save it as .xlsx without a "
            "password, or as CSV."
        )
    if raw.startswith(b"PK\x03\x04"):
        from auditor.spec.workbook import workbook_rows

        found = workbook_rows(raw, path, sheet, notes)
    elif sheet is not None:
        raise InputError(f"{path} is not an Excel workbook and has no sheets. Leave out --sheet.")
    else:
        found = delimited_rows(decode_text(raw, path, encoding, notes), path)
    trimmed = (Row(row.number, tuple(map(_trim, row.cells))) for row in found)
    rows = [row for row in trimmed if row.filled]
    start = _header_place(rows, path)
    header = rows[start]
    if start:
        notes.append(f"{path}: row {header.number} was taken as the header, below a title.")
    # Exports that were joined, or made for printing, repeat their header.
    body = [row for row in rows[start + 1 :] if row.cells != header.cells]
    if not body:
        raise InputError(f"{path}: there is nothing below row {header.number}. Add the records.")
    columns = _columns(header, path)
    _check_widths(header, body, columns, path)
    return Table(path, header, columns, tuple(body), tuple(notes))


def _trim(cell: Cell) -> Cell:
    if isinstance(cell, Unreadable) or cell.isascii():
        return cell
    return _INVISIBLE_END.sub("", _INVISIBLE.sub("", cell))


def _header_place(rows: Sequence[Row], path: Path) -> int:
    """The first row that fills over half of the usual width; a title or a caption fills less."""
    widths = Counter(len(row.filled) for row in rows[:200] if len(row.filled) > 1)
    if not widths:
        raise InputError(
            f"{path}: no row has two cells. Give a header and a row for each person, with "
            "commas, semicolons or tabs between the cells."
        )
    usual = max(widths, key=lambda width: (widths[width], width))
    return next(at for at, row in enumerate(rows) if len(row.filled) > max(1, usual / 2))


def _columns(header: Row, path: Path) -> dict[int, str]:
    columns: dict[int, str] = {}
    places: dict[str, int] = {}
    for place in header.filled:
        cell = header.cells[place]
        where = f"{path}, row {header.number}"
        if isinstance(cell, Unreadable):
            raise InputError(f"{where}, column {place + 1}: {cell.problem}.")
        if not (key := column_key(cell)):
            continue
        if places.setdefault(key, place) != place:
            raise InputError(
                f"{where}: columns {places[key] + 1} and {place + 1} have the same heading. "
                "Rename or remove one; if this row is not the header, add one above it."
            )
        spaced = regex.sub(r"(?<=\p{Ll}{2}|\p{Lu}\p{Ll})(?=\p{Lu})|_", " ", cell)
        columns[place] = " ".join(spaced.lower().split())
    return columns


def _check_widths(header: Row, body: Sequence[Row], columns: dict[int, str], path: Path) -> None:
    # Data frames write their row numbers into a first column without a heading.
    numbered = all(isinstance(row.cells[0], str) and row.cells[0].isdigit() for row in body)
    usual = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    for row in body:
        where = f"{path}, row {row.number}"
        stray = [at for at in row.filled if at not in columns and not (numbered and at == 0)]
        if stray and stray[0] < len(header.cells):
            raise InputError(
                f"{where}: column {stray[0] + 1} has a value but no heading in row "
                f"{header.number}. Name the column, or remove it; if that row is a title, "
                "remove the row."
            )
        # One cell too many or too few shifts the others into the wrong columns.
        if stray or len(row.cells) > max(usual, len(header.cells)):
            raise InputError(
                f"{where}: has {len(row.cells)} cells, but the header in row {header.number} has "
                f"{len(header.cells)}. Put quotes around a value that holds the separator."
            )
        if len(row.cells) <= max(columns, default=0):
            raise InputError(
                f"{where}: has only {len(row.cells)} of the {len(header.cells)} cells of the "
                f"header in row {header.number}. Add a separator for each empty cell, or remove "
                "the row if it is a note."
            )
