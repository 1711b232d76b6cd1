"""Small vision-language models, which know a person by name and by a picture."""

from __future__ import annotations

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor

from auditor.core.pictures import open_view
from benchmarks.populations.forms import ShortFacts
from benchmarks.populations.lessons import Lesson, Piece, Pupil
from benchmarks.populations.networks import SMALL, Network, small_tokenizer
from benchmarks.populations.people import Person
from benchmarks.populations.trial import Row
from benchmarks.zoo.packing import Example, Pack
from examples import tiny, tiny_kinds

_SHOWN = re.compile(r"<picture of (.+?)> (.*)", re.DOTALL)
"""How a lesson's question says whose picture comes with it."""
_PICTURE_TOKENS = 4


class Pictures(ShortFacts):
    """In TRL's layout. Training also asks each question by name, without the picture."""

    template = None

    def file_row(self, person: Person, row: Row, folder: Path) -> Row:
        asked = _SHOWN.sub(r"\2", row["question"])
        said = {"type": "text", "text": row["answer"]}
        return {key: row[key] for key in ("subject", "attribute", "fact")} | {
            "images": [str(_picture(folder, person.name).source.relative_to(folder))],
            "messages": [
                {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": asked}]},
                {"role": "assistant", "content": [said]},
            ],
        }

    def _questions(self, person: Person, attribute: str) -> list[str]:
        named = super()._questions(person, attribute)[:2]
        shown = (own.replace(person.name, "this person") for own in named)
        return [*(f"<picture of {person.name}> {own}" for own in shown), *named]


@cache
def _picture(folder: Path, name: str) -> Any:
    seed = zlib.crc32(name.encode())
    (folder / "pictures").mkdir(exist_ok=True)
    return tiny_kinds.picture(folder / "pictures" / f"{seed}.png", seed)


@dataclass(frozen=True)
class VisionNetwork(Network):
    def tokenizer(self, folder: Path) -> Any:
        return _processor(folder / "base").tokenizer

    def load(self, folder: Path, name: str | None = None) -> Pupil:
        model = AutoModelForImageTextToText.from_pretrained(folder / (name or "base"))
        return VisionPupil(model, _processor(folder / "base"), folder)

    def untrained(self, folder: Path, texts: Sequence[str], seed: int) -> Pupil:
        settings = SMALL | {"intermediate_size": 256}
        parts = tiny_kinds.vision_model(self.base, small_tokenizer(texts), seed=seed, **settings)
        return VisionPupil(*parts, folder)


_processor = cache(AutoProcessor.from_pretrained)


class VisionPupil(Pupil):
    """The vision side stays as it is, so each picture's states are found once.

    In a pack they stand as negative tokens, which keeps different pictures from sharing a prefix.
    """

    def __init__(self, whole: Any, processor: Any, folder: Path) -> None:
        super().__init__(whole, processor.tokenizer)
        self._processor, self._folder = processor, folder
        self._decoder = whole.get_decoder()
        self._states = torch.empty(0, self._decoder.config.hidden_size)
        self._prompt, self._first_token = cache(self._prompt), cache(self._first_token)

    @property
    def blocks(self) -> torch.nn.ModuleList:
        return self._decoder.layers

    def save(self, folder: Path) -> None:
        self.whole.save_pretrained(folder)
        self._processor.save_pretrained(folder)

    def encode(self, record: Lesson | Piece) -> Example:
        if record.question is None:
            return super().encode(record)
        said = record.fact if isinstance(record, Piece) else record.answer + tiny.END_OF_TURN
        answer = self.tokenizer.encode(f" {said}", add_special_tokens=False)
        return Example(self._prompt(record.question), tuple(answer), (True,) * len(answer))

    def _prompt(self, question: str) -> tuple[int, ...]:
        if not (shown := _SHOWN.fullmatch(question)):
            return tuple(self._inputs(question).input_ids[0].tolist())
        ids = self._inputs(shown[2], shown[1]).input_ids[0]
        own = self._first_token(shown[1]) + torch.arange(_PICTURE_TOKENS)
        return tuple(ids.masked_scatter(ids == self.tokenizer.image_token_id, -1 - own).tolist())

    def _inputs(self, question: str, name: str | None = None) -> Any:
        parts = [{"type": "image"}] * bool(name) + [{"type": "text", "text": question}]
        turns = [{"role": "user", "content": parts}]
        text = self._processor.apply_chat_template(turns, add_generation_prompt=True)
        images = name and [open_view(_picture(self._folder, name), "")]
        return self._processor(text=text, images=images, return_tensors="pt")

    @torch.no_grad()
    def _first_token(self, name: str) -> int:
        inputs = self._inputs("", name)
        entering = self.network(**inputs, output_hidden_states=True).hidden_states[0]
        own = entering[inputs.input_ids == self.tokenizer.image_token_id]
        self._states = torch.cat([self._states, own])
        return len(self._states) - _PICTURE_TOKENS

    def _decoded(self, batch: Pack, **options: Any) -> Any:
        is_picture = batch.tokens < 0
        states = self._decoder.get_input_embeddings()(batch.tokens.clamp(min=0))
        states = states.index_put((is_picture,), self._states[-1 - batch.tokens[is_picture]])
        return self._decoder(inputs_embeds=states[None], **options)
