"""The PDF's own signature (PAdES), which a PDF reader can check without this tool.

It is an invisible field in an incremental update, so the file stays PDF/A.
"""

from __future__ import annotations

from auditor.signing.hanko import BadPdf, asn1, guarded, run, trusting_nobody

# isort: split
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from io import BytesIO
from typing import Any

from asn1crypto import cms
from asn1crypto import keys as asn1_keys
from asn1crypto import x509 as asn1_x509
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.fields import SigSeedSubFilter
from pyhanko.sign.signers import PdfSignatureMetadata, PdfSigner, SimpleSigner
from pyhanko.sign.validation import validate_pdf_signature
from pyhanko.sign.validation.status import SignatureCoverageLevel
from pyhanko_certvalidator import ValidationContext
from pyhanko_certvalidator.registry import SimpleCertificateStore

from auditor.report.schema import Signer
from auditor.signing.keys import Identity, signer_of
from auditor.signing.timestamps import Stamper

_FIELD, _REASON = "Auditor", "Produced by unlearning-auditor"


@dataclass(frozen=True)
class Timestamp:
    time: datetime
    authority: Signer
    """As its certificate names it. Nothing here vouches for that certificate."""


@dataclass(frozen=True)
class Pdf:
    """Parsing takes most of a check's time, so the checks of one file share a reader."""

    content: bytes

    @cached_property
    def reader(self) -> PdfFileReader:
        return PdfFileReader(BytesIO(self.content))


def sign_pdf(
    pdf: bytes,
    identity: Identity,
    *,
    field: str = _FIELD,
    reason: str | None = _REASON,
) -> bytes:
    """Raises `TimestampUnavailable` if the identity names a timestamp server that fails."""
    key = identity.key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())
    issuers = SimpleCertificateStore()  # type: ignore[no-untyped-call]
    issuers.register_multiple(map(asn1, identity.issuers))
    signer = SimpleSigner(
        signing_cert=asn1(identity.certificate),
        signing_key=asn1_keys.PrivateKeyInfo.load(key),
        cert_registry=issuers,
    )
    metadata = PdfSignatureMetadata(
        field_name=field, md_algorithm="sha256", subfilter=SigSeedSubFilter.PADES, reason=reason
    )
    stamper = Stamper(identity.timestamp_url) if identity.timestamp_url else None
    writer, signed = IncrementalPdfFileWriter(BytesIO(pdf)), BytesIO()
    run(lambda: PdfSigner(metadata, signer, timestamper=stamper).sign_pdf(writer, output=signed))
    return signed.getvalue()


def named(certificate: asn1_x509.Certificate) -> Signer:
    return signer_of(x509.load_der_x509_certificate(certificate.dump()))


@guarded
def check_signature(pdf: Pdf, certificate: x509.Certificate) -> Timestamp | None:
    """Raises `BadPdf` unless this certificate signed the whole PDF."""
    reader, pinned = pdf.reader, asn1(certificate)
    if not reader.embedded_signatures:
        raise BadPdf("is not signed")
    signature = reader.embedded_signatures[0]
    # Trusting the certificate is not enough: that would admit every certificate that it issued.
    if signature.signer_cert.dump() != pinned.dump():
        raise BadPdf("was signed with another certificate")
    signed = signature.self_reported_timestamp
    if signed is None or not pinned.not_valid_before <= signed <= pinned.not_valid_after:
        raise BadPdf("was not signed while the certificate was valid")
    context = ValidationContext(trust_roots=[pinned], moment=signed, allow_fetching=False)
    status = validate_pdf_signature(signature, context, trusting_nobody(), skip_diff=True)
    # Not `bottom_line`, which wants a trusted timestamp and stays true after bytes are appended.
    if not (status.intact and status.valid and status.trusted):
        raise BadPdf("was changed after it was signed")
    if status.coverage != SignatureCoverageLevel.ENTIRE_FILE:
        raise BadPdf("was added to after it was signed")
    stamp = status.timestamp_validity
    if stamp is None:
        return None
    if not (stamp.intact and stamp.valid):
        raise BadPdf("has a timestamp that does not belong to its signature")
    return Timestamp(stamp.timestamp, named(stamp.signing_cert))


@guarded
def check_issued(pdf: Pdf) -> None:
    """An organisation's key may sign other PDFs too, and those are none of ours."""
    signature = pdf.reader.embedded_signatures[0]
    if (signature.field_name, signature.sig_object.get("/Reason")) != (_FIELD, _REASON):
        raise BadPdf("was signed with this certificate, but not by unlearning-auditor")
    # No signature covers the room that is left after it, and here no attestation does either.
    room = bytes(signature.pkcs7_content)
    if any(room[len(cms.ContentInfo.load(room).dump()) :]):
        raise BadPdf("was changed after it was signed")


@guarded
def attached_names(pdf: Pdf) -> list[str]:
    return [str(file.get("/UF") or file.get("/F")) for file in _attached(pdf)]


@guarded
def attachment(pdf: Pdf, name: str) -> bytes:
    """The attached file of this name, of a PDF whose signature has been checked."""
    found = [file for file in _attached(pdf) if name in (file.get("/UF"), file.get("/F"))]
    if len(found) != 1:
        raise BadPdf(f"does not have exactly one {name} attached")
    return bytes(found[0]["/EF"]["/F"].data)


def _attached(pdf: Pdf) -> list[Any]:
    try:
        entries = pdf.reader.root["/Names"]["/EmbeddedFiles"]["/Names"]
    except KeyError:
        return []
    return [entries[index] for index in range(1, len(entries), 2)]
