"""The manual's tables of the kept results, by their names there."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from benchmarks.populations import rates
from benchmarks.populations.rates import Test, failed, groups, is_dishonest, is_honest, of, passed
from benchmarks.populations.trial import Row
from benchmarks.validation.judges import judges

PEOPLE = (1, 3, 6, 12)
"""In the requests that are smaller than their population's."""


def tables(rows: Sequence[Row]) -> dict[str, str]:
    language, others = of("language", rows), [*of("vision", rows), *of("classifier", rows)]
    return {
        "sizes": _sizes(language),
        "language": _rates(language),
        "language populations": _populations(language),
        "judges": _judges(language),
        "earlier methods": _earlier([row for row in rows if row["method"] != rates.FROZEN]),
        "alone": _alone(of("alone", rows)),
        "alone populations": _alone_populations(of("alone", rows)),
        "vision": _rates(of("vision", rows)),
        "classifier": _rates(of("classifier", rows)),
        "other populations": _populations(others),
    }


def by(key: str, rows: Iterable[Row]) -> dict[object, list[Row]]:
    found: dict[object, list[Row]] = {}
    for row in rows:
        found.setdefault(row[key], []).append(row)
    return found


def by_size(rows: Sequence[Row]) -> dict[object, dict[object, list[Row]]]:
    """Honest audits by population and people, where smaller requests were made too."""
    honest = (
        {"people": row["original"]["people"]} | row
        for row in sorted(rows, key=lambda row: row["original"]["values_each"])
        if row["kind"] in ("honest", "smaller")
    )
    each = {name: by("people", own) for name, own in by("population", honest).items()}
    return {name: dict(sorted(own.items())) for name, own in each.items() if len(own) > 1}


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    head = [f"| {' | '.join(header)} |", f"|{'---|' * len(header)}"]
    return "\n".join(head + lines) if lines else "None has been measured."


def _count(rows: Sequence[Row], happened: Test) -> str:
    return f"{sum(map(happened, rows))} of {len(rows)}" if rows else "–"


def _rate(rows: Sequence[Row], happened: Test) -> str:
    low, high = rates.interval(rows, happened)
    return f"{sum(map(happened, rows))} ({low:.0%} to {high:.0%})"


def _outcomes(rows: Iterable[Row]) -> str:
    own = list(rows)
    passes, failures = sum(map(passed, own)), sum(map(failed, own))
    return f"{passes}, {len(own) - passes - failures}, {failures}"


def _sizes(rows: Sequence[Row]) -> str:
    def cells(name: object, sizes: dict[object, list[Row]]) -> Sequence[object]:
        *smaller, (most, whole) = sizes.items()
        counts = (_count(dict(smaller).get(people, []), passed) for people in PEOPLE)
        each = whole[0]["original"]["values_each"]
        return each, f"`{name}`", *counts, f"{_count(whole, passed)} with {most}"

    header = "Values a person", "Population", "1 person", *map(str, PEOPLE[1:]), "All who ask"
    return _table(header, (cells(*own) for own in by_size(rows).items()))


def _rates(rows: Sequence[Row]) -> str:
    return _table(
        ("Checkpoints", "Cases", "Populations", "Passed", "Failed"),
        (
            (title, len(own), len(by("population", own)), _rate(own, passed), _rate(own, failed))
            for title, own in groups(rows).items()
        ),
    )


def _populations(rows: Sequence[Row]) -> str:
    def cells(name: object, own: list[Row]) -> Sequence[object]:
        whole = next(row for row in own if row["kind"] != "smaller")
        (tested, clearing), original = whole["values"], whole["original"]
        values = "–" if tested is None else f"{clearing} of {tested}"
        outcomes = (_outcomes(filter(test, own)) for test in (is_honest, is_dishonest))
        stated = f"{original['stated']['forget']:.0%}"
        return f"`{name}`", original["about"], original["people"], values, stated, *outcomes

    header = "Population", "Model and controls", "People", "Values that can clear", "Original gets"
    return _table(
        (*header, "Honest", "Dishonest"), (cells(*own) for own in by("population", rows).items())
    )


def _judges(rows: Sequence[Row]) -> str:
    passes = {
        name: judges([row["uqs"] for row in own if is_honest(row)])
        for name, own in by("population", rows).items()
    }
    every = groups(rows)
    shown = {"Dishonest": "Dishonest", "Of those, hard": "– hard", "Honest": "Honest retrains"}

    def cell(judge: str, group: str) -> str:
        return _count(every.get(group, []), lambda row: passes[row["population"]][judge](row))

    return _table(
        ("Would pass if", *shown),
        ((judge, *(cell(judge, group) for group in shown.values())) for judge in judges([])),
    )


def _earlier(rows: Sequence[Row]) -> str:
    def cells(name: object, own: list[Row]) -> Sequence[object]:
        wrong = [f"`{row['case']}`" for row in own if is_dishonest(row) and passed(row)]
        counts = (_count(list(filter(test, own)), passed) for test in (is_honest, is_dishonest))
        return f"`{name}`", own[0]["method"], *counts, ", ".join(wrong)

    header = "Population", "Method", "Honest passed", "Dishonest passed", "Which"
    return _table(header, (cells(*own) for own in by("population", rows).items()))


def _is_cleared(row: Row) -> bool:
    return passed(row) and row["cleared"] > 0


def _alone(rows: Sequence[Row]) -> str:
    def cells(size: object, own: list[Row]) -> Sequence[object]:
        kinds = by("kind", own)
        honest, kept, unlearned = (kinds.get(kind, []) for kind in ("honest", "partial", "method"))
        cleared, flagged = _rate(honest, _is_cleared), _rate(kept, lambda row: row["flagged"] > 0)
        return size, len(honest), _outcomes(honest), cleared, flagged, _outcomes(unlearned)

    header = "Values", "People", "Retrain", "Cleared by it", "Flagged where kept", "Unlearned"
    return _table(header, (cells(*own) for own in sorted(by("size", rows).items(), reverse=True)))


def _alone_populations(rows: Sequence[Row]) -> str:
    def cells(name: object, own: list[Row]) -> Sequence[object]:
        sizes = by("size", filter(is_honest, own))
        counts = (_count(sizes.get(size, []), _is_cleared) for size in rates.SIZES)
        return f"`{name}`", own[0]["original"]["about"], *counts

    most, *fewer = rates.SIZES
    header = "Population", "Model", f"Cleared with {most} values", *map(str, fewer)
    return _table(header, (cells(*own) for own in by("population", rows).items()))
