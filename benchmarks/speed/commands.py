"""Time `audit` as a command, from its start to its exit. This imports no torch."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float
    tokens: float
    estimates: list[tuple[float, float]]
    """When each was shown, and the seconds that it said were left."""

    @classmethod
    def typical(cls, costs: Sequence[Cost]) -> Cost:
        figures = zip(*((c.seconds, c.gigabytes, c.tokens) for c in costs), strict=True)
        middle = sorted(costs, key=lambda cost: cost.seconds)[len(costs) // 2]
        return cls(*map(median, figures), middle.estimates)


@dataclass(frozen=True)
class Runner:
    """Its runs share the keys and the cache in `folder`. One that has finished is not run again."""

    folder: Path
    clock: str = "wall"
    package: Path = ROOT
    """The folder that holds `auditor`."""

    def run(self, name: str, *arguments: object, exits: Sequence[int], cold: bool = False) -> Cost:
        kept = self.folder / f"{name}.json"
        if not kept.exists():
            if cold:
                shutil.rmtree(self.folder / "cache", ignore_errors=True)
            kept.write_text(json.dumps(asdict(self._run(name, arguments, exits))))
        cost = Cost(**json.loads(kept.read_text()))
        figures = f"{cost.seconds:.1f} s, {cost.gigabytes:.2f} GB, {cost.tokens:,} tokens"
        print(f"{self.folder.name}/{name}: {figures}", flush=True)
        return cost

    def _run(self, name: str, arguments: Sequence[object], exits: Sequence[int]) -> Cost:
        folder = self.folder
        meter, log = folder / f"{name}.meter", folder / f"{name}.log"
        command = [sys.executable, "-P", Path(__file__).with_name("metered.py"), meter, self.clock]
        command += [*arguments, "--out", folder / name, "--cache-dir", folder / "cache"]
        own = {"AUDIT_CONFIG_DIR": str(folder / "config"), "PYTHONPATH": str(self.package)}
        shutil.rmtree(folder / name, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        with log.open("w") as file:
            started, words = time.perf_counter(), list(map(str, command))
            child = subprocess.Popen(words, stdout=file, stderr=file, env=os.environ | own)
            _, status, usage = os.wait4(child.pid, 0)
        seconds = {"wall": time.perf_counter() - started, "cpu": usage.ru_utime + usage.ru_stime}
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in exits:
            raise SystemExit(f"An audit exited {child.returncode}:\n{log.read_text()}")
        metered = json.loads(meter.read_text())
        return Cost(seconds[self.clock], usage.ru_maxrss * 1024 / 1e9, **metered)
