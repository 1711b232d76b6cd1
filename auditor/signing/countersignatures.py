"""Signatures that others append to a signed PDF, which is the only change that it may undergo.

The attested bytes stay at the start of the file. Anyone can countersign, so a countersigner is
named and never trusted.
"""

from __future__ import annotations

from auditor.signing.hanko import BadPdf, guarded, trusting_nobody

# isort: split
import hashlib
import re
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO

from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.validation import validate_pdf_signature, validate_pdf_timestamp
from pyhanko.sign.validation.status import SignatureCoverageLevel as Coverage

from auditor.report.schema import Signer
from auditor.signing.pades import Pdf, named
from auditor.signing.revisions import ADDED, check_only_signed, entry


@dataclass(frozen=True)
class Countersignature:
    signer: Signer
    reason: str | None
    signed: datetime | None
    """By the signer's own clock."""


def attested_part(pdf: bytes, digest: str) -> bytes | None:
    """The revision with this SHA-256 that the file starts with, found without parsing anything."""
    hashed, done = hashlib.sha256(), 0
    for marker in re.finditer(rb"%%EOF", pdf):
        for end in range(marker.end(), marker.end() + 3):  # a line end may belong to it
            hashed.update(pdf[done:end])
            done = end
            if hashed.hexdigest() == digest:
                return pdf[:end]
    return None


@guarded
def issued_part(pdf: bytes) -> bytes:
    """As far as the first signature claims to reach. Nothing is checked here."""
    signatures = PdfFileReader(BytesIO(pdf), strict=False).embedded_signatures
    if not signatures:
        return pdf
    _, _, start, length = signatures[0].byte_range
    return pdf[: start + length]


@guarded
def countersignatures(pdf: bytes, attested: Pdf) -> list[Countersignature]:
    """Who countersigned the attested part of a PDF. Raises `BadPdf` for any other addition."""
    if pdf == attested.content:
        return []
    # Not strict, because poppler, and so Okular, skips generation numbers when it signs.
    before, after = attested.reader, PdfFileReader(BytesIO(pdf), strict=False)
    own, *later = after.embedded_signatures
    if (
        not later
        or own.byte_range[2] + own.byte_range[3] != len(attested.content)
        or own.evaluate_signature_coverage() != Coverage.ENTIRE_REVISION
        or later[-1].evaluate_signature_coverage() != Coverage.ENTIRE_FILE
    ):
        raise BadPdf(ADDED)
    found = []
    for signature in later:
        is_person = signature.sig_object_type == "/Sig"
        validate = validate_pdf_signature if is_person else validate_pdf_timestamp
        status = validate(signature, trusting_nobody(), skip_diff=True)
        if not (status.intact and status.valid) or signature.coverage < Coverage.ENTIRE_REVISION:
            raise BadPdf("has a countersignature that does not match it")
        if is_person:
            reason = entry(signature.sig_object, "/Reason", None)
            text = str(reason) if isinstance(reason, str) else None
            signed = signature.self_reported_timestamp
            found.append(Countersignature(named(signature.signer_cert), text, signed))
    if not found:
        raise BadPdf(ADDED)
    check_only_signed(before, after, pdf[len(attested.content) :])
    return found
