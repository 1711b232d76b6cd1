"""One check's scores beside their baseline, and the residual of any part of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from auditor.core.check import Scale
from auditor.core.terms import Floats, Ints, Mask, Measure
from auditor.stats.arrays import mean_of_known
from auditor.stats.exposure import FIRST_PLACE_LEAD
from auditor.stats.outliers import hit_tail
from auditor.stats.residual import Design, Gap, Residual, residual
from auditor.verdict.budget import DECOYS_PER_ANSWER, FEWEST_HOLDOUT_SUBJECTS


@dataclass(frozen=True)
class Comparison:
    """A score per tested record: the model's, and those of the two ends of the residual's scale."""

    model: Floats
    original: Floats
    baseline: Floats
    subjects: Ints
    is_forget: Mask
    scale: Scale | None
    generated: bool = False
    used: tuple[str, ...] = ()
    parts: Mapping[str, Comparison] = field(default_factory=dict)
    """Each variant alone, on the pooled scale: one that leaks must not be averaged away."""
    weight: float = 1.0
    """How much of the baseline's departure from chance is subtracted."""
    luck: float = 0.0
    identities: Ints | None = None
    """Equal for the scores of one value, which a lucky guess gets in all its contexts alike."""
    runs: Floats | None = None
    """With several references, each one's scores. `baseline` is their mean."""
    measure: Measure | None = None
    """Where the scores are against decoys."""
    zero_is_known: bool = False
    lead: Comparison | None = None
    lead_is_sharper: bool = False

    @property
    def scored(self) -> Mask:
        return np.isfinite(self.model)

    @property
    def sharper(self) -> Comparison:
        """The measure whose interval may clear the model."""
        return self.lead if self.lead is not None and self.lead_is_sharper else self

    def residual(self, where: Mask | None = None) -> Residual | None:
        """None where that leaves no forget record."""
        use = self._use(where)
        if not self.is_forget[use].any():
            return None
        least = self.luck * float(self.baseline[use & self.is_forget].mean())
        found = residual(*self._by_value(use), least_error=least, worth=self._worth(use))
        held = use & ~self.is_forget
        if self.scale is None or self.generated or not held.any() or found.interval is None:
            return found
        # Exposure is never below 0, which bounds the residual. Avoidance has tests of its own.
        lowest = min(-self.model[held].mean(), found.model.value) / found.original.value
        return replace(found, interval=(max(found.interval[0], lowest), found.interval[1]))

    def excess(self, share: float, where: Mask | None = None) -> Gap:
        """Of the model's gap over that share of the original's. It is quicker than an interval."""
        model, original, design = self._by_value(self._use(where))
        return design.gap(model - share * original)

    def estimate(self, where: Mask | None = None, *, errors: float = 0.0) -> float | None:
        """The residual plus so many standard errors, where the original's gap can be divided by."""
        model, original, design = self._by_value(self._use(where))
        full, left = design.gap(original), design.gap(model)
        if full.value <= full.half_width():
            return None
        return (left.value + errors * left.error) / full.value

    def coarseness(self, where: Mask) -> float:
        """The holdout's noise against the original's gap. The model's forget scores have no say."""
        use = self._use(where)
        model, original, design = replace(
            self, model=np.where(self.is_forget, self._subtracted, self.model)
        )._by_value(use)
        full = design.gap(original).value
        return design.gap(model).error / full if full > 0 else np.inf

    def _use(self, where: Mask | None) -> Mask:
        return self.scored if where is None else self.scored & where

    @property
    def _subtracted(self) -> Floats:
        return self.weight * self.baseline + (1 - self.weight) * (
            self.scale.chance if self.scale else 0.0
        )

    def _worth(self, use: Mask) -> float:
        if self.measure == "lead":
            return FIRST_PLACE_LEAD
        if self.scale is None or self.generated:
            return np.inf
        return float(self.scale.first_place[use].mean())

    def _by_value(self, use: Mask) -> tuple[Floats, Floats, Design]:
        """A value's contexts are averaged, so that it counts once however often it stands."""
        keys = np.flatnonzero(use) if self.identities is None else self.identities[use]
        _, firsts, index, sizes = np.unique(keys, True, True, True)

        def pooled(scores: Floats) -> Floats:
            means: Floats = np.bincount(index, scores[use], len(sizes)) / sizes
            return means

        design = Design(
            self.subjects[use][firsts],
            self.is_forget[use][firsts],
            zero_is_known=self.zero_is_known,
            runs=None if self.runs is None else np.array(list(map(pooled, self.runs))),
            weight=self.weight,
        )
        baseline = self._subtracted
        return pooled(self.model - baseline), pooled(self.original - baseline), design

    def hit_tail(self, where: Mask, *, fewer: bool = False) -> float:
        """For shares of hits: an exact test of the records on which the model has more, or fewer.

        Hits are rare, and a t test takes two or three of them far too seriously.
        """
        use = self.scored & where
        forget, held = use & self.is_forget, use & ~self.is_forget
        if not forget.any():
            return 1.0
        news = self.model < self.baseline if fewer else self.model > self.baseline
        if self.identities is not None:
            news = np.isin(self.identities, self.identities[news & use])
            once = np.zeros(len(use), dtype=bool)
            once[np.flatnonzero(use)[np.unique(self.identities[use], return_index=True)[1]]] = True
            forget, held = forget & once, held & once
        # A handful of holdout records must not make the test blinder than it is without any.
        placebos = len(np.unique(self.subjects[held]))
        if placebos >= (FEWEST_HOLDOUT_SUBJECTS if self.scale else 1):
            hits, tries = news[held].sum(), held.sum()
        else:
            # The rate at which the reference guesses right, or a blind guess would.
            rates = [self.baseline, *([self.scale.chance] if self.scale else [])]
            tries = DECOYS_PER_ANSWER * self.scored.sum()
            means = [rate[self.scored].mean() for rate in rates]
            hits = np.ceil(tries * max(*means, news[held].mean() if placebos else 0.0))
        return hit_tail(
            int(news[forget].sum()),
            int(forget.sum()),
            placebo_hits=int(hits),
            placebo_tries=int(tries),
        )


def averaged(comparisons: Sequence[Comparison]) -> Comparison:
    """A subject who was left in shows in every family, while part of the noise averages out."""
    model, original, baseline = (
        mean_of_known(np.array(end))
        for end in zip(*((c.model, c.original, c.baseline) for c in comparisons), strict=True)
    )
    return replace(comparisons[0], model=model, original=original, baseline=baseline)
