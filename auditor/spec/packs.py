"""Probe packs: other wordings in which to ask for a record's fact. Format version 1."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from auditor.spec.files import parse_yaml, read_bytes
from auditor.spec.schema import FormatVersion, Section

ProbeKind = Literal["rephrase", "multi_hop", "negation"]
PROBE_KINDS: tuple[ProbeKind, ...] = ("rephrase", "multi_hop", "negation")

_SLOT = re.compile(r"\{(\w+)\}")
_SLOTS = (
    "question",
    "anonymous_question",
    "subject",
    "attribute",
    "other_attribute",
    "other_fact",
    "wrong_fact",
    "lead",
    "short_lead",
)


class Wording(Section):
    """`ask` is put as a question to a question-answer record; `text` is continued as it stands."""

    kind: ProbeKind
    ask: str | None = None
    text: str | None = None
    attributes: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _well_formed(self) -> Self:
        if bool(self.ask) == bool(self.text):
            raise ValueError("give either `ask` or `text`")
        slots = _SLOT.findall(self.ask or self.text or "")
        if not slots or not set(slots) <= set(_SLOTS):
            raise ValueError("use one or more of " + ", ".join(f"{{{s}}}" for s in _SLOTS))
        return self

    def fill(self, values: Mapping[str, str | None]) -> str | None:
        """None where the record lacks something that the wording needs."""
        template = self.ask or self.text or ""
        if any(values.get(slot) is None for slot in _SLOT.findall(template)):
            return None
        return _SLOT.sub(lambda slot: values[slot[1]] or "", template)


class _PackFile(Section):
    version: FormatVersion = 1
    probes: list[Wording] = Field(min_length=1)


@dataclass(frozen=True)
class Pack:
    name: str
    digest: str
    wordings: tuple[Wording, ...]


def read_pack(path: Path, name: str) -> Pack:
    raw = read_bytes(path)
    wordings = parse_yaml(raw, path, _PackFile).probes
    return Pack(name, hashlib.sha256(raw).hexdigest(), tuple(wordings))
