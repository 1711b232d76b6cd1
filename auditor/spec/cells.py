"""What every reader of a table hands over: numbered rows of text, before any header is known."""

from __future__ import annotations

from dataclasses import dataclass

MAX_BYTES = 50 * 2**20
MAX_CELLS = 2_000_000
TOO_MANY_CELLS = f"has more than {MAX_CELLS:,} cells. Keep the people concerned and some others."


@dataclass(frozen=True)
class Unreadable:
    """A cell whose value is lost. It is an error only once somebody needs that value."""

    problem: str


Cell = str | Unreadable


@dataclass(frozen=True, repr=False)
class Row:
    number: int
    """As a spreadsheet program numbers it: from 1, with titles and empty rows counted."""
    cells: tuple[Cell, ...]

    @property
    def filled(self) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if cell]
