"""What `audit verify` says of a folder or a PDF: what it checked, and what it could not."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from auditor.commands.gate.demands import Demands
from auditor.commands.gate.documents import other_pdf, verify_other
from auditor.commands.gate.release import Release, check_release
from auditor.report.formats import count, day, first_few, moment
from auditor.report.schema import Report
from auditor.signing.alone import LonePdf, is_pdf, verify_alone
from auditor.signing.keys import local_cert_path, read_certificates
from auditor.signing.verify import Verified


def verified_lines(place: Path, cert: Path | None, demands: Demands) -> list[str]:
    """Raises `VerificationError` unless it is genuine and meets every demand."""
    has_demands = demands != Demands()
    if not is_pdf(place):
        other = verify_other(place, cert, has_demands=has_demands)
        return [other] if other else list(_describe(check_release(place, cert, demands), demands))
    if has_demands:
        release = check_release(place, cert, demands)
    elif (pdf := verify_alone(place, read_certificates(cert or local_cert_path())[0])).holds(
        Report
    ):
        release = Release(pdf.verified(Report), waiver=None, officer=None, about_spec=None)
    else:
        line, unchecked = other_pdf(pdf)
        return [line, *_others(pdf), _not_checked(unchecked)]
    unchecked = "the model's files" if demands.model is None else ""
    return [*_describe(release, demands), _not_checked(unchecked)]


def _not_checked(what: str) -> str:
    return (
        f"Not checked, since the PDF came alone: {f'{what}; ' if what else ''}the attestation and "
        "the other files of its folder; whether a later audit replaces it; whether another copy "
        "has more countersignatures."
    )


def _describe(release: Release, demands: Demands) -> Iterator[str]:
    verified, report = release.verified, release.verified.report
    about = "" if demands.model is None else f", and is about {demands.model}"
    yield f"Verified: the report is as {report.signer.name} signed it{about}."
    yield f"Verdict: {report.verdict}"
    audited = f"audited on {moment(report.run.created)}, {count(len(report.subjects), 'subject')}"
    yield f"Request: {report.request.id or 'no id'}; {audited}"
    if references := [subject.case.reference for subject in report.subjects if subject.case]:
        yield f"Cases: {first_few(references)}"
    if release.about_spec:
        yield release.about_spec
    if report.run.depth == "quick" and not report.imported:
        yield "The audit was a quick one, which skips two of the four families of checks."
    if (waiver := release.waiver) and (officer := release.officer):
        yield f"Waived by {officer.name} until {day(waiver.expires)}: {waiver.reason}"
    yield from _others(verified)
    if demands.require_pass and demands.model is None:
        yield "No weights were checked. Give --model to tie the report to them."
    if demands.require_pass and demands.spec is None and demands.request is None:
        yield "It may be about any request. Give --spec to tie the report to yours."


def _others(signed: Verified[Report] | LonePdf) -> Iterator[str]:
    stamp = signed.timestamp
    others = [(f"Timestamp: {moment(stamp.time)}", stamp.authority)] if stamp else []
    for name, added in signed.countersignatures.items():
        for one in added:
            # Quoted, so that a reason cannot pass for the signer's name.
            quoted = json.dumps(one.reason, ensure_ascii=False)
            reason = f"with the reason {quoted}" if one.reason else "with no reason"
            others.append((f"Countersigned: {name}, {reason}", one.signer))
    for what, signer in others:
        yield f"{what}, by {signer.name} (not vouched for; SHA-256 {signer.fingerprint})"
