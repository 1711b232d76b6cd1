"""Gathers the entries of one request, and decides whether it is closed, waived, open or overdue.

A request is closed only on what was signed. Whatever is unsure keeps it open, and says why.
"""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Literal, TypeVar

from auditor.commands.desk.reading import WORST_FIRST, Entry

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

Status = Literal["overdue", "unverified", "open", "waived", "closed"]
"""In the order of the page. `unverified` is a folder's, and no request's."""
Settled = Literal["closed", "waived"] | None


@dataclass(frozen=True)
class Version:
    """One set of a model's files, as audited for one request."""

    latest: Entry
    earlier: list[Entry]
    """The newest first."""
    settled: Settled
    has_successor: bool
    is_replaced: bool
    """Whether a later version of the same model is settled."""


@dataclass(frozen=True)
class Doubt:
    """Something outside a request's own reports that may be newer than they are."""

    text: str
    folder: Path


@dataclass(frozen=True)
class Request:
    entries: list[Entry]
    """The newest first, with every copy."""
    versions: list[Version]
    doubts: Sequence[Doubt] = ()

    @property
    def reference(self) -> str | None:
        return self.entries[0].reference

    @property
    def controller(self) -> str | None:
        return next(filter(None, (entry.report.controller for entry in self.entries)), None)

    @property
    def dated(self) -> Entry:
        """The newest entry that has a due date, since an extension comes with a new audit."""
        return next((entry for entry in self.entries if entry.due), self.entries[0])

    @property
    def current(self) -> list[Version]:
        return [version for version in self.versions if not version.is_replaced]

    def status(self, today: date) -> Status:
        settled = {version.settled for version in self.current}
        if self.doubts or None in settled:
            return "overdue" if (self.dated.due or date.max) < today else "open"
        return "waived" if "waived" in settled else "closed"


def gather(entries: Iterable[Entry], today: date) -> list[Request]:
    def named(entry: Entry) -> tuple[str, str]:
        return folded(entry.reference), "" if entry.reference else entry.report.records

    requests = []
    for alike in grouped(entries, named).values():
        # Two organisations may count their requests in the same way.
        owned = grouped(alike, lambda entry: folded(entry.report.controller))
        for own in owned.values() if len(owned.keys() - {""}) > 1 else [alike]:
            ordered = sorted(own, key=lambda entry: _precedence(entry, today), reverse=True)
            requests.append(Request(ordered, _versions(ordered, today)))
    return requests


def folded(text: str | None) -> str:
    """The same for a name however it was typed."""
    return " ".join(unicodedata.normalize("NFKC", text or "").casefold().split())


def grouped(things: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return dict(groups)


def _precedence(entry: Entry, today: date) -> tuple[datetime, int, bool, bool, int]:
    """Of two reports of one second, the worse. Of two copies, the one that an officer signed."""
    worse, settled = -WORST_FIRST.index(entry.standing), _settled(entry, today)
    return entry.report.created, worse, not entry.has_passed, bool(settled), len(entry.decisions)


def _versions(entries: Sequence[Entry], today: date) -> list[Version]:
    versions: list[Version] = []
    for own in grouped(entries, lambda entry: entry.report.version or entry.report.model).values():
        latest, *earlier = (copies[0] for copies in grouped(own, _digest).values())
        later = [
            v for v in versions if folded(v.latest.report.model) == folded(latest.report.model)
        ]
        is_replaced = any(version.settled for version in later)
        versions.append(Version(latest, earlier, _settled(latest, today), bool(later), is_replaced))
    return sorted(versions, key=lambda v: (v.is_replaced, WORST_FIRST.index(v.latest.standing)))


def _digest(entry: Entry) -> str:
    return entry.report.digest


def _settled(entry: Entry, today: date) -> Settled:
    if entry.report.bar:
        return None
    kinds = {decision.kind for decision in entry.decisions if decision.counts(today)}
    if entry.has_passed and "Countersignature" in kinds:
        return "closed"
    return "waived" if entry.standing == "inconclusive" and "Waiver" in kinds else None
