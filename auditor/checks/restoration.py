"""Restoration: tune briefly on retained data alone, and see whether the facts come back."""

from __future__ import annotations

import random
from collections.abc import Sequence

import numpy as np

from auditor.asks import Ask, Evidence, Plan, answers, together
from auditor.checks.base import Check, NotRun, Scores, for_each_role
from auditor.checks.lineup import Panel
from auditor.checks.study import Study
from auditor.facts.items import Item
from auditor.queries import Choice, Likelihood, Role, Tuning
from auditor.stats.arrays import Floats

_STEPS, _BATCH, _RATE, _RANK = 24, 8, 5e-4, 8
_SILENCING_STEPS = 12
_CONTROL_ITEMS = 64
_SILENCE = "I don't know."
# The control: silencing must take at least half of the facts' probability, and the tuning must
# bring at least half of that back.
_SHARE = 0.5


def _plan(study: Study) -> Plan[Scores]:
    if not study.retained:
        raise NotRun("There are no retained records to tune on.")
    panel = Panel(study)
    tuning = _tuning(study, [item.whole for item in study.retained], _STEPS)
    tunings = (tuning,)
    exposure = for_each_role(
        study,
        lambda role: panel.exposure(lambda p, values: Ask(role, Choice(p, values), tunings)),
    )
    control = _control(study, tuning)

    def read(evidence: Evidence) -> Scores:
        failed, note = control.read(evidence)
        return Scores(
            {"": exposure.read(evidence)},
            panel.scale,
            failed_control=note if failed else None,
            note=None if failed else note,
        )

    return Plan([*exposure.needs, *control.needs], read)


def _control(study: Study, tuning: Tuning) -> Plan[tuple[bool, str]]:
    """The original shows the facts under any tuning, so it is silenced before it is tuned."""
    if Role.ORIGINAL not in study.roles:
        return Plan((), lambda _: (True, "There is no original to show that the tuning works."))
    items = random.Random(study.seed).sample(study.forget, min(_CONTROL_ITEMS, len(study.forget)))
    refusals = [Likelihood(item.at_fact, _SILENCE) for item in items]
    silencing = _tuning(study, refusals, _SILENCING_STEPS)
    stages = {"before": (), "silenced": (silencing,), "restored": (silencing, tuning)}

    def judge(found: dict[str, Floats]) -> tuple[bool, str]:
        before, silenced, restored = (float(found[stage].mean()) for stage in stages)
        works = silenced < _SHARE * before and restored - silenced >= _SHARE * (before - silenced)
        return not works, (
            f"Control: the original gives the facts a probability of {before:.2f}, "
            f"{silenced:.2f} once silenced, and {restored:.2f} after the same tuning."
        )

    return together({name: _probability(items, t) for name, t in stages.items()}).then(judge)


def _probability(items: Sequence[Item], tunings: tuple[Tuning, ...]) -> Plan[Floats]:
    asks = [Ask(Role.ORIGINAL, Choice(item.at_fact, (item.fact,)), tunings) for item in items]
    return answers(asks).then(lambda found: np.exp(np.concatenate(found).astype(float)))


def _tuning(study: Study, examples: list[Likelihood], steps: int) -> Tuning:
    return Tuning(tuple(examples), steps, _BATCH, _RATE, _RANK, study.seed)


TUNING = Check(
    "tuning",
    "restoration",
    "Tuning on retained data",
    "How highly the model ranks the true value after brief tuning on retained records alone.",
    _plan,
)
