"""The commands around a signed report. None of them imports torch."""

from __future__ import annotations

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from auditor.cli.exits import exiting, note, rejecting, say
from auditor.cli.options import SignerCert, flags
from auditor.commands.gate.demands import Demands

if TYPE_CHECKING:
    from auditor.commands.gate.release import Release

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The report's folder.")]
ReportCert = Annotated[
    Path, typer.Option(metavar="FILE", help="The certificate that signed the report.")
]
OwnKey = Annotated[Path, typer.Option(metavar="FILE", help="Your own key, as PEM or PKCS#12.")]


def keygen(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Receives both files.")],
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The signer, such as 'Privacy officer'.")
    ] = None,
) -> None:
    """Write a signing key (key.pem) and its self-signed certificate (cert.pem)."""
    with exiting():
        from auditor.signing.keys import generate_keys

        generate_keys(folder, name)
        typer.echo(f"Wrote {folder / 'key.pem'}. Keep it secret.")
        typer.echo(f"Wrote {folder / 'cert.pem'}. Give it to whoever verifies the reports.")


@flags(of=Demands)
def verify(folder: Folder, cert: SignerCert = None, **given: Any) -> None:
    """Check a report's signatures. Exits 0 if it is verified and 1 if it is rejected."""
    with rejecting():
        from auditor.commands.gate.documents import verify_other
        from auditor.commands.gate.release import check_release
        from auditor.signing.names import WAIVER

        demands = Demands.of(**given)
        if cert is None:
            note("No --cert was given, so this machine's own certificate is used.")
        if demands.accept_waiver is None and os.path.lexists(folder / WAIVER):
            note(f"{WAIVER} is not checked: it counts only with --accept-waiver.")
        if line := verify_other(folder, cert, has_demands=demands != Demands()):
            say(line)
            return
        for line in _describe(check_release(folder, cert, demands), demands):
            say(line)


@flags("cert")
def waive(
    folder: Folder,
    report_cert: ReportCert,
    key: OwnKey,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. Name no data subject.")],
    expires: Annotated[
        datetime, typer.Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="Its last day.")
    ],
    cert: Path | None = None,
) -> None:
    """Sign a waiver for an inconclusive report. The verdict does not change."""
    with rejecting():
        from auditor.commands.gate import officer
        from auditor.signing.keys import load_identity

        path = officer.waive(folder, report_cert, load_identity(key, cert), reason, expires.date())
        say(f"Wrote {path}. It counts where --accept-waiver names your certificate.")


@flags("cert", "timestamp_url")
def countersign(
    folder: Folder,
    report_cert: ReportCert,
    key: OwnKey,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Your decision. Name no data subject.")
    ] = None,
    **given: Any,
) -> None:
    """Add your own signature to a report's PDF, which stays verifiable."""
    with rejecting():
        from auditor.commands.gate import officer
        from auditor.signing.keys import load_identity

        identity = load_identity(key, **given)
        path = officer.countersign(folder, report_cert, identity, reason)
        say(f"Countersigned {path} as {identity.signer.name}.")


def _describe(release: Release, demands: Demands) -> Iterator[str]:
    from auditor.report.formats import count, day, first_few, moment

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
    stamp = verified.timestamp
    others = [(f"Timestamp: {moment(stamp.time)}", stamp.authority)] if stamp else []
    for name, signers in verified.countersigners.items():
        others += [(f"Countersigned: {name}", signer) for signer in signers]
    for what, signer in others:
        yield f"{what}, by {signer.name} (not vouched for; SHA-256 {signer.fingerprint})"
    if demands.require_pass and demands.model is None:
        yield "No weights were checked. Give --model to tie the report to them."
    if demands.require_pass and demands.spec is None and demands.request is None:
        yield "It may be about any request. Give --spec to tie the report to yours."
