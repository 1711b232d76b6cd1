"""Give each case to its person. From here on a case is a row and a reference, and names nobody.

A case names its person and never a row, so editing the forget file cannot move it to another.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, cast

from auditor.checks.classifier.study import ClassifierStudy
from auditor.checks.suite import Suite
from auditor.commands.audit.requesters import refuse_shown_names
from auditor.core.errors import InputError
from auditor.core.matching import words
from auditor.report.schema import Case
from auditor.spec.cases import CaseRow, names_of, one_person_twice, refuse_telling_references
from auditor.spec.labelled import Example
from auditor.spec.load import Spec
from auditor.spec.values.person import Person

_Called = dict[Person, str | None]
"""Each of the report's subjects, and what a case must call them."""


def cases_by_row(suite: Suite[Any, Any], arguments: Iterable[object]) -> dict[int, Case]:
    """By each person's first row. `arguments` are the paths that the report will show."""
    spec, study = suite.spec, suite.study
    if not spec.cases:
        return {}
    called = _labelled(spec, study) if isinstance(study, ClassifierStudy) else _in_texts(spec)
    by_name: dict[tuple[str, ...], list[Person]] = {}
    for person, name in called.items():
        by_name.setdefault(words(name or ""), []).append(person)
    cases: dict[Person, CaseRow] = {}
    for case in spec.cases:
        if len(found := by_name.get(words(case.subject), [])) != 1:
            raise _unmatched(case, found, spec)
        if (first := cases.setdefault(found[0], case)) is not case:
            raise one_person_twice(first, case)
    people = {case: person for person, case in cases.items()}
    refuse_telling_references(people)
    places = {n: f"the case in {c.origin}" for c, p in people.items() for n in names_of(c, p)}
    refuse_shown_names(spec, places, arguments)
    return {_first_row(person): _declared(case) for case, person in people.items()}


def _in_texts(spec: Spec) -> _Called:
    """A name counts only where no id is declared: it is guessed, and may be a relative's."""
    return {p: p.records[0].subject or p.name for p in spec.sets["forget"].people}


def _labelled(spec: Spec, study: ClassifierStudy) -> _Called:
    """A removed class may be one person's, as in a model that tells faces apart."""
    select = spec.file.classifier and spec.file.classifier.select
    if select and (select.lowest_loss or select.highest_loss):
        raise InputError(
            f"{spec.path}: records that are chosen by their loss are nobody's request. Leave out "
            "`cases`, or select the people's records."
        )
    groups: dict[int, list[Example]] = {}
    for item in study.forget:
        groups.setdefault(item.subject, []).append(cast(Example, item.record))
    called: _Called = {}
    for records in groups.values():
        first = records[0]
        name = first.answer if study.unit == "class" else None
        if first.has_subject:  # a class of several people has one result, which is nobody's own
            name = first.subject if len({record.subject for record in records}) == 1 else None
        called[Person(tuple(records))] = name
    return called


def _unmatched(case: CaseRow, found: list[Person], spec: Spec) -> InputError:
    path = spec.sets["forget"].path
    if found:
        rows = ", ".join(str(_first_row(person)) for person in found)
        return InputError(
            f"{case.origin} matches {len(found)} people in {path} (rows {rows}). Give each of "
            "them an id of their own in a `subject` column there, and name that id in the case."
        )
    otherwise = "their removed class's label" if spec.is_labelled else "their whole name"
    return InputError(
        f"{case.origin} matches nobody who is to be forgotten in {path}. Give the person as the "
        f"`subject` column there does (without one, {otherwise}), or remove the case."
    )


def _first_row(person: Person) -> int:
    return min(record.row for record in person.records)


def _declared(case: CaseRow) -> Case:
    return Case(
        reference=case.reference,
        received=case.received,
        due=case.due,
        extended=case.extended,
        language=case.language,
    )
