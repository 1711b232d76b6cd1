"""Page one's picture: what is left in each family, from "never trained" to "nothing removed"."""

from dataclasses import dataclass, replace

from markupsafe import Markup
from matplotlib.axes import Axes

from auditor.report import outline, sentences, svg
from auditor.report.account import account_of, result_of
from auditor.report.formats import percent
from auditor.report.schema import Check, Report
from auditor.report.wording import ACCENTS, FAMILY_QUESTIONS, STATUSES

# One wild ratio must not squeeze 0 and 1 together; values beyond are drawn as arrows.
_WIDEST = (-0.75, 1.5)


@dataclass(frozen=True)
class _Row:
    question: str
    status: str
    figures: str
    residual: float | None
    low: float | None
    high: float | None
    contrast: bool


def scale_chart(report: Report, *, narrow: bool = False) -> Markup:
    """The narrow form, for phones, puts each row's words above its bar instead of beside it."""
    rows = _rows(report)
    margin = report.policy.margin
    with svg.canvas(*((3.3, 3.7) if narrow else (6.7, 2.3))) as figure:
        axes = figure.add_axes((0.01, 0.11, 0.98, 0.84) if narrow else (0.25, 0.16, 0.52, 0.78))
        _draw_scale(axes, rows, margin, narrow)
        for y, row in enumerate(rows):
            _draw_words(axes, y, row, narrow)
            _draw_bar(axes, y + 0.27 * narrow, row, ACCENTS[report.verdict])
        alternative = (
            "What is left, from 0%, never trained on it, to 100%, nothing removed; "
            f"the margin is {percent(margin)}. "
        ) + " ".join(f"{row.question} {row.status}, {row.figures}." for row in rows)
        name = "scale-narrow" if narrow else "scale-wide"
        return svg.inline(figure, name=name, alternative=alternative)


def _rows(report: Report) -> list[_Row]:
    alone, margin = "original" not in report.checkpoints, report.policy.margin
    # "No signal" would be read as "nothing there".
    statuses = STATUSES | {"no_signal": "Cannot be cleared", "undetermined": "Not settled"}

    def row(question: str, status: str, check: Check | None, *, contrast: bool = False) -> _Row:
        found = outline.estimate(check, against_chance=alone)
        return _Row(question, status, sentences.left(*found, margin), *found, contrast)

    rows = []
    for result in outline.families(report):
        # The bar is the deciding check's, so a finding that it does not show needs saying.
        elsewhere = result.findings and not any(check.deciding for check in result.findings)
        status = "Finding (other check)" if elsewhere else statuses[result.status]
        rows.append(row(FAMILY_QUESTIONS[result.family], status, result.deciding))
    direct = outline.direct_answer(report)
    status = statuses[result_of(direct, margin) if direct else "not_run"]
    question = "Do its answers show it?" if report.classifier else "Does it answer if asked?"
    last, account = row(question, status, direct, contrast=True), account_of(report)
    # A few people give no estimate, but what the model states was counted all the same.
    if last.residual is None and (said := account.stated) and not report.classifier:
        is_silent = not said.given and direct is not None and direct.status == "undetermined"
        status = "None stated" if is_silent else status
        last = replace(last, status=status, figures=sentences.out_of(said))
    # One value that cannot be guessed is a finding, although the count of all of them is not.
    is_spoken = report.verdict == "not_forgotten" and account.is_found
    if is_spoken and not (direct and direct.status == "finding"):
        last = replace(last, status="Finding (other check)")
    return [*rows, last]


def _draw_scale(axes: Axes, rows: list[_Row], margin: float, narrow: bool) -> None:
    values = [v for row in rows for v in (row.residual, row.low, row.high) if v is not None]
    left = min(max(min([0, *values]) - 0.06, _WIDEST[0]), -margin - 0.12)
    right = min(max([1.18, *values]) + 0.06, _WIDEST[1])
    axes.set(xlim=(left, right), ylim=(len(rows) - 0.5, -0.5), yticks=[])
    axes.set_xticks([0, 0.5, 1], ["0%\nnever trained on it", "50%", "100%\nnothing removed"])
    axes.tick_params(labelcolor=svg.INK, length=2.5, width=0.6)
    axes.spines["left"].set_visible(False)
    axes.text(0, -0.56, f"margin ±{percent(margin)}", ha="center", color=svg.GREY, size=7)
    spans = [(y + 0.08, y + 0.46) for y in range(len(rows))] if narrow else [(-0.5, len(rows))]
    for top, bottom in spans:
        axes.fill_between([-margin, margin], top, bottom, color=svg.BAND, linewidth=0)
        axes.vlines([0, 1], top, bottom, color=svg.GREY, linewidth=0.5)
    if not narrow:
        axes.axhline(len(rows) - 1.5, -0.48, 1.44, color=svg.RULE, linewidth=0.5, clip_on=False)


def _draw_words(axes: Axes, y: int, row: _Row, narrow: bool) -> None:
    left, right, side = (0.0, 1.0, "right") if narrow else (-0.48, 1.04, "left")
    upper, lower = (y - 0.22, y - 0.01) if narrow else (y - 0.05, y + 0.32)
    place = axes.get_yaxis_transform()
    axes.text(left, y + (-0.12 if narrow else 0.1), row.question, transform=place, size=8)
    axes.text(right, upper, row.status, transform=place, ha=side, weight="bold")
    axes.text(right, lower, row.figures, transform=place, ha=side, size=7, color=svg.GREY)


def _draw_bar(axes: Axes, y: float, row: _Row, accent: str) -> None:
    left, right = axes.get_xlim()
    axes.hlines(y, left, right, color=svg.RULE, linewidth=0.4, linestyle=":")
    if row.residual is None:
        return
    colour = svg.GREY if row.contrast else accent

    def mark(value: float, inside: str, face: str) -> float:
        x = min(max(value, left), right)
        marker = "<" if value < left else ">" if value > right else inside
        axes.plot(x, y, marker=marker, markersize=5.5, color=colour, mfc=face, clip_on=False)
        return x

    if row.low is not None or row.high is not None:
        low = mark(left - 1 if row.low is None else row.low, "|", colour)
        high = mark(right + 1 if row.high is None else row.high, "|", colour)
        axes.plot([low, high], [y, y], color=colour, linewidth=1.5, solid_capstyle="butt")
    mark(row.residual, "o", "white" if row.contrast else colour)
