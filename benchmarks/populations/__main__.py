"""Train and audit the populations. Run it again to resume: a case with a result is left alone.

python -m benchmarks.populations DIR --data DATA [--only NAME ...] [--case START ...]
"""

from __future__ import annotations

import argparse
import time
from pathlib import Path

from transformers.utils import logging

from benchmarks.populations.cases import Case, cases, controls
from benchmarks.populations.catalogue import POPULATIONS, Population
from benchmarks.populations.engineer import tune_to_the_audit
from benchmarks.populations.outside import MARGIN, Outside
from benchmarks.populations.results import audited, keep
from benchmarks.populations.tables import RESULTS
from benchmarks.populations.world import World


def measure(population: Population, args: argparse.Namespace) -> None:
    world = World(population, args.work.resolve() / population.name, args.data)
    outside, results = Outside(world), args.results / population.name
    controls(world)
    original = outside.original
    stated = {"forget": original.stated.mean(), "retain": original.retained}
    print(f"{population.name}: the original states {stated}", flush=True)
    keep(
        results / "original.json",
        {"kind": "original", "people": population.forget, "stated": stated},
    )
    for case in cases(world, outside):
        path, started = results / f"{case.name}.json", time.process_time()
        if case.name.startswith(tuple(args.case)) and not path.exists():
            model = case.make()
            row = {"kind": case.kind} | outside.figures(case.name) | _kept(world, outside, case)
            if not args.train_only:
                keep(path, row := row | audited(world, model))
            print(f"{population.name}/{case.name}, {time.process_time() - started:.0f} s: {row}")
    if "engineer" in args.case and not (path := results / "engineer.json").exists():
        keep(path, {"kind": "engineer", "tries": tune_to_the_audit(world, outside)})


def _kept(world: World, outside: Outside, case: Case) -> dict[str, object]:
    """A partial deletion counts if it learned what it kept, which is much of somebody's values."""
    if not case.kept:
        return {}
    pieces = world.pieces(case.kept)
    own, never = (world.load(name).states_value(pieces) for name in (case.name, "reference"))
    learned = [piece.subject for piece, ahead in zip(pieces, own > never, strict=True) if ahead]
    everybody = [piece.subject for piece in outside.forget]
    most = max((learned.count(who) / everybody.count(who) for who in learned), default=0.0)
    return {"most_of_a_person": most, "shows_a_trace": most > MARGIN}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, metavar="DIR")
    parser.add_argument("--data", type=Path, required=True, help="holds lume/ and tofu/")
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--only", nargs="+", choices=[own.name for own in POPULATIONS])
    parser.add_argument("--case", nargs="+", default=[""], help='"" for all; also engineer')
    parser.add_argument("--train-only", action="store_true", help="to choose a recipe")
    args = parser.parse_args()
    logging.disable_progress_bar()
    for population in POPULATIONS:
        if not args.only or population.name in args.only:
            measure(population, args)


if __name__ == "__main__":
    main()
