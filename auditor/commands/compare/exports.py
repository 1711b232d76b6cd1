"""The table as CSV and as LaTeX. A candidate's name is the user's, and stays text in both.

Both hold the PDF's figures, rounded alike. In the CSV, a name that a spreadsheet would run gets a
leading apostrophe. The LaTeX is up to four `table*` floats, of up to about 16 cm.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from auditor.commands.compare.printed import Judged, Sheet, rounded, sheets, verdicts
from auditor.commands.compare.schema import Column, Comparison
from auditor.report.formats import one_line
from auditor.report.spreadsheet import csv_line, text_cell

CSV, TEX = "comparison.csv", "comparison.tex"

_PARTS = {"value": "", "deviation": "_sd", "gap": "_gap", "low": "_low", "high": "_high"}
_HEAD_WIDTH = 11
# Only what LaTeX has without a package. Some of these its default fonts would draw as others.
_TEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        "−": "$-$",
        "±": r"$\pm$",
    }
)


def files(comparison: Comparison) -> dict[str, bytes]:
    return {CSV: _csv(comparison).encode(), TEX: "".join(_tex(comparison)).encode()}


def _csv(comparison: Comparison) -> str:
    table = comparison.table
    fields = [(column, part) for column in table.columns for part in _parts(column)]
    candidates = {candidate.label: candidate for candidate in comparison.candidates}
    said = {(line.row.kind, line.row.label): line for line in verdicts(comparison)}
    names = [f"{c.name}{'_pct' * c.is_share}{_PARTS[part]}" for c, part in fields]
    lines = [csv_line(["name", "kind", "method", "rank", "verdict", *names, "reason"])]
    for row in table.rows:
        line = said.get((row.kind, row.label), Judged(row, row.label, ""))
        own = candidates[row.label] if row.kind == "candidate" else None
        label, method, reason = map(text_cell, (row.label, row.method or "", line.reason))
        figures = [
            rounded(getattr(row.figures.get(column.name), part, None), column).replace("−", "-")
            for column, part in fields
        ]
        standing = (own.rank, own.verdict) if own else ("", line.verdict)
        lines.append(csv_line([label, row.kind, method, *standing, *figures, reason]))
    return "\n".join(lines) + "\n"


def _parts(column: Column) -> tuple[str, ...]:
    return ("value", "deviation", *(("low", "high") if column.group == "residuals" else ("gap",)))


def _escaped(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", one_line(text).translate(_TEX))  # two would become a dash


def _tex(comparison: Comparison) -> Iterator[str]:
    yield "% Written by `audit compare`. Include it with \\input; it needs no package.\n"
    for sheet in sheets(comparison.table):
        heads = [_stacked(head) for head in sheet.heads]
        layout, caption = "l" + "r" * len(heads), f"{sheet.title}. {sheet.note}"
        yield _float(sheet.name, caption, layout, ["", *heads], _lines(sheet))
    lines = [
        _row([_name(line.label, line.is_seed), _escaped(line.verdict), _escaped(line.reason)])
        for line in verdicts(comparison)
    ]
    caption = "Each verdict, with the first reason in its report."
    yield _float("verdicts", caption, r"llp{0.45\linewidth}", ["", "Verdict", "Reason"], lines)


def _lines(sheet: Sheet) -> Iterator[str]:
    for before, line in zip([None, *sheet.lines], sheet.lines, strict=False):
        if before and before.is_control and not line.is_control:
            yield r"\hline"
        yield _row([_name(line.label, line.is_seed), *(_escaped(c.main) for c in line.cells)])
        if any(cell.below for cell in line.cells):
            below = [c.below and rf"{{\scriptsize {_escaped(c.below)}}}" for c in line.cells]
            yield _row(["", *below])


def _name(label: str, is_seed: bool) -> str:
    """In braces, since the end of the line before would take a leading [ or * for its own."""
    return r"\quad" * is_seed + f"{{{_escaped(label)}}}"


def _stacked(head: str) -> str:
    parts = textwrap.wrap(head, _HEAD_WIDTH, break_long_words=False)
    return r"\shortstack[r]{" + r"\\".join(rf"\strut {_escaped(part)}" for part in parts) + "}"


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _float(name: str, caption: str, layout: str, heads: Sequence[str], lines: Iterable[str]) -> str:
    parts = [
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{_escaped(caption)}}}",
        rf"\label{{tab:audit-{name}}}\smallskip",
        rf"\begin{{tabular}}{{{layout}}}",
        r"\hline",
        _row(heads),
        r"\hline",
        *lines,
        r"\hline",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n" + "\n".join(parts) + "\n"
