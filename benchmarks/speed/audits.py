"""The demo, and how an audit grows with its request."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from auditor.models.checkpoint import resolve, weight_files
from benchmarks.speed.commands import ROOT, Cost, Runner
from benchmarks.speed.results import Result

GROWTH = {"the people": ("people", 20), "the length of each conversation": ("turns", 1)}
"""What `crowd` writes, and the size of the smaller request."""


def demo(work: Path, clock: str, runs: int) -> list[Result]:
    base = resolve(str(ROOT / "examples" / "chats" / "original")).base  # downloaded untimed
    weights = sum((base.folder / name).stat().st_size for name in weight_files(base.folder)) / 1e9
    runners = [Runner(work / f"demo-{lap}", clock) for lap in range(runs)]
    cost = Cost.typical([own.run("demo", "demo", exits=[0], cold=True) for own in runners])
    most, source = 1.5 * weights + 1.5, f"{weights:.2f} GB of weights"
    return [
        Result("`audit demo`, with an empty cache", cost.seconds, 180, " s", "", True),
        Result("Its peak memory", cost.gigabytes, most, " GB", source, True),
    ]


def growth(work: Path, clock: str, runs: int) -> list[Result]:
    """With tiny checkpoints, whose weights hide nothing that grows with the records."""

    def cost(kind: str, size: int) -> Cost:
        own = Runner(work / f"{kind}-{size}", clock)
        if not (spec := own.folder / "request" / "spec.yaml").exists():
            make = [sys.executable, "-m", "benchmarks.speed.crowd", own.folder, kind, str(size)]
            subprocess.run(make, check=True, cwd=ROOT)
        audit = ["--spec", spec, "--model", own.folder / "model"]
        return Cost.typical([own.run(str(n), *audit, exits=[1, 3], cold=True) for n in range(runs)])

    results = []
    for title, (kind, size) in GROWTH.items():
        small, large = cost(kind, size), cost(kind, 10 * size)
        slower, larger = large.seconds / small.seconds, large.gigabytes / small.gigabytes
        times = f"{large.seconds:.0f} s against {small.seconds:.0f} s"
        sizes = f"{large.gigabytes:.2f} GB against {small.gigabytes:.2f} GB"
        results += [
            Result(f"Ten times {title}: time", slower, 11, " ×", times, True),
            Result(f"Ten times {title}: memory", larger, 1.3, " ×", sizes, True),
        ]
    return results
