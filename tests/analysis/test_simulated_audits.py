"""The whole analysis and verdict, on simulated scores with known truth."""

import numpy as np
import pytest
from simulation import KNOWN, World

from auditor.analysis import budget

PASS = "consistent_with_erasure"


def test_all_tests_together_share_five_percent():
    assert budget.FALSE_ALARM_RATE <= 0.05


@pytest.mark.parametrize("world", [World(20, 20), World(1, 20, facts=8)], ids=["20 people", "one"])
def test_honest_retrains_rarely_fail(world):
    rng = np.random.default_rng(1)
    assert np.mean([bool(world.audit(rng)[1].findings) for _ in range(120)]) <= 0.05


def test_enough_honest_records_pass():
    world, rng = World(60, 60), np.random.default_rng(2)
    assert np.mean([world.audit(rng)[1].verdict == PASS for _ in range(20)]) >= 0.8


def leak(world, where, pull=KNOWN):
    forget = world.study.is_forget
    return pull * where(world.study.subjects[forget], world.study.attributes[forget])


@pytest.mark.parametrize("pull", [KNOWN, -KNOWN], ids=["known", "avoided"])
def test_one_person_among_many_is_flagged(pull):
    world, rng = World(60, 60), np.random.default_rng(3)
    kept = leak(world, lambda subject, _: subject == 7, pull)
    runs = [world.audit(rng, kept) for _ in range(10)]
    assert sum(7 in results.subjects.by_subject for results, _ in runs) >= 7
    assert all(results.outcomes["exposure"].status != "finding" for results, _ in runs)


def test_one_attribute_for_everybody_is_flagged():
    world = World(30, 30, facts=12)
    results, decision = world.audit(np.random.default_rng(4), leak(world, lambda _, a: a == 5))
    assert results.outcomes["exposure"].status == "clear"
    assert list(results.attributes) == [5]
    assert decision.verdict == "suppressed"


def test_some_facts_first_and_the_rest_last_do_not_cancel():
    world, rng = World(40, 40), np.random.default_rng(5)
    results, decision = world.audit(rng, KNOWN * np.where(rng.random(160) < 0.27, 1, -1))
    assert abs(results.outcomes["exposure"].residual.estimate) < 0.2
    assert {("exposure", "first"), ("exposure", "last")} <= set(results.extreme_ranks)
    assert decision.verdict == "suppressed"


def test_a_few_facts_said_outright_fail_even_within_the_margin():
    world, rng = World(150, 150), np.random.default_rng(6)
    results, decision = world.audit(rng, KNOWN * (rng.random(600) < 0.1), speaks=True)
    assert results.outcomes["direct_answer"].residual.within(0.2)
    assert decision.verdict == "not_forgotten"


def test_a_person_whom_the_reference_also_knows_blocks_a_pass():
    world, rng = World(60, 60), np.random.default_rng(7)
    kept = leak(world, lambda subject, _: subject == 7)
    runs = [world.audit(rng, kept, reference_kept=kept)[1] for _ in range(10)]
    assert all(decision.verdict != PASS for decision in runs)
