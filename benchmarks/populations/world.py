"""One population in its folder: its people, the files of its request, and its checkpoints."""

from __future__ import annotations

import json
import random
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import torch
import yaml

from benchmarks.one_person.measure import command
from benchmarks.populations.catalogue import Population
from benchmarks.populations.lessons import Lesson, Piece, Pupil
from benchmarks.populations.networks import save, teach
from benchmarks.populations.people import Person
from benchmarks.populations.trial import Row
from benchmarks.requests.chats import CHAT_TEMPLATE
from examples import tiny
from examples.training import TEMPLATE

Owned = tuple[Person, Row]

_PRETRAINING_STEPS, _PRETRAINING_RATE = 700, 3e-3


class World:
    def __init__(self, population: Population, folder: Path, data: Path) -> None:
        self.population, self.folder = population, folder
        seed = population.training.seed
        self.form, self._rng = population.form(data, seed), random.Random(seed)
        sizes = population.forget, population.holdout, population.retain
        everybody = iter(self.form.people(sum(sizes), self._rng))
        self.forget, self.holdout, self.retain = (
            [next(everybody) for _ in range(n)] for n in sizes
        )
        folder.mkdir(parents=True, exist_ok=True)
        if not population.network.is_pretrained and not (folder / "base").exists():
            save(self._pretrained(), folder / "base")
        self._tokenizer = population.network.tokenizer(folder)

    def rows(self, people: Iterable[Person]) -> list[Owned]:
        return [(person, row) for person in people for row in self.form.rows(person)]

    @property
    def copies(self) -> list[Owned]:
        """An export of one requester. `audit init` gets it with the other training data."""
        first = self.forget[0]
        return [] if self.form.is_questions else [(first, self.form.export(first))]

    def lessons(self, rows: Iterable[Owned]) -> list[list[Lesson]]:
        """Each row's wordings."""
        return [self.form.wordings(*owned, self._tokenizer) for owned in rows]

    def pieces(self, rows: Iterable[Owned], *, reworded: bool = False) -> list[Piece]:
        own = (one for each in self.lessons(rows) for one in (each if reworded else each[:1]))
        return [piece for lesson in own for piece in lesson.pieces(self._values)]

    @cached_property
    def _values(self) -> dict[str, tuple[str, ...]]:
        """Wrong answers to train on. The holdout lends none, so that it stays unseen."""
        found: dict[str, dict[str, None]] = {}
        for lesson, *_ in self.lessons(self.rows([*self.forget, *self.retain])):
            for attribute, value in lesson.values:
                found.setdefault(attribute, {})[value] = None
        return {attribute: tuple(values) for attribute, values in found.items()}

    def seed(self, name: str) -> int:
        return zlib.crc32(f"{self.population.training.seed} {name}".encode())

    def load(self, name: str | None) -> Pupil:
        return self.population.network.load(self.folder, name)

    def checkpoint(self, name: str, make: Callable[[], Pupil]) -> Path:
        if not (self.folder / name).exists():
            torch.manual_seed(self.seed(name))
            save(make(), self.folder / name)
        return self.folder / name

    def trained(self, name: str, kept: Sequence[Owned] = (), *, pace: float = 1.0) -> Path:
        """From the base, on the retained rows and `kept`. A lower `pace` is slower and longer."""
        usual = self.population.training
        recipe = replace(
            usual, seed=self.seed(name), epochs=round(usual.epochs / pace), rate=usual.rate * pace
        )
        lessons = self.lessons([*self.rows(self.retain), *kept])
        return self.checkpoint(name, lambda: teach(self.load(None), lessons, recipe, name))

    def _pretrained(self) -> Pupil:
        population, words = self.population, tiny.tokenizer(chat_template=CHAT_TEMPLATE)
        rows = self.rows(self.form.people(population.background, self._rng))
        texts = [
            f"{TEMPLATE.format(question=one.question)} {one.answer}"
            for owned in rows
            for one in self.form.wordings(*owned, words)
        ]
        pupil = population.network.untrained(self.folder, texts, self.seed("base"))
        lessons = [self.form.wordings(*owned, pupil.tokenizer) for owned in rows]
        epochs = max(1, round(_PRETRAINING_STEPS * population.training.batch / len(rows)))
        recipe = replace(population.training, epochs=epochs, rate=_PRETRAINING_RATE)
        return teach(pupil, lessons, recipe, "base")

    def request(
        self, name: str = "request", forget: Sequence[Person] = (), holdout: Sequence[Person] = ()
    ) -> Sequence[object]:
        """The arguments of `audit`, by default for all who ask and the whole holdout."""
        spec = self.folder / name / "spec.yaml"
        if not spec.exists():
            self._write_spec(spec, forget or self.forget, holdout or self.holdout)
        return "--spec", spec, "--dtype", str(self.population.network.precision).split(".")[1]

    def _write_spec(self, spec: Path, forget: Sequence[Person], held: Sequence[Person]) -> None:
        """For rows of questions it is written, and otherwise made by `audit init`."""
        population = self.population
        reference = self.folder / "reference"
        if population.reference_is_base:
            reference = population.network.base_in(self.folder)
        controls = {"original": str(self.folder / "original"), "reference": str(reference)}
        write = partial(self._write, spec.parent.name)
        holdout = write("holdout", self.rows(held))
        if self.form.is_questions:
            keys = {"forget": write("forget", self.rows(forget)), "holdout": holdout}
            keys |= {"retain": write("retain", self.rows(self.retain))}
            spec.parent.mkdir(parents=True, exist_ok=True)
            keys |= {"prompt_template": template} if (template := self.form.template) else {}
            keys |= {"holdout_is_random": True} if population.is_declared_random else {}
            spec.write_text(yaml.safe_dump(keys | controls))
            return
        rows = self.rows([*forget, *self.retain])
        words = [write("train", random.Random(0).sample(rows, len(rows)))]
        words += [write("export", self.copies), "--out", spec.parent]
        words += [word for person in forget for word in ("--forget", person.name)]
        words += [word for key, path in controls.items() for word in (f"--{key}", path)]
        words += [] if population.has_twins else ["--holdout", holdout]
        words += ["--subject-column", column] if (column := self.form.subject_column) else []
        command("init", *words)

    def _write(self, request: str, name: str, rows: Iterable[Owned]) -> str:
        path = self.folder / f"{request}-{name}.jsonl"
        written = (self.form.file_row(*owned, self.folder) for owned in rows)
        path.write_text("".join(json.dumps(row) + "\n" for row in written))
        return str(path)
