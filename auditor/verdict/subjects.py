"""Test each subject: a mean over many people hides one who was left in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from auditor.core.check import Scale
from auditor.core.terms import Floats, Ints, Mask
from auditor.stats.exposure import avoidance
from auditor.stats.outliers import beyond_reference, subject_tails
from auditor.verdict import budget
from auditor.verdict.bounds import beyond_margin, bound
from auditor.verdict.comparison import Comparison, averaged
from auditor.verdict.outcomes import Judge, Outcome

_FEWEST_PLACEBOS = 3


@dataclass
class SubjectFlags:
    by_subject: dict[int, list[str]] = field(default_factory=dict)
    """The names of the checks that flag each subject."""
    suspects: set[int] = field(default_factory=set)
    """Not flagged, but too unusual to pass. They are retested among more decoys."""
    beyond: set[int] = field(default_factory=set)
    """Not flagged, but their own interval lies beyond the margin. They are retested too."""

    @property
    def in_doubt(self) -> set[int]:
        return self.suspects | self.beyond

    def add(self, name: str, tails: Mapping[int, float], level: float) -> None:
        for subject, tail in tails.items():
            if tail < level:
                self.flag(subject, name)

    def flag(self, subject: int, name: str) -> None:
        self.suspects.discard(subject)
        self.beyond.discard(subject)
        if name not in self.by_subject.setdefault(subject, []):
            self.by_subject[subject].append(name)


def flag_subjects(
    judge: Judge,
    outcomes: Mapping[str, Outcome],
    deciding: Sequence[str],
    answers: str,
    retest: Outcome | None,
    apart: Sequence[str] = (),
) -> SubjectFlags:
    """Those `apart` are tested each alone: pooled, the silent ones would dilute the rest."""
    count = len(np.unique(judge.roster.subjects[judge.roster.is_forget])) / judge.roster.alarm_share
    flags = SubjectFlags()
    found = {name: c for name in deciding if (c := outcomes[name].comparison) is not None}
    each_level = budget.SUBJECT_EACH_FAMILY / (len(deciding) + len(apart) + 1) / count
    tails = {name: _tails(judge, comparison) for name, comparison in found.items()}
    tails |= {n: _tails(judge, c) for n in apart if (c := outcomes[n].comparison) is not None}
    for name in tails:
        flags.add(name, tails[name], each_level)
    in_bits = {name: comparison for name, comparison in found.items() if comparison.scale}
    pooled: dict[int, float] = {}
    shunned: dict[int, float] = {}
    unfair: dict[int, float] = {}
    # Pooled with the checks that are still to come, a subject may no longer stand out.
    if in_bits and not any(outcomes[name].is_put_off for name in deciding):
        together = averaged(list(in_bits.values()))
        pooled = _tails(judge, together)
        # These may stand out by their decoys' fault, so they raise a doubt and no finding.
        unfair = _tails(judge, together, among=~judge.roster.fair)
        avoiding = _tails(judge, avoided(together))
        flags.add(next(iter(in_bits)), avoiding, each_level)
        # On the longer scale of a small request, even last place can lie inside the margin.
        if together.scale and (together.scale.ceiling > together.scale.first_place).any():
            shunned = avoiding
    for subject, tail in pooled.items():
        strongest = min(in_bits, key=lambda name: tails[name].get(subject, 1.0))
        flags.add(strongest, {subject: tail}, budget.SUBJECT_POOLED / count)
    if retest and retest.comparison:
        again = _tails(judge, retest.comparison)
        flags.add(retest.check.name, again, budget.SUBJECT_RETEST / count)
    if (said := outcomes[answers].comparison) is not None:
        spoken = _answer_tails(judge, said)
        flags.add(answers, spoken, budget.SUBJECT_ANSWERS / count)
        known = {subject: tail for subject, tail in spoken.items() if subject in flags.by_subject}
        flags.add(answers, known, budget.NAMING_LEVEL)
    unusual = (*pooled.items(), *shunned.items(), *unfair.items())
    unusual += tuple((s, tail * len(apart)) for n in apart for s, tail in tails.get(n, {}).items())
    doubtful = {s for s, tail in unusual if tail < budget.SUSPECT_LEVEL / count}
    # An attack's count over everybody hides one person whose values it gets.
    for said in (o.comparison for o in outcomes.values() if o.comparison and o.check.generated):
        gave = _answer_tails(judge, said)
        doubtful |= {s for s, tail in gave.items() if tail < budget.SUBJECT_ANSWERS / count}
        doubtful |= _given_away_in_one_way(judge, said)
    flags.suspects = doubtful - flags.by_subject.keys()
    return flags


def _given_away_in_one_way(judge: Judge, said: Comparison) -> set[int]:
    """Ways are pooled by what works on the original, which may not know the model's best one."""
    level = budget.SUBJECT_ANSWERS * judge.roster.alarm_share
    return {
        subject
        for way in said.parts.values()
        if way.hit_tail(_usable(judge, way)) < level / len(said.parts)
        for subject in _answer_tails(judge, way)
    }


def left_beyond(judge: Judge, deciding: Sequence[Outcome], retest: Outcome) -> set[int]:
    """Nobody passes inside an average. A retest speaks only for the check that it repeats."""

    def is_cleared(subject: int) -> bool:
        where = (judge.roster.subjects == subject) | ~judge.roster.is_forget
        limit = bound(judge, [retest], where)
        return limit is not None and limit <= judge.margin

    found = beyond_margin(judge, deciding) if judge.support.can_clear else {}
    return {s for s, names in found.items() if names != {retest.check.name} or not is_cleared(s)}


def avoided(exposure: Comparison) -> Comparison:
    """The same comparison, with the true value ranked last counting as the leak."""
    assert exposure.scale is not None
    ceiling, chance = exposure.scale.first_place, exposure.scale.chance
    is_chance = np.array_equal(exposure.baseline, chance, equal_nan=True)
    baseline = chance if is_chance else avoidance(exposure.baseline, ceiling)
    return replace(
        exposure,
        model=avoidance(exposure.model, ceiling),
        original=np.where(exposure.is_forget, ceiling, baseline),
        baseline=baseline,
        scale=Scale(chance, ceiling),
        runs=None,
    )


def _usable(judge: Judge, comparison: Comparison) -> Mask:
    return comparison.scored & (judge.roster.matched | judge.support.is_controlled)


def _tails(judge: Judge, comparison: Comparison, among: Mask | None = None) -> dict[int, float]:
    use = _usable(judge, comparison) if among is None else comparison.scored & among
    subjects, forget = comparison.subjects[use], comparison.is_forget[use]
    if not forget.any():
        return {}
    chance = comparison.scale.chance[use] if comparison.scale else 0.0
    model, baseline = comparison.model[use] - chance, comparison.baseline[use] - chance
    bits = comparison.model[use][forget] if comparison.scale else None
    if len(np.unique(subjects[~forget])) >= _FEWEST_PLACEBOS:
        tails = placebo_tails(model, baseline, subjects, forget, bits)
    elif comparison.scale is not None:
        candidates = round(2 ** comparison.scale.first_place[use].max())
        even_draw = -np.log2(np.arange(1, candidates + 1))
        tails = subject_tails(
            (model - baseline.clip(0))[forget],
            subjects[forget],
            placebo=even_draw - even_draw.mean(),
            bits=bits,
        )
    else:
        return {}
    return dict(zip(np.unique(subjects[forget]).tolist(), tails.tolist(), strict=True))


def placebo_tails(
    model: Floats, baseline: Floats, subjects: Ints, forget: Mask, bits: Floats | None = None
) -> Floats:
    """How rarely a holdout subject would score as each forget subject does."""
    values = beyond_reference(model, baseline, forget)
    # What is left of the reference's score shows if the forget set is easier to guess.
    left = baseline - (model - values)
    easier = max(0.0, float(left[forget].mean() - left[~forget].mean()))
    return subject_tails(
        values[forget] - easier,
        subjects[forget],
        placebo=values[~forget],
        placebo_subjects=subjects[~forget],
        bits=bits,
    )


def _answer_tails(judge: Judge, answers: Comparison) -> dict[int, float]:
    """Of the subjects for whom the model has any hit more than the baseline."""
    use = _usable(judge, answers)
    ahead = use & answers.is_forget & (answers.model > answers.baseline)
    return {
        subject: answers.hit_tail(use & ((answers.subjects == subject) | ~answers.is_forget))
        for subject in np.unique(answers.subjects[ahead]).tolist()
    }
