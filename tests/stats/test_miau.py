import json
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

from auditor.stats.miau import attack_accuracies, attack_score, closure, miau

VECTORS = Path(__file__).parents[3] / "shared" / "vectors" / "miau.json"
accuracies = st.lists(st.floats(0, 1), min_size=3, max_size=3)


@pytest.mark.skipif(not VECTORS.exists(), reason="the MIAU authors' released results are absent")
def test_every_released_result_is_reproduced():
    cases = json.loads(VECTORS.read_text())["cases"]
    ours = {
        c["name"]: miau(c["original"], c["reference"], c["unlearned"], alpha=c["alpha"])
        for c in cases
    }
    assert ours
    assert ours == pytest.approx({c["name"]: c["miau"] for c in cases}, abs=1e-7)


def test_published_score_of_amnesiac_unlearning():
    # CIFAR-20 with All-CNN, from the results released with ICLR 2026 submission 7936.
    score = miau([0.501, 0.5515, 0.539], [0.561, 0.503, 0.557], [0.5595, 0.5085, 0.55075])
    assert score == pytest.approx(96.18309984, abs=1e-7)


@pytest.mark.parametrize(
    ("original", "reference", "model", "expected"),
    [
        (0.9, 0.5, 0.9, 0),
        (0.9, 0.5, 0.5, 1),
        (0.9, 0.5, 0.4, 0.75),
        (0.6, 0.5, 0.8, -2),
        (0.5, 0.5, 0.5, 1),
        (0.5, 0.5, 0.7, -0.2),
        (0.3, 0.1 + 0.2, 0.3, 1),
    ],
)
def test_closure(original, reference, model, expected):
    assert closure(original, reference, model) == pytest.approx(expected)


@pytest.mark.filterwarnings("error")
def test_a_tiny_gap_does_not_overflow():
    assert attack_score(closure(0.5 + 1e-8, 0.5, 1.0)) == 0


@given(accuracies, accuracies, accuracies)
def test_no_model_scores_above_the_retrain(original, reference, model):
    assert 0 <= miau(original, reference, model) <= miau(original, reference, reference) < 100


def test_weights_are_normalised():
    score = miau([0.9] * 3, [0.5] * 3, [0.7, 0.5, 0.9], weights=[4, 0, 0])
    assert score == pytest.approx(50)


@pytest.mark.parametrize(
    ("model", "weights"),
    [
        ([0.5, 0.5], None),
        ([0.5, np.nan, 0.5], None),
        ([0.5] * 3, [0, 0, 0]),
        ([0.5] * 3, [2, -1, 0]),
        ([0.5] * 3, [1, 1]),
    ],
)
def test_undefined_scores_are_refused(model, weights):
    with pytest.raises(ValueError):
        miau([0.9] * 3, [0.5] * 3, model, weights=weights)


def naive_accuracy(first, second, seed):
    rng = np.random.default_rng(seed)
    size = min(len(first), len(second))
    x = np.concatenate([rng.permutation(first)[:size], rng.permutation(second)[:size]])[:, None]
    y = np.array([1] * size + [0] * size)
    folds = np.array([i % 5 for i in range(size)] * 2)
    scores = []
    for k in range(5):
        fitted = LogisticRegression(tol=1e-10, max_iter=1000).fit(x[folds != k], y[folds != k])
        scores.append(balanced_accuracy_score(y[folds == k], fitted.predict(x[folds == k])))
    return np.mean(scores)


@pytest.mark.parametrize(("sizes", "scale"), [((5, 9), 1), ((83, 200), 0.01), ((120, 61), 30)])
@pytest.mark.parametrize("seed", range(3))
def test_the_attack_agrees_with_scikit_learn(sizes, scale, seed):
    rng = np.random.default_rng(seed)
    first, second = scale * rng.lognormal(0, 1.5, sizes[0]), scale * rng.lognormal(1, 1, sizes[1])
    ours = attack_accuracies(first, second, seed=seed, repeats=1)
    assert ours == pytest.approx([naive_accuracy(first, second, seed)])


@pytest.mark.parametrize("shift", [0, 1, -2, 50])
def test_the_attack_reaches_the_best_possible_accuracy_despite_unequal_sizes(shift):
    rng = np.random.default_rng(0)
    found = attack_accuracies(rng.normal(size=1000), rng.normal(shift, size=4000), seed=1)
    assert found.shape == (10,)
    assert found.mean() == pytest.approx(norm.cdf(abs(shift) / 2), abs=0.025)


def test_a_constant_feature_gives_chance():
    assert attack_accuracies([0.1] * 7, [0.1] * 30, seed=0).tolist() == [0.5] * 10


def test_checkpoints_share_their_splits():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=40), rng.normal(1, size=300)
    found = attack_accuracies(first, second, seed=3)
    assert found.std() > 0.01
    assert attack_accuracies(5 - first, 5 - second, seed=3) == pytest.approx(found)
    assert attack_accuracies(first, second, seed=4) != pytest.approx(found)


@pytest.mark.parametrize("first", [[1, 2, 3, 4], [1, 2, 3, 4, np.inf], np.ones((5, 2))])
def test_too_few_or_undefined_values_are_refused(first):
    with pytest.raises(ValueError):
        attack_accuracies(first, np.arange(20), seed=0)


def test_the_nine_attacks_of_an_audit_are_quick():
    rng = np.random.default_rng(0)
    started = time.thread_time()
    for shift in range(9):
        attack_accuracies(rng.normal(size=400), rng.normal(shift, size=4000), seed=0)
    assert time.thread_time() - started < 3
