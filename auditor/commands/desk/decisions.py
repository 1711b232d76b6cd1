"""What officers have added to a verified report, and whether each addition can be relied on."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from cryptography import x509

from auditor.commands.desk.unchecked import waiver_claims_in
from auditor.commands.gate.waiver import signed_waiver
from auditor.report.schema import Report
from auditor.signing.countersignatures import Countersignature
from auditor.signing.keys import signer_of
from auditor.signing.names import WAIVER
from auditor.signing.verify import VerificationError, Verified

Certificates = Mapping[str, x509.Certificate]
"""By fingerprint."""

_UNNAMED = "Its certificate was not named as an officer’s."


@dataclass(frozen=True)
class Decision:
    kind: Literal["Countersignature", "Waiver"]
    by: str | None
    reason: str | None
    signed: date | None = None
    expires: date | None = None
    doubt: str | None = None
    """Why nothing vouches for it. The other fields are then only what it says of itself."""

    def counts(self, today: date) -> bool:
        return self.doubt is None and today <= (self.expires or date.max)


def countersigned(
    signature: Countersignature, verified: Verified[Report], officers: Certificates
) -> Decision:
    officer, signed, doubt = officers.get(signature.signer.fingerprint), signature.signed, None
    if officer is None:
        doubt = _UNNAMED
    elif officer.public_key() == verified.certificate.public_key():
        doubt = "It was made with the key that signed the report."
    elif not (signed and officer.not_valid_before_utc <= signed <= officer.not_valid_after_utc):
        doubt = "It was not made while its certificate was valid."
    day = signed.date() if signed else None
    return Decision("Countersignature", signature.signer.name, signature.reason, day, doubt=doubt)


def waivers(folder: Path, verified: Verified[Report], officers: Certificates) -> list[Decision]:
    """None or one. A waiver holds no certificate, so an unnamed officer's cannot be checked."""
    if not os.path.lexists(folder / WAIVER):
        return []
    claims = waiver_claims_in(folder / WAIVER)
    doubt = _UNNAMED if claims.officer else "It cannot be read."
    if officer := officers.get(claims.officer):
        try:
            said, name = signed_waiver(folder, verified, officer), signer_of(officer).name
            return [Decision("Waiver", name, said.reason, said.signed.date(), said.expires)]
        except VerificationError as error:
            doubt = str(error)
    return [Decision("Waiver", None, claims.reason, expires=claims.expires, doubt=doubt)]
