"""Verify a comparison, a history or an extract's PDF. None of them releases a model."""

from __future__ import annotations

import os
from pathlib import Path

from auditor.commands.compare.schema import Comparison
from auditor.commands.history.schema import History
from auditor.report.schema import Report
from auditor.signing.alone import LonePdf
from auditor.signing.keys import local_cert_path, read_certificates, signer_of
from auditor.signing.names import JSON, files_of
from auditor.signing.verify import VerificationError, verify_folder


def verify_other(folder: Path, cert: Path | None, *, has_demands: bool) -> str | None:
    """What was verified; None where the folder is to be checked as a report."""
    kinds = [k for k in (Comparison.KIND, History.KIND) if os.path.lexists(folder / files_of(k)[0])]
    if not kinds or os.path.lexists(folder / JSON):
        return None
    if has_demands:
        raise VerificationError(
            f"{folder} holds a {kinds[0]}, which releases no model. Name the folder of a report."
        )
    certificate = read_certificates(cert or local_cert_path())[0]
    if kinds[0] == History.KIND:
        signer = verify_folder(History, folder, certificate).document.signer
        return f"Verified: the history is as {signer.name} signed it."
    comparison = verify_folder(Comparison, folder, certificate).document
    for candidate in comparison.candidates:
        try:
            digest = verify_folder(Report, folder / candidate.folder, certificate).digest
        except VerificationError as error:
            raise VerificationError(f"{candidate.folder}: {error}") from error
        if digest != candidate.report_digest:
            raise VerificationError(f"{candidate.folder} holds another report than was compared.")
    name = comparison.signer.name
    return f"Verified: the comparison and each report in it are as {name} signed them."


def other_pdf(pdf: LonePdf) -> tuple[str, str]:
    """What was verified of a PDF that holds no report, and what it cannot show by itself."""
    if pdf.holds(Comparison):
        pdf.verified(Comparison)
        what, unchecked = "comparison", "the candidates' own reports"
    elif pdf.holds(History):
        pdf.verified(History)
        what, unchecked = "history", "the ledger, which may have later entries"
    elif not pdf.attached:
        what, unchecked = "extract", "the report from which it was taken"
    else:
        raise VerificationError(
            f"{pdf.name} is signed, but is of a kind that this version does not know. Upgrade "
            "unlearning-auditor and verify again."
        )
    return f"Verified: the {what} is as {signer_of(pdf.certificate).name} signed it.", unchecked
