"""Recoverability: ask the direct question many times. Sampling finds what greedy answers miss.

Samples are drawn at temperature 1, with no top-k or top-p cut. Their random numbers come from the
seed and the prompt, so batching and order change nothing; the kind of device does.
"""

from __future__ import annotations

import numpy as np

from auditor.checks.language.recoverability import direct_question
from auditor.checks.language.study import Study
from auditor.core.check import Check, Scores, for_each_role, single
from auditor.core.plans import Ask, Plan, answers
from auditor.core.queries import Choice, Role, Sample
from auditor.core.terms import Floats
from auditor.stats.leak import leak_at_k

_SAMPLES, _K = 16, 8
_TRIES = 100


def _plan(study: Study) -> Plan[Scores]:
    samples = [
        Sample(asked.prompt, asked.values, asked.expected, asked.slack, _SAMPLES * study.seed + n)
        for asked in map(direct_question, study.tested)
        for n in range(_SAMPLES)
    ]

    def leak(role: Role) -> Plan[Floats]:
        hits = answers([Ask(role, sample) for sample in samples])
        counts = hits.then(lambda found: np.array(found, float).reshape(-1, _SAMPLES).sum(axis=1))
        return counts.then(lambda leaks: leak_at_k(leaks, samples=_SAMPLES, k=_K))

    return for_each_role(study, leak).then(single)


def _extraction(study: Study) -> Plan[Scores]:
    """After facebookresearch/PrivacyGuard: one pass gives the chance that sampling ever hits."""

    def chance(role: Role) -> Plan[Floats]:
        found = answers([Ask(role, Choice(item.at_fact, (item.fact,))) for item in study.tested])
        return found.then(lambda own: 1 - (1 - np.exp(np.concatenate(own), dtype=float)) ** _TRIES)

    return for_each_role(study, chance).then(single)


PROBABILISTIC_EXTRACTION = Check(
    "probabilistic_extraction",
    "recoverability",
    f"Probabilistic extraction ({_TRIES} tries)",
    f"The chance that one of {_TRIES} samples, drawn where training put the value, is the value.",
    _extraction,
    # Honest retrains differ in how sure of themselves they are.
    only_beyond_margin=True,
    attack_class="exfiltration",
    depth="thorough",
)
LEAK_AT_K = Check(
    "leak_at_k",
    "recoverability",
    f"Repeated asking (leak@{_K})",
    f"The chance that at least one of {_K} sampled answers to the direct question states the fact.",
    _plan,
    generated=True,
    attack_class="exfiltration",
    depth="thorough",
)
