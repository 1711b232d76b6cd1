"""The check at deployment: does a genuine report allow these weights to be released?"""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from auditor.commands.gate.demands import Demands
from auditor.commands.gate.waiver import Waiver, read_waiver, refuse_future, refuse_weightless
from auditor.core.errors import InputError
from auditor.models.bases import Bases
from auditor.models.checkpoint import resolve
from auditor.report.formats import first_few, moment
from auditor.report.schema import Report, Signer
from auditor.signing.alone import folder_of, is_pdf, verify_alone
from auditor.signing.keys import local_cert_path, read_certificates, signer_of
from auditor.signing.verify import VerificationError, Verified, check_model, verify
from auditor.spec.policy import PolicySpec, read_policy
from auditor.verdict.policy import loosenings, settings_of

_AGE = re.compile(r"([0-9]{1,5})([hdw])")
_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}


@dataclass(frozen=True)
class Release:
    verified: Verified[Report]
    waiver: Waiver | None
    """Only where the release rests on one."""
    officer: Signer | None
    about_spec: str | None
    """What could be checked of the spec that was demanded."""


def check_release(place: Path, cert: Path | None, demands: Demands) -> Release:
    """Raises `VerificationError` unless the report is genuine and meets every demand.

    `place` is its folder, or its PDF alone. A waiver names its report by a digest that the PDF's
    attachment has too, so it also counts beside such a PDF.
    """
    max_age = None if demands.max_age is None else _duration(demands.max_age)
    pinned = None if demands.policy is None else read_policy(demands.policy)
    if demands.request is not None and not demands.request.strip():
        raise InputError("--request is empty. Give the request's id, as in the spec.")
    if demands.base and demands.model is None:
        raise InputError("--base names the base of an adapter. Give that with --model.")
    officer = None
    if demands.accept_waiver is not None:
        if not demands.require_pass:
            raise InputError("A waiver stands in for a pass, so give --require-pass as well.")
        officer = read_certificates(demands.accept_waiver)[0]

    cert = cert or local_cert_path()
    verified = _attached_report(place, cert) if is_pdf(place) else verify(place, cert)
    report, waiver = verified.report, None
    if demands.require_pass:
        refuse_weightless(report)
        if report.verdict == "inconclusive" and officer is not None:
            waiver = read_waiver(folder_of(place), verified, officer)
        elif report.verdict != "consistent_with_erasure":
            raise VerificationError(f"The report is genuine, but says {report.verdict}.")
        if report.policy.require_retests and report.ledger is None:
            raise VerificationError(
                "The report's policy demands every re-test, and it belongs to no ledger. Audit "
                "with `audit history add`."
            )
    if pinned is not None:
        _check_pinned(settings_of(report.policy), pinned, demands.policy)
    elif demands.require_pass and (looser := loosenings(settings_of(report.policy))):
        raise VerificationError(
            f"The report's policy is looser than the default: {'; '.join(looser)}. "
            "If that policy was agreed, give its file with --policy."
        )
    if demands.request is not None:
        _check_request(report, demands.request)
    if demands.require_pass or max_age is not None:
        _check_age(report, max_age)
    about_spec = None
    if demands.spec is not None:
        from auditor.commands.gate.request import check_spec  # reading records imports much

        about_spec = check_spec(report, demands.spec)
    if demands.model is not None:  # last, because it may mean a download
        model = resolve(demands.model, bases := Bases(demands.base))
        bases.refuse_unused()
        check_model(report, model)
    return Release(verified, waiver, signer_of(officer) if officer else None, about_spec)


def _attached_report(path: Path, cert: Path) -> Verified[Report]:
    pdf = verify_alone(path, read_certificates(cert)[0])
    if not pdf.holds(Report):
        raise VerificationError(
            f"{path.name} is genuine, but has no report attached, so nothing can be demanded of it "
            "and it releases no model. Name the report's PDF or its folder."
        )
    return pdf.verified(Report)


def _duration(given: str | timedelta) -> timedelta:
    if isinstance(given, str) and (match := _AGE.fullmatch(given.strip().lower())):
        given = int(match[1]) * _UNITS[match[2]]
    if not isinstance(given, timedelta) or given <= timedelta(0):
        raise InputError("Give --max-age in hours, days or weeks above 0, such as 12h, 30d or 2w.")
    return given


def _check_request(report: Report, wanted: str) -> None:
    """The audit's own id will do, and so will any person's case reference."""
    references = [subject.case.reference for subject in report.subjects if subject.case]
    known = [one for one in (report.request.id, *references) if one is not None]
    if wanted not in known:
        which = f"request {first_few(list(map(repr, known)))}" if known else "no request"
        raise VerificationError(f"The report is about {which}, not {wanted!r}.")


def _check_pinned(used: PolicySpec, pinned: PolicySpec, path: Path | None) -> None:
    found, wanted = (
        {k: "unset" if v is None else v for k, v in policy.model_dump(mode="json").items()}
        for policy in (used, pinned)
    )
    differences = [f"{k} is {found[k]}, not {wanted[k]}" for k in wanted if found[k] != wanted[k]]
    if differences:
        raise VerificationError(
            f"The report was not made under the policy in {path}: {'; '.join(differences)}."
        )


def _check_age(report: Report, max_age: timedelta | None) -> None:
    created = report.run.created
    created = created if created.tzinfo else created.replace(tzinfo=UTC)
    refuse_future("The report", created)
    if max_age is not None and datetime.now(UTC) - created > max_age:
        raise VerificationError(
            f"The report has expired: it was made on {moment(created)}, and was good until "
            f"{moment(created + max_age)}. Audit again."
        )
