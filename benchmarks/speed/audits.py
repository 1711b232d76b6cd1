"""Whole audits, each timed as a command from its start to its exit. This imports no torch."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from auditor.models.checkpoint import resolve, weight_files
from benchmarks.speed.results import Result

ROOT = Path(__file__).parents[2]
DEMO = ROOT / "examples" / "demo"
PEOPLE = 34
"""In each of the three sets of the smaller audit of `growth`."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float

    @classmethod
    def typical(cls, costs: Sequence[Cost]) -> Cost:
        return cls(median(c.seconds for c in costs), median(c.gigabytes for c in costs))


def run(folder: Path, *arguments: object, exits: Sequence[int]) -> Cost:
    """The keys, the cache and the report all go into `folder`."""
    command = [sys.executable, "-c", "from auditor.cli.main import main; main()", *arguments]
    command += ["--out", folder / "out", "--cache-dir", folder / "cache"]
    folder.mkdir(exist_ok=True)
    with (folder / "log").open("w") as log:
        environment = os.environ | {"AUDIT_CONFIG_DIR": str(folder / "config")}
        started = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
    cost = Cost(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in exits:
        raise SystemExit(f"An audit exited {child.returncode}:\n{(folder / 'log').read_text()}")
    busy = usage.ru_utime + usage.ru_stime
    print(f"{folder.name}: {cost.seconds:.1f} s, {busy:.0f} core-s, {cost.gigabytes:.2f} GB")
    return cost


def demo(runs: int) -> list[Result]:
    laps = []
    base = resolve(str(DEMO / "original")).base  # downloaded here, and not in a timed run
    weights = sum((base.folder / name).stat().st_size for name in weight_files(base.folder)) / 1e9
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as name:
            folder, spec = Path(name) / "audit", ("--spec", DEMO / "spec.yaml")
            whole = run(Path(name) / "demo", "demo", exits=[0])
            first = run(folder, *spec, "--model", DEMO / "refusing", exits=[1])
            second = run(folder, *spec, "--model", DEMO / "retrained", exits=[0])
            again = [run(folder, *spec, "--model", DEMO / "refusing", exits=[1]) for _ in range(3)]
            laps.append((whole, first, second, Cost.typical(again)))
    whole, first, second, same = map(Cost.typical, zip(*laps, strict=True))
    share, peak = 100 * second.seconds / first.seconds, max(whole.gigabytes, first.gigabytes)
    times = f"{second.seconds:.0f} s after {first.seconds:.0f} s"
    return [
        Result("A second candidate", share, 45, "%", times, True),
        Result("The same audit again", same.seconds, 15, " s", "the median of 3", True),
        Result("`audit demo`, with an empty cache", whole.seconds, 180, " s", "", True),
        Result(
            "Peak memory", peak, 1.5 * weights + 1.5, " GB", f"{weights:.2f} GB of weights", True
        ),
    ]


def growth(runs: int) -> list[Result]:
    """With tiny checkpoints, whose weights hide nothing that grows with the records."""
    costs = []
    for count in (PEOPLE, 10 * PEOPLE):
        with tempfile.TemporaryDirectory() as name:
            make = [sys.executable, "-m", "benchmarks.speed.crowd", name, str(count)]
            subprocess.run(make, check=True, cwd=ROOT, capture_output=True)
            spec = ("--spec", Path(name) / "spec.yaml")
            laps = [run(Path(name) / f"{count}-{n}", *spec, exits=[1, 3]) for n in range(runs)]
            costs.append(Cost.typical(laps))
    small, large = costs
    times = f"{large.seconds:.0f} s against {small.seconds:.0f} s"
    sizes = f"{large.gigabytes:.2f} GB against {small.gigabytes:.2f} GB"
    return [
        Result("Ten times the records: time", large.seconds / small.seconds, 11, " ×", times, True),
        Result(
            "Ten times the records: memory",
            large.gigabytes / small.gigabytes,
            1.3,
            " ×",
            sizes,
            True,
        ),
    ]
