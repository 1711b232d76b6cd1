"""When a check that was asked only half of its questions need not be asked the rest.

An audit stops only at a pass, so stopping raises no false alarm. It must not make a pass easier
either, and so asks for more room than the last look does.
"""

from __future__ import annotations

from auditor.verdict.comparison import Comparison
from auditor.verdict.results import Results

# A residual at the margin then looks settled about 1 time in 100, where it looks clear 5 times.
_STRETCH = 1.5


def is_settled(results: Results, name: str) -> bool:
    outcome, margin = results.outcomes[name], results.judge.margin
    if (pooled := outcome.comparison) is None or outcome.scores is None:
        return False
    if name in results.deciding:
        found = outcome.residual
        if found is None or found.estimate is None or found.interval is None:
            return False
        ends = (found.estimate + _STRETCH * (end - found.estimate) for end in found.interval)
        if max(map(abs, ends)) > margin:
            return False
    # One variant alone is a finding only where it leaks, and their pool also where it avoids.
    each = pooled.parts or dict.fromkeys(outcome.scores.variants, pooled)
    tests = [(pooled, 1), (pooled, -1), *((each.get(own), 1) for own in outcome.scores.halved)]
    return all(own is not None and _has_room(own, margin, sign) for own, sign in tests)


def _has_room(comparison: Comparison, margin: float, sign: int) -> bool:
    """With a standard error to spare, the other half would hardly carry it beyond the margin."""
    end = comparison.estimate(errors=sign)
    return end is not None and sign * end <= margin
