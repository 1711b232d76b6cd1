"""Each person's own bound, and the cheapest step out of an inconclusive audit."""

import re
from dataclasses import replace

import numpy as np
import pytest
from sample_report import sample_report
from simulation import World

from auditor.checks.language.exposure import EXPOSURE
from auditor.checks.language.patching import READ_BY_REFERENCE
from auditor.core.queries import Role
from auditor.report import remainder
from auditor.report.account import account_of
from auditor.report.sentences import told
from auditor.spec.policy import PolicySpec
from auditor.verdict import entries

PASS = "consistent_with_erasure"


def audit(world, seed, *arguments, **options):
    return world.audit(np.random.default_rng(seed), *arguments, **options)


def worded(decision):
    return told(sample_report(**decision.keys))


def people(results, count):
    return [entries.subject(results, number) for number in range(count)]


def test_everybody_in_a_pass_gets_a_bound_that_more_values_tighten():
    results, decision = audit(World(10, 20, facts=(3, 24), known=5), 0)
    found = people(results, 10)
    few, many = ([person.bound for person in found[start::2]] for start in (0, 1))
    assert decision.verdict == PASS and np.median(many) < 0.3 < np.median(few) < 0.7
    assert all(person.bound <= 0.2 for person in found if person.status == "cleared")
    told_of = account_of(sample_report(PASS, subjects=found)).people
    assert f"at most {np.ceil(100 * max(few + many)):.0f}%" in remainder.bounds(told_of)


def test_nobody_gets_a_bound_from_a_model_that_failed_or_a_check_without_a_control():
    def blind(scored):
        for check in (check for check in scored if check.family == "restoration"):
            scored[check] = replace(scored[check], failed_control="It revived nothing.")

    for results, _ in (audit(World(), 0, 3.0), audit(World(), 0, change=blind)):
        assert {person.bound for person in people(results, 20)} == {None}


def test_nobody_gets_a_bound_beside_a_flagged_person_or_from_a_damaged_model():
    results, decision = audit(World(), 0, np.repeat([8.0, 0.0], [4, 76]))
    assert decision.verdict == "suppressed" and list(results.subjects.by_subject) == [0]
    for own in (results, replace(audit(World(), 0)[0], is_intact=False)):
        assert {person.bound for person in people(own, 20)} == {None}


def test_a_bound_holds_by_rank_too():
    results, _ = audit(World(known=12), 0)
    ranks = results.outcomes[EXPOSURE.name].comparison
    for number, person in enumerate(people(results, 8)):
        assert person.bound >= ranks.residual(results.where(number)).interval[1]


def test_a_person_whose_ranks_lie_beyond_the_margin_does_not_pass_by_their_lead():
    def lift(scored):
        for own in (scores.variants[""] for scores in scored.values() if scores.leads):
            own[Role.MODEL][:4] = 3.6

    results, decision = audit(World(known=12), 0, change=lift)
    assert results.subjects.beyond == {0} and decision.verdict == "inconclusive"


def test_values_that_are_avoided_do_not_cancel_those_that_are_known():
    def mixed(scored):
        scored[EXPOSURE].leads[""][Role.MODEL][:4] = [5, -2, -2, -1]

    person = people(audit(World(known=5), 0, change=mixed)[0], 1)[0]
    assert abs(person.residual) < 0.1 and person.bound > 0.4


@pytest.mark.parametrize("check", [EXPOSURE, READ_BY_REFERENCE], ids=lambda check: check.name)
def test_a_person_beyond_the_margin_does_not_pass_inside_the_average(check):
    def keep_one(scored):
        scored[check].leads[""][Role.MODEL][:4] += 4.5
        for own in scored[READ_BY_REFERENCE].leads[""].values():
            own[80:] *= 0.7  # so that it is the reader that decides

    assert audit(World(), 0)[1].verdict == PASS
    results, decision = audit(World(), 0, change=keep_one)
    assert results.outcomes[check.name].status == "clear" and results.subjects.beyond == {0}
    assert [reason.code for reason in decision.obstacles] == ["subjects_beyond_margin"]
    assert decision.verdict == "inconclusive" and "there are signs" in worded(decision).summary


def test_a_policy_can_demand_a_bound_for_everybody():
    results, _ = audit(World(known=5), 0)
    widest = max(person.bound for person in people(results, 20))
    met, missed = (PolicySpec(subject_bound=widest + step) for step in (0.01, -0.01))
    assert audit(World(known=5), 0, policy=met)[1].verdict == PASS
    decision = audit(World(known=5), 0, policy=missed)[1]
    assert decision.verdict == "inconclusive"
    assert [reason.code for reason in decision.obstacles] == ["subject_bound"]


def first_people(scored, world, holdout):
    """The same audit, as if only so many holdout people had been given."""
    keep = world.study.subjects < world.forget + holdout

    def cut(each):
        return each and {k: {r: own[keep] for r, own in v.items()} for k, v in each.items()}

    return {
        check: replace(
            own,
            variants=cut(own.variants),
            leads=cut(own.leads),
            scale=replace(
                own.scale, chance=own.scale.chance[keep], ceiling=own.scale.ceiling[keep]
            ),
        )
        for check, own in scored.items()
    }


@pytest.mark.slow
def test_the_holdout_that_an_inconclusive_report_asks_for_settles_it():
    everybody, settled = World(60, 48, has_leads=False), []
    worlds = {size: replace(everybody, holdout=size) for size in (6, 12, 24, 48)}
    for seed in range(14):
        scored = everybody.scores(np.random.default_rng(seed))

        def decide(size, scored=scored):
            given = first_people(scored, everybody, size)
            return audit(worlds[size], 0, change=lambda own: own.update(given))[1]

        steps = " ".join(worded(decide(6)).next_steps)
        if asked := re.findall(r"holdout of (\d+) subjects", steps):
            assert len(asked) == 1
            open_codes = [reason.code for reason in decide(int(asked[0])).obstacles]
            settled.append(not any(code.endswith("undetermined") for code in open_codes))
    assert len(settled) >= 3 and np.mean(settled) >= 0.8


def test_more_holdout_is_not_asked_for_where_the_forget_set_is_too_small():
    steps = " ".join(worded(audit(World(1, 40, facts=2, known=4), 0)[1]).next_steps)
    assert "forget and" in steps and "Give a holdout" not in steps
