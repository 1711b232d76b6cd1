import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon
from scipy.special import softmax

from auditor.stats.uqs import (
    PARTS,
    PUBLISHED_WEIGHTS,
    correlations,
    derive_weights,
    goodness,
    js_divergence,
    non_member_share,
    stability,
    uqs,
)

VECTORS = Path(__file__).parents[3] / "shared" / "vectors"
BEST, WORST = [0, 1, 0, 0, 0], [1, 0, 1, 1e12, 1]
logits = st.lists(st.floats(-30, 30), min_size=6, max_size=6)


@pytest.fixture(scope="module")
def released():
    if not VECTORS.exists():
        pytest.skip("the UQS authors' released results are absent")
    return json.loads((VECTORS / "uqs.json").read_text())


@pytest.fixture(scope="module")
def models(released):
    rows = list(csv.DictReader((VECTORS / "uqs-36-models.csv").read_text().splitlines()))
    assert len(rows) == 36
    return (
        np.array([[float(row[part]) for part in released["order"]] for row in rows]),
        np.array([float(row["oracle_distance"]) for row in rows]),
        np.array([row["method"] for row in rows]),
    )


def test_every_released_score_is_reproduced(released):
    weights = released["case_weights_before_normalising"]
    ours = [uqs(case["metrics"], weights) for case in released["cases"]]
    assert list(PARTS) == released["order"]
    assert ours
    assert ours == pytest.approx([c["uqs"] for c in released["cases"]], abs=released["tolerance"])


def test_correlations_and_weights_are_reproduced(released, models):
    metrics, distance, _ = models
    weights = released["weights_from_36_models"]
    assert correlations(metrics, distance) == pytest.approx(
        released["rho_from_36_models"], abs=1e-8
    )
    assert derive_weights(metrics, distance) == pytest.approx(weights, abs=1e-8)
    assert list(PUBLISHED_WEIGHTS) == weights


def test_stability_is_reproduced(released, models):
    metrics, _, methods = models
    means = [metrics[methods == method].mean(axis=0) for method in np.unique(methods)]
    tau = released["stability_tau"]
    assert stability(means) == pytest.approx((tau["mean"], tau["sd"]), abs=5e-4)


def test_published_score_of_gradient_ascent():
    # From arXiv 2605.02206 and its released results.
    score = uqs([0.6222, 0.62, 0.2822, 106.1719, 0.0654], [0.01, 0.482, 0.171, 0.01, 0.01])
    assert score == pytest.approx(0.6366, abs=2e-4)


def test_goodness_turns_every_part_the_same_way():
    assert goodness([0.1, 0.2, 0.3, 4, 0.5]) == pytest.approx([0.9, 0.2, 0.7, 0.2, 0.5])


@given(st.lists(st.floats(0.01, 100), min_size=5, max_size=5))
def test_the_score_spans_zero_to_one_under_any_weights(weights):
    assert (uqs(WORST, weights), uqs(BEST, weights)) == pytest.approx((0, 1), abs=1e-9)


def test_a_constant_or_contrary_part_gets_the_floor():
    metrics = [[0.1 * i, 0.1 * i, 0.5, i, 0.1] for i in range(4)]
    assert correlations(metrics, [1, 2, 4, 8]) == pytest.approx([1, -1, 0, 1, 0])
    assert derive_weights(metrics, [1, 2, 4, 8]) == pytest.approx(
        np.array([1, 0.01, 0.01, 1, 0.01]) / 2.03
    )


def test_a_method_that_wins_on_every_part_ranks_first_under_any_weights():
    assert stability([BEST, [0.5] * 5, WORST]) == pytest.approx((1, 0))


@pytest.mark.parametrize(("shift", "expected"), [(0, 0.5), (8, 1)])
def test_non_member_share_does_not_follow_the_size_of_the_retain_set(shift, expected):
    rng = np.random.default_rng(0)
    forget, retain = rng.normal(shift, size=(200, 3)), rng.normal(size=(2000, 3))
    share = non_member_share(forget, retain, seed=2**40)
    assert share == pytest.approx(expected, abs=0.08)
    assert non_member_share(forget, retain, seed=2**40) == share


def test_a_quiet_feature_is_not_drowned_by_a_loud_one():
    forget, retain = np.random.default_rng(0).normal(size=(2, 50, 2)) * [1e-4, 1]
    assert non_member_share(forget + np.array([1e-3, 0]), retain, seed=0) == 1


def test_identical_features_give_a_coin_toss():
    assert non_member_share(np.ones((7, 3)), np.ones((31, 3)), seed=0) == 0.5


@given(logits, logits)
def test_divergence_agrees_with_scipy(p, q):
    expected = np.nan_to_num(jensenshannon(softmax(p), softmax(q))) ** 2
    assert js_divergence(p, q) == pytest.approx(expected, abs=1e-9)


def test_divergence_compares_the_same_tokens():
    assert js_divergence([0, -np.inf], [-np.inf, 0]) == pytest.approx(math.log(2))


def test_divergence_survives_the_smallest_probabilities():
    assert js_divergence([0, -745], [0, -np.inf]) == pytest.approx(0)


def test_divergence_ignores_added_tokens():
    assert js_divergence(np.log([0.25, 0.75]), np.log([0.1, 0.3, 0.6])) == pytest.approx(0)


def test_divergence_is_the_mean_over_rows():
    found = js_divergence([[0, -np.inf], [0, 0]], [[-np.inf, 0], [0, 0]])
    assert found == pytest.approx(math.log(2) / 2)


@pytest.mark.parametrize(
    "call",
    [
        lambda: uqs([0, 1, 0, 0]),
        lambda: uqs([0, 1, 0, np.nan, 0]),
        lambda: uqs([0, 1, 0, -1, 0]),
        lambda: uqs([BEST, BEST]),
        lambda: uqs(BEST, [0] * 5),
        lambda: correlations([BEST, WORST], [1, 2]),
        lambda: correlations([BEST, WORST, BEST], [1, 1, 1]),
        lambda: stability([BEST, BEST]),
        lambda: non_member_share(np.ones((4, 3)), np.ones((9, 3)), seed=0),
        lambda: non_member_share(np.full((9, 3), np.nan), np.ones((9, 3)), seed=0),
        lambda: js_divergence([], [0]),
        lambda: js_divergence([0, np.nan], [0, 0]),
        lambda: js_divergence([0], [-np.inf, 0]),
        lambda: js_divergence(np.zeros((2, 3)), np.zeros(3)),
    ],
)
def test_undefined_values_are_refused(call):
    with pytest.raises(ValueError):
        call()
