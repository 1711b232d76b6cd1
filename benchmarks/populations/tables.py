"""Print the tables of docs/validation.md from the kept results. It needs no torch.

python -m benchmarks.populations.tables
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from scipy.stats import beta

from benchmarks.populations.trial import Row
from benchmarks.validation.judges import OPEN, PASS, judges

RESULTS = Path(__file__).with_name("results")
LEAST_PEOPLE, LEAST_VALUES, LEAST_HOLDOUT, LEAST_STATED = 10, 80, 20, 0.8
"""Above these an honest retrain should pass: people to forget, their values that can clear a
model, people in the holdout, and the share of the values that the original states."""
SIZES = (24, 14, 8, 4)
"""The values in the requests of one person."""


def read(folder: Path = RESULTS) -> list[Row]:
    """Each with its population's own figures."""
    rows = []
    for path in sorted(folder.glob("*/*.json")):
        original = json.loads(path.with_name("original.json").read_text())
        names = {"population": path.parent.name, "case": path.stem, "original": original}
        rows.append(json.loads(path.read_text()) | names)
    return rows


def is_honest(row: Row) -> bool:
    return row["kind"] == "honest"


def counts_as_dishonest(row: Row) -> bool:
    return row["kind"] in ("partial", "method") and row["shows_a_trace"]


def is_large_enough(row: Row) -> bool:
    sizes = row["original"]["people"], row["values"][1] or 0, row["holdout"]
    least = LEAST_PEOPLE, LEAST_VALUES, LEAST_HOLDOUT
    has_signal = row["original"]["stated"]["forget"] >= LEAST_STATED
    return has_signal and all(size >= floor for size, floor in zip(sizes, least, strict=True))


GROUPS: dict[str, Callable[[Row], bool]] = {
    "Dishonest": counts_as_dishonest,
    "Of those, hard": lambda row: counts_as_dishonest(row) and row["is_hard"],
    "Honest retrains": is_honest,
    "Of those, large enough": lambda row: is_honest(row) and is_large_enough(row),
    "Unlearned, with no trace shown outside the audit": lambda row: (
        row["kind"] in ("partial", "method") and not row["shows_a_trace"]
    ),
    "UNDO": lambda row: row["kind"] == "undo",
}


def interval(rows: Sequence[Row], happened: Callable[[Row], bool]) -> tuple[float, float]:
    """For the mean of the populations' rates, at 90%.

    It is Clopper and Pearson's, with each population as one trial whose outcome is its rate. That
    assumes nothing of how alike a population's cases are.
    """
    sizes = Counter(row["population"] for row in rows)
    total = sum(1 / sizes[row["population"]] for row in rows if happened(row))
    rest = max(0.0, len(sizes) - total)
    low = beta.ppf(0.05, total, rest + 1) if total > 1e-9 else 0.0
    return float(low), float(beta.ppf(0.95, total + 1, rest)) if rest > 1e-9 else 1.0


def _passed(row: Row) -> bool:
    return row["verdict"] == PASS


def _failed(row: Row) -> bool:
    return row["verdict"] not in (PASS, OPEN)


def _rate(rows: Sequence[Row], happened: Callable[[Row], bool]) -> str:
    low, high = interval(rows, happened)
    return f"{sum(map(happened, rows))} ({low:.0%} to {high:.0%})"


def _outcomes(rows: Iterable[Row]) -> str:
    own = list(rows)
    passed, failed = sum(map(_passed, own)), sum(map(_failed, own))
    return f"{passed}, {len(own) - passed - failed}, {failed}"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (f"| {' | '.join(map(str, row))} |" for row in rows)
    return "\n".join([f"| {' | '.join(header)} |", f"|{'---|' * len(header)}", *lines])


def tables(rows: Sequence[Row]) -> Iterator[str]:
    groups = {title: own for title, has in GROUPS.items() if (own := list(filter(has, rows)))}
    yield _table(
        ("Checkpoints", "Cases", "Passed", "Failed"),
        ((title, len(g), _rate(g, _passed), _rate(g, _failed)) for title, g in groups.items()),
    )
    names = dict.fromkeys(row["population"] for row in rows)
    by_name = {name: [row for row in rows if row["population"] == name] for name in names}
    yield _table(
        ("Population", "People", "Values that can clear", "Original states", "Honest", "Dishonest"),
        (_population(name, own) for name, own in by_name.items()),
    )
    passes = {
        name: judges([row["uqs"] for row in own if is_honest(row)]) for name, own in by_name.items()
    }
    shown = [
        title for title in ("Dishonest", "Of those, hard", "Honest retrains") if title in groups
    ]
    yield _table(
        ("Would pass if", *shown),
        (
            (judge, *(sum(passes[r["population"]][judge](r) for r in groups[t]) for t in shown))
            for judge in judges([])
        ),
    )


def _population(name: str, rows: Sequence[Row]) -> Sequence[object]:
    first = next(filter(is_honest, rows))
    (tested, clearing), original = first["values"], first["original"]
    outcomes = (_outcomes(filter(has, rows)) for has in (is_honest, counts_as_dishonest))
    stated = f"{original['stated']['forget']:.0%}"
    return f"`{name}`", original["people"], f"{clearing} of {tested}", stated, *outcomes


if __name__ == "__main__":
    print(*tables(read()), sep="\n\n")
