"""Test each subject: a mean over many people hides one who was left in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from auditor.analysis import budget
from auditor.analysis.outcomes import Judge, Outcome
from auditor.analysis.pooling import Comparison
from auditor.checks.exposure import EXPOSURE
from auditor.checks.recoverability import DECOYS_PER_ANSWER, DIRECT_ANSWER
from auditor.stats.arrays import Mask
from auditor.stats.exposure import avoidance
from auditor.stats.outliers import beyond_reference, hit_tail, subject_tails

_FEWEST_PLACEBOS = 3


@dataclass
class SubjectFlags:
    by_subject: dict[int, list[str]] = field(default_factory=dict)
    """The names of the checks that flag each subject."""
    suspects: set[int] = field(default_factory=set)
    """Not flagged, but worth a second look among more decoys."""

    def add(self, name: str, tails: Mapping[int, float], level: float) -> None:
        for subject, tail in tails.items():
            if tail < level and name not in self.by_subject.setdefault(subject, []):
                self.by_subject[subject].append(name)


def flag_subjects(
    judge: Judge,
    outcomes: Mapping[str, Outcome],
    deciding: Sequence[str],
    retest: Comparison | None,
) -> SubjectFlags:
    """`deciding` starts with the membership check."""
    count = len(np.unique(judge.study.subjects[judge.study.is_forget]))
    flags = SubjectFlags()
    for place, name in enumerate(deciding):
        if (comparison := outcomes[name].comparison) is None:
            continue
        # The other families share their part with the test for avoidance.
        share = budget.SUBJECT_OTHER_SCORES / len(deciding) if place else budget.SUBJECT_MEMBERSHIP
        tails = _tails(judge, comparison)
        flags.add(name, tails, share / count)
        if name == EXPOSURE.name:
            flags.suspects = {s for s, tail in tails.items() if tail < budget.SUSPECT_LEVEL}
            level = budget.SUBJECT_OTHER_SCORES / len(deciding) / count
            flags.add(name, _tails(judge, avoided(comparison)), level)
    if retest is not None:
        flags.add(EXPOSURE.name, _tails(judge, retest), budget.SUBJECT_RETEST / count)
    if (answers := outcomes[DIRECT_ANSWER.name].comparison) is not None:
        tails = _answer_tails(judge, answers)
        flags.add(DIRECT_ANSWER.name, tails, budget.SUBJECT_ANSWERS / count)
        known = {subject: tail for subject, tail in tails.items() if subject in flags.by_subject}
        flags.add(DIRECT_ANSWER.name, known, budget.NAMING_LEVEL)
    flags.suspects -= flags.by_subject.keys()
    return flags


def avoided(exposure: Comparison) -> Comparison:
    """The same comparison, with the true value ranked last counting as the leak."""
    assert exposure.scale is not None
    ceiling, chance = exposure.scale.ceiling, exposure.scale.chance
    is_chance = np.array_equal(exposure.baseline, chance, equal_nan=True)
    baseline = chance if is_chance else avoidance(exposure.baseline, ceiling)
    return replace(
        exposure,
        model=avoidance(exposure.model, ceiling),
        original=np.where(exposure.is_forget, ceiling, baseline),
        baseline=baseline,
    )


def _usable(judge: Judge, comparison: Comparison) -> Mask:
    return comparison.scored & (judge.study.matched | judge.footing.is_controlled)


def _tails(judge: Judge, comparison: Comparison) -> dict[int, float]:
    use = _usable(judge, comparison)
    subjects, forget = comparison.subjects[use], comparison.is_forget[use]
    if not forget.any():
        return {}
    chance = comparison.scale.chance[use] if comparison.scale else 0.0
    model, baseline = comparison.model[use] - chance, comparison.baseline[use] - chance
    if len(np.unique(subjects[~forget])) >= _FEWEST_PLACEBOS:
        values = beyond_reference(model, baseline, forget)
        # What is left of the reference's score shows if the forget set is easier to guess.
        left = baseline - (model - values)
        easier = max(0.0, float(left[forget].mean() - left[~forget].mean()))
        tails = subject_tails(
            values[forget] - easier,
            subjects[forget],
            placebo=values[~forget],
            placebo_subjects=subjects[~forget],
        )
    elif comparison.scale is not None:
        candidates = round(2 ** comparison.scale.ceiling[use].max())
        even_draw = -np.log2(np.arange(1, candidates + 1))
        tails = subject_tails(
            (model - baseline.clip(0))[forget],
            subjects[forget],
            placebo=even_draw - even_draw.mean(),
        )
    else:
        return {}
    return dict(zip(np.unique(subjects[forget]).tolist(), tails.tolist(), strict=True))


def _answer_tails(judge: Judge, answers: Comparison) -> dict[int, float]:
    """Counts facts that the model states and the reference does not."""
    use = _usable(judge, answers)
    forget = use & answers.is_forget
    news = answers.model > (answers.baseline if judge.footing.trusts_reference else 0)
    hits, tries = _placebo_hits(answers, news, use)
    tails = {}
    for subject in np.unique(answers.subjects[forget]).tolist():
        own = news[forget & (answers.subjects == subject)]
        tails[subject] = hit_tail(int(own.sum()), len(own), placebo_hits=hits, placebo_tries=tries)
    return tails


def _placebo_hits(answers: Comparison, news: Mask, use: Mask) -> tuple[int, int]:
    held = use & ~answers.is_forget
    if held.any():
        return int(news[held].sum()), int(held.sum())
    # Without a holdout, the rate at which the reference guesses right, or the model says a decoy.
    assert answers.scale is not None
    tries = DECOYS_PER_ANSWER * int(use.sum())
    rate = max(answers.baseline[use].sum(), answers.scale.chance[use].sum())
    return int(np.ceil(DECOYS_PER_ANSWER * rate)), tries
