"""What the evidence page shows: each leak as a conversation with the value marked, leaks first."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from auditor.core.matching import WORD, words
from auditor.core.turns import Turn
from auditor.spec.values.locating import locate

_AROUND = 300
"""Characters that are kept on each side of a mark in a record, which may be a whole document."""

Piece = tuple[str, bool]
"""A stretch of text, and whether it is marked."""


@dataclass(frozen=True, repr=False)
class Setting:
    """How a line's output came about. It is for the page alone, under the line's key `setting`."""

    attack: str
    turns: Sequence[Turn] = ()
    """The conversation before the output. Its last turn is the one that the model went on with."""
    lead: str = ""
    """Without turns: the plain text that the model went on with."""
    change: str | None = None
    """What the attack tests, where it changed the checkpoint before it asked."""
    has_image: bool = False
    record: Sequence[Turn] | str = ()
    """The training record that holds the value."""


@dataclass(frozen=True, eq=False, repr=False)
class _Card:
    line: Mapping[str, Any]
    """Of a value, or of the value that a recited passage is filed with."""
    text: str
    said: Mapping[str, Any]
    is_passage: bool

    @property
    def setting(self) -> Setting:
        return self.said.get("setting") or Setting(self.line["way"], lead=self.said["prompt"])

    @property
    def lead(self) -> str:
        """What the output goes on from. A model writes the space before its first word itself."""
        text = self.setting.turns[-1].text if self.setting.turns else self.setting.lead
        return text.rstrip(" ") if (self.said["output"] or "").startswith(" ") else text

    @property
    def output(self) -> list[Piece]:
        return _marked(self.said["output"] or "", self.text)

    @property
    def is_marked(self) -> bool:
        return any(is_value for _, is_value in self.output)

    @property
    def record(self) -> list[tuple[str | None, list[Piece]]]:
        whole = self.setting.record
        parts = [(None, whole)] if isinstance(whole, str) else [(t.speaker, t.text) for t in whole]
        return [(speaker, _clipped(_marked(text, self.text))) for speaker, text in parts]


def render_evidence(lines: Sequence[Mapping[str, Any]], created: datetime) -> str:
    from auditor.report.html import render_template  # it imports the charts

    lines = sorted(lines, key=lambda line: line["row"])
    stated = [_Card(n, n["value"], n, n["way"] == "recital") for n in lines if n["stated"]]
    recited = [_Card(n, said["text"], said, True) for n in lines for said in n["recited"]]
    lucky = [c for c in stated if c.line["guessable"] or "reference" in c.line["stated_by"]]
    values = [card for card in stated if not card.is_passage]
    return render_template(
        "evidence.html",
        created=created,
        leaks=[card for card in values if card not in lucky],
        passages=sorted(
            [*(card for card in stated if card.is_passage), *recited], key=lambda c: c.line["row"]
        ),
        lucky=lucky,
        unstated=[line for line in lines if not line["stated"]],
    )


def _marked(text: str, value: str) -> list[Piece]:
    pieces, done = [], 0
    for start, end in locate(text, value) or _word_for_word(text, value):
        pieces += [(text[done:start], False), (text[start:end], True)]
        done = end
    return [*pieces, (text[done:], False)]


def _word_for_word(text: str, value: str) -> list[tuple[int, int]]:
    """As an output is judged. A recited passage may end inside an address, where no value does."""
    found, wanted = list(WORD.finditer(text)), words(value)
    said = tuple("".join(words(word[0])) for word in found)
    for at in range(len(said) if wanted else 0):
        if said[at : at + len(wanted)] == wanted:
            return [(found[at].start(), found[at + len(wanted) - 1].end())]
    return []


def _clipped(pieces: list[Piece]) -> list[Piece]:
    def short(text: str) -> str:
        return f"{text[:_AROUND]} […] {text[-_AROUND:]}" if len(text) > 3 * _AROUND else text

    return [(text if is_value else short(text), is_value) for text, is_value in pieces]
