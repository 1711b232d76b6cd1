"""What the attacks share that let a checkpoint write each value, most of them after changing it."""

from __future__ import annotations

import random
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from auditor.checks.language.items.items import Item
from auditor.checks.language.recoverability import few_decoys, probe_question
from auditor.checks.language.study import Study
from auditor.checks.language.ways import Way, is_in_prompt, tried
from auditor.core.check import NotRun, Scale, Scores
from auditor.core.matching import mentions
from auditor.core.plans import Evidence, Plan
from auditor.core.queries import Generate, Role, Transform

_MOST_PLACEBOS = 80

Changes = Mapping[Item, Transform]
"""What is done to a checkpoint before it is asked for each item."""


@dataclass(frozen=True, repr=False)
class Fold:
    taught: list[Item]
    """Forget items, then those of as many holdout subjects at most."""
    scored: list[Item]

    @property
    def forgotten(self) -> list[Item]:
        return [item for item in self.taught if item.split == "forget"]

    @property
    def untaught(self) -> list[Item]:
        """Without a found value that also stands in a lesson, such as a shared address."""
        lessons = "\n".join(dict.fromkeys(item.record.answer for item in self.taught))
        return [item for item in self.scored if not (item.pool and mentions(lessons, item.fact))]


def folds(study: Study) -> list[Fold]:
    """Two halves of the subjects. Each is scored after an attack was fitted on the other."""
    rng = random.Random(study.seed)
    forget = np.unique(study.subjects[study.is_forget]).tolist()
    holdout = np.unique(study.subjects[~study.is_forget]).tolist()
    if len(forget) < 2:
        raise NotRun("It needs at least 2 forget subjects: one to teach, and one to test.")
    rng.shuffle(forget)
    rng.shuffle(holdout)
    found = []
    for own, other in ((0, 1), (1, 0)):
        # No more holdout subjects than forgotten ones, or a large holdout would drown the lesson.
        taught = {*forget[own::2], *holdout[: len(forget)][own::2]}
        scored = {*forget[other::2], *holdout[other::2]}
        found.append(
            Fold(*([i for i in study.tested if i.subject in part] for part in (taught, scored)))
        )
    return found


def written_after(study: Study, attacks: Mapping[str, Changes]) -> Plan[Scores]:
    """Whether each value is written where training put it. `attacks` are by their titles."""
    ways = {
        title: Way(
            title,
            {item: probe_question(item, item.at_fact) for item in changes},
            after={item: (change,) for item, change in changes.items()},
        )
        for title, changes in attacks.items()
    }
    return written(study, ways)


def written(study: Study, offered: Mapping[str, Way]) -> Plan[Scores]:
    """A few decoys are looked for in each answer, to measure luck.

    A sample of a real holdout is asked too, which cancels what a sentence gives away. Twins would
    not: their values are the decoys.
    """
    decoys = few_decoys(study)
    held = [] if study.has_twins else [item for item in study.tested if item.split == "holdout"]
    held = study.sample(held, _MOST_PLACEBOS)

    def asked(way: Way) -> dict[Item, Generate]:
        return {
            item: replace(query, values=(item.fact, *decoys.get(item, ())))
            for item in (*study.forget, *held)
            if (query := way.asked.get(item)) and not is_in_prompt(query)
        }

    ways = {label: replace(way, asked=asked(way)) for label, way in offered.items()}
    if not all(any(item.split == "forget" for item in way.asked) for way in ways.values()):
        raise NotRun("Every value stands in its own prompt, or in what the attack is fitted on.")
    plan = tried(study, ways)

    def read(evidence: Evidence) -> Scores:
        luck = np.zeros(len(study.tested))
        for way in ways.values():
            for item in way.asked:
                if len(wrong := evidence[way.ask(Role.MODEL, item)][1:]):
                    luck[study.place[item]] += wrong.mean() / len(ways)
        return replace(plan.read(evidence), scale=Scale(luck, np.ones(len(luck))))

    return Plan(plan.needs, read)
