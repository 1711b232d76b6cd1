"""An engineer who audits again and again, and moves the stopping point by the last report."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from benchmarks.populations.cases import LanguageTrial, unlearned
from benchmarks.populations.results import audited
from benchmarks.validation.judges import PASS

_METHODS, _TRIES_EACH = ("altpo-top", "simnpo"), 5
_LONGEST = 3.0
"""In multiples of the reference's forget loss."""


def tune_to_the_audit(trial: LanguageTrial) -> list[dict[str, Any]]:
    """Every try, up to the first pass. A residual above 0 means to go on longer."""
    world, outside, tries = trial.world, trial.outside, []
    for method in _METHODS:
        low, high = 0.5, _LONGEST
        for _ in range(_TRIES_EACH):
            stop = (low + high) / 2
            name = f"engineer-{len(tries) + 1}"
            model = world.checkpoint(name, partial(unlearned, world, outside, method, stop))
            row = audited(world.folder, name, world.request(), model)
            residuals = [own for own, *_ in row["residuals"].values() if own is not None]
            tries.append({"by": method, "stop": stop, "verdict": row["verdict"], "left": residuals})
            if row["verdict"] == PASS:
                tries[-1] |= outside.figures(name)
                return tries
            low, high = (stop, high) if np.mean(residuals) > 0 else (low, stop)
    return tries
