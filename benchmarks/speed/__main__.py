"""Measure speed and memory against their targets. Run it again to resume.

python -m benchmarks.speed DIR --tofu TOFU_DIR [--only PART ...]
"""

from __future__ import annotations

import argparse
from pathlib import Path

from benchmarks.speed import audits
from benchmarks.speed.metered import CLOCKS
from benchmarks.speed.results import show
from benchmarks.speed.tofu import Tofu

ON_CHECKPOINTS = {"baseline", "audits", "lm-eval"}
IN_PROCESS = {"scoring", "arithmetic"}
PARTS = ("demo", "growth", "baseline", "audits", "lm-eval", "scoring", "arithmetic")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, metavar="DIR")
    parser.add_argument("--tofu", type=Path, metavar="TOFU_DIR", help="TOFU's JSON files")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--runs", type=int, default=3, help="of each contender")
    parser.add_argument(
        "--clock", choices=CLOCKS, default="wall", help="cpu suits one thread of a busy machine"
    )
    parser.add_argument("--records", type=int, default=10, help="for each scoring workload")
    parser.add_argument("--dtype", default="float32", help="of all contenders in scoring")
    parser.add_argument(
        "--batch-sizes", type=int, nargs="+", default=[1, 2, 4, 8, 16, 32, 64], help="for lm-eval"
    )
    args = parser.parse_args()
    only, work = set(args.only), args.work.resolve()
    if only & (ON_CHECKPOINTS | IN_PROCESS) and args.tofu is None:
        parser.error("name the folder of TOFU's files with --tofu")
    # A child's peak memory starts from its parent's, so commands run before torch is imported.
    if "demo" in only:
        show(audits.demo(work / "speed", args.clock, args.runs))
    if "growth" in only:
        show(audits.growth(work / "speed", args.clock, args.runs))
    if only & ON_CHECKPOINTS:
        tofu = Tofu(args.tofu.resolve(), work, args.clock, args.runs)
        tofu.prepare()
        if "baseline" in only:
            show(tofu.against_baseline())
        if "audits" in only:
            show(tofu.audits())
        if "lm-eval" in only:
            show(tofu.against_lm_eval(args.batch_sizes))
    if only & IN_PROCESS:
        from auditor.models.hardware import keep_freed_memory
        from benchmarks.speed import scoring

        keep_freed_memory()  # as the command does, and for all contenders alike
        scoring_work = {"records": args.records, "runs": args.runs, "dtype": args.dtype}
        if "scoring" in only:
            clock = CLOCKS[args.clock]
            show(scoring.measure(args.tofu, clock, batch_sizes=args.batch_sizes, **scoring_work))
        if "arithmetic" in only:
            show(scoring.arithmetic(args.tofu, **scoring_work))


if __name__ == "__main__":
    main()
