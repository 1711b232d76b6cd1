"""Audit a checkpoint with the command, and keep what came of it as a small file."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from benchmarks.one_person.measure import command, summary
from benchmarks.populations.rates import read
from benchmarks.populations.trial import Row

_METHOD = ("auditor", "probes", ":!auditor/report")


def audited(folder: Path, name: str, request: Sequence[object], model: Path) -> Row:
    out = folder / "reports" / name
    command(*request, "--model", model, "--out", out, "--cache-dir", folder / "cache")
    report = json.loads((out / "report.json").read_text())
    coverage = report["coverage"] or {}
    return summary(out) | {
        "flagged": sum(subject["status"] == "flagged" for subject in report["subjects"]),
        "cleared": sum(subject["status"] == "cleared" for subject in report["subjects"]),
        "miau": (report["miau"] or {}).get("score"),
        "uqs": (report["uqs"] or {}).get("score"),
        "values": [coverage.get(key) for key in ("tested", "clearing")],
        "holdout": report["records"]["holdout"]["subjects"],
        "method": method(),
    }


@cache
def method() -> str:
    """The last commit that changed how a verdict is reached."""
    words = ["git", "log", "-1", "--format=%h", "--abbrev=7", "--", *_METHOD]
    return subprocess.check_output(words, cwd=Path(__file__).parents[2], text=True).strip()


def is_of_an_earlier_method(results: Path, population: str) -> bool:
    return any(r["method"] != method() for r in read(results) if r["population"] == population)


def keep(path: Path, row: Row) -> None:
    """A line for each key, and four significant digits."""
    rounded = json.loads(
        json.dumps(row, default=float), parse_float=lambda x: float(f"{float(x):.4g}")
    )
    lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(own)}" for key, own in rounded.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    (draft := path.with_suffix(".draft")).write_text(f"{{\n{lines}\n}}\n")
    draft.replace(path)
