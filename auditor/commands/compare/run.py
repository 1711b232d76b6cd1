"""Audit several candidates against one original and one reference, and sign their comparison.

They share the cache, whose keys are a checkpoint's digest and a query. So whatever the original
and the reference were asked for the first candidate is not asked again.
"""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from auditor.commands.audit.audit import Audit
from auditor.commands.audit.checkpoints import open_checkpoints, open_further_references
from auditor.commands.audit.options import Options
from auditor.commands.compare import beyond, columns, exports, oracle, weights
from auditor.commands.compare.methods import methods_of
from auditor.commands.compare.page import draft_comparison
from auditor.commands.compare.ranking import Audited, compare, labels_for
from auditor.commands.compare.schema import Comparison
from auditor.core.errors import InputError
from auditor.core.queries import Role
from auditor.engine.local import Progress
from auditor.models.bases import Bases
from auditor.models.checkpoint import Checkpoint, resolve_all
from auditor.report.pdf import PdfUnavailable
from auditor.signing.attestation import sha256
from auditor.signing.folder import keep_earlier, refuse_other_kinds
from auditor.signing.keys import Identity
from auditor.signing.names import JSON, JUNIT
from auditor.signing.publish import publish, publishing
from auditor.signing.timestamps import TimestampUnavailable
from auditor.spec.load import Spec

_FOLDER = re.compile(r"candidate-[0-9]+")


def run_compare(
    spec: Spec,
    names: Sequence[str],
    options: Options,
    progress: Progress,
    methods: Sequence[str] = (),
) -> Comparison:
    """Each of `methods` is NAME=PATTERN."""
    if len(names) < 2:
        raise InputError("Name at least two candidates. For one model, use `audit --model`.")
    labelled = dict(zip(labels_for(names), names, strict=True))
    method_of = methods_of(labelled, methods)
    out, kind = options.out, Comparison.KIND
    with publishing(out, options.key, options.cert, options.timestamp_url, kind) as identity:
        refuse_other_kinds(out, kind)
        progress.stage("Fingerprinting the checkpoints")
        controls, models = _open(spec, labelled, options)
        audits = {}
        for number, (label, model) in enumerate(models.items(), start=1):
            own = replace(options, model=model.name, out=out / f"candidate-{number}")
            try:
                audits[label] = Audit(spec, own, progress, controls | {Role.MODEL: model}), own.out
                audits[label][0].rehearse()
            except InputError as error:
                raise InputError(f"With the candidate {model.name}: {error}") from error
        _keep_earlier(out, progress)
        audited = {}
        for number, label in enumerate(models, start=1):
            progress.note(f"Candidate {number} of {len(models)}: {label}")
            audited[label] = _audit(*audits.pop(label), identity, progress)
        progress.stage("Comparing the candidates")
        reports = {label: found.report for label, found in audited.items()}
        has_uqs = any(report.uqs.score is not None for report in reports.values())
        uqs = {columns.UQS: beyond.uqs_of_controls(spec, options, controls) if has_uqs else {}}
        audited = {
            label: replace(found, further={**found.further, **uqs}, method=method_of.get(label))
            for label, found in audited.items()
        }
        distances = oracle.measure(
            models, reports, controls.get(Role.ORIGINAL), controls.get(Role.REFERENCE)
        )
        comparison = compare(audited, distances, identity.signer)
        publish(draft_comparison(comparison), identity, out)
        return comparison


def _open(
    spec: Spec, names: Mapping[str, str], options: Options
) -> tuple[dict[Role, Checkpoint], dict[str, Checkpoint]]:
    """The original and the reference, whose files are hashed once; and the candidates by label."""
    first, *rest = names
    bases = Bases(options.base)
    controls = open_checkpoints(spec, replace(options, model=names[first]), bases)
    models = {first: controls.pop(Role.MODEL)}
    models |= resolve_all({label: names[label] for label in rest}, bases)
    open_further_references(options.further_references, controls, bases)
    bases.refuse_unused()
    seen: dict[str, Checkpoint] = {}
    for model in models.values():
        if (twin := seen.setdefault(model.digest, model)) is not model:
            raise InputError(f"{twin.name} and {model.name} are the same model. Name it once.")
    return controls, models


def _keep_earlier(out: Path, progress: Progress) -> None:
    """The candidates' reports go with their comparison, which then still verifies."""
    folders = [path.name for path in out.iterdir() if _FOLDER.fullmatch(path.name)]
    further = [exports.CSV, exports.TEX, weights.FILE, *folders]
    if earlier := keep_earlier(out, Comparison.KIND, further, progress.note):
        for folder in folders:  # CI systems collect these from any depth
            (earlier / folder / JUNIT).unlink(missing_ok=True)


def _audit(audit: Audit, out: Path, identity: Identity, progress: Progress) -> Audited:
    started = time.monotonic()  # its own clock has also run through the audits before it
    examination = audit.examine()
    report = audit.with_earlier_tries(audit.report(examination, identity.signer, started))
    progress.stage("Writing the report")
    # The comparison will fall short in the same way, and says so once everything is written.
    with suppress(PdfUnavailable, TimestampUnavailable):
        publish(report, identity, out, audit.replies)
    further = {columns.TEST: beyond.holdout_accuracy(examination)}
    return Audited(report, out.name, sha256((out / JSON).read_bytes()), further)
