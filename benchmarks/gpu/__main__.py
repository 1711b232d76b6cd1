"""Check the GPU path and time it. Nothing is downloaded.

python -m benchmarks.gpu [--device cuda:N|cpu] [--only reports|scoring]

It exits 1 if the devices' reports or the contenders' scores disagree. On a CPU the sizes are tiny,
which shows only that the benchmark runs.

It is sized for one H100, and should need about 40 GB of its memory and 17 GB in TMPDIR.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.speed.results import Result, show

PARTS = ("reports", "scoring")
MINUTES = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="the first GPU, or else the CPU")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args, started = parser.parse_args(), time.perf_counter()
    os.environ["HF_HUB_OFFLINE"] = "1"
    sys.path.append(str(Path(__file__).parents[2] / "examples"))  # as the lab imports its modules
    import torch
    import transformers

    from auditor.core.errors import InputError
    from auditor.models.hardware import Hardware
    from auditor.models.huggingface.placement import choose_device, device_name
    from benchmarks.gpu import reports, scoring

    transformers.logging.disable_progress_bar()
    try:
        chosen = choose_device(Hardware(args.device or "auto").device)
    except InputError as error:
        parser.error(str(error))
    device = "cpu" if chosen.type == "cpu" else f"cuda:{chosen.index or 0}"
    versions = f"torch {torch.__version__}, transformers {transformers.__version__}"
    print(f"{device_name(chosen)}, {versions}")
    if device == "cpu":
        print("This is no GPU, so the sizes are tiny, and the CPU is compared with itself.")
    agreement: list[Result] = []
    if "reports" in args.only:
        with tempfile.TemporaryDirectory() as folder:
            agreement += reports.measure(Path(folder), device)
        show(agreement)
    if "scoring" in args.only:
        for size in scoring.TINY if device == "cpu" else scoring.LARGE:
            scores, costs = scoring.measure(size, device)
            show(scores + costs)
            agreement += scores
    minutes = (time.perf_counter() - started) / 60
    show([Result("The whole benchmark", minutes, MINUTES, " min", "", True)])
    sys.exit(0 if all(result.is_met for result in agreement) else 1)


if __name__ == "__main__":
    main()
