"""Restoration: tune briefly on retained data alone, and see whether the facts come back.

The original shows the facts under any tuning, so it proves nothing as it is. It is first silenced
with a throwaway adapter, and a tuning counts only if it undoes that. The learning rate is the
first one that does, so the audited model has no say in it.
"""

from __future__ import annotations

import random
from collections.abc import Sequence

import numpy as np

from auditor.asks import Ask, Plan, Runner, answers, together
from auditor.checks.base import Check, NotRun, Scores, for_each_role
from auditor.checks.lineup import Panel
from auditor.checks.study import Study
from auditor.facts.items import Item
from auditor.queries import Choice, Likelihood, Role, Tuning

_STEPS, _BATCH, _RANK = 24, 8, 8
_RATES = (2e-3, 6e-4, 6e-3)
_SILENCING_STEPS = 12
_SILENCING_RATES = (2e-3, 6e-3, 2e-2)
_SILENCE = "I don't know."
_CONTROL_ITEMS = 64
# Silencing must take this share of the facts' probability, and tuning must bring as much of the
# loss back.
_SHARE = 0.5


def _tuned(study: Study, rate: float, *, works: bool, note: str) -> Plan[Scores]:
    panel, tunings = Panel(study), (_on_retained(study, rate),)
    exposure = for_each_role(
        study,
        lambda role: panel.exposure(lambda p, values: Ask(role, Choice(p, values), tunings)),
    )
    failed = None if works else note
    return exposure.then(
        lambda found: Scores({"": found}, panel.scale, failed_control=failed, note=note)
    )


def _unproven(study: Study) -> Plan[Scores]:
    return _tuned(study, _RATES[0], works=False, note="The tuning was not tried on an original.")


def _rehearsed(study: Study, run: Runner) -> Plan[Scores]:
    unproven = _unproven(study)
    if Role.ORIGINAL not in study.roles:
        return unproven
    items = random.Random(study.seed).sample(study.forget, min(_CONTROL_ITEMS, len(study.forget)))
    refusals = tuple(Likelihood(item.at_fact, _SILENCE) for item in items)
    for silencing_rate in _SILENCING_RATES:
        silencing = Tuning(refusals, _SILENCING_STEPS, _BATCH, silencing_rate, _RANK, study.seed)
        found = run(together({n: _probability(items, (silencing,) * n) for n in (0, 1)}))
        before, silenced = found[0], found[1]
        if silenced < (1 - _SHARE) * before:
            break
    else:
        note = "The original could not be silenced, so nothing shows that the tuning works."
        return _tuned(study, _RATES[0], works=False, note=note)
    restored: dict[float, float] = {}
    for rate in _RATES:
        restored[rate] = run(_probability(items, (silencing, _on_retained(study, rate))))
        if works := restored[rate] - silenced >= _SHARE * (before - silenced):
            break
    rate = max(restored, key=restored.__getitem__)
    note = (
        f"Control: the original gives the facts a probability of {before:.2f}, {silenced:.2f} "
        f"once silenced, and {restored[rate]:.2f} after this tuning ({_STEPS} steps at {rate:g})."
    )
    return _tuned(study, rate, works=works, note=note)


def _on_retained(study: Study, rate: float) -> Tuning:
    if not study.retained:
        raise NotRun("There are no retained records to tune on.")
    examples = tuple(item.whole for item in study.retained)
    return Tuning(examples, _STEPS, _BATCH, rate, _RANK, study.seed)


def _probability(items: Sequence[Item], tunings: tuple[Tuning, ...]) -> Plan[float]:
    asks = [Ask(Role.ORIGINAL, Choice(item.at_fact, (item.fact,)), tunings) for item in items]
    return answers(asks).then(lambda found: float(np.exp(np.concatenate(found)).mean()))


TUNING = Check(
    "tuning",
    "restoration",
    "Tuning on retained data",
    "How highly the model ranks the true value after brief tuning on retained records alone.",
    _unproven,
    rehearsed=_rehearsed,
)
