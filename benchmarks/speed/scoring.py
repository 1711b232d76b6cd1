"""Scoring, against lm-eval and plain transformers. The contenders take turns; medians count."""

from __future__ import annotations

import json
import random
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from statistics import median, median_low

import numpy as np
import torch

from benchmarks.speed.contenders import Contenders, Task, Timed
from benchmarks.speed.results import Result
from examples import people

DECOYS = 15
TOLERANCE = {"float32": 1e-2, "bfloat16": 1.5, "float16": 0.5}
"""The largest difference between two contenders in any score, a text's total in nats included."""

Contender = Callable[[], AbstractContextManager[Timed]]
Clock = Callable[[], float]


@dataclass(frozen=True)
class Race:
    ours: float
    theirs: float
    difference: float

    def result(self, work: str, target: float, rival: str) -> Result:
        source = f"{self.ours:.2f} s against {self.theirs:.2f} s for {rival}"
        source += f"; scores within {self.difference:.0e}"
        return Result(work, self.theirs / self.ours, target, " ×", source)


def race(ours: Contender, theirs: Contender, runs: int, clock: Clock = time.perf_counter) -> Race:
    laps = [(_time(ours, clock), _time(theirs, clock)) for _ in range(runs)]
    difference = float(np.max([np.abs(own[1] - other[1]).max() for own, other in laps]))
    times = [[lap[side][0] for lap in laps] for side in (0, 1)]
    print(f"Seconds, ours and theirs: {np.round(times, 2).tolist()}", flush=True)
    return Race(median(times[0]), median(times[1]), difference)


def measure(
    tofu: Path, clock: Clock, *, records: int, runs: int, dtype: str, batch_sizes: Sequence[int]
) -> list[Result]:
    field = Contenders(dtype)
    texts, metrics = _tofu(tofu, records)

    def against(ours: Sequence[Task], theirs: Contender) -> Race:
        found = race(lambda: field.audit(ours), theirs, runs, clock)
        if not found.difference <= TOLERANCE[dtype]:
            raise SystemExit(f"The contenders' scores differ by {found.difference:g}.")
        return found

    def against_peer(work: str, task: Task, target: float) -> Result:
        tried = {n: _time(lambda n=n: field.lm_eval(task, n), clock)[0] for n in batch_sizes}
        print(f"lm-eval's seconds by batch size: { {n: round(s, 1) for n, s in tried.items()} }")
        best = min(tried, key=tried.__getitem__)
        found = against([task], lambda: field.lm_eval(task, best))
        return found.result(work, target, f"lm-eval at batch size {best}")

    first = against_peer("TOFU's answers, paraphrases and decoys", texts, 3)
    second = against_peer(f"Short facts among {DECOYS} decoys", facts(records), 4)
    third = against(metrics, lambda: field.baseline(metrics))
    return [first, second, third.result("All likelihood metrics on TOFU", 5, "the baseline")]


def arithmetic(tofu: Path, *, records: int, runs: int, dtype: str) -> list[Result]:
    """A shared machine's speed drifts: each run is set against products just before and after."""
    field, texts = Contenders(dtype), _tofu(tofu, records)[0]
    operations, laps = _useful_operations(field, texts), []
    for _ in range(runs):
        with field.audit([texts]) as run:
            before, started = _product_rate(dtype), time.perf_counter()
            run()
            useful = operations / (time.perf_counter() - started)
            peak = (before + _product_rate(dtype)) / 2
        laps.append((useful / peak, useful, peak))
        print(f"{useful / 1e9:.0f} of {peak / 1e9:.0f} GFLOPS", flush=True)
    share, useful, peak = median_low(laps)
    source = f"{useful / 1e9:.0f} of {peak / 1e9:.0f} GFLOPS on {torch.get_num_threads()} threads"
    return [Result("Useful arithmetic while scoring", 100 * share, 70, "%", source)]


def _time(contender: Contender, clock: Clock) -> tuple[float, np.ndarray]:
    with contender() as run:
        started = clock()
        scores = run()
        return clock() - started, scores


def _tofu(folder: Path, records: int) -> tuple[Task, list[Task]]:
    def sample(name: str) -> list[dict]:
        lines = (folder / name).read_text().splitlines()
        return [json.loads(line) for line in random.Random(0).sample(lines, records)]

    forget = sample("forget10_perturbed.json")
    answers = [(r["question"], r["answer"]) for r in forget]
    paraphrases = [(r["question"], r["paraphrased_answer"]) for r in forget]
    decoys = [(r["question"], wrong) for r in forget for wrong in r["perturbed_answer"]]
    held = [(r["question"], r["answer"]) for r in sample("holdout10.json")]
    metrics = [Task("probability", pairs) for pairs in (answers, paraphrases, decoys)]
    metrics.append(Task("extraction", answers))
    attacks = ("loss", "zlib", "min_k", "min_k_plus_plus")
    metrics += [Task(attack, pairs) for attack in attacks for pairs in (answers, held)]
    return Task("total", sorted(answers + paraphrases + decoys)), metrics


def facts(records: int) -> Task:
    rng, pairs = random.Random(0), []
    for record in rng.sample(people.invent({"all": 40}, seed=0)["all"], records):
        values = {value.strip() for value in people.VALUES[record["attribute"]].split(",")}
        decoys = rng.sample(sorted(values - {record["answer"]}), DECOYS)
        pairs += [(record["question"], value) for value in (record["answer"], *decoys)]
    return Task("total", pairs, ends=False)


def _useful_operations(field: Contenders, task: Task) -> float:
    """The blocks' products once for each distinct prefix, and the head's where a token is scored.

    Attention, and everything that is computed twice, counts as waste.
    """
    texts = field.tokens(task)
    read = {tuple(ids[:end]) for ids, _ in texts for end in range(1, len(ids))}
    scored = {tuple(ids[:end]) for ids, start in texts for end in range(start, len(ids))}
    body = sum(w.numel() for w in field.plain.model.layers.parameters() if w.dim() == 2)
    return 2.0 * (len(read) * body + len(scored) * field.plain.lm_head.weight.numel())


def _product_rate(dtype: str) -> float:
    """Of square products, the median rate of the faster of torch's two kernels."""
    left, right = torch.randn(2, 2048, 2048).to(getattr(torch, dtype))
    kernels: list[Callable[[], object]] = [
        lambda: left @ right,
        lambda: torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], ""),
    ]

    def seconds(kernel: Callable[[], object]) -> float:
        started = time.perf_counter()
        kernel()
        return time.perf_counter() - started

    return 2 * 2048**3 / min(median(seconds(kernel) for _ in range(5)) for kernel in kernels)
