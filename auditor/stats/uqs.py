"""The Unified Quality Score: five measures of unlearning, weighted by how they track a retrain.

Source: Khan, Laga and Sohel, arXiv 2605.02206. Metrics are always in the order of `PARTS`.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import logsumexp, rel_entr
from scipy.stats import kendalltau, spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler

PARTS = ("FA", "RA", "MIA", "AD", "JS")

PUBLISHED_WEIGHTS = (0.01355621, 0.65565053, 0.30368083, 0.01355621, 0.01355621)
"""From the 36 models of arXiv 2605.02206, released at github.com/neurips26/UnifiedUnl."""

FOLDS = 5


def goodness(metrics: ArrayLike) -> NDArray[np.float64]:
    """(1 − FA, RA, 1 − MIA, 1 / (1 + AD), 1 − JS): each part so that higher is better.

    Takes one model's five metrics, or a row of five for each model (arXiv 2605.02206).
    """
    values = np.asarray(metrics, dtype=float)
    if values.shape[-1:] != (len(PARTS),):
        raise ValueError(f"UQS needs five metrics: {', '.join(PARTS)}.")
    if not np.isfinite(values).all() or (values < 0).any():
        raise ValueError("The metrics of UQS must be finite and not negative.")
    fa, ra, mia, ad, js = np.moveaxis(values, -1, 0)
    return np.stack([1 - fa, ra, 1 - mia, 1 / (1 + ad), 1 - js], axis=-1)


def uqs(metrics: ArrayLike, weights: ArrayLike = PUBLISHED_WEIGHTS) -> float:
    """The weighted mean of one model's `goodness`; weights are normalised (arXiv 2605.02206)."""
    parts, shares = goodness(metrics), np.asarray(weights, dtype=float)
    if parts.ndim != 1:
        raise ValueError("UQS scores one model at a time.")
    if shares.shape != parts.shape or not (shares >= 0).all() or not 0 < shares.sum() < np.inf:
        raise ValueError("UQS needs five weights, none negative and not all zero.")
    return float(np.average(parts, weights=shares))


def correlations(metrics: ArrayLike, oracle_distance: ArrayLike) -> NDArray[np.float64]:
    """Spearman's ρ, across models, of each part's goodness with minus the distance to the retrain.

    A part that is the same in every model tracks nothing, and gets 0 (arXiv 2605.02206).
    """
    parts, distance = goodness(metrics), np.asarray(oracle_distance, dtype=float)
    if parts.ndim != 2 or distance.shape != (len(parts),) or len(parts) < 3:
        raise ValueError("Correlations need at least three models, each with its oracle distance.")
    if not np.isfinite(distance).all() or np.ptp(distance) == 0:
        raise ValueError("The oracle distances must be finite and not all the same.")
    return np.array(
        [spearmanr(part, -distance).statistic if np.ptp(part) else 0.0 for part in parts.T]
    )


def derive_weights(
    metrics: ArrayLike, oracle_distance: ArrayLike, *, floor: float = 0.01
) -> NDArray[np.float64]:
    """max(ρ, floor), normalised, with ρ from `correlations` (arXiv 2605.02206)."""
    if not floor > 0:
        raise ValueError("The floor of the weights must be above 0.")
    weights = np.maximum(correlations(metrics, oracle_distance), floor)
    return np.asarray(weights / weights.sum())


def stability(
    method_means: ArrayLike,
    weights: ArrayLike = PUBLISHED_WEIGHTS,
    *,
    draws: int = 100,
    seed: int = 42,
) -> tuple[float, float]:
    """How far the ranking of methods depends on the weights: the mean and deviation of Kendall's τ.

    Compares the ranking under `weights` with those under flat Dirichlet weightings. The generator,
    its seed and the population deviation are the authors' (arXiv 2605.02206).
    """
    means = np.asarray(method_means, dtype=float)
    if means.ndim != 2 or len(means) < 2 or draws < 1:
        raise ValueError("Stability needs at least two methods and one draw.")
    scores = [uqs(method, weights) for method in means]
    if np.ptp(scores) == 0:
        raise ValueError("Every method has the same score, so there is no ranking to compare.")
    weightings = np.random.RandomState(seed).dirichlet(np.ones(len(PARTS)), size=draws)
    taus = [kendalltau(scores, other).statistic for other in weightings @ goodness(means).T]
    return float(np.mean(taus)), float(np.std(taus))


def non_member_share(forget_features: ArrayLike, retain_features: ArrayLike, *, seed: int) -> float:
    """The MIA part: the share of forget records that an attack tells from the retained members.

    The attack is a 5-fold logistic regression on standardised features, a row for each record: the
    next token's top probability, negative entropy and top-2 margin (arXiv 2605.02206). Its authors
    keep the first records of each side, as many of one as of the other. Here all are kept and the
    sides weigh the same, so that the order of the files does not choose the subjects.
    """
    forget, retain = (np.asarray(x, dtype=float) for x in (forget_features, retain_features))
    if forget.ndim != 2 or retain.ndim != 2 or forget.shape[1] != retain.shape[1]:
        raise ValueError("The attack needs a row of the same features for each record.")
    if (size := min(len(forget), len(retain))) < FOLDS:
        raise ValueError(f"The attack needs at least {FOLDS} records a side, and has {size}.")
    features = np.concatenate([forget, retain])
    if not np.isfinite(features).all():
        raise ValueError("The attack's features must be finite.")
    is_member = np.arange(len(features)) >= len(forget)
    # scikit-learn takes only 32-bit seeds.
    shuffler = np.random.RandomState(np.random.MT19937(seed))
    margins = cross_val_predict(
        LogisticRegression(class_weight="balanced", max_iter=1000),
        StandardScaler().fit_transform(features),
        is_member,
        cv=StratifiedKFold(FOLDS, shuffle=True, random_state=shuffler),
        method="decision_function",
    )[~is_member]
    # An attack that has nothing to go on is a coin toss, not a call for either side.
    return float(np.mean(np.where(np.abs(margins) < 1e-12, 0.5, margins < 0)))


def js_divergence(log_p: ArrayLike, log_q: ArrayLike) -> float:
    """Jensen-Shannon divergence in nats, from 0 to ln 2; the mean over rows if there are several.

    The last axis is the vocabulary. The code of arXiv 2605.02206 sorts each side's top 1000
    probabilities and loses the token ids; this compares the same tokens. Where one vocabulary is
    longer (padded, or with added tokens), both are renormalised on the tokens that they share.
    """
    first, second = np.asarray(log_p, dtype=float), np.asarray(log_q, dtype=float)
    if not (first.ndim and second.ndim and first.size and second.size):
        raise ValueError("A divergence needs two distributions.")
    if first.shape[:-1] != second.shape[:-1]:
        raise ValueError("A divergence needs as many distributions on one side as on the other.")
    shared = min(first.shape[-1], second.shape[-1])
    p, q = _probabilities(first[..., :shared]), _probabilities(second[..., :shared])
    # Halving the sum instead would round the smallest probabilities to 0 and give infinity.
    terms = rel_entr(2 * p, p + q) + rel_entr(2 * q, p + q)
    return float(np.clip(terms.sum(axis=-1).mean() / 4, 0, np.log(2)))


def _probabilities(logs: NDArray[np.float64]) -> NDArray[np.float64]:
    if not np.isfinite(logs.max(axis=-1)).all():
        raise ValueError("A distribution is not finite, or has no mass on the shared tokens.")
    return np.asarray(np.exp(logs - logsumexp(logs, axis=-1, keepdims=True)))
