"""What the terminal shows: progress on standard error, the result on standard output."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from rich import progress as bars
from rich.console import Console
from rich.table import Table

from auditor.cli.exits import harmless
from auditor.report import coverage, remainder
from auditor.report.account import account_of
from auditor.report.schema import Reason, Report
from auditor.signing.names import REPLY

if TYPE_CHECKING:
    from auditor.commands.compare.schema import Comparison
    from auditor.commands.history.schema import History
    from auditor.engine.forecast import Forecast

_LOG_EVERY_SECONDS = 30
# Before this share of the work, loading and the first batches would decide the time left.
_FIRST_ESTIMATE = 0.1
_COLOURS = {"high": "bold red", "unknown": "bold yellow", "low": "bold green"}


class TerminalProgress:
    """A bar on a terminal; in a log, a line for each stage and at intervals."""

    def __init__(self, bar: bars.Progress) -> None:
        self._bar = bar
        self._task = bar.add_task("Starting", total=None, left="")
        self._label = ""
        self._total = self._done = 0.0
        self._started = self._logged = time.monotonic()

    def stage(self, label: str) -> None:
        changed, self._label = label != self._label, label
        self._show(log=changed)

    def expect(self, work: float) -> None:
        self._total, self._done, self._started = work, 0.0, time.monotonic()

    def advance(self, work: float) -> None:
        self._done += work
        self._show(log=time.monotonic() - self._logged > _LOG_EVERY_SECONDS)

    def note(self, text: str) -> None:
        self._bar.console.print(harmless(text), soft_wrap=True)

    def _show(self, *, log: bool) -> None:
        share = self._done / self._total if self._total else 0.0
        left = ""
        if _FIRST_ESTIMATE < share < 0.999:
            seconds = (time.monotonic() - self._started) * (1 - share) / share
            left = f"{share:.0%}, about {_clock(seconds)} left"
        self._bar.update(self._task, description=self._label, total=1, completed=share, left=left)
        if log and not self._bar.console.is_terminal:
            self._logged = time.monotonic()
            self.note(f"{self._label} ({left})" if left else self._label)


def _console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


@contextmanager
def show_progress() -> Iterator[TerminalProgress]:
    console = _console(stderr=True)
    columns = (
        bars.TextColumn("{task.description:<31}"),
        bars.BarColumn(bar_width=20),
        bars.TextColumn("{task.fields[left]}"),
    )
    with bars.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        yield TerminalProgress(bar)


def show_report(report: Report, out: Path, evidence: Path | None = None) -> None:
    console = _console()
    console.print(f"\nVerdict: {report.verdict}", style=_COLOURS[report.risk.level])
    console.print(report.summary)
    table = Table("Family", "Residual", "90% interval", "Status", box=None, padding=(0, 2))
    for check in (check for check in report.checks if check.deciding):
        known = check.residual is not None
        table.add_row(
            check.family,
            f"{check.residual:5.2f}" if known else "",
            f"{check.low:5.2f} to {check.high:5.2f}" if known else "",
            check.status,
        )
    console.print(table)
    flagged = sum(subject.status == "flagged" for subject in report.subjects)
    console.print(f"Subjects flagged: {flagged} of {len(report.subjects)}.")
    account = account_of(report)
    if bounds := remainder.bounds(account.people):
        console.print(bounds, soft_wrap=True)
    if report.coverage:
        limits = coverage.not_tested(report.coverage)
        console.print(
            " ".join(["Tested:", coverage.tested(report.coverage), *limits]), soft_wrap=True
        )
    values = report.disclosure.values
    said = values or report.disclosure
    if said.model is not None:
        stated = f"{said.model} of {values.tested if values else report.disclosure.records}"
        what = (
            "Records given their label" if report.classifier else "Facts stated when asked directly"
        )
        if said.model and said.reference is not None:
            stated += f" (by the reference: {said.reference})"
        console.print(f"{what}: {stated}.")
    if account.recovered:
        console.print(remainder.recovered(account.recovered), soft_wrap=True)
    reasons = report.findings[:3] or report.obstacles
    for reason in [*(c for c in report.caveats if c not in reasons), *reasons]:
        console.print(_bullet(reason), soft_wrap=True)
    signed = "self-signed" if report.signer.self_signed else f"signed by {report.signer.name}"
    console.print(f"Report ({signed}): {harmless(out / 'report.pdf')}", soft_wrap=True)
    for extract in report.extracts:
        console.print(f"Extract: {harmless(out / extract.name)}.pdf", soft_wrap=True)
        console.print(f"Reply to edit: {harmless(out / extract.name)}{REPLY}", soft_wrap=True)
    if evidence:
        console.print(
            f"Evidence, with personal data: {harmless(evidence.with_suffix('.html'))}",
            soft_wrap=True,
        )


def show_comparison(comparison: Comparison, out: Path) -> None:
    from auditor.commands.compare.exports import CSV, TEX
    from auditor.commands.compare.weights import FILE

    typer.echo()
    for candidate in comparison.candidates:
        where = f"{candidate.label} ({harmless(out / candidate.folder)})"
        typer.echo(f"{candidate.rank:>3}  {candidate.verdict:<24} {where}")
    if pairs := comparison.agreements:
        against = sum(pair.tau < 0 for pair in pairs)
        typer.echo(f"Pairs of metrics that contradict each other: {against} of {len(pairs)}.")
    for note in [*comparison.notes, *comparison.weights.notes]:
        typer.echo(_bullet(note))
    if comparison.weights.parts:
        typer.echo(f"UQS weights: {harmless(out / FILE)}")
    typer.echo(f"Tables: {harmless(out / CSV)}, {harmless(out / TEX)}")
    typer.echo(f"Comparison: {harmless(out / 'comparison.pdf')}")


def show_history(history: History, out: Path) -> None:
    from auditor.commands.history.wording import STATUSES, WHY, whose

    step = history.steps[-1]
    typer.echo(f"Earlier requests re-tested: {step.retested} of {len(history.requests) - 1}.")
    for course in history.requests:
        if (latest := course.latest).status != "not_found":
            why = f": {WHY[latest.why]}" if latest.why else ""
            rows = latest.reading.flagged_rows if latest.reading else []
            who = f" Flagged: {whose(rows)}." if rows else ""
            typer.echo(f"- Request {course.number}: {STATUSES[latest.status].lower()}{why}.{who}")
    typer.echo(f"Ledger: entry {history.ledger.entries}, head digest {history.ledger.digest}")
    typer.echo(f"History: {harmless(out / 'history.pdf')}")


def show_dry_run(forecast: Forecast, *, on_ray: bool) -> None:
    console = _console()
    table = Table("Checkpoint", "Queries", "Tokens", "Time", box=None, padding=(0, 2))
    for part in forecast.parts:
        work = [f"{part.work.tokens:,}", _clock(part.work.seconds)] if part.work else []
        table.add_row(part.role.value, f"{part.queries:,}", *work)
    console.print(table)
    lines = [f"Answers that are in the cache already: {forecast.cached:,}."]
    if forecast.seconds is None or forecast.memory is None or forecast.weights is None:
        lines.append("Tokens, memory and time are estimated for causal language models only.")
    else:
        where = f"{forecast.settings['device']} in {forecast.settings['precision']}"
        lines += [
            f"Memory: about {forecast.memory / 1e9:.1f} GB, of which the weights take "
            f"{forecast.weights / 1e9:.1f} GB.",
            f"Time: about {_clock(forecast.seconds)} on this machine's {where}. Retests, "
            "further wordings and controls depend on the answers, and may add to it.",
        ]
    if on_ray:
        lines.append("Ray was not contacted, so these figures are for this machine's CPU alone.")
    for line in [*lines, "This was a dry run: nothing was audited, and there is no verdict."]:
        console.print(line, soft_wrap=True)


def _bullet(reason: Reason) -> str:
    return f"- {reason.text} {reason.remedy or ''}".rstrip()


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
