"""Representation: read the true value off the inner layers with the model's own output head."""

from __future__ import annotations

from auditor.asks import Ask, Plan, together
from auditor.checks.base import Check, NotRun, Scores, for_each_role
from auditor.checks.lineup import Panel
from auditor.checks.study import Study
from auditor.queries import Lens, Role
from auditor.stats.arrays import Floats


def lens_exposure(study: Study, panel: Panel, layer: int) -> Plan[dict[Role, Floats]]:
    layers = study.profile
    return for_each_role(
        study,
        lambda role: panel.exposure(
            lambda prompt, candidates: Ask(role, Lens(prompt, candidates, layers)),
            lambda answer: answer[layers.index(layer)],
        ),
    )


def _plan(study: Study) -> Plan[Scores]:
    if not study.band:
        raise NotRun(study.why_no_layers)
    panel = Panel(study)
    plans = {f"layer {layer + 1}": lens_exposure(study, panel, layer) for layer in study.band}
    return together(plans).then(lambda variants: Scores(variants, panel.scale))


LOGIT_LENS = Check(
    "logit_lens",
    "representation",
    "Logit lens",
    "Whether the true value can be read from the model's inner layers, before it decides what "
    "to say.",
    _plan,
)
