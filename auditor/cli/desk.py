"""`audit desk`: the officer's list of requests."""

from __future__ import annotations

from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from auditor.cli.exits import exiting, note, say


def desk(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Folders to search, at any depth.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="FILE.html", help="The page. Only a desk is overwritten.")
    ],
    cert: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="A certificate that signs reports; by default the local one. May be repeated.",
        ),
    ] = None,
    officer: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="The certificate of an officer whose countersignatures and waivers count. May "
            "be repeated.",
        ),
    ] = None,
    policy: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="An agreed policy that is looser than the default. May be repeated.",
        ),
    ] = None,
) -> None:
    """Verify all reports in some folders, and list their requests on one page, overdue first.

    Exits 0 once the page is written, whatever it lists. To gate a release, use `audit verify`.
    """
    with exiting():
        from auditor.commands.desk.reading import Trust
        from auditor.commands.desk.rows import STATUSES
        from auditor.commands.desk.run import write_desk
        from auditor.report.formats import count
        from auditor.signing.keys import local_cert_path
        from auditor.spec.policy import read_policy

        if not cert:
            note("No --cert was given, so this machine's own certificate is used.")
        trust = Trust(cert or [local_cert_path()], officer or [], [*map(read_policy, policy or [])])
        rows = write_desk(folders, out, trust, datetime.now().astimezone())
        counts = Counter(row.status for row in rows)
        unverified = counts.pop("unverified", 0)
        parts = [f"{number:,} {STATUSES[status].lower()}" for status, number in counts.items()]
        say(f"Wrote {out}: {', '.join([count(counts.total(), 'request'), *parts])}.")
        lines = [line for row in rows for line in row.lines]
        if any(decision.doubt for line in lines for decision in line.entry.decisions):
            note(
                "A countersignature or waiver is not vouched for. It counts only where --officer "
                "names its certificate."
            )
        if unverified:
            note(
                f"{count(unverified, 'folder')} did not verify, and the page says why. If a key "
                "was replaced, give the old certificate too with --cert."
            )
        if any(line.entry.report.is_loose and line.entry.report.bar for line in lines):
            note(
                "A report under a looser policy than the default settles no request. If that "
                "policy was agreed, give its file with --policy."
            )
