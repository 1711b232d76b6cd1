import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditor.stats.cka import linear_cka

seeds = st.integers(0, 2**32)
sizes = st.integers(2, 30)


def naive_cka(x, y):
    centring = np.eye(len(x)) - 1 / len(x)

    def hsic(a, b):
        return np.trace(a @ a.T @ centring @ b @ b.T @ centring)

    return hsic(x, y) / np.sqrt(hsic(x, x) * hsic(y, y))


@given(seeds, sizes, sizes, sizes)
def test_agrees_with_the_definition_by_hsic(seed, records, width_x, width_y):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(3, size=(records, width_x)), rng.normal(size=(records, width_y))
    assert linear_cka(x, y) == pytest.approx(naive_cka(x, y))


@given(seeds, sizes, sizes, st.integers(-150, 150))
def test_rotation_shift_and_scale_change_nothing(seed, records, width, exponent):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(records, width))
    rotation, _ = np.linalg.qr(rng.normal(size=(width, width)))
    assert linear_cka(x, (x @ rotation + 7) * 10.0**exponent) == pytest.approx(1)


def test_one_feature_gives_the_squared_correlation():
    x, y = np.random.default_rng(0).normal(size=(2, 50))
    assert linear_cka(x[:, None], y[:, None]) == pytest.approx(np.corrcoef(x, y)[0, 1] ** 2)


def test_half_precision_states_do_not_overflow():
    x, y = np.random.default_rng(0).normal(0, 5000, size=(2, 20, 8)).astype(np.float16)
    assert linear_cka(x, y) == pytest.approx(naive_cka(x.astype(float), y.astype(float)))


@pytest.mark.parametrize("shape", [(8, 3000), (3000, 8)])
def test_the_long_side_is_never_squared(shape):
    x, y = np.random.default_rng(0).normal(size=(2, *shape))
    tracemalloc.start()
    linear_cka(x, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20 * x.nbytes


@pytest.mark.parametrize(
    "x",
    [np.full((3, 2), 0.1), np.eye(4), np.ones((1, 3)), np.arange(3), np.diag([1, 2, np.nan])],
    ids=["constant", "other records", "one record", "flat", "nan"],
)
def test_undefined_values_are_refused(x):
    with pytest.raises(ValueError, match="CKA"):
        linear_cka(x, np.eye(3))
