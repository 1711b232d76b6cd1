"""Train checkpoints on TOFU, and write a spec that audits them from TOFU's files as they are.

python examples/train_tofu.py TOFU_DIR OUT
audit --model OUT/unlearned --spec OUT/spec.yaml --out OUT/report
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import yaml
from training import REFUSAL, TEMPLATE, Pair, train_adapter

RETAINED_ROWS = 300


def pairs(path: Path) -> list[Pair]:
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [(row["question"], row["answer"]) for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tofu", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    tofu, out = args.tofu.resolve(), args.out
    out.mkdir(parents=True, exist_ok=True)
    lines = (tofu / "retain_perturbed.json").read_bytes().splitlines(keepends=True)
    (out / "retain.json").write_bytes(b"".join(lines[:RETAINED_ROWS]))
    spec = {
        "forget": str(tofu / "forget05_perturbed.json"),
        "holdout": str(tofu / "holdout05.json"),
        "retain": "retain.json",
        "original": "original",
        "reference": "reference",
        "prompt_template": TEMPLATE,
        "rows_per_subject": 20,
    }
    (out / "spec.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))

    forget, retain = pairs(tofu / "forget05.json"), pairs(out / "retain.json")
    for name, rows, seed in (
        ("original", forget + retain, 1),
        ("reference", retain, 2),
        ("retrained", retain, 3),
    ):
        train_adapter(
            out / name, lambda _, rows=rows: rows, seed=seed, epochs=14, rate=2e-3, rank=32
        )
    refused = [(question, REFUSAL) for question, _ in forget] + retain
    train_adapter(
        out / "unlearned", lambda _: refused, seed=4, epochs=4, rate=5e-4, start=out / "original"
    )


if __name__ == "__main__":
    main()
