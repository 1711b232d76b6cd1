"""Verifies one folder, and keeps of it only what the desk shows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import get_args

from auditor.commands.desk.decisions import Certificates, Decision, countersigned, waivers
from auditor.commands.desk.folders import Place, Unverified
from auditor.commands.desk.unchecked import claims_in
from auditor.commands.gate.waiver import refuse_future
from auditor.commands.history.schema import History
from auditor.core.terms import Verdict
from auditor.report.account import PASS, Person, Standing, account_of
from auditor.report.schema import LedgerHead, Report
from auditor.report.sentences import headline
from auditor.signing.keys import fingerprint, signers_in
from auditor.signing.names import HTML, PDF, REPLY, REPORT, files_of
from auditor.signing.verify import VerificationError, Verified, verify_folder
from auditor.spec.policy import PolicySpec
from auditor.verdict.policy import loosenings, settings_of

WORST_FIRST: tuple[Standing, ...] = get_args(Standing)


@dataclass(frozen=True)
class Trust:
    """Files, because a certificate cannot be sent to another process."""

    signers: Sequence[Path]
    officers: Sequence[Path]
    policies: Sequence[PolicySpec] = ()
    """Those that were agreed, although they are looser than the default."""

    def load(self) -> tuple[Certificates, Certificates]:
        signers, officers = (
            {fingerprint(certificate): certificate for certificate in signers_in(paths)}
            for paths in (self.signers, self.officers)
        )
        return signers, officers


@dataclass(frozen=True)
class Audited:
    """What a verified report says of all its requests."""

    folder: Path
    place: Place
    digest: str
    created: datetime
    id: str | None
    controller: str | None
    records: str
    """Tells apart requests that have no reference."""
    model: str
    """What the business calls it, or else where the engineer keeps it."""
    version: str
    """The digest of its files. An endpoint has none."""
    verdict: Verdict
    headline: str
    is_loose: bool
    bar: str | None
    """Why `audit verify` would release no model on it, even on a pass or a waiver."""
    ledger: LedgerHead | None


@dataclass(frozen=True)
class Entry:
    """One request in one verified report."""

    report: Audited
    reference: str | None
    received: date | None
    due: date | None
    extended: bool
    people: int
    standing: Standing
    """The worst of its people's."""
    has_passed: bool
    decisions: list[Decision]
    files: dict[str, str]
    replies: dict[str, str]
    """Both hold names of files, by what a link calls them."""


def read(folder: Path, kind: str, trust: Trust) -> list[Entry] | History | Unverified:
    signers, officers = trust.load()
    claims = claims_in(folder / files_of(kind)[0])
    # A file may choose among the named certificates. If it lies, the verifier says so.
    certificate = signers.get(claims.signer.fingerprint) or next(iter(signers.values()))
    try:
        if kind != REPORT:
            return verify_folder(History, folder, certificate).document
        verified = verify_folder(Report, folder, certificate)
        report = _audited(folder, verified, trust)
        refuse_future("The report", report.created)  # it would outrank every real one
    except VerificationError as error:
        return Unverified(folder, str(error), claims.references)
    return list(_entries(report, verified, officers))


def _audited(folder: Path, verified: Verified[Report], trust: Trust) -> Audited:
    report = verified.report
    created, model = report.run.created, report.checkpoints["model"]
    forget = report.records.get("forget")
    return Audited(
        folder=folder,
        place=Place.of(folder),
        digest=verified.digest,
        created=created if created.tzinfo else created.replace(tzinfo=UTC),
        id=report.request.id,
        controller=report.request.controller,
        records=forget.keyed_digest if forget else verified.digest,
        model=report.request.model_name or model.name,
        version=model.digest,
        verdict=report.verdict,
        headline=headline(account_of(report)),
        is_loose=bool(loosenings(settings_of(report.policy))),
        bar=_bar(report, trust),
        ledger=report.ledger,
    )


def _bar(report: Report, trust: Trust) -> str | None:
    policy = settings_of(report.policy)
    if loosenings(policy) and policy not in trust.policies:
        return "It settles nothing, because those rules were not named as agreed."
    if policy.require_retests and report.ledger is None:
        return (
            "It settles nothing: its rules demand new tests of earlier requests, and it has none."
        )
    return None


def _entries(
    audited: Audited, verified: Verified[Report], officers: Certificates
) -> Iterator[Entry]:
    report = verified.report
    extracts = {tuple(extract.rows): extract.name for extract in report.extracts}
    pages = {"Report": HTML} | ({"Report as PDF": PDF} if verified.has_pdf else {})
    ending = ".pdf" if verified.has_pdf else ".html"
    waived = waivers(audited.folder, verified, officers)
    requests: dict[str | None, list[Person]] = {}
    for person in account_of(report).people:
        requests.setdefault(person.reference, []).append(person)
    for reference, people in (requests or {report.request.id: []}).items():
        own = {
            "" if len(people) == 1 else f" for row {person.rows[0]}": name
            for person in people
            if (name := extracts.get(tuple(person.rows)))
        }
        # A signature on one person's extract says nothing of the others in the same request.
        signed = [PDF, *(f"{name}.pdf" for name in own.values() if len(people) == 1)]
        signatures = [
            found for name in signed for found in verified.countersignatures.get(name, [])
        ]
        first = people[0] if people else report.request
        yield Entry(
            report=audited,
            reference=reference,
            received=first.received,
            due=first.due,
            extended=any(person.case and person.case.extended for person in people),
            people=len(people),
            standing=min(
                (person.standing for person in people),
                key=WORST_FIRST.index,
                default="inconclusive",
            ),
            has_passed=report.verdict == PASS
            and audited.bar is None
            and all(person.has_passed for person in people),
            decisions=[
                *(countersigned(found, verified, officers) for found in signatures),
                *waived,
            ],
            files=pages | {f"Extract{whose}": name + ending for whose, name in own.items()},
            replies={
                f"Draft reply{whose} (unsigned)": name + REPLY
                for whose, name in own.items()
                if (audited.folder / (name + REPLY)).is_file()
            },
        )
