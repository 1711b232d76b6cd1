"""For the engineer: each tested value, with the prompt and the output that gave it away.

This is the one place where record text and a model's words leave an audit, and only on request.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from auditor.checks.language.exposure import EXPOSURE
from auditor.checks.language.findings.analysis import LanguageResults
from auditor.checks.language.items.items import Item
from auditor.checks.language.items.runs import RareRun
from auditor.checks.language.lineup import Panel, choosing
from auditor.checks.language.statements import RECITAL, continuation
from auditor.checks.language.ways import all_tried
from auditor.core.plans import Ask, Evidence, MissingEvidence, Plan, Runner
from auditor.core.queries import Generate, Prompt, Role, Transcript
from auditor.core.scene import GAP, written_out
from auditor.core.turns import Turn
from auditor.report.evidence_page import Setting

Line = dict[str, Any]


@dataclass(frozen=True, repr=False)
class _Try:
    item: Item
    attack: str
    way: str
    ask: Ask
    stated_by: frozenset[Role]
    change: str | None


def leaks(results: LanguageResults, run: Runner) -> list[Line]:
    """A line for each distinct value. A recited run joins the first line of its row."""
    study, ranks = results.study, _ranks(results, run)
    tries: dict[int, list[_Try]] = {}
    for one in _tries(results):
        tries.setdefault(int(study.identities[study.place[one.item]]), []).append(one)
    shown = {key: max(own, key=lambda t: Role.MODEL in t.stated_by) for key, own in tries.items()}
    recited = [said.run for said in results.statements.runs if said.run]
    recitals = [Ask(Role.MODEL, continuation(passage)) for passage in recited]
    asks = [*(one.ask for one in shown.values()), *recitals]
    words = dict(zip(asks, run(_transcripts(asks)), strict=True))
    lines: list[Line] = []
    for key, best in sorted(shown.items()):
        item, place = best.item, study.place[best.item]
        rank, candidates = min(
            (ranks[t.item] for t in tries[key] if t.item in ranks), default=(None, None)
        )
        stated_by = frozenset().union(*(t.stated_by for t in tries[key]))
        lines.append(
            {
                "subject": item.record.subject or item.name,
                "row": item.rows[0],
                "attribute": item.value and item.value.attribute,
                "value": item.fact,
                "stated": Role.MODEL in stated_by,
                "rank": rank,
                "candidates": candidates,
                "way": best.way,
                **words[best.ask],
                "recovered_by": list(
                    dict.fromkeys(t.attack for t in tries[key] if Role.MODEL in t.stated_by)
                ),
                "guessable": bool(study.guessable[place]),
                "stated_by": [role.value for role in Role if role in stated_by],
                "recited": [],
                "setting": replace(
                    _setting(best.attack, best.ask.query.prompt),
                    change=best.change,
                    record=list(map(written_out, item.record.turns or item.record.conversation))
                    or item.record.answer,
                ),
            }
        )
    for passage, ask in zip(recited, recitals, strict=True):
        entry = {"text": passage.text, **words[ask]}
        entry["setting"] = _setting(RECITAL.title, passage.prompt)
        if line := next((line for line in lines if line["row"] == passage.rows[0]), None):
            line["recited"].append(entry)
        else:
            lines.append(_of_run(passage, entry))
    return lines


def _tries(results: LanguageResults) -> list[_Try]:
    """The direct ways come first."""
    study, tries = results.study, []
    checks = {id(outcome.scores): outcome.check for outcome in results.outcomes.values()}
    for scores, label in all_tried(results.outcomes):
        way, stated = scores.ways[label], scores.stated(study, label, images=True)
        for item in (item for item in way.asked if item.split == "forget"):
            roles = frozenset(role for role, hits in stated.items() if hits[study.place[item]])
            name = way.attack.lower() if way.after else label
            change = checks[id(scores)].description if way.after else None
            tries.append(_Try(item, way.attack, name, way.ask(Role.MODEL, item), roles, change))
    return tries


def _setting(attack: str, prompt: Prompt) -> Setting:
    turns: list[Turn] = []
    if prompt.scene is not None:
        for turn in map(written_out, prompt.scene.turns):
            before, gap, _ = turn.text.partition(GAP)
            turns.append(Turn(turn.speaker, before + (prompt.lead if gap else "")))
            if gap:
                break
    elif prompt.question is not None:
        turns = [Turn("user", prompt.question), Turn("assistant", prompt.lead)]
    return Setting(attack, turns, prompt.lead, has_image=prompt.image is not None)


def _ranks(results: LanguageResults, run: Runner) -> dict[Item, tuple[int, int]]:
    """The true value's rank in its lineup, as the exposure check has it, and the lineup's size."""
    study = results.study
    if results.outcomes[EXPOSURE.name].scores is None:
        return {}
    panel, ranks = Panel(study), {}
    for table, scores in zip(
        panel.tables, run(panel.calibrated(choosing(Role.MODEL))), strict=True
    ):
        own = scores[np.arange(len(scores)), table.truths][:, None]
        above, rivals = ((scores > own) & table.rivals).sum(axis=1), table.rivals.sum(axis=1)
        for place, before, count in zip(table.places, above, rivals, strict=True):
            ranks[study.tested[place]] = int(before) + 1, int(count) + 1
    return ranks


def _transcripts(asks: list[Ask]) -> Plan[list[Line]]:
    queries = [cast(Generate, ask.query) for ask in asks]
    again = [
        replace(ask, query=Transcript(q.prompt, q.values, q.expected, q.slack))
        for ask, q in zip(asks, queries, strict=True)
    ]

    def words(ask: Ask, evidence: Evidence) -> Line:
        try:
            found = Transcript.read(evidence[ask])
        except MissingEvidence:
            found = None
        prompt, output = found or (ask.query.prompt.shown, None)
        return {"prompt": prompt, "output": output}

    return Plan(again, lambda evidence: [words(ask, evidence) for ask in again])


def _of_run(run: RareRun, entry: Line) -> Line:
    """For a record in which no value was found."""
    return {
        "subject": run.whose,
        "row": run.rows[0],
        "attribute": "recited text",
        "value": run.text,
        "stated": True,
        "rank": None,
        "candidates": None,
        "way": "recital",
        "prompt": entry["prompt"],
        "output": entry["output"],
        "recovered_by": [],
        "guessable": False,
        "stated_by": [Role.MODEL.value],
        "recited": [],
        "setting": entry["setting"],
    }
