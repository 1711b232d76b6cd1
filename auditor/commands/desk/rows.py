"""The desk in the officer's words. The page and its CSV both show these rows, and add nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import NamedTuple, get_args
from urllib.parse import quote

from auditor.commands.desk.decisions import Decision
from auditor.commands.desk.folders import Unverified
from auditor.commands.desk.reading import Entry
from auditor.commands.desk.requests import Request, Status, Version
from auditor.report.account import PASS, PASSED
from auditor.report.formats import count, day, first_few, moment
from auditor.report.sentences import STANDINGS
from auditor.report.wording import VERDICTS

STATUSES: dict[Status, str] = {
    "overdue": "Overdue",
    "unverified": "Does not verify",
    "open": "Open",
    "waived": "Waived",
    "closed": "Closed",
}
IN_DOUBT = "In doubt"


class Link(NamedTuple):
    label: str
    path: str
    """From the page's folder."""

    @property
    def href(self) -> str:
        return quote(os.fsencode(self.path))


class Said(NamedTuple):
    """A countersignature or a waiver."""

    text: str
    reason: str | None
    counts: bool


@dataclass(frozen=True)
class Line:
    """One version of one model."""

    entry: Entry
    verdict: str
    tone: str
    standing: str
    notes: list[str]
    decisions: list[Said]
    links: list[Link]
    earlier: list[Link]
    has_successor: bool


@dataclass(frozen=True)
class Row:
    status: Status
    reference: str
    warnings: Sequence[Link]
    """Each is a sentence, and the folder that it is about."""
    audit: str | None = None
    controller: str | None = None
    received: date | None = None
    due: date | None = None
    extended: bool = False
    timing: str = ""
    lines: Sequence[Line] = ()


class Rows:
    def __init__(self, beside: Path, today: date) -> None:
        self._beside, self._today = beside, today

    def of(self, requests: Sequence[Request], unverified: Sequence[Unverified]) -> list[Row]:
        rows = [*map(self._request, requests), *map(self._unverified, unverified)]
        order = get_args(Status)
        return sorted(rows, key=lambda r: (order.index(r.status), r.due or date.max, r.reference))

    def _link(self, label: str, path: Path) -> Link:
        return Link(label, Path(os.path.relpath(path, self._beside)).as_posix())

    def _unverified(self, found: Unverified) -> Row:
        text = f"Nothing from this folder is shown as fact. {found.why}"
        if found.names:
            text += f" It claims to be about {first_few(found.names)}, which is unchecked."
        return Row("unverified", "", [self._link(f"{text} Folder:", found.folder)])

    def _request(self, request: Request) -> Row:
        status, dated = request.status(self._today), request.dated
        audit = request.entries[0].report.id
        return Row(
            status=status,
            reference=request.reference or "No reference",
            warnings=[self._link(doubt.text, doubt.folder) for doubt in request.doubts],
            audit=audit if audit != request.reference else None,
            controller=request.controller,
            received=dated.received,
            due=dated.due,
            extended=dated.extended,
            timing="" if status == "closed" else self._timing(dated.due),
            lines=[self._line(version, bool(request.doubts)) for version in request.versions],
        )

    def _timing(self, due: date | None) -> str:
        if due is None:
            return ""
        left = (due - self._today).days
        if left < 0:
            return f"{count(-left, 'day')} ago"
        return f"in {count(left, 'day')}" if left else "today"

    def _line(self, version: Version, is_doubted: bool) -> Line:
        entry = version.latest
        report, notes = entry.report, list(_notes(version))
        verdict, tone = VERDICTS[report.verdict], report.verdict
        if report.verdict == PASS and (is_doubted or not entry.has_passed):
            notes.insert(0, f"The report’s own verdict is “{verdict}”.")
            verdict, tone = IN_DOUBT, "inconclusive"
        whose = "This person" if entry.people == 1 else f"Worst of {entry.people:,} tested"
        is_unsure = is_doubted or (report.verdict == PASS and report.bar is not None)
        is_told = entry.people and not (is_unsure and entry.standing in PASSED)
        # A draft that tells of a result which may no longer hold must not be at hand to be sent.
        files = entry.files | ({} if is_unsure or version.has_successor else entry.replies)
        return Line(
            entry=entry,
            verdict=verdict,
            tone=tone,
            standing=f"{whose}: {STANDINGS[entry.standing]}" if is_told else "",
            notes=notes,
            decisions=[self._said(decision) for decision in entry.decisions],
            links=[self._link(label, report.folder / name) for label, name in files.items()],
            earlier=[self._earlier(other) for other in version.earlier],
            has_successor=version.has_successor,
        )

    def _earlier(self, entry: Entry) -> Link:
        report = entry.report
        label = f"{VERDICTS[report.verdict]}, {moment(report.created)}"
        return self._link(label, report.folder / entry.files["Report"])

    def _said(self, decision: Decision) -> Said:
        by = f" by {decision.by}" if decision.by else ""
        on = f" on {day(decision.signed)}" if decision.signed else ""
        until = f" until {day(decision.expires)}" if decision.expires else ""
        verb = "Waived" if decision.kind == "Waiver" else "Countersigned"
        text = f"{verb}{by}{on}{until}."
        if decision.doubt:
            claim = f" It claims: {text}" if by or until else ""
            text = f"{decision.kind} not vouched for. {decision.doubt}{claim}"
        elif not decision.counts(self._today):
            text = f"Waiver expired. {text}"
        return Said(text, decision.reason, decision.counts(self._today))


def _notes(version: Version) -> Iterator[str]:
    entry = version.latest
    if version.is_replaced:
        yield "A later version is closed or waived. Check that this one is out of use."
    elif version.has_successor and not version.settled:
        yield "It keeps the request open until it, or a later version, is closed or waived."
    if entry.report.is_loose:
        yield "The rules for a pass were looser than usual."
    if entry.report.bar and entry.report.verdict in (PASS, "inconclusive"):
        yield entry.report.bar
    failed = (e.report.verdict not in (PASS, "inconclusive") for e in version.earlier)
    if entry.report.verdict in (PASS, "inconclusive") and any(failed):
        yield "This same version failed an earlier audit."
    if not (version.settled or version.is_replaced):
        if entry.has_passed:
            yield "It waits for an officer’s countersignature."
        elif entry.report.verdict != PASS and any(
            d.doubt is None and d.kind == "Countersignature" for d in entry.decisions
        ):
            yield "A countersignature closes a request only on a pass."
