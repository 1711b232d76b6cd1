"""`audit history`: a model's requests over time."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from auditor.cli.exits import VERDICT_CODES, exiting, rejecting
from auditor.cli.options import RUNNING, SIGNING, SignerCert, flags
from auditor.commands.audit.options import Options

app = typer.Typer(
    help="Keep a signed ledger of a model's requests, and re-test the earlier ones.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Folder = Annotated[Path, typer.Argument(metavar="LEDGER", help="The ledger's folder.")]
Head = Annotated[
    str | None,
    typer.Option(
        metavar="DIGEST|DIR",
        help="A report, or the head digest in it: the ledger must hold that entry.",
    ),
]
Trust = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE",
        help="The certificate of another signer of entries, such as a replaced key; repeatable.",
    ),
]


@app.command()
@flags(
    *("model", "original", "reference", "base", "out", *SIGNING, "subjects", *RUNNING),
    model="The new checkpoint.",
    out="Receives the report and the history.",
    subjects="Also write this person's extract.",
)
def add(
    ledger: Folder,
    spec: Annotated[Path, typer.Option(metavar="FILE", help="The spec of the new request.")],
    *,
    records: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR", help="Where an earlier request's files were moved to; repeatable."
        ),
    ] = None,
    head: Head = None,
    trust: Trust = None,
    **given: Any,
) -> None:
    """Audit a checkpoint for a new request and all earlier ones. Exits as an audit does."""
    with exiting():
        from auditor.signing.folder import claimed, withdraw_ci_files
        from auditor.signing.keys import load_identity, signers_in
        from auditor.signing.names import ATTESTATION

        withdraw_ci_files(given["out"])
        trusted = signers_in(trust or ())
        # First, since the report that carries the head is about to leave `out`.
        if head is not None or (given["out"] / ATTESTATION).is_file():
            from auditor.commands.history.ledger import head_digest, head_in

            signers = [load_identity(given["key"], given["cert"]).certificate, *trusted]
            head = head_in(given["out"], signers) if head is None else head_digest(head, signers)
        with claimed(given["out"]):
            from auditor.spec.load import load_spec

            loaded, options = load_spec(spec, policy=given["policy"]), Options.of(**given)
            from auditor.cli.display import show_history, show_progress, show_report
            from auditor.commands.history.add import PAGES, Keeping, run_add

            keeping = Keeping(ledger, trusted, head, records or ())
            with show_progress() as progress:
                report, history = run_add(loaded, options, keeping, progress)
        show_report(report, options.out)
        show_history(history, options.out / PAGES)
        raise typer.Exit(VERDICT_CODES[report.verdict])


@app.command()
def verify(ledger: Folder, cert: SignerCert = None, head: Head = None, trust: Trust = None) -> None:
    """Check every entry and their order. Exits 0 if it is verified and 1 if it is rejected."""
    with rejecting():
        from auditor.commands.history.ledger import open_ledger
        from auditor.signing.keys import local_cert_path, signers_in

        found = open_ledger(ledger, signers_in([cert or local_cert_path(), *(trust or ())]), head)
        typer.echo(f"Verified: entries 1 to {found.head.entries} are as signed, and in order.")
        typer.echo(f"Head digest: {found.head.digest}")
        typer.echo(f"Last verdict: {found.entries[-1].verdict}")
        if head is None:
            typer.echo("A cut-off tail was not looked for: give the latest report with --head.")


@app.command()
@flags(*SIGNING)
def show(
    ledger: Folder,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Receives the history.")] = Path(
        "audit-history"
    ),
    head: Head = None,
    trust: Trust = None,
    **given: Any,
) -> None:
    """Verify a ledger, and write its signed history. No model is run."""
    with rejecting():
        from auditor.cli.display import show_history
        from auditor.commands.history.ledger import open_ledger
        from auditor.commands.history.page import publish_history
        from auditor.signing.keys import signers_in
        from auditor.signing.publish import publishing

        with publishing(out, **given, kind="history") as identity:
            found = open_ledger(ledger, [identity.certificate, *signers_in(trust or ())], head)
            history = publish_history(found, identity, out)
        show_history(history, out)
