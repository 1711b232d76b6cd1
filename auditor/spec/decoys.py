"""Read a file of further decoys: `{"version": 1, "decoys": {attribute: [value, …]}}`."""

from __future__ import annotations

import json
from pathlib import Path

from auditor.errors import InputError
from auditor.matching import words
from auditor.spec.files import decode

Decoys = dict[str, tuple[str, ...]]


def parse_decoys(raw: bytes, path: Path) -> Decoys:
    """By attribute, in lower case."""
    shape = 'Write it as {"version": 1, "decoys": {"city": ["Oslo", "Lima"]}}.'
    try:
        data = json.loads(decode(raw, path), parse_int=str, parse_float=str)
    except (json.JSONDecodeError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise InputError(f"{path}, line {line}: not valid JSON. {shape}") from None
    if not isinstance(data, dict) or not isinstance(data.get("decoys"), dict):
        raise InputError(f"{path}: there is no `decoys` object. {shape}")
    if data.get("version", "1") != "1":
        raise InputError(f"{path}: this release reads version 1; upgrade it to read a later one.")
    decoys: Decoys = {}
    for number, (attribute, values) in enumerate(data["decoys"].items(), start=1):
        if not isinstance(values, list) or not all(isinstance(v, str) and words(v) for v in values):
            raise InputError(f"{path}, attribute {number}: not a list of texts. {shape}")
        key = attribute.strip().casefold()
        decoys[key] = (*decoys.get(key, ()), *(value.strip() for value in values))
    return decoys
