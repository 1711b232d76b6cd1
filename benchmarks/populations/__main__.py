"""Train and audit the populations. Run it again to resume: a case with a result is left alone.

python -m benchmarks.populations DIR --data DATA [--only NAME ...] [--case START ...]
"""

from __future__ import annotations

import argparse
import json
import time
from pathlib import Path

from transformers.utils import logging

from benchmarks.populations.alone import AloneTrial
from benchmarks.populations.cases import LanguageTrial
from benchmarks.populations.catalogue import ALONE, CLASSIFIERS, POPULATIONS
from benchmarks.populations.classifiers import ClassifierTrial
from benchmarks.populations.engineer import tune_to_the_audit
from benchmarks.populations.rates import RESULTS
from benchmarks.populations.results import audited, is_of_an_earlier_method, keep, method
from benchmarks.populations.trial import Trial
from benchmarks.populations.world import World


def measure(trial: Trial, args: argparse.Namespace) -> None:
    name = trial.folder.name
    results, described = args.results / name, trial.described()
    print(f"{name}: {described}", flush=True)
    keep(results / "original.json", {"kind": "original"} | described)
    for case in trial.cases():
        path, started = results / f"{case.name}.json", time.process_time()
        row = json.loads(path.read_text()) if path.exists() else {}
        is_done = row.get("method") == method() if args.again else "verdict" in row
        if case.name.startswith(tuple(args.case)) and not is_done:
            # Figures belong to the checkpoint, so one that is trained anew gets new ones.
            before = set(trial.folder.iterdir())
            if (model := case.make()) not in before or not row:
                keep(path, row := {"kind": case.kind} | case.figures())
            if not args.train_only:
                keep(path, row := row | audited(trial.folder, case.name, case.request(), model))
            print(f"{name}/{case.name}, {time.process_time() - started:.0f} s: {row}", flush=True)


def main() -> None:
    names = [own.name for own in (*POPULATIONS, *CLASSIFIERS, *ALONE)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, metavar="DIR")
    parser.add_argument("--data", type=Path, required=True, help="holds lume/ and tofu/")
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--case", nargs="+", default=[""], help='"" for all; also engineer')
    parser.add_argument("--train-only", action="store_true", help="to choose a recipe")
    parser.add_argument("--again", action="store_true", help="what an earlier method judged")
    args = parser.parse_args()
    logging.disable_progress_bar()
    work = args.work.resolve()
    for own in (own for own in POPULATIONS if own.name in args.only):
        if own.shaped_the_method and is_of_an_earlier_method(args.results, own.name):
            continue
        measure(trial := LanguageTrial(World(own, work / own.name, args.data)), args)
        path = args.results / own.name / "engineer.json"
        if "engineer" in args.case and (args.again or not path.exists()):
            keep(path, {"kind": "engineer", "method": method(), "tries": tune_to_the_audit(trial)})
    for own in (own for own in CLASSIFIERS if own.name in args.only):
        measure(ClassifierTrial(own, work / own.name), args)
    for own in (own for own in ALONE if own.name in args.only):
        measure(AloneTrial(World(own, work / own.name, args.data)), args)


if __name__ == "__main__":
    main()
