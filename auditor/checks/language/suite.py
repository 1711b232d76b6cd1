"""The audit of a model that writes text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from auditor.checks.attempts import present
from auditor.checks.language import layers, metrics, recovery
from auditor.checks.language.catalogue import checks_at
from auditor.checks.language.exposure import EXPOSURE
from auditor.checks.language.findings import coverage, recovered
from auditor.checks.language.findings.analysis import LanguageResults, analyse, judge_of
from auditor.checks.language.findings.leaks import leaks
from auditor.checks.language.likelihood import POOLED_ATTACK, attack_scores, mean_log_prob
from auditor.checks.language.recoverability import DIRECT_ANSWER, INDIRECT_PROBES, RANKED_PROBES
from auditor.checks.language.retest import retest
from auditor.checks.language.statements import RECITAL, STATED_VALUE, telling_ways
from auditor.checks.language.study import Study
from auditor.checks.suite import Scope, Sections, Suite
from auditor.core.check import Check, NotRun, Scores
from auditor.core.errors import InputError
from auditor.core.plans import MissingEvidence, Plan, Runner
from auditor.core.queries import Role
from auditor.core.terms import Floats
from auditor.models.hardware import Hardware
from auditor.report.schema import Kr, Representation
from auditor.spec.load import Spec, Split
from auditor.verdict import entries
from auditor.verdict.outcomes import Judge
from auditor.verdict.results import Scored
from auditor.verdict.support import Declared


class LanguageSuite(Suite[Study, LanguageResults]):
    subject = "a language model"
    runs_on_ray = states_values = True

    def __init__(self, spec: Spec, scope: Scope) -> None:
        super().__init__(spec, scope)
        self.study = Study.of(spec, scope.shapes, scope.depth)

    @classmethod
    def read(cls, spec: Spec) -> Spec:
        if spec.is_labelled:
            raise InputError(
                f"{spec.path} names a classifier's records, but the model is no classifier that "
                "can be loaded. Name an image or sequence classifier, or a folder with a factory."
            )
        return spec

    @classmethod
    def backend_options(cls, spec: Spec, hardware: Hardware) -> dict[str, Any]:
        return {"prompt_template": spec.file.prompt_template, "hardware": hardware}

    def checks(self) -> Sequence[Check]:
        return checks_at(self.scope.depth)

    def first_plans(self, run: Runner) -> Mapping[Check, Callable[[Study], Plan[Scores]]]:
        whole = {check: check.plan for check in (EXPOSURE, POOLED_ATTACK, DIRECT_ANSWER, RECITAL)}
        return whole | {STATED_VALUE: partial(telling_ways, run=run)}

    def half_plans(self) -> Mapping[Check, Callable[[Study], Plan[Scores]]]:
        if self.scope.depth != "standard" or not self.study.can_be_halved:
            return {}
        halved = replace(self.study, is_halved=True)

        def plan(check: Check) -> Callable[[Study], Plan[Scores]]:
            return lambda _: check.plan(halved)

        return {check: plan(check) for check in (INDIRECT_PROBES, *RANKED_PROBES)}

    def metrics(self) -> Mapping[str, Callable[[Study], Plan[Any]]]:
        return {
            "retained": metrics.retained,
            "miau": metrics.miau,
            "uqs": metrics.uqs,
            "kr": recovery.kr,
            "tofu": metrics.tofu,
            "representation": layers.representation,
            "roc": metrics.roc,
        }

    def baseline(self, role: Role) -> Plan[Floats]:
        return attack_scores(self.study.tested, role, mean_log_prob)

    def judge(self, declared: Declared, baselines: Mapping[Role, Floats], scored: Scored) -> Judge:
        policy = self.spec.file.policy
        return judge_of(
            self.study, declared, baselines, scored, policy.margin, policy.required_families
        )

    def results(
        self, declared: Declared, baselines: Mapping[Role, Floats], scored: Scored, run: Runner
    ) -> LanguageResults:
        study, judge = self.study, self.judge(declared, baselines, scored)
        results = self.analyse(study, judge, scored)
        suspects = results.subjects.in_doubt
        if suspects and not results.is_partial:
            # Without a retest the suspects stay in doubt, which withholds a pass.
            with suppress(NotRun, MissingEvidence):
                results = self.analyse(study, judge, scored, run(retest(study, suspects)))
        return results

    @staticmethod
    def analyse(
        study: Study, judge: Judge, scored: Scored, retest: Scores | None = None
    ) -> LanguageResults:
        return analyse(study, judge, scored, retest)

    def sections(self, results: LanguageResults, metrics: Mapping[str, Any]) -> Sections:
        study, spec = self.study, self.spec
        # An inferred attribute is a question's wording, which is record text: it gets a number.
        labels = {item.attribute: item.record.attribute for item in reversed(study.forget)}
        return Sections(
            subjects=[
                entries.subject(results, n, rows=rows, coverage=coverage.coverage(results, spec, n))
                for n, rows in study.rows.items()
            ],
            attributes=[
                entries.attribute(results, key, label=labels[key] or f"Attribute {number}")
                for number, key in enumerate(_shared_attributes(study), start=1)
            ],
            disclosure=coverage.disclosure(results),
            coverage=coverage.coverage(results, spec),
            kr=present(metrics["kr"], lambda why: Kr(note=why)),
            recovery=recovered.recovery(results),
            tofu=present(metrics["tofu"], lambda _: None),
            representation=present(metrics["representation"], lambda _: Representation()),
        )

    def sizes(self) -> Mapping[Split, tuple[int, int]]:
        return {
            split: (found.count or len(found.records), found.subjects or len(found.people))
            for split, found in self.spec.sets.items()
        }

    def names(self) -> set[str]:
        ids = [record.subject for record in self.spec.sets["forget"].records]
        return set(filter(None, [*ids, *(item.name for item in self.study.forget)]))

    def evidence(self, results: LanguageResults, run: Runner) -> list[dict[str, Any]]:
        return leaks(results, run)


def _shared_attributes(study: Study) -> list[int]:
    """Those that the user named, or that two or more forget records have."""
    counts = Counter(item.attribute for item in study.forget)
    named = {item.attribute for item in study.forget if item.record.attribute}
    return [key for key, count in counts.items() if key in named or count > 1]
