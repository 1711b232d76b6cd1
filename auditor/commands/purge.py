"""Remove a request's evidence from the cache. It needs neither the records nor a checkpoint."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from auditor.core.errors import InputError
from auditor.engine.database import Database
from auditor.engine.owner import Owner
from auditor.engine.secret import local_secret
from auditor.spec.files import parse_yaml, read_bytes
from auditor.spec.load import load_spec
from auditor.spec.schema import SpecFile


@dataclass(frozen=True)
class Purged:
    removed: int
    left: int
    is_known: bool
    """False where the cache has not heard of the request, which may be misspelt."""


def owners_of(path: Path | None, request: str | None, *, with_spec: bool = False) -> list[Owner]:
    """Of a request's id, a spec, or every report in a folder and below it, earlier ones included.

    A folder's own spec counts where there is no report, or `with_spec`.
    """
    secret = local_secret()
    if path is None:
        return [Owner.named(secret, request)]
    if not path.is_dir():
        read = _owner_of_report if path.name == "report.json" else _owner_of_spec
        return [read(path, secret)]
    owners = [_owner_of_report(report, secret) for report in sorted(path.rglob("report.json"))]
    if (path / "spec.yaml").is_file() and (with_spec or not owners):
        owners.append(_owner_of_spec(path / "spec.yaml", secret))
    if not owners:
        raise InputError(
            f"There is no report.json or spec.yaml in {path}. Name the spec, or give --request."
        )
    return owners


def _owner_of_spec(path: Path, secret: bytes) -> Owner:
    file = parse_yaml(read_bytes(path), path, SpecFile)
    try:
        return Owner.of(secret, load_spec(path))
    except InputError as error:
        if not file.request.id:
            raise InputError(
                f"{path} has no request id, and its records cannot be read. Name the report's "
                f"folder, or give --all. {error}"
            ) from None
        return Owner.named(secret, file.request.id)


def _owner_of_report(path: Path, secret: bytes) -> Owner:
    try:
        report = json.loads(read_bytes(path))
        forget = report["records"]["forget"]["keyed_digest"]
        return Owner.named(secret, report["request"]["id"], forget)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{path} is not an audit's report. Give --request instead.") from None


def purge(folder: Path, owners: Sequence[Owner] | None, note: Callable[[str], None]) -> Purged:
    """Remove what these owners wrote or reused; with None, everything."""
    with closing(Database(folder, note)) as database:
        if not database.path.exists():
            return Purged(0, 0, is_known=owners is None)
        database.run(_check)
        if owners is None or database.was_damaged:
            count = database.run(_count)
            database.wipe()  # which needs no free space on the disk
            return Purged(count, 0, is_known=True)
        purged = database.run(lambda db: _delete(db, owners))
        # Deleting overwrites the entries. This also drops their keys from the inner pages of the
        # indexes, and any copy that a program without `secure_delete` left in free space.
        database.run(lambda db: db.execute("VACUUM"))
        return purged


def _check(db: sqlite3.Connection) -> None:
    """In a damaged file, an entry can be out of reach of a query and still be there."""
    if db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
        raise sqlite3.DatabaseError("damaged")


def _count(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM scores").fetchone()[0])


def _delete(db: sqlite3.Connection, owners: Sequence[Owner]) -> Purged:
    db.execute("BEGIN IMMEDIATE")
    known = {number: Owner(*marks).marks for number, *marks in db.execute("SELECT * FROM owners")}
    marks = {mark for owner in owners for mark in owner.marks}
    is_known = any(own & marks for own in known.values())
    # Audits are of one request if they share its id or its forget file, at any remove.
    removed = 0
    while matched := [n for n, own in known.items() if own & marks]:
        for number in matched:
            marks |= known.pop(number)
            own = "SELECT key FROM uses WHERE owner = ?"
            removed += db.execute(f"DELETE FROM scores WHERE key IN ({own})", (number,)).rowcount
            db.execute("DELETE FROM owners WHERE number = ?", (number,))
    db.executemany("DELETE FROM tries WHERE ? IN (request, records)", ((m,) for m in marks))
    db.execute(
        "DELETE FROM uses WHERE owner NOT IN (SELECT number FROM owners) "
        "OR key NOT IN (SELECT key FROM scores)"
    )
    # An entry without an owner could be anybody's.
    removed += db.execute("DELETE FROM scores WHERE key NOT IN (SELECT key FROM uses)").rowcount
    return Purged(removed, _count(db), is_known)
