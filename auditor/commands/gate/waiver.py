"""`waiver.json`: an officer's leave to release on one inconclusive report, until a given day.

It is a statement of its own about report.json, so the report and its verdict stay as they are.
"""

from __future__ import annotations

from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from cryptography import x509
from pydantic import AwareDatetime, Field

from auditor.core.errors import InputError
from auditor.report.formats import day, moment
from auditor.report.schema import Report
from auditor.signing.attestation import Predicate, now, read_statement, sign
from auditor.signing.keys import Identity
from auditor.signing.names import JSON, WAIVER
from auditor.signing.verify import VerificationError, Verified, about, read_part

_KIND = "waiver"
_CLOCKS_DIFFER = timedelta(minutes=5)


class Waiver(Predicate):
    reason: str = Field(min_length=1)
    expires: date
    """The last day on which it counts, in UTC."""
    signed: AwareDatetime
    officer: str
    """SHA-256 of the officer's certificate."""

    def signed_by(self) -> tuple[str, datetime]:
        return self.officer, self.signed


def sign_waiver(verified: Verified[Report], officer: Identity, reason: str, expires: date) -> bytes:
    """The content of waiver.json."""
    if not reason.strip():
        raise InputError("Say with --reason why the model may be released without a pass.")
    if reason != reason.encode(errors="replace").decode():
        raise InputError("--reason is not UTF-8. Type it again in a UTF-8 terminal.")
    if expires < now().date():
        raise InputError(f"{day(expires)} is past. Give --expires the waiver's last day.")
    try:
        _check_waivable(verified, officer.certificate)
    except VerificationError as error:
        raise InputError(str(error)) from None
    predicate = Waiver(
        reason=reason.strip(), expires=expires, signed=now(), officer=officer.signer.fingerprint
    )
    return sign(_KIND, {JSON: verified.digest}, predicate, officer)


def read_waiver(folder: Path, verified: Verified[Report], officer: x509.Certificate) -> Waiver:
    """The folder's waiver, if this officer signed it for this report and it is in force."""
    said = signed_waiver(folder, verified, officer)
    if now().date() > said.expires:
        raise VerificationError(f"{WAIVER} expired at the end of {day(said.expires)}.")
    return said


def signed_waiver(folder: Path, verified: Verified[Report], officer: x509.Certificate) -> Waiver:
    """The same, whether or not it has expired."""
    _check_waivable(verified, officer)
    with about(WAIVER):
        statement = read_statement(_KIND, Waiver, read_part(folder / WAIVER), [officer])
    said = statement.predicate
    if statement.digests != {JSON: verified.digest}:
        raise VerificationError(f"{WAIVER} was signed for another report.")
    refuse_future(WAIVER, said.signed)
    return said


def refuse_weightless(report: Report) -> None:
    """Logs and endpoints say nothing of any weights, whatever the verdict and whoever waives."""
    # An endpoint has no files, and so no digest.
    if report.imported is not None or not report.checkpoints["model"].digest:
        source = "an endpoint" if report.imported is None else "imported logs"
        raise VerificationError(
            f"The report is about {source}, so it can release no weights. Audit the checkpoint."
        )


def refuse_future(what: str, dated: datetime) -> None:
    if dated > datetime.now(UTC) + _CLOCKS_DIFFER:
        raise VerificationError(
            f"{what} is dated {moment(dated)}, in the future. Check both machines' clocks."
        )


def _check_waivable(verified: Verified[Report], officer: x509.Certificate) -> None:
    refuse_weightless(verified.report)
    if verified.report.verdict != "inconclusive":
        raise VerificationError(
            f"The report says {verified.report.verdict}. Only an inconclusive one can be waived."
        )
    if officer.public_key() == verified.certificate.public_key():
        raise VerificationError(
            "The key that signed the report cannot also waive it. The officer needs their own."
        )
