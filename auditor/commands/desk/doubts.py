"""Keeps an older pass from standing in for something newer that is not among a request's reports.

That may be a report that does not verify, a history's re-test, or a report that lists the same
people under another reference.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from auditor.commands.desk.folders import Place, Unverified
from auditor.commands.desk.requests import Doubt, Request, folded, grouped
from auditor.commands.history.schema import FOUND, History
from auditor.report.formats import day

_UNVERIFIED = "A newer report on this request may be missing or may not verify. See the folder"
_RETESTED = "On {}, this request was tested again in “{}”, and {}. See the history in"
_RELATED = "A later report, listed under {}, may cover the same people and did not pass. See"


def doubted(
    requests: Sequence[Request], unverified: Sequence[Unverified], histories: Mapping[Path, History]
) -> list[Request]:
    known = _Known(requests)
    doubts: dict[int, dict[Doubt, None]] = {}
    for request, doubt in chain(
        *(_by_unverified(folder, known) for folder in unverified),
        *(_by_history(folder, history, known) for folder, history in _newest(histories)),
        *(_by_related(own, known) for own in requests),
    ):
        doubts.setdefault(id(request), {})[doubt] = None
    return [replace(request, doubts=list(doubts.get(id(request), ()))) for request in requests]


class _Known:
    """Requests by what another document may know them by."""

    def __init__(self, requests: Sequence[Request]) -> None:
        self.by_reference = grouped(requests, lambda request: folded(request.reference))
        self.by_audit: dict[str, list[Request]] = {}
        self.by_folder: dict[Path, list[Request]] = {}
        for request in requests:
            reports = [entry.report for entry in request.entries]
            for name in {folded(report.id) for report in reports}:
                self.by_audit.setdefault(name, []).append(request)
            for folder in {f for r in reports for f in (r.place.home, r.place.slot)}:
                self.by_folder.setdefault(folder, []).append(request)

    def called(self, name: str | None) -> list[Request]:
        key = folded(name)
        return [*self.by_reference.get(key, []), *self.by_audit.get(key, [])] if key else []


def _by_unverified(found: Unverified, known: _Known) -> Iterator[tuple[Request, Doubt]]:
    """Its own date cannot be believed. Only its place can show that it was superseded."""
    place = Place.of(found.folder)
    named = [request for name in found.names for request in known.called(name)]
    for request in [*named, *known.by_folder.get(place.slot, [])]:
        places = (entry.report.place for entry in request.entries)
        if not any(own.slot == place.slot and own.turn > place.turn for own in places):
            yield request, Doubt(_UNVERIFIED, found.folder)


def _newest(histories: Mapping[Path, History]) -> list[tuple[Path, History]]:
    """Of each ledger, which is known by its first entry."""
    ledgers = grouped(
        histories.items(), lambda own: (own[1].steps[0].created, own[1].steps[0].model_digest)
    )
    return [max(own, key=lambda pair: pair[1].ledger.entries) for own in ledgers.values()]


def _by_history(folder: Path, history: History, known: _Known) -> Iterator[tuple[Request, Doubt]]:
    step = history.steps[-1]
    for course in history.requests:
        status = course.latest.status
        if status not in (*FOUND, "unsettled"):
            continue
        result = "its data was found" if status in FOUND else "its data cannot be taken as gone"
        text = _RETESTED.format(day(step.created), step.model_name, result)
        for request in known.called(course.id):
            # The request of the last entry has a report of its own, which says more.
            if all(entry.report.ledger != history.ledger for entry in request.entries):
                yield request, Doubt(text, folder)


def _by_related(request: Request, known: _Known) -> Iterator[tuple[Request, Doubt]]:
    """One audit's people may be listed one by one in one report, and together in the next."""
    audits = {folded(entry.report.id) for entry in request.entries} - {""}
    related = [other for name in sorted(audits) for other in known.by_reference.get(name, [])]
    related += known.by_audit.get(folded(request.reference), []) if request.reference else []
    for other in related:
        for entry in (version.latest for version in other.current if not version.settled):
            if entry.report.created > request.entries[0].report.created and not entry.has_passed:
                name = entry.reference if entry.reference == entry.report.id else "other references"
                yield request, Doubt(_RELATED.format(name), entry.report.folder)
