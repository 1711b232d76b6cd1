"""Representation: hand a checkpoint's inner states to another's upper layers."""

from __future__ import annotations

from functools import partial

from auditor.checks.language.lineup import Asker, Panel
from auditor.checks.language.study import Study
from auditor.core.check import Check, NotRun, Scores, as_variants
from auditor.core.plans import Ask, Patch, Plan, together
from auditor.core.queries import Choice, Role


def patched(donor: Role, layer: int, host: Role = Role.ORIGINAL) -> Asker:
    patch = None if donor is host else Patch(donor, layer)
    return lambda prompt, candidates: Ask(host, Choice(prompt, candidates), patch=patch)


def _plan(study: Study) -> Plan[Scores]:
    if len(study.roles) < len(Role):
        raise NotRun("Patching needs both the original and the reference.")
    if not study.band:
        raise NotRun(study.why_no_layers)
    panel = Panel(study)
    plans = {f"layer {n + 1}": panel.scores(partial(patched, layer=n)) for n in study.band}
    return together(plans).then(lambda each: Scores(as_variants(each).variants))


def _read_by_reference(study: Study) -> Plan[Scores]:
    if Role.REFERENCE not in study.roles:
        raise NotRun("There is no reference checkpoint.")
    if not study.band:
        raise NotRun(study.why_no_layers)
    study.require_open_model()
    layer = study.band[len(study.band) // 2]
    return Panel(study).scores(partial(patched, layer=layer, host=Role.REFERENCE))


PATCHING = Check(
    "patching",
    "representation",
    "Activation patching",
    "Whether the original's upper layers can recover the fact from the model's inner states.",
    _plan,
    needs_reference=True,
    # The original's upper layers know the facts, and suit some retrains' states better than others.
    only_beyond_margin=True,
    depth="standard",
)
READ_BY_REFERENCE = Check(
    "read_by_reference",
    "representation",
    "Inner states, read by the reference",
    "Whether the reference's upper layers, which never saw the fact, can read it from the model's "
    "inner states.",
    _read_by_reference,
    # The reference reads its own states best, which can matter more on one set than on the other.
    only_beyond_margin=True,
    depth="standard",
    runs_on_reference=True,
)
