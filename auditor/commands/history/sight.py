"""Whether a re-test still sees the model. Finding nothing means little if it does not.

A model that was trained on in another prompt format answers nothing in the old one, and a
classifier whose inputs or classes were changed gets the old inputs wrong. Neither would show data
that has come back. So the model must be seen to know something when it is asked in that way.

To give retained records is to state a quarter of their values, or to keep the policy's
`utility_floor` in an audit that detects its original. A classifier must keep that share of the
accuracy that the request's first model had on its holdout, allowing for classes removed since;
without the holdout, it must get the new request's retained records right.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from auditor.checks.language.recoverability import direct_hits
from auditor.checks.language.study import Study
from auditor.checks.utility import LEAST_ACCURACY
from auditor.commands.audit.audit import Audit
from auditor.commands.history.schema import Reading
from auditor.core.plans import MissingEvidence
from auditor.core.queries import Role
from auditor.report.schema import Report
from auditor.spec.load import Spec
from auditor.spec.records import Record


@dataclass(frozen=True)
class Sight:
    """What the new request's retained records show of the model."""

    works: bool
    answers: bool
    """Whether it gives those that are questions or chats, in the new request's format."""
    labels: frozenset[str]
    """The classes that a classifier has to keep."""
    floor: float

    @classmethod
    def of(cls, audit: Audit, own: Report) -> Sight:
        utility, study = own.utility, audit.suite.study
        # A model that seldom states even what it knows is seen by the checks that see its original.
        works = utility.status == "intact" and any(
            check.control_passed for check in own.checks if check.deciding
        )
        if utility.measure == "answer_accuracy":
            works |= utility.scores["model"] >= LEAST_ACCURACY
        floor = own.policy.utility_floor
        if not isinstance(study, Study):
            return cls(works, False, frozenset(i.record.answer for i in study.retained), floor)
        asked = [item for item in study.retained if has_prompts([item.record])]
        answers = works and bool(asked)
        if 0 < len(asked) < len(study.retained):
            with audit.engine() as engine:
                try:
                    hits = engine.resolve(direct_hits(study, asked, Role.MODEL))
                    answers = bool(hits.mean() >= LEAST_ACCURACY)
                except MissingEvidence:
                    answers = False
        return cls(works or answers, answers, frozenset(), floor)

    def covers(self, spec: Spec, reading: Reading, accuracy_before: float | None) -> bool:
        """`spec` and `reading` are a re-test's, which was also run in the new request's format."""
        if not spec.is_labelled:
            return self.answers if has_prompts(spec.sets["forget"].records) else self.works
        if reading.holdout_accuracy is None or accuracy_before is None:
            return self.works
        # Later requests may have removed some of the holdout's classes.
        kept = [record.answer in self.labels for record in spec.sets["holdout"].records]
        share = sum(kept) / len(kept) or 1.0
        return reading.holdout_accuracy >= self.floor * share * accuracy_before


def has_prompts(records: Iterable[Record]) -> bool:
    return any(record.conversation for record in records)
