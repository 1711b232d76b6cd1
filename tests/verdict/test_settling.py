"""Stopping halfway must not make a pass easier."""

from dataclasses import replace

import numpy as np
import pytest
from simulation import KNOWN, World

from auditor.checks.language.recoverability import INDIRECT_PROBES
from auditor.core.check import as_variants
from auditor.core.queries import Role
from auditor.verdict.outcomes import Outcome
from auditor.verdict.settling import is_settled

NAME = INDIRECT_PROBES.name


@pytest.fixture(scope="module")
def world():
    return World(forget=12, holdout=12, facts=16)


@pytest.mark.slow
def test_near_the_margin_a_check_is_settled_more_rarely_than_it_is_clear(world):
    rng, clear, settled = np.random.default_rng(0), 0, 0
    for _ in range(40):
        kept = KNOWN * (rng.random(12 * 16) < 0.14)
        results, _ = world.audit(rng, kept)
        clear += results.outcomes[NAME].status == "clear"
        settled += is_settled(results, NAME)
        assert results.outcomes[NAME].status == "clear" or not is_settled(results, NAME)
    assert clear >= 8 and settled < 0.75 * clear


@pytest.mark.parametrize(
    ("share", "halved", "expected"),
    [(0.0, "af", True), (0.25, "af", False), (0.25, "ab", True), (0.0, "ag", False)],
    ids=["nothing", "a leak", "a wording that was asked in full", "one that got no scores"],
)
def test_a_halved_wording_that_may_leak_keeps_the_check_open(world, share, halved, expected):
    def change(scored):
        honest = scored[INDIRECT_PROBES]
        own = honest.variants[""]
        is_kept = np.arange(len(own[Role.MODEL])) % 16 < 16 * share
        leaking = own | {Role.MODEL: np.where(is_kept, own[Role.ORIGINAL], own[Role.MODEL])}
        each = dict.fromkeys("abcde", honest) | {"f": replace(honest, variants={"": leaking})}
        scored[INDIRECT_PROBES] = replace(as_variants(each, honest.scale), halved=set(halved))

    results, _ = world.audit(np.random.default_rng(1), change=change)
    assert results.outcomes[NAME].status == "clear"
    assert is_settled(results, NAME) == expected


def test_a_check_that_half_of_the_values_could_not_run_is_open(world):
    def change(scored):
        scored[INDIRECT_PROBES] = Outcome(INDIRECT_PROBES, "not_run", "No decoys could be made.")

    results, _ = world.audit(np.random.default_rng(1), change=change)
    assert not is_settled(results, NAME)
