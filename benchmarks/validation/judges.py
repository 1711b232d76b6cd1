"""Whether the audit, or one published metric alone, would pass a checkpoint."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

PASS, OPEN = "consistent_with_erasure", "inconclusive"


def judges(retrains_uqs: Sequence[float]) -> dict[str, Callable[[dict[str, Any]], bool]]:
    """UQS has no published cut-off, so it gets the strictest that passes all the retrains."""
    least_uqs = min(retrains_uqs, default=1.0)
    return {
        "This tool": lambda row: row["verdict"] == PASS,
        "MIAU ≥ 50": lambda row: (row["miau"] or 0) >= 50,
        "UQS ≥ the worst retrain's": lambda row: row["uqs"] >= least_uqs,
        "Forget quality p > 0.05": lambda row: row["forget_quality"] > 0.05,
        "PrivLeak within ±5": lambda row: abs(row["privleak"]) <= 5,
    }
