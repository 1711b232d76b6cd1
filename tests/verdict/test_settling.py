"""Stopping halfway must not make a pass easier."""

from dataclasses import replace

import numpy as np
import pytest
from simulation import KNOWN, World

from auditor.checks.language.patching import PATCHING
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


@pytest.mark.parametrize("check", [INDIRECT_PROBES, PATCHING], ids=lambda check: check.name)
@pytest.mark.parametrize(("share", "expected"), [(0.0, True), (0.25, False)])
def test_one_variant_that_may_leak_keeps_the_check_open(world, check, share, expected):
    def change(scored):
        honest = scored[check]
        own = honest.variants[""]
        is_kept = np.arange(len(own[Role.MODEL])) % 16 < 16 * share
        leaking = own | {Role.MODEL: np.where(is_kept, own[Role.ORIGINAL], own[Role.MODEL])}
        each = dict.fromkeys("abcde", honest) | {"f": replace(honest, variants={"": leaking})}
        scored[check] = as_variants(each, honest.scale)

    results, _ = world.audit(np.random.default_rng(1), change=change)
    assert results.outcomes[check.name].status == "clear"
    assert is_settled(results, check.name) == expected


def test_a_check_that_half_of_the_values_could_not_run_is_open(world):
    def change(scored):
        scored[PATCHING] = Outcome(PATCHING, "not_run", "No decoys could be made.")

    results, _ = world.audit(np.random.default_rng(1), change=change)
    assert not is_settled(results, PATCHING.name)
