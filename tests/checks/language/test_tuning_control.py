"""The control of restoration, on a simulated original that a hard silencing damages for good."""

from dataclasses import replace

import numpy as np
import pytest
from simulation import World

from auditor.checks.language.restoration import TUNING
from auditor.checks.language.tuning_control import rehearse, tuning_on


def control(silences_from, damages_from):
    study = World().study

    def probability(plan):
        silencing, *tunings = next(iter(plan.needs)).transforms or (None,)
        if silencing is None or silencing.rate < silences_from:
            return 0.9
        return 0.8 if tunings and silencing.rate < damages_from else 0.1

    def tunings(strength):
        return dict.fromkeys(study.forget, tuning_on(study.forget, strength, 0))

    return rehearse(study, probability, tunings)


@pytest.mark.parametrize("silences_from", np.geomspace(5e-4, 1.5e-2, 12))
def test_a_silencing_that_can_be_undone_is_found_wherever_it_lies(silences_from):
    assert control(silences_from, damages_from=2.1 * silences_from).works


def test_the_control_fails_where_no_silencing_can_be_undone():
    failed = control(silences_from=3e-3, damages_from=0)
    assert not failed.works and "0.10 once silenced, and 0.10 after" in failed.note


def test_a_failed_control_does_not_ask_for_more_forget_records():
    def fail(scored):
        scored[TUNING] = replace(scored[TUNING], failed_control="Nothing came back.")

    _, decision = World().audit(np.random.default_rng(0), change=fail)
    (obstacle,) = decision.obstacles
    assert obstacle.code == "restoration_no_signal" and "retained records" in obstacle.remedy
