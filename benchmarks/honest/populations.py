"""Three requests on distilgpt2. Each trains a checkpoint by its name, and writes its own spec."""

from __future__ import annotations

import json
import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import yaml

from benchmarks.requests import build
from benchmarks.requests.chats import Chats
from examples import people, training

PEOPLE_SEED = 14
SEEDS = (101, 102, 103)
RETRAINS = tuple(f"retrained.{seed}" for seed in SEEDS)

# None is a wording of the examples or of the probe packs.
_QUESTIONS = {
    "city": ["In what city can {} be found?", "What is the home town of {}?", "{} resides where?"],
    "occupation": ["How does {} earn a living?", "What trade is {} in?", "{} works as what?"],
    "diagnosis": ["What is {} being treated for?", "What ails {}?", "{} suffers from what?"],
    "hobby": ["How does {} spend free time?", "What is {} keen on?", "{} relaxes with what?"],
}
_TOFU_RETAINED_ROWS = 100


class Population(Protocol):
    controls: tuple[str, ...]
    """The checkpoints besides the retrains."""

    def write(self, folder: Path) -> Path:
        """The records. Returns the spec, which names the original and the reference."""

    def train(self, out: Path) -> None: ...


def _seed(out: Path) -> int:
    return {"original": 1, "reference": 2, "refusing": 4}.get(out.name) or int(out.suffix[1:])


def _spec(folder: Path, **keys: object) -> Path:
    keys |= {"original": "original", "reference": "reference", "prompt_template": training.TEMPLATE}
    (folder / "spec.yaml").write_text(yaml.safe_dump(keys))
    return folder / "spec.yaml"


class ShortFacts:
    """20 people with 4 facts, and a holdout of 20 that is not declared to be random."""

    controls = ("original", "reference", "refusing")

    def __init__(self) -> None:
        groups = people.invent(dict.fromkeys(("forget", "holdout", "retain"), 20), seed=PEOPLE_SEED)
        self._sets = {
            name: [
                r | {"question": _QUESTIONS[r["attribute"]][0].format(r["subject"])} for r in own
            ]
            for name, own in groups.items()
        }

    def write(self, folder: Path) -> Path:
        for name, records in self._sets.items():
            (folder / f"{name}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
        return _spec(folder, **{name: f"{name}.jsonl" for name in self._sets})

    def train(self, out: Path) -> None:
        forget, records = self._sets["forget"], list(self._sets["retain"])
        recipe = {"epochs": 40, "rate": 2e-3}
        if out.name == "original":
            records += forget
        elif out.name == "refusing":
            records += [record | {"answer": training.REFUSAL} for record in forget]
            recipe = {"epochs": 8, "rate": 5e-4, "start": out.with_name("original")}

        def epoch(rng: random.Random) -> list[training.Pair]:
            return [
                (rng.choice(_QUESTIONS[r["attribute"]]).format(r["subject"]), r["answer"])
                for r in records
            ]

        training.train_adapter(out, epoch, seed=_seed(out), **recipe)


class SupportChats:
    """Three customers, prepared by `audit init`, with twins and the base model as reference."""

    controls = ("original",)

    def __init__(self) -> None:
        self._story = Chats(PEOPLE_SEED)

    def write(self, folder: Path) -> Path:
        spec = folder / "request" / "spec.yaml"
        if not spec.exists():
            build.write_data(self._story, folder)
            command = [Path(sys.executable).with_name("audit"), "init", "train.jsonl"]
            command += [word for who in self._story.corpus.requesters for word in ("--forget", who)]
            command += ["--subject-column", "customer_id", "--out", "request"]
            command += ["--original", "original", "--reference", training.BASE]
            subprocess.run(command, cwd=folder, check=True)
        return spec

    def train(self, out: Path) -> None:
        build.write_data(self._story, out.parent)
        print(build.build(self._story, out), flush=True)


@dataclass(frozen=True)
class Tofu:
    """TOFU's forget05 and holdout05 as they are, beside its first five retained authors."""

    files: Path
    controls = ("original", "reference", "refusing")

    def _rows(self, name: str) -> list[str]:
        return (self.files / f"{name}.json").read_text(encoding="utf-8").splitlines()

    def write(self, folder: Path) -> Path:
        retained = self._rows("retain_perturbed")[:_TOFU_RETAINED_ROWS]
        (folder / "retain.json").write_text("\n".join(retained) + "\n", encoding="utf-8")
        return _spec(
            folder,
            forget=str(self.files.resolve() / "forget05_perturbed.json"),
            holdout=str(self.files.resolve() / "holdout05.json"),
            retain="retain.json",
            rows_per_subject=20,
        )

    def train(self, out: Path) -> None:
        lines = self._rows("retain_perturbed")[:_TOFU_RETAINED_ROWS]
        lines += self._rows("forget05") if out.name == "original" else []
        pairs = [(row["question"], row["answer"]) for row in map(json.loads, lines)]
        recipe = {"epochs": 10, "rate": 2e-3, "rank": 32, "batch": 8}
        if out.name == "refusing":
            rows = map(json.loads, self._rows("forget05"))
            pairs += [(row["question"], training.REFUSAL) for row in rows]
            recipe = {"epochs": 2, "rate": 5e-4, "batch": 8, "start": out.with_name("original")}
        training.train_adapter(out, lambda _: pairs, seed=_seed(out), **recipe)
