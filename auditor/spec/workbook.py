"""Read one sheet of an Excel workbook as the text that it shows."""

from __future__ import annotations

import io
import warnings
import zipfile
from datetime import date, time
from pathlib import Path
from typing import Any

import openpyxl
import regex
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape

from auditor.core.errors import InputError
from auditor.spec.cells import (
    MAX_CELLS,
    MAX_ROWS,
    TOO_MANY_CELLS,
    UNPACKS_TOO_FAR,
    Cell,
    Dated,
    Row,
    Unreadable,
    may_unpack_to,
)
from auditor.spec.displayed import plain_moment, plain_number, show_moment, show_number

_MERGED = regex.compile(rb'<(?:\w+:)?mergeCell\s+ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNCALCULATED = Unreadable(
    "holds a formula without its result. Open the file in a spreadsheet program and save it"
)


def workbook_rows(
    raw: bytes, path: Path, sheet: str | None, split: str | None, notes: list[str]
) -> tuple[int, list[Row]]:
    """The sheet's index and its rows. Columns that are not read as displayed go in `notes`."""
    try:
        with warnings.catch_warnings(), zipfile.ZipFile(io.BytesIO(raw)) as archive:
            warnings.simplefilter("ignore")  # openpyxl's warnings quote cell values
            # A member is never unpacked beyond the size that it declares.
            if sum(member.file_size for member in archive.infolist()) > may_unpack_to(len(raw)):
                raise InputError(f"{path} {UNPACKS_TOO_FAR}")
            return _Workbook(raw, archive, path).rows(sheet, split, notes)
    except InputError:
        raise
    except Exception:  # a damaged file surfaces as almost any error, with its text in the message
        raise InputError(
            f"{path}: not an Excel workbook, or a damaged one. Save it again as .xlsx or as CSV."
        ) from None


class _Workbook:
    def __init__(self, raw: bytes, archive: zipfile.ZipFile, path: Path) -> None:
        self._archive, self._path, self._limit = archive, path, may_unpack_to(len(raw))
        # One view has the formulas' results, and only the other tells that they are formulas.
        self._results, self._formulas = (
            openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=only).worksheets
            for only in (True, False)
        )
        self._titles = [sheet.title.strip().casefold() for sheet in self._results]
        self._unsure: set[int] = set()

    def rows(
        self, wanted: str | None, split: str | None, notes: list[str]
    ) -> tuple[int, list[Row]]:
        for sheet in (*self._results, *self._formulas):
            sheet.reset_dimensions()  # exporters declare wrong ones
        wanted = split if split in self._titles else wanted
        index = self._named(wanted) if wanted is not None else self._only_table(split)
        grid = self._grid(index)
        if self._unsure:
            notes.append(
                f"{self._path}: the file does not say how column "
                f"{', '.join(str(column + 1) for column in sorted(self._unsure))} is shown, so "
                "dates there were read as YYYY-MM-DD and numbers as stored. If training saw "
                "them otherwise, give the cells that format, or save the sheet as CSV."
            )
        width = max(map(len, grid.values()), default=0)
        if width * len(grid) > MAX_CELLS:
            raise InputError(f"{self._path} {TOO_MANY_CELLS}")
        for cells in grid.values():
            cells += [""] * (width - len(cells))
        self._fill_merged(index, grid, width)
        return index, [Row(number, tuple(cells)) for number, cells in grid.items()]

    def _named(self, wanted: str) -> int:
        for names in (self._titles, [str(number + 1) for number in range(len(self._titles))]):
            if wanted.strip().casefold() in names:
                return names.index(wanted.strip().casefold())
        raise InputError(
            f"{self._path} has no such sheet. Give a sheet's name, or its number from 1 to "
            f"{len(self._titles)}."
        )

    def _only_table(self, split: str | None) -> int:
        widths = {
            index: max(
                (
                    sum(value is not None for value in row)
                    for row in sheet.iter_rows(max_row=200, max_col=200, values_only=True)
                ),
                default=0,
            )
            for index, sheet in enumerate(self._formulas)
            if sheet.sheet_state == "visible"
        }
        # A single column is a table only where there is no wider one; otherwise it is a remark.
        tables = [i for i, w in widths.items() if w > 1] or [i for i, w in widths.items() if w]
        if len(tables) > 1:
            remedy = (
                f"Name the right one `{split}`, or save it as a file of its own."
                if split
                else "Keep one; `audit init` can also choose with --sheet, by name or number."
            )
            # By number, since a sheet may be named after a person.
            raise InputError(
                f"{self._path}: sheets {', '.join(str(index + 1) for index in tables)} all hold "
                f"tables. {remedy}"
            )
        return tables[0] if tables else 0

    def _grid(self, index: int) -> dict[int, list[Cell]]:
        # Libraries that cannot calculate store 0 and ask for a calculation on opening.
        stale = any(
            regex.search(rb'fullCalcOnLoad="(?:1|true)"', self._archive.read(name))
            for name in self._archive.namelist()
            if name.endswith("workbook.xml")
        )
        grid: dict[int, list[Cell]] = {}
        seen = size = 0
        pairs = zip(self._results[index].rows, self._formulas[index].rows, strict=True)
        for number, (results, formulas) in enumerate(pairs, start=1):
            seen += len(results)
            if seen > MAX_CELLS or number > MAX_ROWS:
                raise InputError(f"{self._path} {TOO_MANY_CELLS}")
            # A text is stored once, however many cells show it.
            size += sum(len(cell.value) for cell in results if isinstance(cell.value, str))
            if size > self._limit:
                raise InputError(f"{self._path} {UNPACKS_TOO_FAR}")
            cells: list[Cell] = []
            for column, (cell, source) in enumerate(zip(results, formulas, strict=True)):
                lost = (cell.value is None and cell.data_type == "n") or (stale and cell.value == 0)
                formula = source.data_type == "f"
                cells.append(_UNCALCULATED if formula and lost else self._text(cell, column))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                grid[number] = cells
        return grid

    def _text(self, cell: Any, column: int) -> Cell:
        value = cell.value
        if value is None:
            return ""
        if cell.data_type == "e":
            return Unreadable("holds a spreadsheet's error code. Correct or empty the cell")
        if isinstance(value, str):
            # Characters beyond the basic plane may be escaped as two halves.
            text = unescape(value).encode("utf-16", "surrogatepass").decode("utf-16")
            return text.replace("\r\n", "\n").strip()
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, date | time):
            shown, plain = show_moment(value, cell.number_format), plain_moment(value)
        elif not isinstance(value, int | float):
            return Unreadable("holds a duration. Format the column as text and enter it again")
        elif abs(value) >= 1e15:
            return Unreadable(
                "holds a number of over 15 digits, of which a spreadsheet loses the last. Format "
                "the column as text and enter it again"
            )
        else:
            shown, plain = show_number(value, cell.number_format), plain_number(value)
        if shown is None:
            self._unsure.add(column)
        text = (shown or plain).strip()
        if not isinstance(value, date):
            return text
        dated = Dated(text)
        dated.day = date(value.year, value.month, value.day)
        return dated

    def _fill_merged(self, index: int, grid: dict[int, list[Cell]], width: int) -> None:
        """A value merged down over several rows belongs to each of them."""
        # The streaming reader skips merges, and the other one would build every cell of a range.
        source = self._archive.read(self._results[index]._worksheet_path)  # type: ignore[attr-defined]
        last, covered = max(grid, default=0), 0
        for reference in _MERGED.findall(source):
            left, top, _, bottom = (edge or 0 for edge in range_boundaries(reference.decode()))
            below = range(top + 1, min(bottom, last) + 1)
            covered += len(below)
            if covered > MAX_CELLS:
                raise InputError(f"{self._path} {TOO_MANY_CELLS}")
            for number in below if top in grid and left <= width else ():
                if number in grid:
                    grid[number][left - 1] = grid[top][left - 1]
