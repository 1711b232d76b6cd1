"""A PDF that arrives without its folder, checked by its own signature.

In a folder, the attestation tells which bytes were issued. Here the first signature does. Those
bytes and whatever follows them then go through the same checks.
"""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509

from auditor.signing.attestation import sha256
from auditor.signing.countersignatures import Countersignature, countersignatures, issued_part
from auditor.signing.hanko import BadPdf
from auditor.signing.names import files_of
from auditor.signing.pades import (
    Pdf,
    Timestamp,
    attached_names,
    attachment,
    check_issued,
    check_signature,
)
from auditor.signing.verify import D, Verified, about, check_signer, kind_of, parse_document
from auditor.spec.files import read_bytes


@dataclass(frozen=True)
class LonePdf:
    """One whose signatures have been checked."""

    name: str
    content: bytes
    issued: Pdf
    certificate: x509.Certificate
    timestamp: Timestamp | None
    countersignatures: dict[str, list[Countersignature]]
    attached: list[str]
    """The names of the attached files. An extract has none."""

    def holds(self, shape: type[object]) -> bool:
        return files_of(kind_of(shape))[0] in self.attached

    def verified(self, shape: type[D]) -> Verified[D]:
        with about(self.name):
            data = attachment(self.issued, files_of(kind_of(shape))[0])
        document = parse_document(shape, data)
        check_signer(document, self.certificate)
        signatures = self.timestamp, self.countersignatures
        return Verified(document, sha256(data), self.certificate, self.content, *signatures)


def is_pdf(path: Path) -> bool:
    return path.suffix.lower() == ".pdf" and not os.path.isdir(path)  # noqa: PTH112


def folder_of(place: Path) -> Path:
    return place.parent if is_pdf(place) else place


def verify_alone(path: Path, certificate: x509.Certificate) -> LonePdf:
    """Raises `VerificationError` unless it is as the certificate issued it, or countersigned."""
    content = read_bytes(path)
    with about(path.name):
        if not content.startswith(b"%PDF-"):
            raise BadPdf("is not a PDF")
        issued = Pdf(issued_part(content))
        timestamp = check_signature(issued, certificate)
        check_issued(issued)
        added = {path.name: countersignatures(content, issued)}
        attached = attached_names(issued)
    return LonePdf(path.name, content, issued, certificate, timestamp, added, attached)
