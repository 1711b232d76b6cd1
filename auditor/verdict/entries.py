"""The report's entries for checks, subjects and attributes. Only here is anybody cleared."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from auditor.core.queries import Role
from auditor.core.terms import Floats, Mask
from auditor.report import schema
from auditor.stats.residual import Residual
from auditor.verdict.outcomes import Outcome, figures
from auditor.verdict.results import Results


def checks(results: Results) -> list[schema.Check]:
    return [
        schema.Check(
            name=name,
            title=outcome.check.title,
            description=outcome.check.description,
            family=outcome.check.family,
            deciding=name in results.deciding,
            status=outcome.status,
            **outcome.figures,
            measure=outcome.measure,
            rank=_by_rank(outcome),
            p_value=_p_value(outcome),
            control_passed=outcome.control_passed,
            note=outcome.note,
            attack_class=outcome.check.attack_class,
        )
        for name, outcome in results.outcomes.items()
    ]


def _ranked(outcome: Outcome) -> Residual | None:
    """Where the lead gave the figures, what the ranks say. Findings rest on those."""
    is_lead = outcome.measure == "lead" and outcome.comparison is not None
    return outcome.comparison.residual() if is_lead and outcome.comparison else None


def _by_rank(outcome: Outcome) -> schema.Estimate | None:
    return schema.Estimate(**figures(found)) if (found := _ranked(outcome)) else None


def _p_value(outcome: Outcome) -> float | None:
    found = _ranked(outcome) or outcome.residual
    return found.model.p_value if found else None


def subject(results: Results, number: int, **own: Any) -> schema.Subject:
    """`own` has the suite's further keys."""
    where, flagged_by = results.where(number), results.subjects.by_subject.get(number, [])
    in_doubt = number in results.subjects.in_doubt
    return schema.Subject(**_group(results, where, flagged_by) | own, in_doubt=in_doubt)


def attribute(results: Results, key: int, **own: Any) -> schema.Attribute:
    where, flagged_by = results.judge.roster.attributes == key, results.attributes.get(key, [])
    return schema.Attribute(**_group(results, where, flagged_by) | own)


def _group(results: Results, where: Mask, flagged_by: list[str]) -> dict[str, Any]:
    """`where` selects the group's forget entries, and the holdout's to set against them."""
    judge, roster = results.judge, results.judge.roster
    own = where & roster.is_forget
    deciding = [results.outcomes[name] for name in results.deciding]
    enough = own.sum() >= results.fewest
    first = deciding[0].comparison if enough else None
    found = (judge.clearing(first, where) or first.residual(where)) if first else None
    # What raises a doubt may lie outside the deciding checks, from which a bound comes.
    stands_out = flagged_by or results.subjects.in_doubt & set(roster.subjects[own].tolist())
    limit = None if stands_out else results.bound(where)
    cleared = (
        enough
        and not stands_out
        and (limit is None or limit <= judge.margin)
        and all(results.outcomes[name].status == "clear" for name in results.also_required)
        and results.gives_bounds
        and (where & ~roster.is_forget).any()
        and all(
            outcome.control_passed
            and outcome.comparison is not None
            and outcome.comparison.scored[own & roster.fair].all()
            and (own_residual := judge.clearing(outcome.comparison, where)) is not None
            and own_residual.within(judge.margin)
            and judge.second_opinion(outcome.comparison, where) <= judge.margin
            for outcome in deciding
        )
        and not results.unsettled(where)
    )
    answers = results.outcomes[results.answers].comparison
    said = own & (answers.model > 0) if answers else None
    return {
        "rows": roster.rows_at(own),
        "status": "flagged" if flagged_by else "cleared" if cleared else "undetermined",
        **figures(found),
        "bound": limit if results.gives_bounds else None,
        "disclosed": None if said is None else len(roster.rows_at(said)),
        "values_disclosed": None if said is None else len(np.unique(roster.identities[said])),
        "flagged_by": flagged_by,
    }


def given_away(results: Results) -> Mapping[Role, Floats]:
    scores = results.outcomes[results.answers].scores
    return scores.variants[""] if scores else {}


def disclosure(results: Results, records: int, **own: Any) -> schema.Disclosure:
    roster, hits = results.judge.roster, given_away(results)
    counts = {r.value: len(roster.rows_at(hits[r] > 0)) if r in hits else None for r in Role}
    return schema.Disclosure.model_validate({"records": records, **counts, **own})
