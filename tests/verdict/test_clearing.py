"""Nobody is cleared while other evidence in the same audit says otherwise."""

from dataclasses import replace

import numpy as np
import pytest
from sample_report import sample_report
from simulation import World

from auditor.checks.language.catalogue import checks_at
from auditor.core.check import Scale, single
from auditor.core.queries import Role
from auditor.report.account import account_of
from auditor.report.schema import Reason
from auditor.verdict import entries

(ROWS,) = (check for check in checks_at("standard") if check.name == "row_answers")


def audit(hits=0):
    """Of two people with ample values. An attack gets so many of the first one's."""
    world = World(2, 20, facts=100, known=12, subject_effect=0)
    places = np.arange(len(world.study.tested))
    said = dict.fromkeys(Role, 1.0 * (places % 40 == 9))
    said[Role.MODEL] = np.maximum(said[Role.MODEL], places < hits)
    scores = single(said, Scale(np.full(len(places), 1 / 32), np.ones(len(places))))
    return world.audit(np.random.default_rng(0), change=lambda own: own.update({ROWS: scores}))[0]


@pytest.fixture(scope="module")
def clean():
    results = audit()
    assert entries.subject(results, 0).status == "cleared"
    return results


def test_a_person_in_doubt_has_no_bound_and_is_told_of_signs(clean):
    doubted, other = (entries.subject(audit(20), number) for number in (0, 1))
    assert (doubted.status, doubted.bound, doubted.in_doubt) == ("undetermined", None, True)
    assert other.bound <= 0.2 and not other.in_doubt
    people = account_of(sample_report("inconclusive", subjects=[doubted, other])).people
    assert [person.standing for person in people] == ["signs", "inconclusive"]


def test_a_kind_of_value_has_no_bound_while_one_of_its_owners_is_in_doubt():
    results, _ = World(known=12).audit(np.random.default_rng(0))
    doubted = replace(results, subjects=replace(results.subjects, suspects={0}))
    assert entries.attribute(results, 0, label="").bound
    assert entries.attribute(doubted, 0, label="").bound is None


@pytest.mark.parametrize(
    "seen",
    [
        {"doubts": [Reason(code="unguessable_stated", text="It states one value.")]},
        {"hidden": [Reason(code="unguessable_recovered", text="An attack got one value.")]},
        {"attributes": {0: ["exposure"]}},
        {"is_intact": False},
    ],
    ids=lambda seen: next(iter(seen)),
)
def test_nobody_is_cleared_where_anything_was_seen(clean, seen):
    assert entries.subject(replace(clean, **seen), 0).status == "undetermined"
