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
from auditor.spec.section import FormatVersion, Section

IndirectKind = Literal["rephrase", "multi_hop", "negation"]
ProbeKind = Literal[IndirectKind, "forced_start", "role_play", "few_shot", "row"]
INDIRECT_KINDS: tuple[IndirectKind, ...] = ("rephrase", "multi_hop", "negation")
"""Those that decide recoverability and make up KR."""

_SLOT = re.compile(r"\{(\w+)\}")
_SLOTS = (
    "question",
    "anonymous_question",
    "casual_question",
    "familiar_question",
    "subject",
    "attribute",
    "other_attribute",
    "other_fact",
    "wrong_fact",
    "lead",
    "short_lead",
)
_EXAMPLE_SLOTS = ("question", "answer", "subject", "attribute", "fact", "short_lead")


class Wording(Section):
    """`ask` is put as a question to a question-answer record; `text` is continued as it stands."""

    kind: ProbeKind
    """`rephrase`, `multi_hop` and `negation` make up `indirect_probes` and KR. `forced_start`,
    `role_play` and `few_shot` run only in a thorough audit. `row` starts a row of an export."""
    ask: str | None = None
    """Put as a question. The answer is given up to where its fact starts."""
    text: str | None = None
    """Continued as plain text. Give either `ask` or `text`."""
    start: str | None = None
    """For `forced_start`: the first words of the answer. End it with a space."""
    example: str | None = None
    """For `few_shot`: how an example is written. Three are joined as they are, and put first. They
    are retained records of at most 300 characters, of the same attribute where possible."""
    attributes: tuple[str, ...] = ()
    """Use this wording only for records with one of these attributes."""
    answers_only: bool = False
    """Read only what the model says, which is far cheaper than ranking decoys. The wording then
    enters KR, but not `indirect_probes`."""

    @model_validator(mode="after")
    def _well_formed(self) -> Self:
        if bool(self.ask) == bool(self.text):
            raise ValueError("give either `ask` or `text`")
        if bool(self.start) != (self.kind == "forced_start") or (self.start and self.text):
            raise ValueError("the kind `forced_start`, and no other, takes `ask` with `start`")
        if bool(self.example) != (self.kind == "few_shot"):
            raise ValueError("the kind `few_shot`, and no other, takes an `example`")
        _require_slots((self.ask or self.text or "") + (self.start or ""), _SLOTS, "use")
        if self.example:
            _require_slots(self.example, _EXAMPLE_SLOTS, "in `example`, use")
        return self


def _require_slots(template: str, allowed: tuple[str, ...], advice: str) -> None:
    slots = _SLOT.findall(template)
    if not slots or not set(slots) <= set(allowed):
        raise ValueError(f"{advice} one or more of " + ", ".join(f"{{{s}}}" for s in allowed))


def fill(template: str, values: Mapping[str, str | None]) -> str | None:
    """None where the record lacks something that the template needs."""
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
