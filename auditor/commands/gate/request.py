"""Tie a report to the request that a spec describes, as far as this machine can."""

from __future__ import annotations

import hashlib
from pathlib import Path

from auditor.engine.secret import keyed_digest, own_secret, secret_id
from auditor.report.schema import Report
from auditor.signing.verify import VerificationError
from auditor.spec.files import parse_yaml, read_bytes
from auditor.spec.load import Spec, as_labelled, beside, load_spec
from auditor.spec.schema import SpecFile


def check_spec(report: Report, path: Path) -> str:
    """Raises `VerificationError` where anything differs, and otherwise says what was checked."""
    raw = read_bytes(path)
    if hashlib.sha256(raw).hexdigest() != report.run.spec_digest:
        raise VerificationError(f"The report was made from another spec than {path}. Audit again.")
    same = f"The spec is {path}"
    if report.imported or not _has_records(path, parse_yaml(raw, path, SpecFile)):
        return f"{same}. Its records are not here, and were not checked."
    spec = load_spec(path, content=raw)
    spec = as_labelled(spec) if report.classifier else spec
    secret = own_secret()
    changed = _changed(report, spec, secret) if secret else None
    if changed == []:
        return f"{same}, and its records are those that were audited."
    if not (changed and secret and secret_id(secret) == report.run.secret_id):
        changed = _resized(report, spec)
    if changed:
        raise VerificationError(f"{changed[0]} is not as it was audited. Audit again.")
    return (
        f"{same}. Only the number of its forget records could be checked: their digests are "
        "keyed with a secret of the auditing machine."
    )


def _has_records(path: Path, file: SpecFile) -> bool:
    """Where only some are here, the forget file may have been replaced under another name."""
    names = filter(None, (file.forget, file.holdout, file.retain))
    return any(beside(path, name).exists() for name in names)


def _changed(report: Report, spec: Spec, secret: bytes) -> list[Path]:
    def keyed(digest: bytes | None) -> str | None:
        return keyed_digest(secret, digest).hex() if digest else None

    changed = []
    for split, found in spec.sets.items():
        # Twins are made from the forget records.
        if (audited := report.records.get(split)) and found.path != spec.path:
            if audited.keyed_digest != keyed(found.sha256):
                changed.append(found.path)
            if audited.values_digest != keyed(found.values_sha256):
                changed.append(beside(spec.path, spec.file.values or ""))
    if report.records["forget"].cases_digest != keyed(spec.cases_sha256):
        changed.append(beside(spec.path, spec.file.cases or ""))
    return changed


def _resized(report: Report, spec: Spec) -> list[Path]:
    forget, audited = spec.sets["forget"], report.records["forget"].records
    if spec.file.classifier and spec.file.classifier.select:
        # What a selection leaves of the forget file counts as retained.
        kept, given = report.records.get("retain"), spec.sets.get("retain")
        audited += (kept.records if kept else 0) - (len(given.records) if given else 0)
    return [] if len(forget.records) == audited else [forget.path]
