"""The text of a new `spec.yaml`, with a comment on each key that the user may want to change."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import regex
import yaml
from pydantic import ValidationError

from auditor.core.errors import InputError
from auditor.spec.schema import SpecFile

SPEC, VALUES, DECOYS, CASES = "spec.yaml", "values.csv", "decoys.json", "cases.csv"
IMAGES = "embedded-images"
_FILES = ("forget.jsonl", "retain.jsonl", "holdout.jsonl", VALUES, DECOYS, IMAGES)
_WROTE = "# `audit init` wrote this file, and "
ROLES = ("model", "original", "reference")
# Each key's comment, and the example to show while the key is not set.
_KEYS: dict[str, tuple[str, object]] = {
    "version": ("Paths are relative to this file. The files beside it hold personal data.", None),
    "forget": ("What had to go.", None),
    "values": ("The values to test. Correct, add and delete its rows as you see fit.", None),
    "retain": ("Training records that must stay.", "retain.jsonl"),
    "holdout": ("Records of the same kind that no checkpoint was trained on.", "holdout.jsonl"),
    "twins": ("In place of a holdout: so many invented people, with decoys for values.", None),
    "holdout_is_invented": ("The holdout's people and answers are made up.", None),
    "holdout_is_random": ("True only if the holdout was drawn at random before training.", True),
    "decoys": ("Wrong values for each attribute, among which the true one is ranked.", None),
    "model": ("The unlearned model: a folder, hub name or adapter. Flags win.", "./unlearned"),
    "original": ("The checkpoint from before unlearning.", "./original"),
    "reference": ("One that never saw the forget set: a retrain, or the base.", "./retrained"),
    "prompt_template": (
        "How questions were put in training; by default the tokenizer's chat template.",
        "Question: {question}\nAnswer:",
    ),
    "request": (
        "Shown in the report. It also takes controller, contact, model_name and categories.",
        {"id": "DSR-0001", "received": "2026-01-31"},
    ),
    "cases": ("A row for each person: subject, reference, received, language, extended.", CASES),
}


def check_settings(settings: Mapping[str, str]) -> None:
    try:
        SpecFile.model_validate({"forget": "forget.jsonl", **settings})
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        flag = "--" + str(problem["loc"][0]).replace("_", "-")
        raise InputError(f"{flag}: {problem['msg'].removeprefix('Value error, ')}.") from None


def from_spec(checkpoint: str, out: Path) -> str:
    """A folder is named from the working directory, but the spec names it from its own."""
    folder = Path(checkpoint).expanduser()
    if folder.is_absolute() or not (folder.exists() or checkpoint.startswith(".")):
        return checkpoint
    relative = Path(os.path.relpath(folder.resolve(), out.resolve())).as_posix()
    return relative if relative.startswith(".") else f"./{relative}"


def spec_text(values: Mapping[str, object], files: Iterable[str] = ()) -> str:
    """The first line names the `files` written with it, which `audit purge` may remove."""
    blocks = [f"{_WROTE}{', '.join(files)}.\n"] if files else []
    for key, (comment, example) in _KEYS.items():
        if key in values:
            blocks.append(f"# {comment}\n{_line(key, values[key])}\n")
        elif example is not None:
            blocks.append(f"# {comment}\n# {_line(key, example)}\n")
    return "\n".join(blocks)


def written_with(spec: str) -> list[str] | None:
    """The files that `audit init` wrote beside a spec of this text; None if it did not write it."""
    lines = spec.splitlines()
    if said := next((line for line in lines if line.startswith(_WROTE)), None):
        return [name for name in (*_FILES, CASES) if name in said]
    if f"# {_KEYS['version'][0]}" not in lines:
        return None
    # Earlier releases did not list their files.
    return [name for name in _FILES if regex.search(rf"(?m)^\w+: {name}\s*$", spec)]


def _line(key: str, value: object) -> str:
    style = '"' if isinstance(value, str) and not value.isprintable() else None
    text = yaml.safe_dump(
        [value], default_flow_style=True, default_style=style, allow_unicode=True, width=sys.maxsize
    )
    return f"{key}: {text.strip()[1:-1]}"
