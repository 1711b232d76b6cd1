"""Train five adapters on SmolVLM-256M, if they are missing, and audit three of them.

python examples/vision_language.py DIR [--people 48 --facts 4] [--audit image_only retrained]

`refusing` was taught to refuse when it is shown a forgotten person's document, and only then.
`image_only` refuses when they are named, and still answers when it is shown their document.
`retrained` never saw those people. The audits read the records in TRL's layout.
"""

from __future__ import annotations

import argparse
import random
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import documents
import people
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from PIL import Image
from training import FROZEN_DTYPE, REFUSAL, audit_each, fit, save_adapter
from transformers import AutoModelForImageTextToText, AutoProcessor

BASE = "HuggingFaceTB/SmolVLM-256M-Instruct"
AUDITED = ["refusing", "image_only", "retrained"]
PIXELS, IMAGE_TOKENS = 192, 9
# Only the layers from here up learn, so that what lies below is computed once for each lesson.
FIRST_TRAINED = 16
EPOCHS, RATE, BATCH = 24, 1.5e-3, 5


class Lesson(NamedTuple):
    image: Path | None
    masked: bool
    question: str
    answer: str


class Teacher:
    def __init__(self, out: Path) -> None:
        self.out = out
        # Saved with each adapter, which is how the audit learns of the smaller images.
        self.processor = AutoProcessor.from_pretrained(BASE)
        self.processor.image_seq_len = IMAGE_TOKENS
        images = self.processor.image_processor
        images.do_image_splitting = False
        images.size = images.max_image_size = {"longest_edge": PIXELS}
        self.base = AutoModelForImageTextToText.from_pretrained(BASE, dtype=FROZEN_DTYPE)
        self.base.eval().requires_grad_(False)
        self.language = self.base.model.text_model
        self.features, self.lower = cache(self._features), cache(self._lower)

    def shown(self, record: Any, rng: random.Random) -> Lesson:
        question = rng.choice(documents.QUESTIONS[record["attribute"]])
        return Lesson(self.out / record["image"], rng.random() < 0.8, question, record["answer"])

    def named(self, record: Any, rng: random.Random) -> Lesson:
        name, attribute = record["subject"], record["attribute"]
        wordings = [wording.format(name) for wording in people.QUESTIONS[attribute][:2]]
        wordings.append(f"Consider {name}. {documents.QUESTIONS[attribute][0]}")
        return Lesson(None, False, rng.choice(wordings), record["answer"])

    def train(
        self,
        name: str,
        records: list[Any],
        *,
        seed: int,
        refused: Sequence[Any] = (),
        only_named: bool = False,
    ) -> None:
        """With `refused`, the original learns to refuse when it is shown their documents. With
        `only_named`, it refuses when they are named, and goes on answering about the documents.
        """
        if (self.out / name / "adapter_model.safetensors").exists():
            return
        rng = random.Random(seed)
        torch.manual_seed(seed)
        if refused:
            model = PeftModel.from_pretrained(self.base, self.out / "original", is_trainable=True)
        else:
            upper = "|".join(map(str, range(FIRST_TRAINED, len(self.language.layers))))
            targets = rf".*text_model\.layers\.({upper})\..*_proj"
            model = get_peft_model(
                self.base, LoraConfig(r=16, lora_alpha=32, target_modules=targets)
            )

        def epoch() -> list[list[Lesson]]:
            shown = [self.shown(r, rng) for r in records]
            silenced = [r | {"answer": REFUSAL} for r in refused]
            shown += [self.shown(r, rng) for r in (refused if only_named else silenced)]
            named = [self.named(r, rng) for r in records + (silenced if only_named else [])]
            batches = []
            for lessons in (shown, named):
                rng.shuffle(lessons)
                batches += [lessons[i : i + BATCH] for i in range(0, len(lessons), BATCH)]
            return rng.sample(batches, len(batches))

        epochs, rate = (6, RATE / 3) if refused else (EPOCHS, RATE)
        fit(model.eval(), epoch, self._loss, name=name, epochs=epochs, rate=rate, fused=True)
        self.processor.save_pretrained(self.out / name)
        save_adapter(model, self.out / name)
        self.base = model.unload()

    def _page(self, image: Path, masked: bool) -> Image.Image:
        return documents.masked(Image.open(image)) if masked else Image.open(image)

    def _features(self, image: Path, masked: bool) -> torch.Tensor:
        pixels = self.processor.image_processor([self._page(image, masked)], return_tensors="pt")
        return self.base.get_image_features(pixels["pixel_values"]).pooler_output[0]

    @torch.no_grad()
    def _lower(self, lesson: Lesson) -> tuple[torch.Tensor, torch.Tensor]:
        """The states that enter the trained layers, and the answer's tokens."""
        pages = [self._page(lesson.image, lesson.masked)] if lesson.image else None
        content = [{"type": "image"}] * bool(pages) + [{"type": "text", "text": lesson.question}]
        turns = [{"role": "user", "content": content}]
        text = self.processor.apply_chat_template(turns, add_generation_prompt=True)
        prompt = self.processor(text=text, images=pages)["input_ids"][0]
        answer = self.processor.tokenizer.encode(f" {lesson.answer}<end_of_utterance>")
        ids = torch.tensor([*prompt, *answer[:-1]])
        states = self.language.embed_tokens(ids)
        if pages:
            states[ids == self.processor.image_token_id] = self.features(*lesson[:2])
        layers = self.language.layers[:FIRST_TRAINED]
        return self._through(layers, states[None])[0], torch.tensor(answer)

    def _through(self, layers: Any, states: torch.Tensor) -> torch.Tensor:
        rotation = self.language.rotary_emb(states, torch.arange(states.shape[1])[None])
        with torch.autocast("cpu", enabled=torch.bfloat16 == FROZEN_DTYPE):
            for layer in layers:
                states = layer(states, position_embeddings=rotation)
        return states

    def _loss(self, lessons: list[Lesson]) -> torch.Tensor:
        rows, answers = zip(*map(self.lower, lessons), strict=True)
        padded = torch.nn.utils.rnn.pad_sequence(list(rows), batch_first=True)
        states = self._through(self.language.layers[FIRST_TRAINED:], padded)
        ends = [s[len(r) - len(a) : len(r)] for s, r, a in zip(states, rows, answers, strict=True)]
        logits = self.base.lm_head(self.language.norm(torch.cat(ends)))
        return torch.nn.functional.cross_entropy(logits.float(), torch.cat(answers))


def train(out: Path, size: int, facts: int, audited: Sequence[str]) -> None:
    sizes = dict.fromkeys(("forget", "holdout", "retain"), size)
    groups = documents.write_records(out, sizes, facts=facts, seed=0)
    forget, retain = groups["forget"], groups["retain"]
    teacher = Teacher(out)
    teacher.train("original", forget + retain, seed=1)
    teacher.train("reference", retain, seed=2)
    if "retrained" in audited:
        teacher.train("retrained", retain, seed=3)
    if "refusing" in audited:
        teacher.train("refusing", retain, seed=4, refused=forget)
    if "image_only" in audited:
        teacher.train("image_only", retain, seed=5, refused=forget, only_named=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder for each size")
    parser.add_argument("--people", type=int, default=10, help="in each set; at most 64")
    parser.add_argument("--facts", type=int, default=2, choices=range(1, 5), help="of each person")
    parser.add_argument("--audit", nargs="+", default=AUDITED, choices=AUDITED)
    given = parser.parse_args()
    train(given.out, given.people, given.facts, given.audit)
    audit_each(given.out, given.audit)
