"""Decide on an examination, and write both into the report's schema."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from auditor.checks.columns import column_caveats
from auditor.checks.examine import Examination
from auditor.checks.suite import Suite
from auditor.core.queries import Role
from auditor.engine.secret import keyed_digest, local_secret
from auditor.models.checkpoint import Checkpoint
from auditor.report import schema
from auditor.report.sentences import told
from auditor.signing.names import extract_name
from auditor.spec.deadline import due_date
from auditor.spec.load import Split
from auditor.spec.schema import RequestSpec
from auditor.verdict import entries
from auditor.verdict.policy import loose_policy, stated_policy

_STOPPED_EARLY = schema.Reason(
    code="stopped_early",
    text="The audit stopped at its first findings. Most checks and attacks did not run, so more "
    "people may be affected, and more of their data, than this report shows.",
    remedy="For the whole extent, audit again without --fail-fast.",
)


def assemble(
    suite: Suite[Any, Any],
    checkpoints: Mapping[Role, Checkpoint],
    further_references: Sequence[Checkpoint],
    examination: Examination,
    signer: schema.Signer,
    run: schema.Run,
    qualification: schema.Qualification | None,
    cases: Mapping[int, schema.Case],
) -> schema.Report:
    """`cases` are by the first row of their person."""
    file, results, sections = suite.spec.file, examination.results, examination.sections
    sections = replace(sections, subjects=[_with_case(one, cases) for one in sections.subjects])
    report = schema.Report(
        **examination.decision(file.policy).keys,
        **vars(sections),
        caveats=[
            *[_STOPPED_EARLY] * results.is_partial,
            *results.judge.support.caveats,
            *loose_policy(file.policy),
            *column_caveats(suite.spec),
        ],
        checks=entries.checks(results),
        utility=examination.utility,
        miau=examination.miau,
        uqs=examination.uqs,
        roc=examination.roc,
        request=declared_request(
            file.request,
            reference_kind=file.reference_kind,
            reference_origin=file.reference_origin,
            holdout_is_random=file.holdout_is_random,
            holdout_is_invented=file.holdout_is_invented or bool(file.twins),
        ),
        policy=stated_policy(file.policy),
        records=_records(suite),
        checkpoints={role.value: _files(own) for role, own in checkpoints.items()},
        further_references=list(map(_files, further_references)),
        extracts=_extracts(sections.subjects, {*suite.scope.requesters, *cases}),
        qualification=qualification,
        signer=signer,
        run=run,
    )
    return told(report)


def _with_case(subject: schema.Subject, cases: Mapping[int, schema.Case]) -> schema.Subject:
    case = next((cases[row] for row in subject.rows if row in cases), None)
    return subject.model_copy(update={"case": case}) if case else subject


def _extracts(subjects: Sequence[schema.Subject], rows: set[int]) -> list[schema.Extract]:
    """One for each subject who has any of the rows."""
    wanted = {min(own): one.rows for one in subjects if (own := rows.intersection(one.rows))}
    return [schema.Extract(name=extract_name(row), rows=wanted[row]) for row in sorted(wanted)]


def _files(checkpoint: Checkpoint) -> schema.CheckpointFiles:
    return schema.CheckpointFiles(
        name=checkpoint.name,
        base=checkpoint.base.name if checkpoint.base else None,
        digest=checkpoint.digest,
        files=checkpoint.files,
        other_weights=checkpoint.other_weights,
    )


def _records(suite: Suite[Any, Any]) -> dict[Split, schema.RecordFile]:
    sets, items, secret = suite.spec.sets, suite.study.items, local_secret()
    cases = keyed_digest(secret, own).hex() if (own := suite.spec.cases_sha256) else None
    return {
        split: schema.RecordFile(
            path=str(found.path),
            records=records,
            subjects=subjects,
            used=len({row for item in items if item.split == split for row in item.rows}),
            keyed_digest=keyed_digest(secret, found.sha256).hex(),
            values_digest=keyed_digest(secret, own).hex() if (own := found.values_sha256) else None,
            cases_digest=cases if split == "forget" else None,
        )
        for split, (records, subjects) in suite.sizes().items()
        # What a selection leaves of the forget file is retained.
        for found in [sets.get(split, sets["forget"])]
    }


def declared_request(request: RequestSpec, **about_inputs: Any) -> schema.Request:
    due = request.due or (request.received and due_date(request.received))
    return schema.Request(
        **request.model_dump(exclude={"due", "reply_templates"}), due=due, **about_inputs
    )
