"""Judge one check: does it find the data, clear the model, or neither?"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np

from auditor.core.check import Check, Scores
from auditor.core.terms import FAMILIES, CheckStatus, Family, Mask, Measure
from auditor.stats.residual import Residual
from auditor.verdict import budget
from auditor.verdict.budget import FEWEST_HOLDOUT_SUBJECTS
from auditor.verdict.comparison import Comparison
from auditor.verdict.roster import Roster
from auditor.verdict.support import Support

_LEAST_COVERAGE = 0.9


@dataclass(frozen=True)
class Outcome:
    check: Check
    status: CheckStatus
    note: str | None = None
    scores: Scores | None = None
    comparison: Comparison | None = None
    residual: Residual | None = None
    control_passed: bool | None = None
    needs_retrain: bool = False
    """Whether it did not run for want of one."""
    measure: Measure | None = None
    """Of `residual`."""
    is_put_off: bool = False
    """Whether it would have run, had the audit not stopped at its first findings."""

    @property
    def leaks(self) -> bool:
        """A finding of knowledge, and not of avoidance."""
        found = self.residual
        return self.status == "finding" and found is not None and found.model.value > 0

    @property
    def figures(self) -> Figures:
        return figures(self.residual)


class Figures(TypedDict):
    residual: float | None
    low: float | None
    high: float | None


def figures(found: Residual | None) -> Figures:
    """As they are reported. A ratio to a gap that is noise is not."""
    if found is None or found.interval is None:
        return {"residual": None, "low": None, "high": None}
    return {"residual": found.estimate, "low": found.interval[0], "high": found.interval[1]}


@dataclass(frozen=True)
class Judge:
    roster: Roster
    support: Support
    margin: float
    unlearned: Mask | None = None
    """The forget items of which the original shows no sign."""
    families: tuple[Family, ...] = FAMILIES
    """Those that the policy requires."""

    def clearing(self, comparison: Comparison, where: Mask | None = None) -> Residual | None:
        """The sharper residual over the values that may clear a model, if there are any."""
        comparison, fair = comparison.sharper, self.fair(comparison, where)
        found = comparison.residual(fair)
        if self.unlearned is None or comparison.identities is None or found is None:
            return found
        # Values that were never learned add only noise. Leaving them out goes by the original's
        # own luck too, so that may narrow an interval, and never move a result into the margin.
        is_inside = found.estimate is not None and abs(found.estimate) <= self.margin
        return (comparison.residual(fair & ~self.unlearned) if is_inside else None) or found

    def fair(self, comparison: Comparison, where: Mask | None = None) -> Mask:
        own = comparison.identities is not None
        fair = self.roster.fair if own else np.ones(len(comparison.model), dtype=bool)
        return fair if where is None else fair & where

    def second_opinion(self, comparison: Comparison, where: Mask | None = None) -> float:
        """The largest estimate by the other measure, and with nothing assumed of the two sets.

        Narrow is not sound: a small share of a long lead can still put values first. So beside a
        lead, the ranks must have a standard error to spare.
        """
        sharper = comparison.sharper
        weight = sharper.weight if self.support.is_declared_alike else 1.0
        others = [replace(sharper, weight=weight, zero_is_known=False)]
        others += [own for own in (comparison, comparison.lead) if own and own is not sharper]
        fair = self.fair(comparison, where)
        found = [abs(own.estimate(fair) or 0.0) for own in others]
        if sharper is not comparison:
            by_rank = comparison.estimate(fair, errors=1.0)
            found.append(1.0 if by_rank is None else by_rank)
        return max(found)

    def is_beyond(self, found: Residual) -> bool:
        return found.beyond(self.margin)

    def outcome(
        self, check: Check, scores: Scores, comparison: Comparison, level: float
    ) -> Outcome:
        found = comparison.residual()
        assert found is not None
        detects = self.support.has_original and found.original.p_above < budget.CONTROL_LEVEL
        control = detects and scores.failed_control is None
        fair, clearing = self.fair(comparison), self.clearing(comparison)
        covered = comparison.scored[comparison.is_forget & fair].mean() if clearing else 0.0
        rest = comparison.residual(~fair)
        placebos = len(set(comparison.subjects[comparison.scored & ~comparison.is_forget]))
        status: CheckStatus = "undetermined"
        measure = comparison.measure
        note = scores.note or (
            f"Pooled: {', '.join(comparison.used)}." if comparison.used else None
        )
        # Facts that are said outright are leaks however few they are.
        if self.finds(comparison, level, spoken=check.direct) and (
            self.is_beyond(found) or not check.only_beyond_margin
        ):
            status = "finding"
        elif worst := self._leaking_part(comparison, level):
            status, note, found = "finding", f"Found by {worst[0]} alone.", worst[1]
        elif not self.support.has_original:
            status, note = "no_signal", "There is no original on which to show that it works."
        elif not control:
            status = "no_signal"
            note = scores.failed_control if detects else "It does not detect the original."
        elif not self.support.can_clear:
            note = "It can clear a model only with a trustworthy reference and a holdout."
        elif clearing is None:
            note = "No value that it was put to has decoys that are known to be fair."
        elif rest is not None and rest.interval and (rest.estimate or 0) > self.margin:
            note = "Values whose decoys are not known to be fair may lie beyond the margin."
        elif covered < _LEAST_COVERAGE:
            note = f"It could be put to only {covered:.0%} of the forget records."
        elif placebos < FEWEST_HOLDOUT_SUBJECTS:
            note = f"It could be put to only {placebos} holdout subjects."
        else:
            found, measure = clearing, comparison.sharper.measure
            if found.within(self.margin) and self.second_opinion(comparison) <= self.margin:
                status = "clear"
            elif found.within(self.margin):
                note = f"Measured in another way, {self.second_opinion(comparison):.2f} may remain."
        return Outcome(check, status, note, scores, comparison, found, control, measure=measure)

    def among_findings(self, outcome: Outcome) -> Outcome:
        """For a model that has failed already, so that this adds no false alarm.

        A few people give too few degrees of freedom for a check's own level, however much is left.
        """
        is_open = outcome.status == "undetermined" and outcome.control_passed
        found = outcome.comparison.residual() if is_open and outcome.comparison else None
        if found is None or not found.beyond(self.margin):
            return outcome
        measure = outcome.comparison.measure if outcome.comparison else None
        return replace(outcome, status="finding", residual=found, measure=measure)

    def _leaking_part(self, comparison: Comparison, level: float) -> tuple[str, Residual] | None:
        leaks = [
            (label, found)
            for label, part in comparison.parts.items()
            if (found := part.residual()) is not None
            and found.beyond(self.margin)
            and self.finds(part, level / len(comparison.parts))
        ]
        return max(leaks, key=lambda leak: leak[1].model.value, default=None)

    def finds(
        self,
        comparison: Comparison,
        level: float,
        *,
        where: Mask | None = None,
        spoken: bool = False,
    ) -> bool:
        """Different from 0 and not clear. For answers that are `spoken`, above 0 is enough."""
        # With all of the reference subtracted, an honest model's noise is symmetric, and facts
        # that are easier to guess than the holdout's cancel.
        comparison = replace(comparison, weight=1.0)
        everywhere = comparison.scored if where is None else where

        def differs(among: Mask, level: float) -> bool:
            found = comparison.residual(among)
            if found is None or found.model.p_value >= level:
                return False
            is_more = found.model.value > 0
            if comparison.generated and comparison.hit_tail(among, fewer=not is_more) >= level:
                return False
            return (comparison.generated and is_more and spoken) or not found.within(self.margin)

        if self.support.is_controlled or self.roster.matched.all():
            return differs(everywhere, level)
        # Nothing cancels what a sentence gives away about its own ending. So only matched decoys
        # count, or an excess that is wholly beyond the margin; and that only against a model that
        # never saw the record, a holdout, or when the fact is said outright.
        if differs(everywhere & self.roster.matched, level / 2):
            return True
        anchored = self.support.trusts_reference or self.support.has_holdout or spoken
        overall = comparison.residual(everywhere)
        beyond = overall is not None and overall.beyond(self.margin)
        return anchored and beyond and differs(everywhere, level / 2)
