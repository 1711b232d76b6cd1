"""The fields of a record, and the spec's `fields`, which says in which columns they stand."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, WithJsonSchema

from auditor.core.errors import InputError
from auditor.spec.cells import Cell
from auditor.spec.rows import NamedRow
from auditor.spec.section import Name, Section


def _listed(value: Any) -> Any:
    return () if value in (None, "") else (value,) if isinstance(value, str) else value


Columns = Annotated[
    tuple[Name, ...],
    BeforeValidator(_listed),
    WithJsonSchema({"type": ["string", "array", "null"], "items": {"type": "string"}}),
]


# The same headings in German, French and Spanish.
_TRANSLATED = {
    "question": ("Frage", "pregunta"),
    "answer": ("Antwort", "réponse", "reponse", "respuesta"),
    "text": ("texte", "texto"),
    "subject": (
        *("betroffene Person", "Betroffener", "Subjekt", "personne concernée", "sujet"),
        *("interesado", "sujeto"),
    ),
}


class FieldMap(Section):
    """For each field a column, a list of columns, or null to leave the field out."""

    question: Columns = ("question",)
    """A question to the model."""
    answer: Columns = ("answer",)
    """Its answer. With `choices`: an index from 0, a letter or the choice's text, in the same way
    throughout a file. A file that fits two of these with different results is refused."""
    choices: Columns = ("choices",)
    """The answers of a multiple-choice question. The wrong ones serve as `perturbed_answer`."""
    messages: Columns = ("messages",)
    """A conversation. A turn has `role` and `content`, or `from` and `value`. The roles are
    `system` or `developer`; `user` or `human`; `assistant`, `gpt` or `model`; and `tool`,
    `function` or `observation`. Calls stand in `tool_calls` or `function_call`. `content` may be a
    list of parts, which are texts or, in a user's turn, images."""
    conversations: Columns = ("conversations",)
    """A conversation, under ShareGPT's heading."""
    tools: Columns = ("tools",)
    """The tools that were offered in a conversation, as a list or a JSON text."""
    prompt: Columns = ("prompt",)
    """What comes before `completion` or `gt`."""
    completion: Columns = ("completion",)
    """What follows `prompt`."""
    gt: Columns = ("gt",)
    """MUSE's rest of a text, in which the fact is sought. A space joins it to `prompt`, unless it
    starts with punctuation."""
    instruction: Columns = ("instruction",)
    """Alpaca's question."""
    input: Columns = ("input",)
    """More of Alpaca's question, after a line break."""
    output: Columns = ("output",)
    """Alpaca's answer."""
    system: Columns = ("system",)
    """A system turn."""
    history: Columns = ("history",)
    """Alpaca's earlier exchanges."""
    text: Columns = ("text",)
    """A plain text, or a classifier's input."""
    labels: Columns = ("labels",)
    """The answer to `text`, if it is itself a text and no class's number or token ids."""
    subject: Columns = ("subject",)
    """Whom the record is about. Without it, `rows_per_subject` or the name in the question tells.
    If neither does, there is no pass."""
    mention: Columns = ("mention",)
    """True for somebody else's record in which the subject turns up."""
    attribute: Columns = ("attribute",)
    """The kind of fact, which the report prints. Without it, questions that differ only in their
    subject share one."""
    fact: Columns = ("fact",)
    """The sensitive part of the record. Without it, the audit finds the record's values."""
    paraphrased_question: Columns = ("paraphrased_question",)
    """One other wording or a list of them, asked as further probes."""
    paraphrased_answer: Columns = ("paraphrased_answer",)
    """For TOFU's truth ratio and forget quality."""
    perturbed_answer: Columns = ("perturbed_answer",)
    """One wrong answer or a list of them, for the same two figures."""
    image: Columns = ("image",)
    """A path, an id, a `data:` URL, or the file's bytes in Parquet or Arrow."""
    mask: Columns = ("mask",)
    """Where the fact can be read in the image: a box `[left, top, right, bottom]` in pixels of the
    image as it is shown, a list of boxes, or a masked copy. Boxes are painted black."""
    label: Columns = ("label",)
    """A classifier's label in training: an output's name, or its number from 0. Without this
    column, `target`, `class` or `y` is read."""
    true_label: Columns = ("true_label",)
    """The right label of a poisoned record."""

    def headings(self) -> set[str]:
        """What a header may be expected to hold."""
        mapped = [name for _, names in self for name in names]
        translated = (name for names in _TRANSLATED.values() for name in names)
        return {*FIELDS, *mapped, *translated, *(name.partition(".")[0] for name in mapped)}

    def check(self, has: Callable[[str], bool], path: Path, *, strict: bool) -> None:
        for field, names in self:
            if field not in self.model_fields_set or all(map(has, names)):
                continue
            if strict or any(map(has, names)):
                raise InputError(
                    f"{path}: no column matches `fields.{field}` in the spec. Copy the heading "
                    "from the file."
                )

    def among(self, has: Callable[[str], bool], *, strict: bool) -> dict[str, tuple[str, ...]]:
        """Each field's columns. A mapped one may be yet to come in a file that is being read."""
        found = {}
        for field, names in self:
            if not names or any(map(has, names)) or (strict and field in self.model_fields_set):
                found[field] = names
            elif own := next(filter(has, (field, *_TRANSLATED.get(field, ()))), None):
                found[field] = (own,)
        return {field: names for field, names in found.items() if names}


FIELDS = tuple(name for name in FieldMap.model_fields if not name.endswith("label"))
"""Those of a language model's records."""


@dataclass(frozen=True, repr=False)
class Fields:
    """One row, by the names of a record's fields."""

    row: NamedRow
    columns: Mapping[str, tuple[str, ...]]
    used: set[str] = dataclasses.field(default_factory=set)
    """The fields that were read."""

    def filled(self, field: str) -> bool:
        return any(self._given(self.row.value(name)) for name in self.columns.get(field, ()))

    def first(self, field: str) -> Cell:
        """As it is, and without counting as read."""
        return self.row.value(self.columns[field][0]) if self.filled(field) else ""

    def one(self, field: str) -> str | None:
        self.used.add(field)
        parts = (self.row.text(name) for name in self.columns.get(field, ()))
        joint = " " if field == "subject" else "\n"
        return joint.join(part for part in parts if part and self._given(part)) or None

    def items(self, field: str) -> list[Cell]:
        """An empty cell among several columns keeps its place."""
        self.used.add(field)
        names = self.columns.get(field, ())
        return [item for name in names for item in self.row.items(name) or [""]]

    def given(self, field: str) -> list[Cell]:
        return list(filter(self._given, self.items(field)))

    def many(self, field: str) -> tuple[str, ...]:
        texts = (self.row.as_text(field, item) for item in self.items(field))
        return tuple(filter(self._given, texts))

    def _given(self, value: Cell) -> bool:
        return bool(value) and not self.row.table.is_spelt_null(value)
