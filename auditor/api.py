"""The Python interface. Heavy imports wait until a function is called."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from auditor.core.errors import InputError

if TYPE_CHECKING:
    from torch.nn import Module

    from auditor.core.terms import Depth
    from auditor.report.schema import Report

PathLike = str | os.PathLike[str]


def audit(
    *,
    spec: PathLike,
    out: PathLike,
    model: PathLike | Module | None = None,
    original: PathLike | Module | None = None,
    reference: PathLike | Module | Sequence[PathLike] | None = None,
    base: PathLike | Sequence[PathLike] = (),
    key: PathLike | None = None,
    cert: PathLike | None = None,
    timestamp_url: str | None = None,
    cache_dir: PathLike | None = None,
    trust_remote_code: bool = False,
    depth: Depth = "standard",
    subjects: Sequence[str] = (),
    policy: PathLike | None = None,
    send_records_to: str | None = None,
    tag_version: bool = False,
    device: str = "auto",
    dtype: str = "auto",
    ray: str | None = None,
    workers: int | None = None,
    evidence: PathLike | None = None,
    fail_fast: bool = False,
) -> Report:
    """Audit a model as the `audit` command does, and write the signed report into `out`.

    A classifier may be given as a `torch.nn.Module`, which is copied and left as it is.
    `reference` may be a list of retrains, of which the first is the report's.
    The result's attributes are the keys of `report.json`. Raises `InputError` for bad input.
    """
    given = {name: value for name, value in locals().items() if name != "spec"}
    from auditor.commands.audit.options import Options
    from auditor.commands.audit.run import run_audit
    from auditor.engine.local import Silent
    from auditor.signing.folder import claimed
    from auditor.spec.load import load_spec

    options = Options.of(**given)
    with claimed(options.out):
        return run_audit(load_spec(Path(spec), policy=options.policy), options, Silent())


def verify(
    folder: PathLike,
    *,
    cert: PathLike | None = None,
    model: PathLike | None = None,
    base: PathLike | Sequence[PathLike] = (),
    require_pass: bool = False,
    max_age: str | timedelta | None = None,
    policy: PathLike | None = None,
    request: str | None = None,
    spec: PathLike | None = None,
    accept_waiver: PathLike | None = None,
) -> Report:
    """Return the report in `folder` if `audit verify` accepts it with these options.

    `folder` may also be the report's PDF alone.
    Without `cert`, this machine's own certificate is used. Raises `AuditError` otherwise.
    """
    given = {name: value for name, value in locals().items() if name not in ("folder", "cert")}
    from auditor.commands.gate.demands import Demands
    from auditor.commands.gate.release import check_release

    if not isinstance(model, str | os.PathLike | None):
        raise InputError("Only files can be verified. Save the module with a factory; audit that.")
    pinned = None if cert is None else Path(cert)
    return check_release(Path(folder), pinned, Demands.of(**given)).verified.report
