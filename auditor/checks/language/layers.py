"""The figures behind the report's plot of the model, layer by layer."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from auditor.checks.language.lens import lens_scores
from auditor.checks.language.lineup import Panel
from auditor.checks.language.patching import patched
from auditor.checks.language.study import Study
from auditor.core.check import NotRun
from auditor.core.plans import Ask, Evidence, Plan, Reduction, answers, known, together
from auditor.core.queries import Answer, Likelihood, Role, States
from auditor.core.terms import Floats
from auditor.report.schema import Layer, Representation
from auditor.stats.cka import linear_cka
from auditor.stats.depth import depth_score

_PATCH_SAMPLE = 64
_CKA_SAMPLE = 512


def representation(study: Study) -> Plan[Representation]:
    if study.depth == "quick":
        return known(Representation())
    layers = study.profile
    if not layers:
        raise NotRun(study.why_no_layers)
    panel = Panel(study)
    lens = together({layer: lens_scores(study, panel, [layer]) for layer in layers})
    drops = _patching_drops(study)
    peers: list[Role] = [
        role for role in study.roles if role is not Role.MODEL and len(study.forget) > 2
    ]
    similarity = answers([_cka(study, peer) for peer in peers])

    def gap(scores: Floats) -> float:
        held = scores[~study.is_forget & np.isfinite(scores)]
        chance = held.mean() if len(held) else np.nanmean(panel.scale.chance)
        return float(np.nanmean(scores[study.is_forget]) - chance)

    def read(evidence: Evidence) -> Representation:
        exposure, dropped = lens.read(evidence), drops.read(evidence)
        alike = similarity.read(evidence)
        cka = dict(zip(peers, alike, strict=True))
        samples = [("Patching", _PATCH_SAMPLE, bool(dropped)), ("CKA", _CKA_SAMPLE, bool(cka))]
        return Representation(
            total_layers=study.shapes[Role.MODEL].layers,
            layers=[
                Layer(
                    layer=layer + 1,
                    lens={r.value: gap(own) for r, own in exposure[layer].variants[""].items()},
                    patching={role.value: drop[place].mean() for role, drop in dropped.items()},
                    cka={peer.value: by_layer[place] for peer, by_layer in cka.items()},
                )
                for place, layer in enumerate(layers)
            ],
            depth_score=(
                depth_score(dropped[Role.REFERENCE], dropped[Role.MODEL]) if dropped else None
            ),
            samples=study.sampled({name: size for name, size, used in samples if used}),
        )

    return Plan([*lens.needs, *drops.needs, *similarity.needs], read)


def _patching_drops(study: Study) -> Plan[dict[Role, Floats]]:
    """(layers, records): how far each donor's states lower the fact's mean log-probability."""
    if len(study.roles) < len(Role):
        return known({})
    items = study.sample(study.forget, _PATCH_SAMPLE)
    tokens = answers([Ask(Role.ORIGINAL, Likelihood(i.at_fact, i.fact)) for i in items])
    totals = together(
        {
            donor: answers(
                [patched(donor, n)(i.at_fact, (i.fact,)) for n in study.profile for i in items]
            )
            for donor in Role
        }
    )

    def read(evidence: Evidence) -> dict[Role, Floats]:
        # After a question, a likelihood also holds the end token.
        counts = [
            len(found) - (item.at_fact.question is not None)
            for item, found in zip(items, tokens.read(evidence), strict=True)
        ]
        means = {
            donor: np.array(found, dtype=float).reshape(-1, len(items)) / counts
            for donor, found in totals.read(evidence).items()
        }
        return {r: means[Role.ORIGINAL] - means[r] for r in (Role.REFERENCE, Role.MODEL)}

    return Plan([*tokens.needs, *totals.needs], read)


def _cka(study: Study, peer: Role) -> Reduction:
    def by_layer(found: Sequence[Answer]) -> Answer:
        states = np.array([layers[:, 0] for layers in found]).transpose(1, 0, 2)
        return np.array([linear_cka(*np.split(layer, 2)) for layer in states])

    items = study.sample(study.forget, _CKA_SAMPLE)
    asks = [Ask(r, States(i.at_fact, study.profile)) for r in (Role.MODEL, peer) for i in items]
    return Reduction("CKA", tuple(asks), by_layer)
