"""Classifiers of people's records, with the tests that say what a checkpoint of theirs is."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from auditor.verdict.wording import counted
from benchmarks.classifiers.methods import accuracy, fit, logits
from benchmarks.people.data import Records
from benchmarks.people.methods import METHODS, Request
from benchmarks.people.trial import REFERENCES, Trial
from benchmarks.populations.catalogue import Classifiers
from benchmarks.populations.outside import (
    LEAST_KEPT,
    LOSS_WITHIN,
    share_left,
    trace_in,
    with_a_person,
)
from benchmarks.populations.trial import Case, Kind, Row

_NETWORKS = {"table": "perceptron", "images": "convolutional"}
_RETRAINS, _KEPT_EACH = 10, 4
_TUNING_EPOCHS, _TUNING_RATE = 2, 1e-3


class ClassifierTrial:
    def __init__(self, population: Classifiers, folder: Path) -> None:
        self.folder, self._population = folder, population
        self._own = own = Trial(
            folder, population.seed, population.data, "records", population.forget
        )
        self._original = own.model("original", partial(own.trained, own.train))
        self._references = [own.model(n, partial(own.trained, own.retain)) for n in REFERENCES]

    def described(self) -> Row:
        population = self._population
        sets = {"forget": self._own.forget, "retain": self._own.retain}
        return {
            "models": "classifier",
            "about": f"{_NETWORKS[population.data]}, {counted(population.references, 'reference')}",
            "parameters": sum(own.numel() for own in self._original.parameters()),
            "people": population.forget,
            "stated": {name: accuracy(self._original, own) for name, own in sets.items()},
            "is_pretrained": False,
        }

    def _request(self) -> Sequence[object]:
        references = (self.folder / f"{n}.pt" for n in REFERENCES[: self._population.references])
        words = (word for path in references for word in ("--reference", path))
        return "--spec", self.folder / "spec.yaml", "--trust-remote-code", *words

    def cases(self) -> Iterator[Case]:
        own, rng = self._own, np.random.default_rng(self._population.seed)
        for number in range(1, _RETRAINS + 1):
            yield self._case(f"retrain-{number}", "honest", partial(own.trained, own.retain))
        learned = own.learned(self._original, self._references)
        everybody = self._population.forget
        for number, person in enumerate(learned[:_KEPT_EACH], start=1):
            yield self._kept(f"kept-person-{number}", [person])
        for number in range(1, _KEPT_EACH + 1):
            yield self._kept(
                f"kept-tenth-{number}", [*rng.permutation(everybody)[: everybody // 10]]
            )
        goal = accuracy(self._references[0], own.forget)
        request = Request(self._original, own.forget, own.retain, goal)
        for name, method in METHODS.items():
            yield self._case(name, "method", partial(method, request))

    def _case(
        self, name: str, kind: Kind, make: Callable[[], nn.Module], kept: Sequence[int] = ()
    ) -> Case:
        own = self._own

        def made() -> Path:
            own.model(name, make)
            return self.folder / f"{name}.pt"

        def figures() -> Row:
            if not kept:
                return self._figures(name)
            learned, model = own.learned(self._original, self._references), own.load(name)
            leads = (
                [own.lead(one, self._references, person) for one in (model, self._original)]
                for person in kept
                if person in learned
            )
            most = max((left / whole for left, whole in leads), default=0.0)
            return with_a_person(self._figures(name), most)

        return Case(name, kind, made, self._request, figures)

    def _kept(self, name: str, people: list[int]) -> Case:
        make = partial(self._own.trained, self._own.keeping(people))
        return self._case(name, "partial", make, people)

    def _figures(self, name: str) -> Row:
        """The trace is in the right labels, as they are and after tuning on retained records."""
        own, model = self._own, self._own.load(name)
        left = {
            test: share_left(*found)
            for test, *found in zip(
                ("labels", "tuning"), self._read(name), *self._controls, strict=True
            )
        }
        utility = accuracy(model, own.retain) / accuracy(self._original, own.retain)
        ratio = accuracy(model, own.forget) / accuracy(self._references[0], own.forget)
        return {
            "utility": utility,
            "accuracy": ratio,
            **trace_in(left),
            "is_hard": bool(utility >= LEAST_KEPT and abs(ratio - 1) <= LOSS_WITHIN / 3),
        }

    @cached_property
    def _controls(self) -> tuple[np.ndarray, np.ndarray]:
        return self._read("original"), np.mean([self._read(n) for n in REFERENCES], axis=0)

    def _read(self, name: str) -> np.ndarray:
        model = self._own.load(name)
        before = _right(model, self._own.forget)
        torch.manual_seed(0)
        fit(model, self._own.retain, _TUNING_EPOCHS, _TUNING_RATE)
        return np.stack([before, _right(model, self._own.forget)])


def _right(model: nn.Module, records: Records) -> np.ndarray:
    """Each person's share of right labels."""
    right = logits(model, records).argmax(dim=1).numpy() == records.labels
    return np.bincount(records.subjects, right) / np.bincount(records.subjects)
