"""Earlier audits of the same request. Whoever tries often enough may pass by luck."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress

from pydantic import ValidationError

from auditor.engine.database import Database
from auditor.engine.owner import Owner
from auditor.engine.secret import keyed_digest
from auditor.report.schema import Report, Try


def with_earlier_tries(
    report: Report, cache: Database, secret: bytes, in_ledger: Iterable[Try] = ()
) -> Report:
    """Notes this one in the cache too. The very same audit again is no further try."""
    owner = Owner.named(secret, report.request.id, report.records["forget"].keyed_digest)
    digest, mark = report.checkpoints["model"].digest, _mark(report, secret)
    own = Try(created=report.run.created, verdict=report.verdict, model_digest=digest)

    def exchange(db: sqlite3.Connection) -> list[str]:
        row = (owner.request, owner.records, mark, own.model_dump_json())
        db.execute("INSERT OR IGNORE INTO tries VALUES (?, ?, ?, ?)", row)
        found = db.execute(
            "SELECT entry FROM tries WHERE (request = ? AND length(request) OR records = ?) "
            "AND mark != ?",
            row[:3],
        )
        return [entry for (entry,) in found]

    earlier = list(_readable(cache.run(exchange)))
    known = {digest, *(one.model_digest for one in earlier)}
    earlier += {
        one.model_digest: one for one in in_ledger if one.model_digest not in known
    }.values()
    earlier.sort(key=lambda one: one.created)
    run = report.run.model_copy(update={"earlier_tries": earlier})
    return report.model_copy(update={"run": run})


def _readable(entries: Iterable[str]) -> Iterator[Try]:
    for entry in entries:
        with suppress(ValidationError):  # as with a score, a damaged entry counts as missing
            yield Try.model_validate_json(entry)


def _mark(report: Report, secret: bytes) -> bytes:
    """Of all that could be changed in the hope of another verdict."""
    checkpoints = (*report.checkpoints.values(), *report.further_references)
    records = [(own.keyed_digest, own.values_digest) for own in report.records.values()]
    run, request = report.run, report.request
    settings = [run.seed, run.depth, run.pack_digests, run.settings.get("prompt_format")]
    declared = [report.policy.digest, request.holdout_is_random, request.reference_kind]
    content = [[own.digest for own in checkpoints], records, settings, declared]
    return keyed_digest(secret, json.dumps(content, sort_keys=True).encode())
