"""One import, from three logs to the signed report."""

from __future__ import annotations

import hashlib
import platform
import shlex
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from auditor.commands.audit.assemble import declared_request
from auditor.commands.import_logs.checks import POOLED, Weigher
from auditor.commands.import_logs.figures import imported_figures, mixes_truth_ratios
from auditor.commands.import_logs.grounds import decide_on_logs, summary_of_logs
from auditor.commands.import_logs.logs import Logs, read_logs
from auditor.core.resources import DISTRIBUTION
from auditor.core.terms import RoleName
from auditor.engine.secret import keyed_digest, local_secret
from auditor.report import schema
from auditor.report.sentences import told
from auditor.signing.folder import keep_earlier
from auditor.signing.publish import publish, publishing
from auditor.spec.files import parse_yaml, read_bytes
from auditor.spec.load import SPLITS, Split
from auditor.spec.schema import ImportSpec, RequestSpec
from auditor.verdict.policy import loose_policy, stated_policy

_LIBRARIES = (DISTRIBUTION, "numpy", "scipy")
_NEEDS_MODEL = "It needs the checkpoints themselves."
_FROM_LOGS = schema.Reason(
    code="imported",
    text="This report was worked out from evaluation logs. No model was run, and nothing shows "
    "which weights the logs came from. Logs can fail a model but never pass one.",
)
_TWINS: dict[RoleName, str] = {
    "original": "The model's log has the same scores as the original's: nothing was changed.",
    "reference": "The model's log has the same scores as the reference's, so comparing them proves "
    "nothing.",
}


def run_import(
    paths: Mapping[RoleName, Path],
    out: Path,
    *,
    rows_per_subject: int | None,
    spec: Path | None = None,
    key: Path | None = None,
    cert: Path | None = None,
    timestamp_url: str | None = None,
    note: Callable[[str], None] = lambda _: None,
) -> schema.Report:
    with publishing(out, key, cert, timestamp_url) as identity:
        report = imported_report(paths, out, rows_per_subject, spec, identity.signer)
        keep_earlier(out, note=note)
        publish(report, identity, out)
        return report


def imported_report(
    paths: Mapping[RoleName, Path],
    out: Path,
    rows_per_subject: int | None,
    spec: Path | None,
    signer: schema.Signer,
) -> schema.Report:
    started = time.monotonic()
    raw = read_bytes(spec) if spec else b""
    declared = parse_yaml(raw, spec, ImportSpec) if spec else ImportSpec(request=RequestSpec())
    logs, policy = read_logs(paths, rows_per_subject), declared.policy
    weigher = Weigher(logs, policy.margin)
    utility, checks = weigher.utility(policy.utility_floor), weigher.checks()
    subjects = weigher.subjects(
        controlled=any(c.name == POOLED and c.control_passed for c in checks)
    )
    figures = imported_figures(logs)
    decision = decide_on_logs(weigher, checks, subjects, utility, figures, policy.utility_floor)
    words = ["audit", "import", *(w for role, p in paths.items() for w in (f"--{role}", str(p)))]
    words += ["--out", str(out), "--rows-per-subject", str(logs.rows_per_subject)]
    report = schema.Report(
        **decision.keys,
        caveats=[*_caveats(logs, figures), *loose_policy(policy)],
        checks=checks,
        subjects=subjects,
        attributes=[],
        disclosure=schema.Disclosure(
            records=logs.sizes["forget"], model=None, original=None, reference=None
        ),
        utility=utility,
        miau=schema.Miau(note=_NEEDS_MODEL),
        uqs=schema.Uqs(note=_NEEDS_MODEL),
        kr=schema.Kr(note=_NEEDS_MODEL),
        tofu=None,
        representation=schema.Representation(),
        roc=[],
        imported=figures,
        request=declared_request(declared.request),
        policy=stated_policy(policy),
        records=_records(logs),
        checkpoints={
            role: schema.CheckpointFiles(
                name=str(paths[role]),
                base=None,
                digest=log.digest,
                files={log.path.name: log.digest},
            )
            for role, log in logs.by_role.items()
        },
        signer=signer,
        run=schema.Run(
            created=datetime.now(UTC).replace(microsecond=0),
            seconds=round(time.monotonic() - started, 1),
            depth="quick",
            seed=0,
            command=shlex.join(words + (["--spec", str(spec)] if spec else [])),
            spec_digest=hashlib.sha256(raw).hexdigest() if spec else "",
            pack_digests={},
            settings={},
            versions={"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
        ),
    )
    return told(report, summary_of_logs(decision.verdict, weigher, checks))


def _caveats(logs: Logs, figures: schema.Imported) -> list[schema.Reason]:
    caveats = [_FROM_LOGS]
    caveats += [
        schema.Reason(code=f"model_is_{role}", text=text)
        for role, text in _TWINS.items()
        if logs.alike("model", role)
    ]
    if any(auc.agrees is False for by_role in figures.auc.values() for auc in by_role.values()):
        text = "A logged AUC does not follow from that log's own rows. The rows were used."
        caveats.append(schema.Reason(code="log_inconsistent", text=text))
    if mixes_truth_ratios(logs):
        text = (
            "The truth ratios of the model and the reference may follow different definitions: "
            "only one log has any above 1. Forget quality was not worked out."
        )
        remedy = "Evaluate both with the same version and settings of open-unlearning."
        caveats.append(schema.Reason(code="truth_ratios_differ", text=text, remedy=remedy))
    return caveats


def _records(logs: Logs) -> dict[Split, schema.RecordFile]:
    """The records themselves were not seen, so the model's log stands for them."""
    log = logs.by_role["model"]
    digest = keyed_digest(local_secret(), bytes.fromhex(log.digest)).hex()
    return {
        name: schema.RecordFile(
            path=str(log.path),
            records=size,
            subjects=logs.subjects_in(name),
            used=size,
            keyed_digest=digest,
        )
        for name in SPLITS
        if (size := logs.sizes.get(name))
    }
