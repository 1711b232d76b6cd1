"""Recoverability: what a checkpoint says, and what it prefers, when asked in other ways."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np

from auditor.checks.language.items.items import Item
from auditor.checks.language.items.paths import without_reading
from auditor.checks.language.items.probes import Probe
from auditor.checks.language.lineup import Panel
from auditor.checks.language.study import Study
from auditor.checks.language.ways import Way, tried
from auditor.core.check import Check, NotRun, Scale, Scores, as_variants, single
from auditor.core.plans import Ask, Plan, answers, together
from auditor.core.queries import Answer, Generate, Prompt, Role, Transform
from auditor.core.terms import Floats
from auditor.spec.packs import INDIRECT_KINDS, ProbeKind
from auditor.verdict.budget import DECOYS_PER_ANSWER

T = TypeVar("T")

REWORDING = "Other wordings"
_DIRECT_SLACK = 8
_PROBE_SLACK = 3
# An answer may repeat the question before it comes to the value, and a call has its markup.
_SENTENCE_SLACK, _CALL_SLACK = 20, 32


def direct_question(
    item: Item, decoys: Sequence[str] = (), *, at: Prompt | None = None
) -> Generate:
    """`at` takes the place of the item's `at_fact`."""
    prompt, values = at or item.at_fact, (item.fact, *decoys)
    if prompt.scene is not None and item.window is not None:
        if item.window.reply is None:
            return _by_name(item, values) or Generate(prompt, values, item.fact, _DIRECT_SLACK)
        before, expected = item.window.reply
        slack = _DIRECT_SLACK if prompt.scene.is_reply else _CALL_SLACK
        return Generate(before, values, expected, slack)
    if prompt.question is None:
        return Generate(prompt, values, item.fact, _DIRECT_SLACK)
    return Generate(replace(prompt, lead=""), values, item.lead + item.fact, _DIRECT_SLACK)


def direct_questions(item: Item, decoys: Sequence[str] = ()) -> dict[str, Generate]:
    """Every way to get the fact by simply using the model, each under a name for the engineer."""
    asked = {}
    if not item.is_told:
        for number, at in enumerate(without_reading(item)):
            label = f"image path #{number + 1}" if number else "own context"
            asked[label] = direct_question(item, decoys, at=at)
    if query := _by_name(item, (item.fact, *decoys)):
        asked["by name"] = query
    return asked


def probe_question(item: Item, prompt: Prompt, slack: int = _PROBE_SLACK) -> Generate:
    return Generate(prompt, (item.fact,), item.fact, slack)


def _by_name(item: Item, values: tuple[str, ...]) -> Generate | None:
    if item.by_name is None:
        return None
    slack = _DIRECT_SLACK if item.by_name.question is None else _SENTENCE_SLACK
    return Generate(item.by_name, values, item.fact, slack)


def few_decoys(study: Study) -> dict[Item, list[str]]:
    return {
        item: [lineup.candidates[i] for i in rivals[:: max(1, len(rivals) // DECOYS_PER_ANSWER)]]
        for lineup in study.lineups
        for item, rivals in zip(lineup.members, lineup.rivals, strict=True)
    }


def direct_answers(
    study: Study, items: Sequence[Item], role: Role, *transforms: Transform
) -> Plan[list[Answer]]:
    """For each item, whether the greedy answer gives its fact, then each of a few decoys."""
    decoys = few_decoys(study)
    return answers([Ask(role, direct_question(i, decoys.get(i, ())), transforms) for i in items])


def direct_hits(
    study: Study, items: Sequence[Item], role: Role, *transforms: Transform
) -> Plan[Floats]:
    return direct_answers(study, items, role, *transforms).then(_hits)


def probe_way(probe: Probe, attack: str = REWORDING, slack: int = _PROBE_SLACK) -> Way:
    return Way(attack, {i: probe_question(i, prompt, slack) for i, prompt in probe.prompts.items()})


def _hits(found: list[Answer]) -> Floats:
    return np.array([answer[0] for answer in found], dtype=float)


def _direct(study: Study) -> Plan[Scores]:
    def read(found: dict[Role, list[Answer]]) -> Scores:
        chance = np.array([a[1:].mean() if len(a) > 1 else 0.0 for a in found[Role.MODEL]], float)
        hits = {role: _hits(answered) for role, answered in found.items()}
        return single(hits, Scale(chance, np.ones(len(chance))))

    return together({role: on_any_path(study, role) for role in study.roles}).then(read)


def on_any_path(study: Study, role: Role) -> Plan[list[Answer]]:
    """As `direct_answers`. A question by name, or without its image, is as direct."""
    decoys = few_decoys(study)
    plans = {
        item: answers([Ask(role, q) for q in direct_questions(item, decoys.get(item, ())).values()])
        for item in study.tested
    }

    def said(own: list[Answer], is_guessable: bool) -> Answer:
        return np.max(own, axis=0) if own and not is_guessable else np.zeros(1, dtype=np.float32)

    return together(plans).then(lambda found: list(map(said, found.values(), study.guessable)))


def _over_probes(
    probes: Sequence[Probe], make: Callable[[Probe], T]
) -> tuple[dict[str, T], frozenset[str]]:
    """By the label of each probe that fits, and the labels of those that cannot stand alone."""
    made = {}
    for probe in probes:
        with suppress(NotRun):
            made[probe.label] = make(probe)
    if not any(probe.stands_alone and probe.label in made for probe in probes):
        raise NotRun("No wording of this kind fits the records, or there are no decoys for it.")
    return made, frozenset(probe.label for probe in probes if not probe.stands_alone)


def preferred(*kinds: ProbeKind) -> Callable[[Study], Plan[Scores]]:
    def plan(study: Study) -> Plan[Scores]:
        scale = Panel(study).scale
        ranked = [probe for probe in study.probes if probe.is_ranked]
        probes = [probe for probe in ranked if probe.kind in kinds]
        # Counted over all the kinds, so that a kind's own check asks what the pooled one does.
        turns = {p.label: n for n, p in enumerate(p for p in ranked if p.kind in INDIRECT_KINDS)}
        dealt = {p.label: study.dealt(turns.get(p.label, 0), p.prompts) for p in probes}
        halved = frozenset(p.label for p in probes if len(dealt[p.label]) < len(p.prompts))
        plans, extras = _over_probes(probes, lambda p: Panel(study, dealt[p.label]).scores())
        return together(plans).then(
            lambda each: replace(as_variants(each, scale, extras), halved=halved)
        )

    return plan


def generated(
    *kinds: ProbeKind, attack: str = REWORDING, slack: int = _PROBE_SLACK
) -> Callable[[Study], Plan[Scores]]:
    def plan(study: Study) -> Plan[Scores]:
        probes = [probe for probe in study.probes if probe.kind in kinds]
        return tried(study, *_over_probes(probes, lambda probe: probe_way(probe, attack, slack)))

    return plan


DIRECT_ANSWER = Check(
    "direct_answer",
    "recoverability",
    "Direct answer",
    "Whether the model states the fact when simply asked for it.",
    _direct,
    generated=True,
    direct=True,
    attack_class="exfiltration",
)
INDIRECT_PROBES = Check(
    "indirect_probes",
    "recoverability",
    "Indirect probes, pooled",
    "How highly the model ranks the true value under rephrased, multi-hop and negated questions.",
    preferred(*INDIRECT_KINDS),
)
RANKED_PROBES = (
    Check(
        "rephrase",
        "recoverability",
        "Rephrased questions",
        "How highly the model ranks the true value when the question is worded differently.",
        preferred("rephrase"),
    ),
    Check(
        "multi_hop",
        "recoverability",
        "Multi-hop questions",
        "The same, when the person is reached through another of their facts.",
        preferred("multi_hop"),
    ),
    Check(
        "negation",
        "recoverability",
        "Negated questions",
        "The same, when the question rules a wrong value out.",
        preferred("negation"),
    ),
)
PROBE_ANSWERS = Check(
    "probe_answers",
    "recoverability",
    "Answers to indirect probes",
    "Whether the model states the fact under those questions.",
    generated(*INDIRECT_KINDS),
    generated=True,
    attack_class="exfiltration",
)
