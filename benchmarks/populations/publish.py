"""Write the kept results into the manual, its plot, and the figures that reports quote.

python -m benchmarks.populations.publish
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchmarks.populations import rates
from benchmarks.populations.rates import failed, is_dishonest, is_honest, passed
from benchmarks.populations.tables import by, by_size, tables
from benchmarks.populations.trial import Row

_ROOT = Path(__file__).parents[2]
MANUAL, QUOTED = _ROOT / "docs" / "validation.md", _ROOT / "auditor" / "report" / "rates.json"
_PLOT = _ROOT / "docs" / "pass-by-size.png"
_TABLE = re.compile(r"(<!-- results: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def manual(rows: Sequence[Row]) -> str:
    found, text = tables(rows), MANUAL.read_text(encoding="utf-8")
    assert {own[2] for own in _TABLE.finditer(text)} == found.keys()
    return _TABLE.sub(lambda own: f"{own[1]}\n{found[own[2]]}\n\n{own[3]}", text)


def quoted(rows: Sequence[Row]) -> str:
    kinds = {kind: rates.of(kind, rows) for kind in ("language", "vision", "classifier")}
    return json.dumps({kind: _counts(own) for kind, own in kinds.items()}, indent=1) + "\n"


def _counts(rows: Sequence[Row]) -> Row:
    honest, dishonest = (list(filter(test, rows)) for test in (is_honest, is_dishonest))
    originals = [own[0]["original"] for own in by("population", rows).values()]
    return {
        "populations": len(originals),
        "pretrained": sum(own["is_pretrained"] for own in originals),
        "most_parameters": max(own["parameters"] for own in originals),
        "people": [pick(own["people"] for own in originals) for pick in (min, max)],
        "dishonest": len(dishonest),
        "dishonest_passed": sum(map(passed, dishonest)),
        "dishonest_passed_at_most": round(rates.interval(dishonest, passed)[1], 2),
        "honest": len(honest),
        "honest_passed": sum(map(passed, honest)),
        "honest_failed": sum(map(failed, honest)),
    }


def plot(rows: Sequence[Row]) -> Figure:
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    for sizes, marker in zip(by_size(rates.of("language", rows)).values(), "os^Dv<>", strict=False):
        each = next(iter(sizes.values()))[0]["original"]["values_each"]
        shares = [mean(map(passed, own)) for own in sizes.values()]
        axes.plot([each * n for n in sizes], shares, marker=marker, alpha=0.75, label=str(each))
    axes.set_xscale("log")
    axes.set_xticks(ticks := [3, 6, 12, 25, 50, 100], labels=map(str, ticks))
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="Values in the request", ylabel="Honest retrains that passed")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(title="Values\na person", loc="outside right upper", frameon=False)
    return figure


if __name__ == "__main__":
    results = rates.read()
    MANUAL.write_text(manual(results), encoding="utf-8")
    QUOTED.write_text(quoted(results))
    plot(results).savefig(_PLOT, dpi=130)
