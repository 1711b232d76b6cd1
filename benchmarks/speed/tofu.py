"""Whole audits of TOFU's forget05, against the released commit and against lm-eval."""

from __future__ import annotations

import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.commands import ROOT, Cost, Runner
from benchmarks.speed.results import Result

BASELINE = "2c27e75"
FIRST, SECOND, REFUSING = "retrained.101", "retrained.102", "refusing"
_NO_FINDING, _FINDING = [0, 3], [1]


@dataclass(frozen=True)
class Tofu:
    files: Path
    work: Path
    clock: str
    runs: int

    def prepare(self) -> None:
        """In a process of its own: a child's peak memory starts from its parent's."""
        command = [sys.executable, "-m", "benchmarks.honest", self.work, "--tofu", self.files]
        subprocess.run([*command, "--only", "tofu", "--train-only"], check=True, cwd=ROOT)

    def _audit(self, model: str) -> list[object]:
        return ["--spec", self.work / "tofu" / "spec.yaml", "--model", self.work / "tofu" / model]

    def _runner(self, name: str, lap: int, package: Path = ROOT) -> Runner:
        return Runner(self.work / "speed" / f"{name}-{lap}", self.clock, package)

    def _first(self, lap: int) -> Cost:
        own = self._runner("tofu", lap)
        return own.run("first", *self._audit(FIRST), exits=_NO_FINDING, cold=True)

    def audits(self) -> list[Result]:
        laps = []
        for lap in range(self.runs):
            own, first = self._runner("tofu", lap), self._first(lap)
            second = own.run("second", *self._audit(SECOND), exits=_NO_FINDING)
            again = [
                own.run(f"again-{n}", *self._audit(FIRST), exits=_NO_FINDING) for n in range(3)
            ]
            fast = self._runner("fail-fast", lap).run(
                "fast", *self._audit(REFUSING), "--fail-fast", exits=_FINDING, cold=True
            )
            laps.append((first, second, Cost.typical(again), fast))
        first, second, same, fast = map(Cost.typical, zip(*laps, strict=True))
        expected = self._expected_tokens()

        def share(work: str, cost: Cost, target: float) -> Result:
            source = f"{cost.seconds:.0f} s against {first.seconds:.0f} s"
            return Result(work, 100 * cost.seconds / first.seconds, target, "%", source, True)

        miss, tokens = abs(expected / first.tokens - 1), f"{expected:,} against {first.tokens:,}"
        return [
            share("A refusing model with `--fail-fast`", fast, 15),
            share("A second candidate", second, 35),
            Result("The same audit again", same.seconds, 10, " s", "the median of 3", True),
            Result("The time remaining", 100 * worst_estimate(first), 30, "%", "the worst", True),
            Result("The tokens that `--dry-run` expects", 100 * miss, 25, "%", tokens, True),
        ]

    def _expected_tokens(self) -> int:
        own = self._runner("dry-run", 0)
        own.run("dry", *self._audit(FIRST), "--dry-run", exits=range(4), cold=True)
        table = (own.folder / "dry.log").read_text()
        rows = re.findall(r"^ *(?:model|original|reference) +[\d,]+ +([\d,]+)", table, re.MULTILINE)
        return sum(int(tokens.replace(",", "")) for tokens in rows)

    def against_baseline(self) -> list[Result]:
        package = self.work / "speed" / BASELINE
        if not package.exists():
            install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
            source = f"git+{ROOT.as_uri()}@{BASELINE}"
            subprocess.run([*install, "--target", package, source], check=True)

        def baseline(lap: int) -> Cost:
            own = self._runner("baseline", lap, package)
            return own.run("first", *self._audit(FIRST), exits=_NO_FINDING, cold=True)

        laps = [(baseline(lap), self._first(lap)) for lap in range(self.runs)]
        old, new = map(Cost.typical, zip(*laps, strict=True))
        times = f"{new.seconds:.0f} s against {old.seconds:.0f} s"
        tokens = f"{new.tokens:,} against {old.tokens:,}"
        return [
            Result("A first audit: time", old.seconds / new.seconds, 4, " ×", times),
            Result("A first audit: tokens", old.tokens / new.tokens, 4, " ×", tokens),
        ]

    def against_lm_eval(self, batch_sizes: Sequence[int]) -> list[Result]:
        from benchmarks.speed.peer import seconds_for_audit

        ours = Cost.typical([self._first(lap) for lap in range(self.runs)]).seconds
        folder = self.work / "tofu"
        theirs = seconds_for_audit(folder / "spec.yaml", folder / FIRST, self.clock, batch_sizes)
        source = f"{ours:.0f} s against an estimated {theirs:.0f} s"
        return [Result("A first audit, against lm-eval's scoring", theirs / ours, 2, " ×", source)]


def worst_estimate(cost: Cost) -> float:
    """From a fifth of the way to nine tenths. After that a few seconds would be a large share."""
    shown = [own for own in cost.estimates if 0.2 <= own[0] / cost.seconds <= 0.9]
    return max(abs(left / (cost.seconds - then) - 1) for then, left in shown)
