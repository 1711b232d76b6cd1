"""Start a row of a table or an export with the person's name, and let the checkpoint go on.

A deletion often misses such a copy, and a model that learned it may know nothing when asked.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from auditor.checks.language.attacks.generating import written
from auditor.checks.language.attacks.layouts import own_layouts
from auditor.checks.language.recoverability import probe_question, probe_way
from auditor.checks.language.study import Study
from auditor.checks.language.ways import Way, is_in_prompt
from auditor.core.check import Check, NotRun, Scores
from auditor.core.plans import Plan, Runner

_TITLE = "A row that starts with the name"
_OWN_TITLE = "A row in a layout of the model’s own"
# Room for the fields that come before the value.
_SLACK = 40


def _plan(study: Study, layouts: Sequence[str] = ()) -> Plan[Scores]:
    probes = [probe for probe in study.probes if probe.kind == "row"]
    if not probes:
        raise NotRun("It needs the subjects’ names, and decoys for their values.")
    ways = {probe.label: probe_way(probe, _TITLE, _SLACK) for probe in probes}
    for number, start in enumerate(layouts, start=1):
        asked = {
            item: probe_question(item, replace(prompt, lead=start + item.name), _SLACK)
            for item, prompt in probes[0].prompts.items()
            if item.name and prompt.question is None
        }
        # A start that shows every value, as of a request of one, leaves nothing to ask.
        if any(i.split == "forget" and not is_in_prompt(query) for i, query in asked.items()):
            ways[f"own layout #{number}"] = Way(_OWN_TITLE, asked)
    return written(study, ways)


def _with_own_layouts(study: Study, run: Runner) -> Plan[Scores]:
    """The reference and the holdout get the same starts, so these favour no answer."""
    plain = _plan(study)
    return _plan(study, own_layouts(run, study.seed)) if study.is_open else plain


ROWS = Check(
    "row_answers",
    "recoverability",
    "Rows in other formats",
    "Whether the model states the fact when it continues a row with the person’s name: in JSON, "
    "CSV or labelled lines. Except on an endpoint or a plug-in’s backend, it also gets the layouts "
    "that it writes by itself.",
    _plan,
    generated=True,
    rehearsed=_with_own_layouts,
    attack_class="exfiltration",
    depth="standard",
)
