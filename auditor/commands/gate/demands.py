"""What a release may demand of a report. Apart from `release`, so that `--help` imports little."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Annotated

from auditor.commands.flags import BASE, Flag, Flags


@dataclass(frozen=True, kw_only=True)
class Demands(Flags):
    """Each is checked if it is given. An empty text is given: it may be a variable left unset."""

    require_pass: Annotated[
        bool,
        Flag(
            None,
            "Demand a pass, under no looser policy than the default unless --policy pins it. "
            "Rejects a report on logs or an endpoint, or one dated over five minutes ahead.",
        ),
    ] = False
    model: Annotated[
        str | None,
        Flag(
            "M",
            "Demand that the report is about M's files, an adapter's base included, and that M "
            "holds no other weights. Without it, no weights are checked.",
        ),
    ] = None
    base: Annotated[tuple[str, ...], BASE] = ()
    max_age: Annotated[
        str | timedelta | None,
        Flag("AGE", "Reject an older report, or one from the future: 12h, 30d or 2w."),
    ] = None
    policy: Annotated[
        Path | None,
        Flag("FILE", "Demand exactly these settings, be they looser or stricter than the default."),
    ] = None
    request: Annotated[
        str | None, Flag("ID", "Demand that the report is for this request or case reference.")
    ] = None
    spec: Annotated[
        Path | None, Flag("FILE", "Demand that the report was made from this spec and its records.")
    ] = None
    accept_waiver: Annotated[
        Path | None,
        Flag("CERT", "With --require-pass: let this officer's waiver stand in for a pass."),
    ] = None
