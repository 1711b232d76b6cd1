"""Put a suite's queries to the engine, and weigh what comes back. It serves every kind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from auditor.checks.attempts import Absent, present
from auditor.checks.reading import read
from auditor.checks.references import with_further_references
from auditor.checks.suite import Sections, Suite
from auditor.core.check import Check
from auditor.engine.local import Engine
from auditor.report.schema import Miau, Roc, Uqs, Utility
from auditor.spec.policy import PolicySpec
from auditor.verdict.decision import Decision
from auditor.verdict.reasons import Published, decide_on
from auditor.verdict.results import Results
from auditor.verdict.settling import is_settled

_NO_RETRAIN = "This score assumes that the reference is an independent retrain; here it is not."
_HALVED = "Each wording was tried on half of the values, and the audit stopped there."


@dataclass(frozen=True, kw_only=True)
class Examination:
    results: Results
    utility: Utility
    miau: Miau
    uqs: Uqs
    roc: list[Roc]
    sections: Sections

    def decision(self, policy: PolicySpec) -> Decision:
        scores = Published(miau=self.miau.score, uqs=self.uqs.score)
        return decide_on(self.results, self.utility, policy, scores)


def examine(suite: Suite[Any, Any], engine: Engine, *, fail_fast: bool = False) -> Examination:
    policy = suite.spec.file.policy
    if fail_fast and (part := suite.first_part(engine.resolve)):
        early = _examine(part, engine)
        if early.decision(policy).findings:
            return early
        engine.progress.note("The first checks found nothing, so all the others run too.")
    suite.rehearse(engine.resolve)
    halved = suite.halvable
    while halved:
        early = _examine(suite.halved(halved), engine)
        passes = early.decision(policy).verdict == "consistent_with_erasure"
        settled = [check for check in halved if passes and is_settled(early.results, check.name)]
        if settled == halved:
            return _noted(early, settled)
        halved = settled
        engine.progress.note("Half of the wordings left it open, so more are tried.")
    return _examine(suite, engine)


def _noted(examination: Examination, halved: Sequence[Check]) -> Examination:
    outcomes = dict(examination.results.outcomes)
    for own in (outcomes[check.name] for check in halved):
        outcomes[own.check.name] = replace(own, note=f"{own.note or ''} {_HALVED}".strip())
    return replace(examination, results=replace(examination.results, outcomes=outcomes))


def _examine(suite: Suite[Any, Any], engine: Engine) -> Examination:
    plans, file = suite.plans, suite.spec.file
    evidence = engine.run(plans.needs)
    engine.progress.stage("Weighing the evidence")
    reading = read(suite, evidence, engine.checkpoints)
    reading = with_further_references(suite, engine, evidence, reading)
    metrics = {name: attempt.read(evidence) for name, attempt in plans.metrics.items()}
    retained = metrics["retained"]
    results = suite.results(*reading, engine.resolve)
    support = results.judge.support
    miau: Miau = present(metrics["miau"], lambda why: Miau(note=why))
    uqs: Uqs = present(metrics["uqs"], lambda why: Uqs(note=why))
    if support.reference_is_base or not support.trusts_reference:
        miau = miau.model_copy(update={"note": miau.note or _NO_RETRAIN})
        uqs = uqs.model_copy(update={"note": uqs.note or _NO_RETRAIN})
    floor = file.policy.utility_floor
    utility = (
        Utility(status="not_run", note=retained.why)
        if isinstance(retained, Absent)
        else retained.utility(floor, reference_is_base=support.reference_is_base)
    )
    results = replace(results, is_intact=utility.status == "intact")
    return Examination(
        results=results,
        utility=utility,
        miau=miau,
        uqs=uqs,
        roc=present(metrics["roc"], lambda _: []),
        sections=suite.sections(results, metrics),
    )
