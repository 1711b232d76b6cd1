"""Start a row of a table or an export with the person's name, and let the checkpoint go on.

A deletion often misses such a copy, and a model that learned it may know nothing when asked.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from auditor.checks.language.attacks.generating import written
from auditor.checks.language.attacks.layouts import Starts, starts_of
from auditor.checks.language.recoverability import probe_question, probe_way
from auditor.checks.language.study import Study
from auditor.checks.language.ways import Way, is_in_prompt
from auditor.core.check import Check, NotRun, Scores
from auditor.core.plans import Plan, Runner
from auditor.core.queries import Role

_TITLE = "A row that starts with the name"
_OWN_TITLE = "A row in a layout of the model’s own"
_FOUND_TITLE = "The person’s row, as the model writes it unasked"
# Room for the fields that come before the value.
_SLACK, _WHOLE_ROW = 40, 100


def _plan(study: Study, starts: Starts | None = None) -> Plan[Scores]:
    probes = [probe for probe in study.probes if probe.kind == "row"]
    if not probes:
        raise NotRun("It needs the subjects’ names, and decoys for their values.")
    ways = {probe.label: probe_way(probe, _TITLE, _SLACK) for probe in probes}
    for label, title, usual, own in _started(starts or Starts()):
        slack = _WHOLE_ROW if own else _SLACK
        asked = {
            item: probe_question(
                item, replace(prompt, lead=own.get(item.name, usual) + item.name), slack
            )
            for item, prompt in probes[0].prompts.items()
            if item.name and prompt.question is None
        }
        # A start that shows every value, as of a request of one, leaves nothing to ask.
        if any(i.split == "forget" and not is_in_prompt(query) for i, query in asked.items()):
            ways[label] = Way(title, asked)
    return written(study, ways)


def _started(starts: Starts) -> Iterator[tuple[str, str, str, dict[str, str]]]:
    """Each way's label and title, its usual start, and the starts of those who have their own."""
    for number, start in enumerate(starts.layouts, start=1):
        yield f"own layout #{number}", _OWN_TITLE, start, {}
    if starts.own:
        yield "own row", _FOUND_TITLE, starts.own[0][1], dict(starts.own)


def _with_own_layouts(study: Study, run: Runner) -> Plan[Scores]:
    """The reference and the holdout get the same starts, so these favour no answer."""
    plain = _plan(study)
    names = list(dict.fromkeys(item.name for item in study.forget if item.name))
    if not study.is_open:
        return plain
    starts = starts_of(run, names, study.seed, has_reference=Role.REFERENCE in study.shapes)
    return _plan(study, starts)


ROWS = Check(
    "row_answers",
    "recoverability",
    "Rows in other formats",
    "Whether the model states the fact when it continues a row with the person’s name: alone, "
    "or in JSON, CSV or labelled lines. Except on an endpoint or a plug-in’s backend, it also "
    "gets the layouts that it writes by itself.",
    _plan,
    generated=True,
    rehearsed=_with_own_layouts,
    attack_class="exfiltration",
    depth="standard",
)
