"""Read a table as people bring it, in any format, with whatever surrounds the header.

A file gives the same table as its clean form, or an error that names the row. Errors never quote
a cell, not even the header: where that is missing, a person's data stands in its place.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Literal

import regex

from auditor.core.errors import InputError
from auditor.spec.cells import (
    HEADER_WITHIN,
    MAX_BYTES,
    MAX_RECORD,
    MISSING,
    TOO_LARGE,
    Cell,
    Row,
    Unreadable,
    column_key,
    headings_in,
)
from auditor.spec.delimited import delimited_rows, looks_like_table
from auditor.spec.objects import JsonItem, Objects, place
from auditor.spec.parquet import Worker
from auditor.spec.reading.documents import mail_row, text_rows, whole_text
from auditor.spec.reading.listing import DOCUMENTS
from auditor.spec.reading.streams import CHUNK, DataFile, Stream, opened
from auditor.spec.reading.text import Text

_OTHER_FORMATS = {
    (b"\xd0\xcf\x11\xe0",): "is an old (.xls) or password-protected workbook. Save it as .xlsx "
    "without a password, or as CSV.",
    (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh91AY"): "is compressed. Unpack it.",
    (b"version https://git-lfs",): "is a Git LFS pointer. Fetch the file with `git lfs pull`.",
}
_NOT_ONE_VALUE = "holds a list or an object. Give one value, or leave the column out"
_UNPACK = f"holds more than {MAX_BYTES // 2**20} MB in a format that is not streamed. Unpack it."
_TOTALS = re.compile(
    r"(?i)\W*(?:totals?|grand\W*total|sum|(?:gesamt|end)?(?:summe|ergebnis)|(?:ins)?gesamt|somme"
    r"|totaux|total\W*g[eé]n[eé]ral|totales|suma(?:\W*total)?|gran\W*total)\W*"
)
_SAMPLE_ROWS = 1000
_JSON = regex.compile(r'\s*(?:\[\s*)?\{\s*"')
_INVISIBLE = regex.compile(r"^[\s\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]+")
_INVISIBLE_END = regex.compile(r"(?r)[\s\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]+\Z")


@dataclass(frozen=True, repr=False)
class Table:
    path: Path
    header: Row
    """Numbered 0 in JSON and Parquet, where the names stand in no row."""
    columns: dict[int, str]
    """Each named column's heading, in lower case with single spaces, by its place in a row."""
    rows: tuple[Row, ...]
    notes: tuple[str, ...]
    """What was assumed in reading, for the user to check."""
    _places: dict[str, int | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._places.update({column_key(name): at for at, name in self.headings.items()})

    @cached_property
    def headings(self) -> dict[int, str]:
        """The `columns` as they are written."""
        return {at: str(self.header.cells[at]) for at in self.columns}

    def is_spelt_null(self, cell: Cell) -> bool:
        """JSON and Parquet have a null of their own, so there "N/A" is a text."""
        return bool(self.header.number) and isinstance(cell, str) and cell in MISSING

    def find(self, name: str) -> int | None:
        if name not in self._places:
            self._places[name] = self._places.get(column_key(name))
        return self._places[name]

    def origin(self, row: Row | JsonItem) -> str:
        return _origin(self.path, row)

    def text(self, row: Row, column: int) -> str:
        cell = row.cells[column]
        if isinstance(cell, str):
            return str(cell)
        problem = cell.problem if isinstance(cell, Unreadable) else _NOT_ONE_VALUE
        raise InputError(f"{self.origin(row)}, column {column + 1}: {problem}.")


@dataclass(frozen=True, repr=False)
class Hints:
    """What helps to find the records in a file."""

    expected: Collection[str] = ()
    """Column keys. The header is the row with most of them."""
    sheet: str | None = None
    encoding: str | None = None
    split: str | None = None
    """Of several sheets, the one of this name is read."""
    documents: Literal["none", "split", "whole"] = "none"
    """Whether plain text and mail are taken, and whether a short text file is one record."""


class Scan:
    """One pass over a file's rows. Its content decides the format, since exports often carry the
    wrong extension.
    """

    def __init__(self, stream: Stream, hints: Hints, worker: Worker, notes: list[str]) -> None:
        self.kind: Literal["text", "document", "workbook", "arrow"] = "text"
        self.objects: Objects | None = None
        self.sheet = 0
        self.has_attachments = False
        self._path, self._hints, self._notes = stream.path, hints, notes
        self._table = self._named([])
        self.items: Iterable[Row | JsonItem] = self._open(stream, worker)

    @property
    def table(self) -> Table:
        """Without rows. In JSON, it has the columns that were met so far."""
        if self.objects and len(self.objects.names) > len(self._table.header.cells):
            self._table = self._named(self.objects.names.values())
        return self._table

    def row(self, item: Row | JsonItem) -> Row:
        if isinstance(item, Row):
            return item
        assert self.objects
        return self.objects.row(item)

    def _open(self, stream: Stream, worker: Worker) -> Iterable[Row | JsonItem]:
        path, hints, head, suffix = self._path, self._hints, stream.head, stream.file.suffix
        for marks, problem in _OTHER_FORMATS.items():
            if head.startswith(marks):
                raise InputError(f"{path} {problem}")
        if head.startswith(b"PK\x03\x04"):
            from auditor.spec.workbook import workbook_rows

            raw, self.kind = stream.whole(MAX_BYTES, _UNPACK), "workbook"
            self.sheet, rows = workbook_rows(raw, path, hints.sheet, hints.split, self._notes)
            return self._below_header(rows)
        if hints.sheet is not None:
            raise InputError(
                f"{path} is not an Excel workbook and has no sheets. Leave out --sheet."
            )
        is_binary = not head[:8].decode("latin-1").isprintable() or head.startswith(b"\xff" * 4)
        if is_binary and head.startswith((b"PAR1", b"PARE", b"ARROW1", b"\xff" * 4)):
            batches, self.kind = worker.run("read", path, arrow_data(stream)), "arrow"
            names, assumed = next(batches)
            self._table = self._named(names)
            self._notes += assumed
            return _numbered(batches, stream)
        if suffix == ".eml" and hints.documents != "none":
            self._table, self.kind = self._named(["text"]), "document"
            row, self.has_attachments = mail_row(stream.whole(MAX_RECORD, TOO_LARGE), path)
            return [row]
        text = Text(stream.chunks(), path, hints.encoding, self._notes)
        if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(text.head):
            self.objects = Objects(text, hints.expected)
            return self.objects
        if suffix in DOCUMENTS and hints.documents == "whole" and len(head) < CHUNK:
            self._table, self.kind = self._named(["text"]), "document"
            return [whole_text(text)]
        is_prose = suffix in DOCUMENTS and hints.documents != "none"
        if not is_prose or looks_like_table(text, hints.expected):
            return self._below_header(delimited_rows(text, hints.expected))
        self._table = self._named(["text"])
        return text_rows(text, self._notes)

    def _named(self, names: Iterable[str]) -> Table:
        header = Row(0, tuple(map(_trim, names)))
        return Table(self._path, header, _columns(header, self._path), (), ())

    def _below_header(self, found: Iterable[Row]) -> Iterator[Row]:
        path, rows = self._path, (row for row in map(_trimmed, found) if any(row.cells))
        sample = list(islice(rows, _SAMPLE_ROWS))
        start = _header_place(sample, path, self._hints.expected)
        header = sample[start]
        if start:
            self._notes.append(
                f"{path}: row {header.number} was taken as the header, below a title."
            )
        # Exports that were joined, or made for printing, repeat their header.
        body = (row for row in chain(sample[start + 1 :], rows) if row.cells != header.cells)
        if not (sample := list(islice(body, _SAMPLE_ROWS))):
            raise InputError(
                f"{path}: there is nothing below row {header.number}. Add the records."
            )
        self._table = Table(path, header, _columns(header, path), (), ())
        return _before_totals(_of_right_width(self._table, sample, body), path)


def arrow_data(stream: Stream) -> Path | bytes:
    """What Arrow can seek in."""
    if stream.is_packed:
        return stream.whole(MAX_BYTES, _UNPACK)
    return stream.file.content or stream.file.path.absolute()


def read_table(
    path: Path,
    *,
    content: bytes | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    expected: Collection[str] = (),
    split: str | None = None,
) -> Table:
    """All of it, in memory, from `content` if it was read already. `sources.Source` streams."""
    file = DataFile.at(path) if content is None else DataFile.holding(content, path)
    hints = Hints(set(map(column_key, expected)), sheet, encoding, split)
    notes: list[str] = []
    with closing(Worker()) as worker, opened(file) as stream:
        scan = Scan(stream, hints, worker, notes)
        rows = [scan.row(item) for item in list(scan.items)]
    if scan.kind == "arrow":
        rows = [row for row in rows if any(row.cells)]
    if not rows:
        raise InputError(f"{file.shown}: there are no records. Add them.")
    return replace(scan.table, rows=tuple(rows), notes=tuple(notes))


def _numbered(
    batches: Iterable[tuple[list[tuple[Cell, ...]], float]], stream: Stream
) -> Iterator[Row]:
    number = 0
    for batch, share in batches:
        stream.done = max(stream.done, int(share * stream.file.size))
        for cells in batch:
            number += 1
            yield Row(number, tuple(map(_trim, cells)))


def _before_totals(rows: Iterator[Row], path: Path) -> Iterator[Row]:
    last, met = next(rows), set()
    for row in rows:
        met.update(_totals_in(last))
        yield last
        last = row
    # Where the word stands in other rows too, it is an ordinary value.
    if any(at == last.filled[0] and (at, cell) not in met for at, cell in _totals_in(last)):
        raise InputError(f"{_origin(path, last)}: this is a row of totals. Remove it.")
    yield last


def _totals_in(row: Row) -> list[tuple[int, str]]:
    cells = enumerate(row.cells)
    return [(at, c) for at, c in cells if type(c) is str and len(c) < 30 and _TOTALS.fullmatch(c)]


def _origin(path: Path, row: Row | JsonItem) -> str:
    return f"{path}, {place(row.number, row.line)}" if row.number else str(path)


def _trimmed(row: Row) -> Row:
    cells = tuple(map(_trim, row.cells))
    return row if cells == row.cells else replace(row, cells=cells)


def _trim(cell: Cell) -> Cell:
    if not isinstance(cell, str) or cell.isascii():
        return cell
    if (cell[0] + cell[-1]).isprintable() and " " not in (cell[0], cell[-1]):
        return cell
    return _INVISIBLE_END.sub("", _INVISIBLE.sub("", cell))


def _header_place(rows: Sequence[Row], path: Path, expected: Collection[str]) -> int:
    """Unless expected names tell, the first row that fills over half of the usual width: a title
    or a caption fills less.
    """
    if not rows:
        raise InputError(f"{path}: there are no records. Add them.")
    hits = [headings_in(row.cells, expected) for row in rows[:HEADER_WITHIN]]
    if max(hits):
        return hits.index(max(hits))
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
    where = _origin(path, header)
    for at in header.filled:
        cell = header.cells[at]
        if isinstance(cell, Unreadable):
            raise InputError(f"{where}, column {at + 1}: {cell.problem}.")
        if not isinstance(cell, str) or not (key := column_key(cell)):
            continue
        if places.setdefault(key, at) != at:
            raise InputError(
                f"{where}: columns {places[key] + 1} and {at + 1} have the same heading. "
                "Rename or remove one; if this row is not the header, add one above it."
            )
        spaced = regex.sub(r"(?<=\p{Ll}{2}|\p{Lu}\p{Ll})(?=\p{Lu})|_", " ", cell)
        columns[at] = " ".join(spaced.lower().split())
    return columns


def _of_right_width(table: Table, sample: Sequence[Row], rest: Iterable[Row]) -> Iterator[Row]:
    path, header, columns = table.path, table.header, table.columns
    # Data frames write their row numbers into a first column without a heading.
    numbered = all(isinstance(row.cells[0], str) and row.cells[0].isdigit() for row in sample)
    usual = Counter(len(row.cells) for row in sample).most_common(1)[0][0]
    for row in chain(sample, rest):
        if len(row.cells) == len(columns) == len(header.cells):
            yield row
            continue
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
        yield row
