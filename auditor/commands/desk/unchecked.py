"""What a file says of itself where no signature bears it out. None of it may settle anything."""

from __future__ import annotations

from contextlib import suppress
from datetime import date
from pathlib import Path

from pydantic import Base64Bytes, BaseModel, ValidationError

from auditor.signing.verify import VerificationError, read_part


class _Request(BaseModel):
    id: str | None = None


class _Case(BaseModel):
    reference: str


class _Subject(BaseModel):
    case: _Case | None = None


class _Signer(BaseModel):
    fingerprint: str = ""


class Claims(BaseModel):
    """Of a report or a history. It asks for little, so that one of a later format is read too."""

    request: _Request = _Request()
    requests: list[_Request] = []
    subjects: list[_Subject] = []
    signer: _Signer = _Signer()

    @property
    def references(self) -> tuple[str, ...]:
        cases = [subject.case.reference for subject in self.subjects if subject.case]
        ids = [request.id for request in (self.request, *self.requests) if request.id]
        return tuple(dict.fromkeys([*cases, *ids]))


class WaiverClaims(BaseModel):
    reason: str | None = None
    expires: date | None = None
    officer: str = ""


class _Statement(BaseModel):
    predicate: WaiverClaims


class _Envelope(BaseModel):
    payload: Base64Bytes


def claims_in(path: Path) -> Claims:
    with suppress(VerificationError, ValidationError):
        return Claims.model_validate_json(read_part(path))
    return Claims()


def waiver_claims_in(path: Path) -> WaiverClaims:
    with suppress(VerificationError, ValidationError):
        payload = _Envelope.model_validate_json(read_part(path)).payload
        return _Statement.model_validate_json(payload).predicate
    return WaiverClaims()
