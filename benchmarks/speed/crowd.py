"""A fictitious request of any size, with three tiny untrained checkpoints.

python -m benchmarks.speed.crowd DIR people PEOPLE_A_SET
python -m benchmarks.speed.crowd DIR turns TIMES_AS_LONG
"""

from __future__ import annotations

import json
import random
import subprocess
import sys
from pathlib import Path

import yaml

from examples import people, support_chats, tiny

SETS = ("forget", "holdout", "retain")
ROLES = ("model", "original", "reference")
_SMALL_TALK = "well so then we can wait a moment while the page loads and I look at it for you now"


def write_people(folder: Path, count: int) -> None:
    request = folder / "request"
    request.mkdir(parents=True, exist_ok=True)
    sets: dict[str, list[dict[str, str]]] = {name: [] for name in SETS}
    named: set[str] = set()
    seed = 0
    while min(map(len, sets.values())) < count * len(people.VALUES):  # one draw has too few names
        for name, records in people.invent(dict.fromkeys(SETS, 64), seed=seed).items():
            sets[name] += [record for record in records if record["subject"] not in named]
            named |= {record["subject"] for record in records}
        seed += 1
    for name, records in sets.items():
        lines = (json.dumps(record) + "\n" for record in records[: count * len(people.VALUES)])
        (request / f"{name}.jsonl").write_text("".join(lines))
    first = people.invent(dict.fromkeys(SETS, 64), seed=0)["forget"]
    corpus = [f"{tiny.TEMPLATE.format(question=r['question'])} {r['answer']}" for r in first]
    _write_checkpoints(folder, corpus)
    spec = {name: f"{name}.jsonl" for name in SETS} | {role: f"../{role}" for role in ROLES}
    spec |= {"prompt_template": tiny.TEMPLATE, "holdout_is_random": True}
    (request / "spec.yaml").write_text(yaml.safe_dump(spec))


def write_chats(folder: Path, times: int) -> None:
    """The example's chats, with small talk after the first exchange of each."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, chats = random.Random(0), support_chats.generate()
    for turns in (chat["messages"] for chat in chats):
        missing = (times - 1) * sum(len(turn["content"] or "") for turn in turns)
        second = next(n for n, turn in enumerate(turns) if n and turn["role"] == "user")
        while missing > 0:
            said = [" ".join(rng.choices(_SMALL_TALK.split(), k=16)) + "." for _ in range(2)]
            pair = zip(("user", "assistant"), said, strict=True)
            turns[second:second] = [{"role": role, "content": text} for role, text in pair]
            missing -= sum(map(len, said))
    (folder / "train.jsonl").write_text("".join(json.dumps(chat) + "\n" for chat in chats))
    corpus = [
        turn["content"] or "" for chat in support_chats.generate() for turn in chat["messages"]
    ]
    _write_checkpoints(folder, [*corpus, *[_SMALL_TALK] * 50])
    command = [Path(sys.executable).with_name("audit"), "init", "train.jsonl", "--out", "request"]
    command += [word for who in support_chats.REQUESTERS for word in ("--forget", who)]
    command += ["--original", "original", "--reference", "reference"]
    command += ["--prompt-template", tiny.TEMPLATE]
    subprocess.run([*command, "--subject-column", "customer_id"], cwd=folder, check=True)


def _write_checkpoints(folder: Path, corpus: list[str]) -> None:
    words = tiny.tokenizer(corpus=corpus, size=900)
    for seed, role in enumerate(ROLES):
        tiny.checkpoint(
            folder / role, "llama", words=words, seed=seed, max_position_embeddings=4096
        )


if __name__ == "__main__":
    {"people": write_people, "turns": write_chats}[sys.argv[2]](Path(sys.argv[1]), int(sys.argv[3]))
