"""The one verifier: checks a signed folder against a pinned certificate, without any network.

Each file is read once, and nothing in it is believed until the signature over it has been checked.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar, cast

from cryptography import x509

from auditor.core.errors import AuditError, InputError
from auditor.models.checkpoint import Checkpoint
from auditor.report.schema import Report, Signer
from auditor.signing.attestation import (
    Attested,
    BadAttestation,
    Signed,
    check_valid_at,
    read_statement,
    sha256,
)
from auditor.signing.countersignatures import Countersignature, attested_part, countersignatures
from auditor.signing.hanko import BadPdf
from auditor.signing.keys import fingerprint, read_certificates
from auditor.signing.names import ATTESTATION, EXTRACT_FILE, JSON, REPORT, extracts_in, files_of
from auditor.signing.pades import Pdf, Timestamp, attachment, check_signature

D = TypeVar("D", bound=Report | Signed)

_MOST_NAMED = 10


class VerificationError(AuditError):
    """The files are not what the certificate's holder signed; names the one that differs."""


@dataclass(frozen=True)
class Verified(Generic[D]):
    document: D
    digest: str
    """SHA-256 of its JSON."""
    certificate: x509.Certificate
    pdf: bytes | None
    """As it was checked, with any countersignatures. None where it was attested without one."""
    timestamp: Timestamp | None
    countersignatures: dict[str, list[Countersignature]]
    """By file."""

    @property
    def countersigners(self) -> dict[str, list[Signer]]:
        return {name: [c.signer for c in found] for name, found in self.countersignatures.items()}

    @property
    def report(self: Verified[Report]) -> Report:
        return self.document

    @property
    def has_pdf(self) -> bool:
        return self.pdf is not None


def kind_of(shape: type[object]) -> str:
    return shape.KIND if issubclass(shape, Signed) else REPORT


def verify(folder: Path, cert: Path, *, model: Checkpoint | None = None) -> Verified[Report]:
    """The report in `folder`, if the first certificate in `cert` signed all of it as it stands.

    With `model`, the report must also be about exactly that checkpoint's files.
    """
    if not os.path.isdir(folder):  # noqa: PTH112  (`Path.is_dir` raises where access is denied)
        raise InputError(f"{folder} is not a folder. Give the one that holds {ATTESTATION}.")
    verified = verify_folder(Report, folder, read_certificates(cert)[0])
    if model is not None:
        check_model(verified.report, model)
    return verified


def verify_folder(shape: type[D], folder: Path, certificate: x509.Certificate) -> Verified[D]:
    """The document of this shape in `folder`, if the certificate signed all of it as it stands."""
    kind = kind_of(shape)
    data, _, pdf = files_of(kind)
    with about(ATTESTATION):
        content, says = read_part(folder / ATTESTATION), Attested if kind == REPORT else Signed
        statement = read_statement(kind, says, content, [certificate])
    found = _listed_files(kind, folder, statement.digests)
    files = _attested_parts(kind, found, statement.digests)
    document = parse_document(shape, files[data])
    if isinstance(document, Report) and isinstance(statement.predicate, Attested):
        _check_claims(statement.predicate, statement.model_files, document, certificate)
    timestamp, others = None, {}
    for name in (n for n in files if n.endswith(".pdf")):
        attested = Pdf(files[name])
        with about(name):
            if name == pdf:
                timestamp = _check_pdf(attested, files[data], certificate, data)
            else:
                check_signature(attested, certificate)
            others[name] = countersignatures(found[name], attested)
    return Verified(document, sha256(files[data]), certificate, found.get(pdf), timestamp, others)


def verify_pdf(
    pdf: bytes, content: bytes, certificate: x509.Certificate, kind: str = REPORT
) -> Timestamp | None:
    """Check a PDF and its attached JSON by its own signature, without the attestation."""
    data, _, name = files_of(kind)
    with about(name):
        return _check_pdf(Pdf(pdf), content, certificate, data)


def _check_pdf(
    pdf: Pdf, content: bytes, certificate: x509.Certificate, data: str
) -> Timestamp | None:
    timestamp = check_signature(pdf, certificate)
    if attachment(pdf, data) != content:
        raise BadPdf(f"has an attachment that differs from {data}")
    return timestamp


@contextmanager
def about(name: str) -> Iterator[None]:
    """Turns what is wrong with a file into a rejection that names it."""
    try:
        yield
    except (BadAttestation, BadPdf) as error:
        raise VerificationError(f"{name} {error}.") from error


def read_part(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise VerificationError(f"{path.name} is missing from {path.parent}.")
        return path.read_bytes()
    except OSError as error:
        raise VerificationError(f"{path.name} cannot be read: {error.strerror}.") from error


def _listed_files(kind: str, folder: Path, digests: Mapping[str, str]) -> dict[str, bytes]:
    data, html, pdf = files_of(kind)
    further = set(digests) - {data, html, pdf}
    is_report = kind == REPORT
    if {data, html} - set(digests) or (is_report and not all(map(EXTRACT_FILE.fullmatch, further))):
        raise VerificationError(f"{ATTESTATION} does not list the files of a {kind}.")
    if pdf not in digests and os.path.lexists(folder / pdf):
        raise VerificationError(f"{pdf} is not part of this {kind}, which was signed without one.")
    if is_report and (strays := [name for name in extracts_in(folder) if name not in digests]):
        raise VerificationError(f"{strays[0]} is not part of this report.")
    return {name: read_part(folder / name) for name in digests}


def _attested_parts(
    kind: str, found: Mapping[str, bytes], digests: Mapping[str, str]
) -> dict[str, bytes]:
    """Each file as it was attested. Only a report's PDFs may have been countersigned since."""
    countersignable = [name for name in found if kind == REPORT and name.endswith(".pdf")]
    parts = {}
    for name, content in found.items():
        if sha256(content) == digests[name]:
            parts[name] = content
        elif name in countersignable and (part := attested_part(content, digests[name])):
            parts[name] = part
    if changed := ", ".join(name for name in found if name not in parts):
        raise VerificationError(
            f"{changed}: not what {ATTESTATION} lists. "
            "Changed after signing, or taken from another report."
            if kind == REPORT
            else f"{changed}: changed after signing."
        )
    return parts


def parse_document(shape: type[D], content: bytes) -> D:
    kind = kind_of(shape)
    try:
        version = json.loads(content)["schema_version"]
        if version != shape.model_fields["schema_version"].default:
            raise VerificationError(
                f"{kind}.json has schema_version {version!r}, which this version cannot read. "
                "Upgrade unlearning-auditor and verify again."
            )
        return cast(D, shape.model_validate_json(content))
    except (ValueError, LookupError, TypeError) as error:
        raise VerificationError(f"{kind}.json is signed, but is not a valid {kind}.") from error


def check_signer(document: Report | Signed, certificate: x509.Certificate) -> None:
    if document.signer.fingerprint != fingerprint(certificate):
        raise VerificationError(
            f"{files_of(kind_of(type(document)))[0]} was signed with this key under another "
            f"certificate. Give the one whose SHA-256 is {document.signer.fingerprint}."
        )


def _check_claims(
    said: Attested, model_files: Mapping[str, str], report: Report, certificate: x509.Certificate
) -> None:
    check_signer(report, certificate)
    with about(ATTESTATION):
        check_valid_at(said.signed, certificate)
    # A gate may read only the statement, and a person only the report.
    model = report.checkpoints.get("model")
    if (
        model is None
        or (said.model_digest, model_files) != (model.digest, model.files)
        or (said.verdict, said.policy_digest) != (report.verdict, report.policy.digest)
        or said.created != report.run.created
    ):
        raise VerificationError(f"{ATTESTATION} and {JSON} do not describe the same audit.")


def check_model(report: Report, model: Checkpoint) -> None:
    """Reject a checkpoint whose files are not exactly those in a verified report."""
    audited = report.checkpoints["model"].files
    if model.is_served or not audited:
        raise VerificationError("An endpoint cannot prove which weights it serves.")
    # The root digest misses renames, so the lists are compared.
    added = {name: digest for name, digest in model.files.items() if name not in audited}
    differences = []
    for name, digest in audited.items():
        if name in model.files:
            if model.files[name] != digest:
                differences.append(f"{name} was changed")
        elif twin := next((other for other in added if added[other] == digest), None):
            differences.append(f"{name} was renamed to {twin}")
            del added[twin]
        else:
            differences.append(f"{name} was removed")
    differences += [f"{name} was added" for name in added]
    seen = report.checkpoints["model"].other_weights
    differences += [
        f"{name} was {'changed' if name in seen else 'not audited'}, and another loader may take it"
        for name, digest in model.other_weights.items()
        if seen.get(name) != digest
    ]
    if len(differences) > _MOST_NAMED:
        differences[_MOST_NAMED:] = [f"and {len(differences) - _MOST_NAMED} more"]
    if differences:
        raise VerificationError(f"{model.name} is not the audited model: {'; '.join(differences)}.")
