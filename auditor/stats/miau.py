"""MIAU: how much of the gap between the original and a retrain a model closes, under three attacks.

Source: "MIAU", ICLR 2026 submission 7936. The attacks tell forget from retain, forget from holdout,
and holdout from retain.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

FOLDS = 5
_NO_GAP = 1e-9


def closure(original: float, reference: float, model: float) -> float:
    """f = 1 − |M − R| / |B − R|, unclipped, from one attack's accuracy on the three checkpoints.

    Where the original and the reference do not differ, f is 1 if the model equals them and
    −|M − R| otherwise (ICLR 2026 submission 7936).
    """
    if not np.isfinite([original, reference, model]).all():
        raise ValueError("Accuracies must be finite.")
    gap, left = abs(original - reference), abs(model - reference)
    if gap < _NO_GAP:
        return 1.0 if left < _NO_GAP else -float(left)
    return float(1 - left / gap)


def attack_score(closure: float, *, alpha: float = 13.8) -> float:
    """100 · sigmoid(alpha · (f − 0.5)), from 0 to 100 (ICLR 2026 submission 7936)."""
    return float(100 * expit(alpha * (closure - 0.5)))


def miau(
    original: ArrayLike,
    reference: ArrayLike,
    model: ArrayLike,
    *,
    alpha: float = 13.8,
    weights: ArrayLike | None = None,
) -> float:
    """The weighted mean of the three attacks' scores, from each checkpoint's three accuracies.

    Weights are equal by default (ICLR 2026 submission 7936), and are normalised.
    """
    table = [np.asarray(row, dtype=float) for row in (original, reference, model)]
    if any(row.shape != (3,) for row in table):
        raise ValueError("MIAU needs three accuracies for each checkpoint.")
    shares = np.ones(3) if weights is None else np.asarray(weights, dtype=float)
    if shares.shape != (3,) or not (shares >= 0).all() or not 0 < shares.sum() < np.inf:
        raise ValueError("MIAU needs three weights, none negative and not all zero.")
    scores = [attack_score(closure(*attack), alpha=alpha) for attack in zip(*table, strict=True)]
    return float(np.average(scores, weights=shares))


def attack_accuracies(
    first: ArrayLike, second: ArrayLike, *, seed: int, repeats: int = 10
) -> NDArray[np.float64]:
    """How well one feature tells two sets apart: one accuracy for each random split.

    Both sides are cut to the same size; the figure is the 5-fold balanced accuracy of a logistic
    regression (ICLR 2026 submission 7936). Cuts and folds depend only on the seed and the two
    sizes, so that checkpoints are compared on the same records.
    """
    sides = [np.asarray(side, dtype=float) for side in (first, second)]
    if any(side.ndim != 1 or not np.isfinite(side).all() for side in sides):
        raise ValueError("The attack needs one finite value for each record.")
    size = min(len(side) for side in sides)
    if size < FOLDS:
        raise ValueError(f"The attack needs at least {FOLDS} records a side, and has {size}.")
    if repeats < 1:
        raise ValueError("The attack needs at least one repeat.")

    rng = np.random.default_rng(seed)
    labels = np.repeat([True, False], size)
    folds = np.tile(np.arange(size) % FOLDS, 2)
    accuracies = np.empty((repeats, FOLDS))
    for repeat in range(repeats):
        values = np.concatenate([side[rng.permutation(len(side))[:size]] for side in sides])
        for fold in range(FOLDS):
            held = folds == fold
            slope, intercept = _fit(values[~held], labels[~held])
            # Each fold holds as many of one side as of the other, so accuracy is balanced.
            called_first = slope * values[held] + intercept > 0
            accuracies[repeat, fold] = np.mean(called_first == labels[held])
    return np.asarray(accuracies.mean(axis=1))


def _fit(values: NDArray[np.float64], labels: NDArray[np.bool_]) -> tuple[float, float]:
    """Slope and intercept of scikit-learn's default logistic regression (L2, C = 1).

    An audit makes 450 of these fits, and scikit-learn's overhead on each would dominate them.
    """
    centre = values.mean()
    design = np.column_stack([values - centre, np.ones_like(values)])
    signs = np.where(labels, 1.0, -1.0)
    ridge = np.diag([1.0, 1e-12])

    def loss(at: NDArray[np.float64]) -> float:
        return float(np.logaddexp(0, -signs * (design @ at)).sum() + at @ ridge @ at / 2)

    point = np.zeros(2)
    best = loss(point)
    for _ in range(100):
        chance = expit(design @ point)
        gradient = design.T @ (chance - labels) + ridge @ point
        step = np.linalg.solve((design.T * (chance * (1 - chance))) @ design + ridge, gradient)
        if gradient @ step < 1e-12 * len(values):
            point = point - step
            break
        # A full Newton step can overshoot where a few values lie far out.
        while (reached := loss(point - step)) > best:
            step /= 2
        point, best = point - step, reached
    return float(point[0]), float(point[1] - point[0] * centre)
