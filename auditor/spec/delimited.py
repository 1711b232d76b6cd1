"""Read CSV and TSV, whichever encoding, separator and line ends they were saved with."""

from __future__ import annotations

import codecs
import csv
import io
from collections import Counter
from itertools import islice
from pathlib import Path

import regex

from auditor.errors import InputError
from auditor.spec.cells import MAX_CELLS, TOO_MANY_CELLS, Cell, Row, Unreadable

_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8-sig"),
)
# What other code pages look like when read as Windows-1252. Statistical detectors are no help:
# on a table of names, they guess wrong too often.
_NOT_WESTERN = regex.compile(
    r"[^\x00-\x7f\xa0]{4}|[À-ÿ]{3}|\p{Ll}[À-ÞŠŽŒŸ]|[ÂÃ][^\x00-\x7fÀ-ÿ]|[ƒˆ˜†‡‰¤¦¨¬¯¸]"
    r"|\p{L}[‚„‹›¡¢£¥§©±³¶¹¼½¾¿÷]\p{L}|\p{L}[‚„]"
)
_CONTROL = regex.compile(r"[\x00-\x08\x0e-\x1f]")
_SEPARATORS = "\t;,|"
_ROUNDED = regex.compile(r"\d(?:[.,]\d+)?E\+[1-3]\d")  # as long phone and card numbers end up
_ERROR = regex.compile(r"#{3,}|#(?:N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!)")
_KEPT_AS_TEXT = regex.compile(r'="([^"]*)"|\'([+0][\d ()-]+)')


def decode_text(raw: bytes, path: Path, encoding: str | None, notes: list[str]) -> str:
    """The text with Unix line ends. An encoding that had to be assumed is added to `notes`."""
    marked = next((name for marks, name in _MARKS if raw.startswith(marks)), None)
    try:
        text = raw.decode(marked or encoding or "utf-8")
    except LookupError:
        raise InputError("--encoding is not known. Give one such as cp1250 or utf-16.") from None
    except UnicodeError as error:
        text = "" if marked or encoding else raw.decode("cp1252", errors="replace")
        if not text or "\ufffd" in text or _NOT_WESTERN.search(text):
            line = raw.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise InputError(
                f"{path}, line {line}: not {marked or encoding or 'UTF-8'} text. Save it as "
                "UTF-8, or name its encoding with --encoding (such as cp1250, cp1251, cp1252, "
                "mac-roman or shift-jis)."
            ) from None
        notes.append(
            f"{path} is not UTF-8 and was read as Western European (cp1252). If it is in "
            "another encoding, its accents are wrong: name that with --encoding."
        )
    text = text.rstrip("\x1a").replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if control := _CONTROL.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(
            f"{path}, line {line}: holds control characters, as binary files and UTF-16 without "
            "a byte-order mark do. Save it as CSV in UTF-8, or as .xlsx."
        )
    return text.lstrip("\ufeff")


def delimited_rows(text: str, path: Path) -> list[Row]:
    if declared := regex.match(r'(?i)"?sep=(.)"?\n', text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(text[: 2**16], candidate))
    if text.count(separator) + text.count("\n") > MAX_CELLS:
        raise InputError(f"{path} {TOO_MANY_CELLS}")
    rows: list[Row] = []
    try:
        reader = csv.reader(
            io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True
        )
        for cells in reader:
            rows.append(Row(len(rows) + 1, tuple(map(_cell, cells))))
    except (csv.Error, ValueError):
        raise InputError(
            f"{path}, row {len(rows) + 1}: a quotation mark is not closed where its cell ends, "
            f"or a cell has over {csv.field_size_limit():,} characters. Put the whole cell in "
            'quotes and double those within it (""), or shorten it.'
        ) from None
    return rows


def _fit(sample: str, separator: str) -> tuple[int, int, int]:
    """The right separator splits the most rows, and most of those equally."""
    reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in islice(reader, 200) if len(row) > 1)
    width, rows = widths.most_common(1)[0] if widths else (0, 0)
    return widths.total(), rows, width


def _cell(text: str) -> Cell:
    text = text.strip()
    if _ROUNDED.fullmatch(text):
        return Unreadable(
            "a spreadsheet has rounded this number to an exponent, and its digits are lost. "
            "Export it again with the column formatted as text"
        )
    if _ERROR.fullmatch(text):
        return Unreadable("holds a spreadsheet's error code. Correct or empty the cell")
    kept = _KEPT_AS_TEXT.fullmatch(text)
    return (kept[1] or kept[2] or "") if kept else text
