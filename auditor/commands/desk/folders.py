"""Finds the folders that hold a report or a history. Nothing here opens a file."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from auditor.commands.compare.schema import Comparison
from auditor.commands.history.schema import History
from auditor.core.errors import InputError
from auditor.signing.folder import STAGING
from auditor.signing.names import ATTESTATION, JSON, PDF, REPORT, files_of

_STAMP = re.compile(r"[0-9]{8}T[0-9]{6}Z(-[0-9]+)?|pending")
_NEWEST = "~"  # sorts after every stamp
_VACANT = (
    "A report was moved aside from here, and no newer one was found in its place. An audit may "
    "still be running, or may have broken off."
)


@dataclass(frozen=True)
class Place:
    """Where a report was written, which an audit into the same folder takes over."""

    home: Path
    """The folder that was given as --out."""
    slot: Path
    """The report's own folder then. A comparison has one for each candidate."""
    turn: str
    """Orders the reports that have stood there."""

    @classmethod
    def of(cls, folder: Path) -> Place:
        folder = Path(os.path.realpath(folder))
        for moved in (folder, folder.parent):
            if moved.parent.name == "earlier" and _STAMP.fullmatch(moved.name):
                home = moved.parent.parent
                return cls(home, home / folder.relative_to(moved), moved.name)
        return cls(folder, folder, _NEWEST)


@dataclass(frozen=True)
class Unverified:
    folder: Path
    why: str
    names: tuple[str, ...] = ()
    """The references that it claims. They can keep a request open, and do nothing else."""


@dataclass
class Found:
    kinds: dict[Path, str] = field(default_factory=dict)
    unverified: list[Unverified] = field(default_factory=list)


def search(roots: Sequence[Path]) -> Found:
    """Links are followed and unreadable folders listed, since either may hide the newest report."""
    found, seen = Found(), set()

    def unreadable(error: OSError) -> None:
        why = f"The folder cannot be read: {error.strerror}."
        found.unverified.append(Unverified(Path(error.filename), why))

    for root in roots:
        if not os.path.isdir(root):  # noqa: PTH112  (`Path.is_dir` raises where access is denied)
            raise InputError(f"{root} is not a folder. Name the folders that hold the reports.")
        for folder, below, files in os.walk(absolute(root), onerror=unreadable, followlinks=True):
            if (real := os.path.realpath(folder)) in seen:
                below.clear()
                continue
            seen.add(real)
            below[:] = sorted(name for name in below if not name.startswith(STAGING))
            if kind := _kind(set(files)):
                found.kinds[Path(folder)] = kind
    places = {folder: Place.of(folder) for folder in found.kinds}
    held = {place.home for place in places.values() if place.turn == _NEWEST}
    left = {places[folder].home for folder, kind in found.kinds.items() if kind == REPORT} - held
    found.unverified += [Unverified(home, _VACANT) for home in sorted(left)]
    return found


def absolute(path: Path) -> Path:
    """Symbolic links stay, as they do when a browser follows a relative link."""
    if ".." in path.parts:  # what lies above a link is not what its name suggests
        return path.parent.resolve() / path.name if path.name != ".." else path.resolve()
    return path.absolute()


def _kind(files: set[str]) -> str | None:
    """Deleting one of a document's files does not hide it."""
    if files & {JSON, PDF}:
        return REPORT
    for kind in (History.KIND, Comparison.KIND):
        if len(files & {ATTESTATION, *files_of(kind)}) > 1:
            return kind
    return REPORT if ATTESTATION in files else None
