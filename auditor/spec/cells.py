"""What every reader of a table hands over: numbered rows of cells, and the limits on them."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import TypeAlias

import regex

from auditor.core.matching import WORD, words

MAX_BYTES = 200 * 2**20
"""Of a file that is read whole. Records and tables are streamed, and have no such limit."""
MAX_RECORD = 64 * 2**20
MAX_UNPACKED = 200 * 2**20
MAX_RATIO = 400
"""Beyond `MAX_UNPACKED`, how many times its size a file may unpack to. Chats reach about 50."""
MAX_ROWS = 2**20  # as in a spreadsheet
MAX_CELLS = 10_000_000
MAX_COLUMNS = 2**14
MAX_DEPTH = 32
HEADER_WITHIN = 30
TOO_MANY_CELLS = f"has more than {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Save it as CSV."
TOO_LARGE = f"is a record of more than {MAX_RECORD // 2**20} MB. Split it."
TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep. Flatten it."
UNPACKS_TOO_FAR = (
    f"unpacks to more than {MAX_UNPACKED // 2**20} MB and {MAX_RATIO} times its size. If it is the "
    "right file, save it unpacked, as JSON Lines or CSV."
)
# What exports write for an empty cell. "None" and "NA" can be answers, and stay.
MISSING = frozenset(
    {"N/A", "n/a", "NULL", "null", "NaN", "nan", "<NA>", "\\N"}
    | {"k.A.", "k. A.", "K.A.", "k.a.", "keine Angabe", "Keine Angabe", "n.v.", "n. v."}
    | {"N/D", "n/d", "n.d.", "N/C", "n/c", "n.c.", "non renseigné", "Non renseigné"}
    | {"S/D", "s/d", "s.d.", "sin datos", "Sin datos"}
)
VERBATIM = ("arguments", "tools")
"""Fields whose lists and objects are kept as JSON, since a model saw them so."""
_BETWEEN_WORDS = regex.compile(r"(?<!\d) | (?!\d)")


@dataclass(frozen=True)
class Unreadable:
    """A cell whose value is lost. It is an error only once somebody needs that value."""

    problem: str


@dataclass(frozen=True)
class Binary(Unreadable):
    """Bytes, which can be read only as an image."""

    content: bytes = field(repr=False)


class Padded(str):
    """A text without the white space that stood around it, which tells how it joins another."""

    whole: str


class Dated(str):
    """A spreadsheet's date as it is shown, which alone may not tell the day from the month."""

    day: date


def stripped(text: str) -> str:
    if len(bare := text.strip()) == len(text):
        return bare
    padded = Padded(bare)
    padded.whole = text
    return padded


def has_words(text: str) -> bool:
    """As `words` would say, without going through a long text."""
    return WORD.search(unicodedata.normalize("NFKC", text)) is not None


def may_unpack_to(size: int) -> int:
    return max(MAX_UNPACKED, MAX_RATIO * size)


Cell: TypeAlias = "str | Unreadable | list[Cell] | dict[str, Cell]"
"""Numbers and dates are text too, as the file shows them. A missing value is the empty text."""


@dataclass(frozen=True, repr=False)
class Row:
    number: int
    """As a spreadsheet program numbers it: from 1, with titles and empty rows counted."""
    cells: tuple[Cell, ...]
    line: int | None = None
    """Where a JSON record or a paragraph starts."""
    span: tuple[int, int] = (0, 0)
    """Its characters in a text file, with the line end."""

    @property
    def filled(self) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if cell]


@lru_cache(maxsize=2**14)
def column_key(heading: str) -> str:
    """Equal for "Date of birth", "date_of_birth" and "DateOfBirth", but not x_1_11 and x_11_1."""
    return _BETWEEN_WORDS.sub("", " ".join(words(heading)))


def headings_in(cells: Iterable[Cell], expected: Collection[str]) -> int:
    """How many of the expected column keys stand among the cells."""
    short = (cell for cell in cells if isinstance(cell, str) and len(cell) < 200)
    return len({key for key in map(column_key, short) if key in expected}) if expected else 0
