"""One request in one population, with its files and checkpoints in a folder."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
import yaml
from torch import nn

from benchmarks.classifiers.methods import accuracy, fit
from benchmarks.people.data import PEOPLE, POPULATIONS, ROWS, Records, build

REFERENCES = ("reference-1", "reference-2", "reference-3")
# The original has learned a person if it gets so many more of their rows than the references do.
_LEARNED = 2
_FACTORY = "from benchmarks.people.data import build\n"


class Trial:
    def __init__(self, folder: Path, seed: int, population: str, request: str, people: int) -> None:
        self.folder = folder
        self._seed, self._population, self._request = seed, population, request
        self._requesters = range(people if request == "records" else 0)
        everybody = POPULATIONS[population](seed)
        train = slice(PEOPLE * ROWS)
        by_person = everybody.subjects < people
        self._gone = (by_person if request == "records" else everybody.labels == seed % 10)[train]
        everybody = everybody.coarse() if request == "sub-class" else everybody
        self.train, holdout = everybody[train], everybody[train.stop :]
        self._outputs = int(everybody.labels.max()) + 1
        self.forget, self.retain = self.train[self._gone], self.train[~self._gone]
        self.folder.mkdir(parents=True, exist_ok=True)
        sets = {"forget": self.forget, "retain": self.retain, "holdout": holdout}
        has_people = population == "table" or request == "records"
        for name, records in sets.items():
            records.save(self.folder / f"{name}.npz", with_subjects=has_people)
        arguments = {"population": population, "outputs": self._outputs}
        spec = {name: f"{name}.npz" for name in sets} | {
            "original": "./original.pt",
            "holdout_is_random": request == "records",
            "classifier": {"factory": "net.py:build", "arguments": arguments},
        }
        (self.folder / "net.py").write_text(_FACTORY)
        (self.folder / "spec.yaml").write_text(yaml.safe_dump(spec))

    def model(self, name: str, make: Callable[[], nn.Module]) -> nn.Sequential:
        path = self.folder / f"{name}.pt"
        if not path.exists():
            torch.manual_seed(zlib.crc32(f"{self._seed} {self._request} {name}".encode()))
            torch.save(make().state_dict(), draft := path.with_suffix(".draft"))
            draft.replace(path)
        return self.load(name)

    def load(self, name: str) -> nn.Sequential:
        model = build(self._population, self._outputs)
        model.load_state_dict(torch.load(self.folder / f"{name}.pt"))
        return model.eval()

    def trained(self, records: Records) -> nn.Module:
        return fit(build(self._population, self._outputs), records)

    def keeping(self, people: Sequence[int]) -> Records:
        return self.train[~self._gone | np.isin(self.train.subjects, people)]

    def lead(self, model: nn.Module, references: Sequence[nn.Module], person: int) -> float:
        """How much more of a person's rows the model gets right than the references do."""
        own = self.train[self.train.subjects == person]
        return accuracy(model, own) - float(np.mean([accuracy(r, own) for r in references]))

    def learned(self, original: nn.Module, references: Sequence[nn.Module]) -> list[int]:
        leads = {person: self.lead(original, references, person) for person in self._requesters}
        return [person for person, lead in leads.items() if ROWS * lead >= _LEARNED - 1e-9]
