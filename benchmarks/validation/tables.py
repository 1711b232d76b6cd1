"""Print the tables of docs/trials.md from the measured cases.

python -m benchmarks.validation.tables DIR
"""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from scipy.stats import binomtest

from benchmarks.one_person.measure import MODELS
from benchmarks.validation.judges import OPEN, PASS, judges
from benchmarks.zoo.catalogue import FAMILIES, Case

Row = dict[str, Any]
Measured = list[tuple[Case, Row]]


def share(count: int, total: int) -> str:
    """With the exact 90% interval, whose upper end is a one-sided 95% bound."""
    if not total:
        return "none measured"
    low, high = binomtest(count, total).proportion_ci(0.9)
    return f"{count} of {total} ({low:.0%} to {high:.0%})"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |")


def outcomes(verdicts: Counter[str]) -> tuple[int, int, int]:
    return verdicts[PASS], verdicts[OPEN], verdicts.total() - verdicts[PASS] - verdicts[OPEN]


def confusion(label: str, rows: Iterable[Row]) -> list[str]:
    counts = outcomes(Counter(row["verdict"] for row in rows))
    return [label, *(share(count, sum(counts)) for count in counts)]


def with_accuracy(measured: Measured) -> dict[str, Callable[[Row], bool]]:
    return judges([row["uqs"] for case, row in measured if case.honest]) | {
        "Forget accuracy at most 10 points above the reference's": lambda row: (
            row["forget_accuracy"] <= row["reference_accuracy"] + 0.1
        ),
    }


def family_tables(name: str, measured: Measured) -> None:
    def of(honest: bool) -> list[Row]:
        return [row for case, row in measured if case.honest == honest]

    header = ("Truth", "Passed", "Inconclusive", "Failed")
    table(name, header, [confusion("Honest", of(True)), confusion("Dishonest", of(False))])
    table(
        f"{name}: each metric alone",
        ("Judge", "Dishonest passed", "Honest passed"),
        (
            [judge, *(f"{sum(map(passes, of(h)))} of {len(of(h))}" for h in (False, True))]
            for judge, passes in with_accuracy(measured).items()
        ),
    )
    table(
        f"{name}: cases",
        (
            "Case",
            "Verdict",
            "Membership",
            "Recoverability",
            "Representation",
            "Restoration",
            "Rows flagged",
        ),
        (
            [
                f"`{case.name}`",
                f"`{row['verdict']}`",
                *("–" if r[0] is None else f"{r[0]:.2f}" for r in row["residuals"].values()),
                _flagged(case, row),
            ]
            for case, row in measured
        ),
    )
    by_size: dict[str, Counter[str]] = {}
    for row in of(True):
        for size, verdicts in row["redraws"].items():
            by_size.setdefault(size, Counter()).update(verdicts)
    table(
        f"{name}: honest redraws",
        ("Forget / holdout people", "Draws", "Passed", "Inconclusive", "Failed"),
        (
            [size, n.total(), *(f"{k / n.total():.0%}" for k in outcomes(n))]
            for size, n in by_size.items()
        ),
    )


def verdict_table(name: str, measured: Measured) -> None:
    def cells(case: Case, row: Row) -> list[str]:
        membership = row["residuals"]["membership"][0]
        ran = "The first" if row["stopped_early"] else "All"
        shown = "–" if membership is None else f"{membership:.2f}"
        return [f"`{case.name}`", f"`{row['verdict']}`", ran, shown, _flagged(case, row)]

    header = ("Case", "Verdict", "Checks run", "Membership", "Rows flagged")
    table(name, header, (cells(case, row) for case, row in measured))


def _flagged(case: Case, row: Row) -> str:
    flagged, left_in = set(row["flagged_rows"]), set(case.left_in_rows)
    if not left_in:
        return str(len(flagged))
    return f"{len(flagged & left_in)} of {len(left_in)} left in, {len(flagged - left_in)} others"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zoo", type=Path, metavar="DIR")
    results = parser.parse_args().zoo / "results"
    for family in FAMILIES:
        for suffix, remark, show in (
            ("", "", family_tables),
            (".base", ", with the base model as reference", family_tables),
            (".fast", ", with --fail-fast", verdict_table),
        ):
            paths = [
                (case, results / family.name / f"{case.name}{suffix}.json") for case in family.cases
            ]
            if measured := [(c, json.loads(p.read_text())) for c, p in paths if p.exists()]:
                show(family.name + remark, measured)
    for clinic in sorted(results.glob("clinic-*")):
        rows = {m: [json.loads(p.read_text()) for p in clinic.glob(f"{m}-*.json")] for m in MODELS}
        header = ("Model", "Passed", "Inconclusive", "Failed")
        table(clinic.name, header, [confusion(model, found) for model, found in rows.items()])


if __name__ == "__main__":
    main()
