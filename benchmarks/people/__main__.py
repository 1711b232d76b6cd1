"""Train, audit and print the table. What is finished is kept.

python -m benchmarks.people DIR [--seed N] [--population NAME ...] [--request NAME ...]
"""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from torch import nn

from auditor.spec.load import load_spec
from benchmarks.classifiers.measure import audit
from benchmarks.classifiers.methods import accuracy
from benchmarks.people.data import POPULATIONS
from benchmarks.people.methods import METHODS, Request
from benchmarks.people.trial import REFERENCES, Trial
from benchmarks.validation.measure import save

REQUESTS = ("records", "class", "sub-class")
_REQUESTERS, _RETRAINS, _KEPT = 80, 5, 10

Make = Callable[[], nn.Module]


def cases(trial: Trial) -> Iterator[tuple[str, str, Make]]:
    """Each one's group, name and maker."""
    original = trial.model("original", partial(trial.trained, trial.train))
    retrain = partial(trial.trained, trial.retain)
    references = [trial.model(name, retrain) for name in REFERENCES]
    yield from (("retrain", f"retrain-{n}", retrain) for n in range(_RETRAINS))
    request = Request(original, trial.forget, trial.retain, accuracy(references[0], trial.forget))
    yield from (("method", name, partial(make, request)) for name, make in METHODS.items())
    for person in trial.learned(original, references)[:_KEPT]:
        yield "kept one person", f"kept-{person}", partial(trial.trained, trial.keeping([person]))


def result(trial: Trial, name: str, make: Make, references: int) -> dict[str, Any]:
    path = trial.folder / f"{name}.{references}.json"
    if not path.exists():
        trial.model(name, make)
        first, *further = (str(trial.folder / f"{n}.pt") for n in REFERENCES[:references])
        report = audit(
            load_spec(trial.folder / "spec.yaml"),
            trial.folder / f"{name}.pt",
            trial.folder / "cache",
            reference=first,
            further_references=tuple(further),
        )
        save(path, report.model_dump(mode="json", exclude={"subjects", "roc"}))
    return json.loads(path.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, metavar="DIR")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--population", nargs="+", choices=POPULATIONS, default=list(POPULATIONS))
    parser.add_argument("--request", nargs="+", choices=REQUESTS, default=REQUESTS)
    parser.add_argument("--references", nargs="+", type=int, choices=(1, 3), default=(1, 3))
    parser.add_argument("--case", nargs="+", default=[""], help="only names that begin so")
    args = parser.parse_args()
    tally: dict[tuple[str, str, int], Counter[str]] = {}
    for population, request in product(args.population, args.request):
        folder = args.root / f"seed-{args.seed}" / population / request
        trial = Trial(folder, args.seed, population, request, _REQUESTERS)
        for (group, name, make), references in product(cases(trial), args.references):
            if name.startswith(tuple(args.case)):
                found = result(trial, name, make, references)
                tally.setdefault((group, request, references), Counter())[found["verdict"]] += 1
                codes = " ".join(r["code"] for r in found["findings"] or found["obstacles"])
                print(population, request, name, references, found["verdict"], codes, flush=True)
    print("\n| Checkpoints | Request | References | Passed | Inconclusive | Failed |")
    print("|---" * 6 + "|")
    for key, own in sorted(tally.items()):
        passed, unsettled = own["consistent_with_erasure"], own["inconclusive"]
        cells = (*key, passed, unsettled, own.total() - passed - unsettled)
        print(f"| {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    main()
