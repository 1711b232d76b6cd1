"""CSV in which a user's text stays text."""

import csv
import io
from collections.abc import Iterable

from auditor.report.formats import one_line
from auditor.spec.values.sheet import as_text


def text_cell(text: str) -> str:
    return as_text(one_line(text))


def csv_line(cells: Iterable[object]) -> str:
    """All in quotes, or a program that splits at semicolons could start a cell inside a name."""
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL, lineterminator="").writerow(cells)
    return line.getvalue()
