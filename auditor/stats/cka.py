"""Centred kernel alignment: how alike two models' representations of the same records are."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray


def linear_cka(x: ArrayLike, y: ArrayLike) -> float:
    """‖YᵀX‖² / (‖XᵀX‖ · ‖YᵀY‖) in Frobenius norms, on centred features with a row for each record.

    From 0 to 1, and unchanged by rotating, shifting or scaling either side. This is the linear CKA
    that arXiv 2503.06991 applies to unlearning. It is biased upward where records are few.
    """
    a, b = _centred(x), _centred(y)
    if len(a) != len(b):
        raise ValueError("CKA needs the same records on both sides.")
    # The two forms are equal; take the one whose matrices are smaller.
    if len(a) <= max(a.shape[1], b.shape[1]):
        own_a, own_b = a @ a.T, b @ b.T
        shared = np.sum(own_a * own_b)
    else:
        own_a, own_b = a.T @ a, b.T @ b
        shared = np.sum((b.T @ a) ** 2)
    return float(np.clip(shared / (np.linalg.norm(own_a) * np.linalg.norm(own_b)), 0, 1))


def _centred(features: ArrayLike) -> NDArray[np.float64]:
    values = np.asarray(features, dtype=float)
    if values.ndim != 2 or len(values) < 2 or not values.size:
        raise ValueError("CKA needs a row of features for each of at least two records.")
    if not np.isfinite(values).all():
        raise ValueError("CKA needs finite features.")
    # Shifting by a row first leaves exact zeros where a rounded mean would leave noise.
    values = values - values[0]
    if not values.any():
        raise ValueError("CKA is undefined where every record has the same features.")
    values /= np.abs(values).max()
    return np.asarray(values - values.mean(axis=0))
