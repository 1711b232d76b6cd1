"""The commands around a signed report. None of them imports torch."""

from __future__ import annotations

import os
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from auditor.cli.exits import exiting, note, rejecting, say
from auditor.cli.options import SignerCert, flags
from auditor.commands.gate.demands import Demands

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
def verify(
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR|FILE.pdf", help="A signed folder, or any of its PDFs alone."),
    ],
    cert: SignerCert = None,
    **given: Any,
) -> None:
    """Check a report's signatures. Exits 0 if it is verified and 1 if it is rejected."""
    with rejecting():
        from auditor.commands.gate.description import verified_lines
        from auditor.signing.alone import folder_of
        from auditor.signing.names import WAIVER

        demands = Demands.of(**given)
        if cert is None:
            note("No --cert was given, so this machine's own certificate is used.")
        if demands.accept_waiver is None and os.path.lexists(folder_of(folder) / WAIVER):
            note(f"{WAIVER} is not checked: it counts only with --accept-waiver.")
        for line in verified_lines(folder, cert, demands):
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
