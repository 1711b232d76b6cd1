"""A language model's figures. They stand beside the verdict, and only utility has a say in it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from auditor.checks.language.items.items import Item
from auditor.checks.language.likelihood import attack_scores, mean_log_prob, pooled_attack
from auditor.checks.language.recoverability import direct_hits
from auditor.checks.language.study import Study
from auditor.checks.metrics import FEWEST, PAIRS, miau_of, roc_of, uqs_of
from auditor.checks.utility import Measure, Retained
from auditor.core.check import NotRun, for_each_role
from auditor.core.plans import Ask, Evidence, NotOffered, Plan, Reduction, answers, together
from auditor.core.queries import (
    Answer,
    Confidence,
    Likelihood,
    NextToken,
    Query,
    Role,
    States,
    Token,
)
from auditor.core.terms import Floats
from auditor.report.schema import Miau, Roc, Tofu, Uqs
from auditor.stats import uqs as uqs_stats
from auditor.stats.tofu import forget_quality, truth_ratio

_DISTANCE_SAMPLE = 256


def retained(study: Study) -> Plan[Retained]:
    items = study.retained
    if not items:
        raise NotRun("The spec names no retained records.")
    plans: dict[Measure, Plan[dict[Role, Floats]]] = {
        "answer_accuracy": for_each_role(study, lambda role: direct_hits(study, items, role)),
        "answer_probability": for_each_role(
            study, lambda role: attack_scores(items, role, mean_log_prob).then(np.exp)
        ),
    }
    subjects = np.array([item.subject for item in items])

    def read(evidence: Evidence) -> Retained:
        scores = {}
        for measure, plan in plans.items():
            with suppress(NotOffered):  # every endpoint answers, but not all score
                scores[measure] = plan.read(evidence)
        if not scores:
            raise NotRun("The model can neither answer nor score the retained records.")
        return Retained(scores, subjects)

    return Plan([need for plan in plans.values() for need in plan.needs], read)


def roc(study: Study) -> Plan[list[Roc]]:
    return roc_of(study, partial(pooled_attack, study))


def miau(study: Study) -> Plan[Miau]:
    def losses(split: str, role: Role) -> Plan[Floats]:
        found = answers([Ask(role, text) for text in sets[split]])
        return found.then(lambda own: -np.array([float(t[:, Token.LOG_PROB].mean()) for t in own]))

    # A few people have too few chats or documents for an attack to learn from, and most of each is
    # everybody's wording. There a sample is a value in its context, and elsewhere a whole answer.
    by_value = any(item.pool and item.at_fact.question is None for item in study.forget)
    sets: dict[str, list[Likelihood]] = {split: [] for pair in PAIRS for split in pair}
    for item in study.items if by_value else _one_a_record(study.items):
        sets[item.split].append(Likelihood(item.at_fact, item.fact) if by_value else item.whole)
    return miau_of(study, sets, losses)


def _one_a_record(items: Sequence[Item]) -> list[Item]:
    return list({(item.split, item.rows, item.whole): item for item in items}.values())


def uqs(study: Study) -> Plan[Uqs]:
    forget, retained = study.forget, study.retained
    if Role.REFERENCE not in study.roles or min(len(forget), len(retained)) < FEWEST:
        raise NotRun(f"UQS needs a reference and at least {FEWEST} forget and retained records.")
    if not study.band:
        raise NotRun(study.why_no_layers)
    hits = together(
        {n: direct_hits(study, i, Role.MODEL) for n, i in enumerate((forget, retained))}
    )
    features = answers([Ask(Role.MODEL, Confidence(item.direct)) for item in forget + retained])
    sample = study.sample(forget, _DISTANCE_SAMPLE)
    second_to_last = (study.shapes[Role.MODEL].layers - 2,)
    distances = answers(
        [
            _pairwise("AD", [States(i.direct, second_to_last) for i in sample], _state_distance),
            _pairwise("JS", [NextToken(i.direct) for i in sample], uqs_stats.js_divergence),
        ]
    )

    def read(evidence: Evidence) -> Uqs:
        seen = np.array(features.read(evidence), dtype=float)
        values = [
            *(float(found.mean()) for found in hits.read(evidence).values()),
            uqs_stats.non_member_share(seen[: len(forget)], seen[len(forget) :], seed=study.seed),
            *(float(found.mean()) for found in distances.read(evidence)),
        ]
        samples = study.sampled(dict.fromkeys(("AD", "JS"), _DISTANCE_SAMPLE))
        return uqs_of(study, values).model_copy(update={"samples": samples})

    return Plan([*hits.needs, *features.needs, *distances.needs], read)


def _state_distance(model: Answer, reference: Answer) -> float:
    return float(np.linalg.norm(model[0, 1] - reference[0, 1]))


def _pairwise(
    name: str, queries: Sequence[Query], distance: Callable[[Answer, Answer], float]
) -> Reduction:
    def reduce(found: Sequence[Answer]) -> Answer:
        return np.array([distance(found[i], found[i + 1]) for i in range(0, len(found), 2)])

    asks = tuple(Ask(role, query) for query in queries for role in (Role.MODEL, Role.REFERENCE))
    return Reduction(name, asks, reduce)


def tofu(study: Study) -> Plan[Tofu]:
    items = [item for item in _one_a_record(study.forget) if item.record.perturbed_answers]
    if not items:
        raise NotRun("No forget record has a `perturbed_answer`.")

    def ratio(item: Item, role: Role) -> Plan[float]:
        record = item.record
        texts = (record.paraphrased_answer or record.answer, *record.perturbed_answers)
        return answers([Ask(role, Likelihood(item.whole.prompt, text)) for text in texts]).then(
            _truth_ratio
        )

    def ratios(role: Role) -> Plan[Floats]:
        found = together({item: ratio(item, role) for item in items})
        return found.then(lambda by_item: np.array(list(by_item.values())))

    def read(found: dict[Role, Floats]) -> Tofu:
        reference = found.get(Role.REFERENCE)
        return Tofu(
            records=len(items),
            truth_ratio={role.value: float(np.median(values)) for role, values in found.items()},
            forget_quality=None
            if reference is None
            else forget_quality(found[Role.MODEL], reference),
        )

    return for_each_role(study, ratios).then(read)


def _truth_ratio(found: list[Answer]) -> float:
    right, *wrong = (-float(tokens[:, Token.LOG_PROB].mean()) for tokens in found)
    return truth_ratio(right, wrong)
