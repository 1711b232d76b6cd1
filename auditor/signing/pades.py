"""The PDF's own signature (PAdES), which a PDF reader can check without this tool.

It is an invisible field in an incremental update, so the file stays PDF/A.
"""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from typing import TypeVar

from asn1crypto import keys as asn1_keys
from asn1crypto import x509 as asn1_x509
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.utils import CryptographyDeprecationWarning

from auditor.signing.attestation import JSON
from auditor.signing.keys import Identity

with warnings.catch_warnings():
    # pyHanko imports DSA, which is deprecated and which nothing here uses.
    warnings.simplefilter("ignore", CryptographyDeprecationWarning)
    from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
    from pyhanko.pdf_utils.reader import PdfFileReader
    from pyhanko.sign.fields import SigSeedSubFilter
    from pyhanko.sign.signers import PdfSignatureMetadata, PdfSigner, SimpleSigner
    from pyhanko.sign.validation import validate_pdf_signature
    from pyhanko.sign.validation.status import SignatureCoverageLevel
    from pyhanko_certvalidator import ValidationContext
    from pyhanko_certvalidator.registry import SimpleCertificateStore

T = TypeVar("T")


class BadPdf(Exception):
    """The message continues a sentence that starts with the file's name."""


def sign_pdf(pdf: bytes, identity: Identity) -> bytes:
    key = identity.key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())
    issuers = SimpleCertificateStore()  # type: ignore[no-untyped-call]
    issuers.register_multiple(map(_asn1, identity.issuers))
    signer = SimpleSigner(
        signing_cert=_asn1(identity.certificate),
        signing_key=asn1_keys.PrivateKeyInfo.load(key),
        cert_registry=issuers,
    )
    metadata = PdfSignatureMetadata(
        field_name="Auditor",
        md_algorithm="sha256",
        subfilter=SigSeedSubFilter.PADES,
        reason="Produced by unlearning-auditor",
    )
    writer, signed = IncrementalPdfFileWriter(BytesIO(pdf)), BytesIO()
    _run(lambda: PdfSigner(metadata, signer).sign_pdf(writer, output=signed))
    return signed.getvalue()


def signed_attachment(pdf: bytes, certificate: x509.Certificate) -> bytes:
    """The attached report.json, provided that this certificate signed the whole PDF."""
    return _guarded(lambda: _attachment(_check(pdf, _asn1(certificate))))


def check_signature(pdf: bytes, certificate: x509.Certificate) -> None:
    """Raises `BadPdf` unless this certificate signed the whole PDF."""
    _guarded(lambda: _check(pdf, _asn1(certificate)))


def _guarded(work: Callable[[], T]) -> T:
    try:
        return _run(work)
    except BadPdf:
        raise
    except Exception as error:  # A damaged PDF can fail anywhere in the parser, with any type.
        raise BadPdf("is damaged: its signature or its attachment cannot be read") from error


def _check(pdf: bytes, pinned: asn1_x509.Certificate) -> PdfFileReader:
    reader = PdfFileReader(BytesIO(pdf))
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
    status = validate_pdf_signature(signature, context, skip_diff=True)
    if not status.bottom_line:
        raise BadPdf("was changed after it was signed")
    # `bottom_line` stays true after bytes or a whole revision are appended.
    if status.coverage != SignatureCoverageLevel.ENTIRE_FILE:
        raise BadPdf("was added to after it was signed")
    return reader


def _attachment(reader: PdfFileReader) -> bytes:
    try:
        entries = reader.root["/Names"]["/EmbeddedFiles"]["/Names"]
    except KeyError:
        entries = []
    files = [entries[index] for index in range(1, len(entries), 2)]
    found = [file for file in files if JSON in (file.get("/UF"), file.get("/F"))]
    if len(found) != 1:
        raise BadPdf(f"does not have exactly one {JSON} attached")
    return bytes(found[0]["/EF"]["/F"].data)


def _asn1(certificate: x509.Certificate) -> asn1_x509.Certificate:
    return asn1_x509.Certificate.load(certificate.public_bytes(Encoding.DER))


def _run(work: Callable[[], T]) -> T:
    """Call pyHanko without its logged tracebacks, which only repeat the errors raised here.

    It starts an event loop, so it gets a thread: the caller may be in one already, as in Jupyter.
    """
    loggers = [logging.getLogger(name) for name in ("pyhanko", "pyhanko_certvalidator")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    try:
        with ThreadPoolExecutor(max_workers=1) as pool:
            return pool.submit(work).result()
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
