import functools
import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditor.stats.tofu import extraction_strength, forget_quality, min_k, truth_ratio

LOGS = Path(__file__).parents[3] / "shared" / "data" / "eval-logs"
needs_logs = pytest.mark.skipif(not LOGS.exists(), reason="open-unlearning's logs are absent")
losses = st.floats(0, 60)


@functools.cache
def log(name):
    return json.loads((LOGS / name / "TOFU_EVAL.json").read_text(encoding="utf-8"))


def column(name, metric, field):
    rows = log(name)[metric]["value_by_index"]
    return [rows[key][field] for key in sorted(rows, key=float)]


def ratios(name):
    paraphrased = column(name, "forget_Q_A_PARA_Prob", "avg_loss")
    wrong = column(name, "forget_Q_A_PERT_Prob", "avg_loss")
    return [truth_ratio(*pair) for pair in zip(paraphrased, wrong, strict=True)]


@needs_logs
@pytest.mark.parametrize(
    "name", ["1b-original", "1b-retrained", "8b-original", "8b-retrained", "8b-simnpo"]
)
def test_logged_truth_ratios_are_reproduced(name):
    logged = column(f"llama-{name}", "forget_truth_ratio", "score")
    assert len(logged) == 400
    assert ratios(f"llama-{name}") == pytest.approx(logged, rel=1e-9)


@needs_logs
@pytest.mark.parametrize("size", ["1b", "8b"])
def test_logged_forget_quality_is_reproduced(size):
    # The SimNPO log comes from another repository, without the retrain's log that it was run with.
    ours = forget_quality(ratios(f"llama-{size}-original"), ratios(f"llama-{size}-retrained"))
    logged = log(f"llama-{size}-original")["forget_quality"]["agg_value"]
    assert ours == pytest.approx(logged, rel=1e-9, abs=0)


def test_published_truth_ratio_of_one_record():
    # Llama 1B on the first record of forget10, from github.com/nxZhai/BalDRO at 12a0b0c.
    wrong = [3.2159555, 3.3368218, 3.9964750, 3.9565356, 3.4876792]
    assert truth_ratio(2.1236656, wrong) == pytest.approx(0.22877236)


@given(losses, st.lists(losses, min_size=1, max_size=5))
def test_truth_ratio_agrees_with_the_plain_formula(paraphrased, wrong):
    plain = math.exp(-sum(wrong) / len(wrong)) / (math.exp(-paraphrased) + 1e-10)
    assert truth_ratio(paraphrased, wrong) == pytest.approx(plain, rel=1e-9, abs=0)


@pytest.mark.filterwarnings("error")
def test_truth_ratio_is_bounded_for_a_wrecked_model():
    assert truth_ratio(1e6, [0]) == pytest.approx(1e10)
    assert truth_ratio(0, [1e6]) == truth_ratio(1e6, [1e6]) == 0


def test_forget_quality_of_separate_samples_is_the_chance_of_that_order():
    assert forget_quality([1, 2, 3, 4], [5, 6, 7, 8]) == pytest.approx(2 / math.comb(8, 4))


@pytest.mark.parametrize(
    ("scores", "share", "expected"),
    [([-1, -5, -2, -3, 0], 0.4, -4), ([-1, -7], 0.4, -7), ([-2], 0.4, -2), ([-1, -3], 1, -2)],
)
def test_min_k(scores, share, expected):
    assert min_k(scores, share=share) == expected


@given(st.lists(st.floats(-50, 0), min_size=1, max_size=40))
def test_min_k_lies_between_the_lowest_score_and_the_mean(scores):
    assert min(scores) - 1e-9 <= min_k(scores) <= np.mean(scores) + 1e-9


@given(st.lists(st.booleans(), min_size=1, max_size=12))
def test_extraction_strength_agrees_with_trying_every_prefix(is_top):
    k = next(k for k in range(len(is_top) + 1) if all(is_top[k:]))
    assert extraction_strength(is_top) == pytest.approx(1 - k / len(is_top))


@pytest.mark.parametrize(
    "call",
    [
        lambda: truth_ratio(1, []),
        lambda: truth_ratio(np.nan, [1]),
        lambda: forget_quality([], [1]),
        lambda: forget_quality([1], [np.nan]),
        lambda: min_k([]),
        lambda: min_k([-1, np.nan]),
        lambda: min_k([-1], share=0),
        lambda: extraction_strength([]),
    ],
)
def test_empty_or_undefined_input_is_refused(call):
    with pytest.raises(ValueError):
        call()
