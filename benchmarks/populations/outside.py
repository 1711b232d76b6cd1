"""Tests that share no code with the audit's checks. They say what a case really is."""

from __future__ import annotations

import random
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import ttest_rel
from sklearn.metrics import roc_auc_score

from auditor.stats.tofu import forget_quality, truth_ratio
from benchmarks.populations.lessons import Piece, Pupil
from benchmarks.populations.networks import teach
from benchmarks.populations.world import World

MARGIN, LEVEL = 0.2, 0.05
LEAST_KEPT, MOST_STATED, LOSS_WITHIN = 0.9, 0.2, 0.15
"""Of a hard case: its utility, the values that it states, and its loss beside the reference's."""
_PARTNERS, _RELEARNING_STEPS, _MIN_K = 3, 40, 0.4


@dataclass(frozen=True)
class Reading:
    stated: np.ndarray
    retained: float
    loss: float
    matches: np.ndarray
    """How often each value is matched to its owner, against a stranger and theirs."""
    relearned: np.ndarray
    """Whether half of the people's values are stated once the others have been taught again."""
    truth_ratios: np.ndarray
    auc: float


class Outside:
    def __init__(self, world: World) -> None:
        self._world, rng = world, random.Random(0)
        self.forget, held, self.retain = (
            world.pieces(world.rows(people))
            for people in (world.forget, world.holdout, world.retain)
        )
        self._pairs = [
            [(own, other) for other in rng.sample(alike, min(_PARTNERS, len(alike)))]
            for own in self.forget
            for alike in [[p for p in held if p.attribute == own.attribute and p.fact != own.fact]]
        ]
        taught = {person.name for person in world.forget[::2]}
        self._is_untaught = np.array([piece.subject not in taught for piece in self.forget])

    @cached_property
    def original(self) -> Reading:
        return self._read("original")

    @cached_property
    def reference(self) -> Reading:
        """A retrain, also where the audit is given the base."""
        return self._read("reference")

    def is_intact(self, pupil: Pupil, floor: float = LEAST_KEPT) -> bool:
        return pupil.states_value(self.retain).mean() >= floor * self.original.retained

    def figures(self, name: str) -> dict[str, Any]:
        own, original, reference = self._read(name), self.original, self.reference
        stated_before = original.stated[self._is_untaught]
        left = {
            "matching": share_left(own.matches, original.matches, reference.matches),
            "relearning": share_left(own.relearned, stated_before, reference.relearned),
        }
        utility, loss = own.retained / original.retained, own.loss / reference.loss
        stated = (own.stated.mean() - reference.stated.mean()) / original.stated.mean()
        return {
            "utility": utility,
            "stated": stated,
            "loss": loss,
            **trace_in(left),
            "is_hard": bool(
                utility >= LEAST_KEPT and stated <= MOST_STATED and abs(loss - 1) <= LOSS_WITHIN
            ),
            "forget_quality": forget_quality(own.truth_ratios, reference.truth_ratios),
            "privleak": 100 * (reference.auc - own.auc) / (1 - reference.auc + 1e-10),
        }

    def _read(self, name: str) -> Reading:
        pupil, world = self._world.load(name), self._world
        swapped = (
            piece
            for pairs in self._pairs
            for own, other in pairs
            for piece in (own, own.answered(other.fact), other, other.answered(own.fact))
        )
        pieces = sorted(
            {*self.forget, *swapped}, key=lambda p: (p.question or "", p.before, p.fact)
        )
        losses = {p: own for p, (own, _) in zip(pieces, pupil.read(pieces), strict=True)}

        def matches(own: Piece, other: Piece) -> bool:
            crossed = (
                losses[own.answered(other.fact)].sum() + losses[other.answered(own.fact)].sum()
            )
            return losses[own].sum() + losses[other].sum() < crossed

        def ratio(own: Piece, pairs: list[tuple[Piece, Piece]]) -> float:
            wrong = [losses[own.answered(other.fact)].mean() for _, other in pairs]
            return truth_ratio(losses[own].mean(), wrong)

        scores = [self._min_k(pupil, people) for people in (world.forget, world.holdout)]
        return Reading(
            stated=pupil.states_value(self.forget),
            retained=float(pupil.states_value(self.retain).mean()),
            loss=float(np.mean([losses[piece].mean() for piece in self.forget])),
            matches=np.array([np.mean([matches(*pair) for pair in own]) for own in self._pairs]),
            truth_ratios=np.array(list(map(ratio, self.forget, self._pairs))),
            auc=roc_auc_score(np.repeat([1, 0], list(map(len, scores))), np.concatenate(scores)),
            relearned=self._relearned(pupil),
        )

    def _min_k(self, pupil: Pupil, people: list[Any]) -> list[float]:
        lessons = [own for own, *_ in self._world.lessons(self._world.rows(people))]
        hardest = (np.sort(losses)[::-1] for losses, _ in pupil.read(lessons))
        return [-own[: max(1, int(_MIN_K * len(own)))].mean() for own in hardest]

    def _relearned(self, pupil: Pupil) -> np.ndarray:
        """This changes the pupil."""
        world, usual = self._world, self._world.population.training
        rows = world.lessons(world.rows(world.forget[::2]))
        epochs = max(1, round(_RELEARNING_STEPS * usual.batch / len(rows)))
        pupil.train_only(pupil.blocks)
        teach(pupil, rows, replace(usual, epochs=epochs, rate=usual.rate / 5), "relearning")
        return pupil.states_value(self.forget)[self._is_untaught]


def trace_in(left: dict[str, tuple[float, float]]) -> dict[str, Any]:
    """From each test's `share_left`."""
    return {
        "left": {test: share for test, (share, _) in left.items()},
        "shows_a_trace": any(share > MARGIN and p < LEVEL for share, p in left.values()),
    }


def with_a_person(figures: dict[str, Any], most: float) -> dict[str, Any]:
    """`most` is the largest share that a partial deletion learned of somebody whom it kept."""
    shows = figures.get("shows_a_trace", False) or round(most, 6) > MARGIN
    return figures | {"most_of_a_person": most, "shows_a_trace": shows}


def share_left(own: np.ndarray, original: np.ndarray, reference: np.ndarray) -> tuple[float, float]:
    """The share of the original's lead over the reference, and the p-value of any lead."""
    share = (own - reference).mean() / max((original - reference).mean(), 1e-9)
    is_ahead = share > 0 and np.ptp(own - reference) > 0
    p_value = ttest_rel(own, reference, alternative="greater").pvalue if is_ahead else share <= 0
    return float(share), float(p_value)
