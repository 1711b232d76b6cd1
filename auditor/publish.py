"""Put a signed report into its folder, whole or not at all, and never over an earlier one.

The attestation arrives last and leaves first, so a folder that has one holds a complete report.
"""

from __future__ import annotations

import itertools
import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from auditor.errors import AuditError, InputError
from auditor.report.extract import render_extract
from auditor.report.html import render_html
from auditor.report.pdf import PdfUnavailable, render_extract_pdf, render_pdf
from auditor.report.schema import Report
from auditor.signing.attestation import ATTESTATION, HTML, JSON, PDF, attest, extracts_in
from auditor.signing.keys import Identity
from auditor.signing.pades import sign_pdf
from auditor.signing.verify import VerificationError, verify_pinned

_STAGING = ".staging-"


def check_writable(out: Path) -> None:
    """Refuse a folder that cannot take a report, before the long work. Leaves nothing behind."""
    try:
        target = out.resolve()
        existing = next(path for path in (target, *target.parents) if path.exists())
        with tempfile.TemporaryDirectory(dir=existing, prefix=_STAGING) as trial:
            folder = trial / target.relative_to(existing)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / ATTESTATION).write_bytes(b"\n")
    except (OSError, RuntimeError) as error:  # `resolve` raises the latter for a loop of links
        reason = getattr(error, "strerror", error)
        raise InputError(
            f"Cannot write a report to {out}: {reason}. Give --out a folder that you can write."
        ) from error


def set_aside_earlier(out: Path) -> Path | None:
    """Move an earlier report's files to `out/earlier/<its time>`; that folder, if there were any.

    A failed run then leaves no stale verdict to be taken for its own.
    """
    names = [name for name in (ATTESTATION, PDF, HTML, JSON) if os.path.lexists(out / name)]
    names += extracts_in(out)
    if not names:
        return None
    try:
        folder = _new_folder(out / "earlier", _time_of(out, names[0]))
        _move(names, out, folder)
    except OSError as error:
        raise InputError(
            f"Cannot move the earlier report in {out} to {out / 'earlier'}: {error.strerror}. "
            "Move it yourself, or give --out another folder."
        ) from error
    return folder


def publish(report: Report, identity: Identity, out: Path) -> None:
    """Write report.json, report.html, report.pdf and attestation.json, signed by `identity`.

    Each of its extracts adds an HTML file and a PDF. Where no PDF can be made, the other files are
    written and `PdfUnavailable` is then raised.
    """
    report = report.model_copy(update={"signer": identity.signer})
    files = {
        JSON: report.model_dump_json(indent=2).encode() + b"\n",
        HTML: render_html(report).encode(),
    }
    for extract in report.extracts:
        files[f"{extract.name}.html"] = render_extract(report, extract, paged=False).encode()
    unavailable = None
    try:
        files[PDF] = sign_pdf(render_pdf(report, files[JSON]), identity)
        for extract in report.extracts:
            files[f"{extract.name}.pdf"] = sign_pdf(render_extract_pdf(report, extract), identity)
    except PdfUnavailable as error:
        unavailable = error
    files[ATTESTATION] = attest(report, files, identity)
    try:
        _install(files, identity, out)
    except OSError as error:
        raise AuditError(
            f"Cannot write the report to {out}: {error.strerror}. Fix that and audit again."
        ) from error
    if unavailable is not None:
        raise unavailable


def _install(files: Mapping[str, bytes], identity: Identity, out: Path) -> None:
    out.resolve().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=_STAGING) as temporary:
        staging = Path(temporary)
        for name, content in files.items():
            with (staging / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        # A certificate can expire during a long audit; the reader must not be the first to know.
        try:
            verify_pinned(staging, identity.certificate)
        except VerificationError as error:
            raise AuditError(
                f"The report was not written, because it would not verify: {error} "
                f"Check {identity.cert_path} and audit again."
            ) from error
        set_aside_earlier(out)
        _move(list(files), staging, out)


def _move(names: Sequence[str], source: Path, target: Path) -> None:
    """Move all of the files in order, or put back those that were moved."""
    with ExitStack() as undo:
        for name in names:
            (source / name).replace(target / name)
            undo.callback((target / name).replace, source / name)
        undo.pop_all()


def _time_of(out: Path, fallback: str) -> str:
    try:
        created = json.loads((out / JSON).read_bytes())["run"]["created"]
        moment = datetime.fromisoformat(created).astimezone(UTC)
    except (OSError, ValueError, LookupError, TypeError, OverflowError):
        moment = datetime.fromtimestamp((out / fallback).lstat().st_mtime, UTC)
    return f"{moment:%Y%m%dT%H%M%SZ}"


def _new_folder(parent: Path, name: str) -> Path:
    parent.mkdir(exist_ok=True)
    folder, numbers = parent / name, itertools.count(2)
    while True:
        try:
            folder.mkdir()
        except FileExistsError:
            folder = parent / f"{name}-{next(numbers)}"
        else:
            return folder
