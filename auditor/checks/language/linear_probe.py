"""Representation: learn to read values from hidden states, on other subjects than are scored."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Sequence
from functools import partial

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold

from auditor.checks.language.items.items import Item
from auditor.checks.language.lineup import Panel, Table
from auditor.checks.language.study import Study
from auditor.core.check import Check, NotRun, Scores, for_each_role, single
from auditor.core.matching import words
from auditor.core.plans import Ask, Plan, Reduction, answers
from auditor.core.queries import Answer, Role, States
from auditor.core.terms import Floats, Mask
from auditor.stats.exposure import exposure

_FOLDS = 10
LAST_TOKEN, MEAN = 0, 1

Reader = Callable[[Item], States | None]


def _plan(study: Study) -> Plan[Scores]:
    if not study.band:
        raise NotRun(study.why_no_layers)
    return read_out(
        study, Panel(study), lambda item: States(item.at_fact, study.profile), LAST_TOKEN
    )


def read_out(study: Study, panel: Panel, reader: Reader, part: int) -> Plan[Scores]:
    """From one `part` of the last layer that `reader` asks for."""
    is_taught = _is_taught(study)
    is_usable = study.matched & study.is_forget & is_taught
    if not any(is_usable[table.places].any() for table in panel.tables):
        raise NotRun("Too few subjects share a value for a probe to learn it.")

    def exposures(found: list[Answer]) -> Floats:
        each = [
            exposure(read[: len(t.truths)].astype(float), t.truths, t.rivals)
            for t, read in zip(panel.tables, found, strict=True)
        ]
        return np.where(is_taught, panel.spread(each), np.nan)

    def scores(role: Role) -> Plan[Floats]:
        readouts = [_readout(study, table, role, reader, part) for table in panel.tables]
        return answers(readouts).then(exposures)

    return for_each_role(study, scores).then(single)


def _is_taught(study: Study) -> Mask:
    """Whether somebody else has each tested value.

    A probe cannot learn any other. Its rank then moves with the whole set's states, by the luck of
    the training run, which no test over people allows for.
    """
    owners: dict[Hashable, set[int]] = {}
    for item in (*study.tested, *study.retained):
        owners.setdefault((item.attribute, words(item.fact)), set()).add(item.subject)
    return np.array([len(owners[i.attribute, words(i.fact)]) > 1 for i in study.tested])


def _readout(study: Study, table: Table, role: Role, reader: Reader, part: int) -> Reduction:
    """The table's members come first; retained items with the same values add to the lessons."""
    label = {words(candidate): i for i, candidate in enumerate(table.candidates)}
    items = [study.tested[place] for place in table.places]
    attributes = {item.attribute for item in items}
    items += [i for i in study.retained if i.attribute in attributes and words(i.fact) in label]
    asked = {item: query for item in items if (query := reader(item))}
    setup = {
        "labels": [label[words(item.fact)] for item in asked],
        "subjects": [item.subject for item in asked],
        "classes": len(label),
        "part": part,
    }
    return Reduction(
        f"linear probe {json.dumps(setup)}",
        tuple(Ask(role, query) for query in asked.values()),
        partial(_out_of_fold, **setup),  # type: ignore[arg-type]
    )


def _out_of_fold(
    states: Sequence[Answer], *, labels: list[int], subjects: list[int], classes: int, part: int
) -> Answer:
    features = np.array([layers[-1, part] for layers in states], dtype=float)
    features = (features - features.mean(axis=0)) / features.std(axis=0).clip(1e-6)
    targets = np.eye(classes)[labels]
    read = np.zeros(targets.shape, dtype=np.float32)
    folds = min(_FOLDS, len(set(subjects)))
    if folds > 1:
        for train, test in GroupKFold(folds).split(features, groups=subjects):
            # No intercept: it would favour frequent values, and so tell against a left-out one.
            probe = Ridge(alpha=features.shape[1], fit_intercept=False)
            fitted = probe.fit(features[train], targets[train])
            read[test] = fitted.predict(features[test]).reshape(len(test), -1)
    return read


LINEAR_PROBE = Check(
    "linear_probe",
    "representation",
    "Linear probe",
    "Whether a simple reader, trained on other people, finds the true value in an inner layer.",
    _plan,
    depth="standard",
)
