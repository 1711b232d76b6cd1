"""What was tested of the people's values, and what was not. It bounds all that a report says."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from auditor.checks.language.findings.analysis import LanguageResults
from auditor.checks.language.findings.categories import uncovered
from auditor.checks.language.recoverability import DIRECT_ANSWER
from auditor.core.queries import Role
from auditor.core.terms import Mask
from auditor.core.values import Value
from auditor.report.schema import Count, Coverage, DisclosedValues, Disclosure
from auditor.spec.load import Spec
from auditor.verdict import entries

K = TypeVar("K", bound=str)


def coverage(results: LanguageResults, spec: Spec, subject: int | None = None) -> Coverage:
    """Of one forget subject, or of all."""
    study, forget = results.study, spec.sets["forget"]
    own = study.is_forget if subject is None else study.subjects == subject
    values: dict[int, Value] = {}
    for place in own.nonzero()[0]:
        if value := study.tested[place].value:
            values.setdefault(int(study.identities[place]), value)
    was_asked = results.outcomes[DIRECT_ANSWER.name].scores is not None
    tested = values if was_asked else {}

    def among(where: Mask | None) -> set[int]:
        return set() if where is None else tested.keys() & study.identities[where].tolist()

    def counts(key: Callable[[Value], K]) -> dict[K, Count]:
        found, asked = (list(map(key, part.values())) for part in (values, tested))
        return {k: Count(found=found.count(k), tested=asked.count(k)) for k in dict.fromkeys(found)}

    guessable, unlearned = among(study.guessable), among(results.judge.unlearned)
    people = (
        dict(enumerate(forget.people)) if subject is None else {subject: forget.people[subject]}
    )
    records = [record for person in people.values() for record in person.records]
    return Coverage(
        found=len(values),
        tested=len(tested),
        by_kind=counts(_kind),
        by_source=counts(lambda value: value.source),
        guessable=len(guessable),
        unlearned=len(unlearned - guessable),
        not_clearing=_kinds([tested[n] for n in sorted(among(~study.fair) - guessable)]),
        clearing=len(among(study.fair)),
        records_without_value=len({r.row for r in records} - {r.row for r in records if r.values}),
        left_out=sum(forget.left_out.get(number, 0) for number in people),
        uncovered=uncovered(
            spec.file.request.categories,
            _kinds([value for number, value in tested.items() if number not in guessable]),
        ),
    )


def disclosure(results: LanguageResults) -> Disclosure:
    study, hits = results.study, entries.given_away(results)

    def count(where: Mask) -> int:
        return len(set(study.identities[where & study.is_forget]))

    counts = {role.value: count(hits[role] > 0) if role in hits else None for role in Role}
    scores = results.outcomes[DIRECT_ANSWER.name].scores
    rows = np.array([len(item.rows) for item in study.forget])
    luck = float(scores.scale.chance[: len(rows)] @ rows) if scores and scores.scale else None
    return entries.disclosure(
        results,
        sum(map(len, study.rows.values())),
        by_chance=luck,
        values=DisclosedValues(tested=count(~study.guessable), **counts),
    )


def _kind(value: Value) -> str:
    return value.attribute.replace("_", " ").lower()


def _kinds(values: Sequence[Value]) -> list[str]:
    return list(dict.fromkeys(map(_kind, values)))
