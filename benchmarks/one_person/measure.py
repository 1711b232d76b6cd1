"""For each person: `audit init` on a CSV, then audit a refusing model and an honest retrain.

python -m benchmarks.one_person.measure DIR [--seed N] [--people N]
"""

from __future__ import annotations

import argparse
import shutil
from pathlib import Path

from auditor.init.layout import Layout
from auditor.init.prepare import prepare
from auditor.init.request import Request
from benchmarks.one_person import clinic
from benchmarks.validation.cases import audit
from benchmarks.validation.measure import save
from examples.training import TEMPLATE

MODELS = ("refusing", "retrained")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zoo", type=Path, metavar="DIR")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--people", type=int, default=clinic.REQUESTS)
    args = parser.parse_args()
    folder, results = args.zoo / f"clinic-{args.seed}", args.zoo / "results" / f"clinic-{args.seed}"
    for made in (folder, results):
        made.mkdir(parents=True, exist_ok=True)
    asking, staying = clinic.build(folder, seed=args.seed)
    for number, person in enumerate(asking[: args.people], start=1):
        table, request = folder / "table.csv", folder / "request"
        clinic.write_table(table, [person, *staying])
        shutil.rmtree(request, ignore_errors=True)
        prepare(
            Request(table, [(person["name"], "--forget")], Layout()),
            request,
            settings={"prompt_template": TEMPLATE},
            seed=0,
        )
        for model in MODELS:
            if not (path := results / f"{model}-{number:02}.json").exists():
                _, row = audit(
                    request / "spec.yaml",
                    args.zoo / "cache",
                    model=folder / model,
                    original=folder / "original",
                    reference=str(folder / "reference"),
                )
                save(path, row)
                print(f"person {number}, {model}: {row['verdict']}", flush=True)


if __name__ == "__main__":
    main()
