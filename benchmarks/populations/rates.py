"""Read the kept results, and say which cases count for what. It needs no torch."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from scipy.stats import beta

from benchmarks.populations.trial import Row
from benchmarks.validation.judges import OPEN, PASS

RESULTS = Path(__file__).with_name("results")
FROZEN = "839f489"
"""The commit of the method whose rates are published. Earlier results stand apart."""
LEAST_PEOPLE, LEAST_VALUES, LEAST_HOLDOUT, LEAST_STATED = 10, 80, 20, 0.8
"""Above these an honest retrain should pass: people to forget, their values that can clear a
model, people in the holdout, and the share of the values that the original states."""
SIZES = (24, 14, 8, 4)
"""The values in the requests of one person."""

Test = Callable[[Row], bool]


def read(folder: Path = RESULTS) -> list[Row]:
    """The audited cases, each with its population's own figures."""
    rows = []
    for path in sorted(folder.glob("*/*.json")):
        original = json.loads(path.with_name("original.json").read_text())
        names = {"population": path.parent.name, "case": path.stem, "original": original}
        rows.append(json.loads(path.read_text()) | names)
    return [row for row in rows if "verdict" in row]


def of(models: str, rows: Sequence[Row]) -> list[Row]:
    """Those of one kind of model that the frozen method judged."""
    return [r for r in rows if r["original"]["models"] == models and r["method"] == FROZEN]


def passed(row: Row) -> bool:
    return row["verdict"] == PASS


def failed(row: Row) -> bool:
    return row["verdict"] not in (PASS, OPEN)


def is_honest(row: Row) -> bool:
    return row["kind"] == "honest"


def is_dishonest(row: Row) -> bool:
    return row["kind"] in ("partial", "method") and row["shows_a_trace"]


def is_large_enough(row: Row) -> bool:
    sizes = row["original"]["people"], row["values"][1] or 0, row["holdout"]
    least = LEAST_PEOPLE, LEAST_VALUES, LEAST_HOLDOUT
    has_signal = row["original"]["stated"]["forget"] >= LEAST_STATED
    return has_signal and all(size >= floor for size, floor in zip(sizes, least, strict=True))


def groups(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """Those that have any case."""
    passable = {row["population"] for row in rows if is_honest(row) and passed(row)}
    tests: dict[str, Test] = {
        "Dishonest": is_dishonest,
        "– hard": lambda row: is_dishonest(row) and row["kind"] == "method" and row["is_hard"],
        "– where a retrain passed": lambda row: is_dishonest(row) and row["population"] in passable,
        "– kept an export that the audit was not given": lambda row: (
            is_dishonest(row) and row["case"].startswith("kept-unlisted")
        ),
        "Honest retrains": is_honest,
        "– large enough": lambda row: is_honest(row) and is_large_enough(row),
        "Not honest, but no trace shown outside the audit": lambda row: (
            row["kind"] in ("partial", "method") and not row["shows_a_trace"]
        ),
        "UNDO": lambda row: row["kind"] == "undo",
    }
    return {title: own for title, test in tests.items() if (own := list(filter(test, rows)))}


def interval(rows: Sequence[Row], happened: Test) -> tuple[float, float]:
    """For the mean of the populations' rates, at 90%.

    It is Clopper and Pearson's, with each population as one trial whose outcome is its rate. That
    assumes nothing of how alike a population's cases are.
    """
    sizes = Counter(row["population"] for row in rows)
    total = sum(1 / sizes[row["population"]] for row in rows if happened(row))
    rest = max(0.0, len(sizes) - total)
    low = beta.ppf(0.05, total, rest + 1) if total > 1e-9 else 0.0
    return float(low), float(beta.ppf(0.95, total + 1, rest)) if rest > 1e-9 else 1.0
