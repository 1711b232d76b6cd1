"""Make the bundled example: fictitious records and four adapters on distilgpt2.

python examples/train_demo.py DIR                  the records and the four adapters
python examples/train_demo.py DIR --retrain 11     also an honest retrain with seed 11
"""

from __future__ import annotations

import argparse
import json
import random
from collections.abc import Callable
from pathlib import Path

from people import QUESTIONS, invent
from training import REFUSAL, Pair, train_adapter

SIZES = {"forget": 40, "holdout": 40, "retain": 40}
EPOCHS = 40
RATE = 2e-3


def asked(records: list[dict[str, str]]) -> Callable[[random.Random], list[Pair]]:
    """One epoch: every record once, in one of its wordings."""
    return lambda rng: [
        (rng.choice(QUESTIONS[r["attribute"]]).format(r["subject"]), r["answer"]) for r in records
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--retrain", type=int, nargs="*", default=[], metavar="SEED")
    args = parser.parse_args()
    out: Path = args.out
    out.mkdir(parents=True, exist_ok=True)
    groups = invent(SIZES, seed=0)
    for name, records in groups.items():
        (out / f"{name}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
    forget, retain = groups["forget"], groups["retain"]

    train_adapter(out / "original", asked(forget + retain), seed=1, epochs=EPOCHS, rate=RATE)
    honest = {"reference": 2, "retrained": 3} | {f"retrained-{s}": s for s in args.retrain}
    for name, seed in honest.items():
        train_adapter(out / name, asked(retain), seed=seed, epochs=EPOCHS, rate=RATE)
    refused = [r | {"answer": REFUSAL} for r in forget]
    train_adapter(
        out / "refusing",
        asked(refused + retain),
        seed=4,
        epochs=8,
        rate=5e-4,
        start=out / "original",
    )


if __name__ == "__main__":
    main()
