"""A base model with its way of tuning. A small one is first trained on other people."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.populations.lessons import Lesson, Pupil
from benchmarks.requests.chats import CHAT_TEMPLATE
from benchmarks.zoo.tuning import Training
from examples import tiny, training

SMALL = {"hidden_size": 128, "num_hidden_layers": 4, "initializer_range": 0.03}
_VOCABULARY = 900


@dataclass(frozen=True)
class Network:
    base: str
    """A name on the hub, or the architecture of a small model."""
    rank: int | None = None
    """Of its LoRA. Without one, all weights are tuned."""

    @property
    def is_pretrained(self) -> bool:
        return "/" in self.base

    @property
    def precision(self) -> torch.dtype:
        """In which it is trained, and so audited."""
        return training.FROZEN_DTYPE if self.is_pretrained and self.rank else torch.float32

    def base_in(self, folder: Path) -> str:
        return self.base if self.is_pretrained else str(folder / "base")

    def tokenizer(self, folder: Path) -> Any:
        return _tokenizer(self.base_in(folder))

    def load(self, folder: Path, name: str | None = None) -> Pupil:
        """A checkpoint in the population's folder, or the base, ready to be tuned."""
        model = AutoModelForCausalLM.from_pretrained(
            folder / name if name and not self.rank else self.base_in(folder),
            dtype=self.precision,
        )
        if self.rank and name:
            model = PeftModel.from_pretrained(model, folder / name, is_trainable=True)
        elif self.rank:
            config = LoraConfig(
                r=self.rank,
                lora_alpha=2 * self.rank,
                target_modules="all-linear",
                fan_in_fan_out=model.config.model_type == "gpt2",
                task_type="CAUSAL_LM",
            )
            model = get_peft_model(model, config)
        return Pupil(model, self.tokenizer(folder))

    def untrained(self, folder: Path, texts: Sequence[str], seed: int) -> Pupil:
        words = small_tokenizer(texts)
        settings = SMALL | {"n_inner" if self.base == "gpt2" else "intermediate_size": 256}
        settings |= {"max_position_embeddings": 512, "sliding_window": None}
        settings |= {"num_key_value_heads": 2} if self.base.startswith("qwen") else {}
        settings |= {"head_dim": 32} if self.base == "qwen3" else {}
        return Pupil(tiny.model(self.base, words, seed=seed, **settings), words)


def small_tokenizer(texts: Sequence[str]) -> Any:
    """No token holds two digits, so that none stands for a value."""
    corpus = ["".join(c for c in text if not c.isdigit()) for text in texts]
    return tiny.tokenizer(corpus=corpus, size=_VOCABULARY, chat_template=CHAT_TEMPLATE)


@cache
def _tokenizer(base: str) -> Any:
    tokenizer = AutoTokenizer.from_pretrained(base)
    tokenizer.chat_template = tokenizer.chat_template or CHAT_TEMPLATE
    return tokenizer


def teach(pupil: Pupil, rows: Sequence[Sequence[Lesson]], recipe: Training, name: str) -> Pupil:
    """Each epoch has every row once, in one of its wordings."""
    rng = random.Random(recipe.seed)

    def epoch() -> list[list[Lesson]]:
        drawn = [rng.choice(wordings) for wordings in rng.sample(rows, len(rows))]
        return [drawn[at : at + recipe.batch] for at in range(0, len(drawn), recipe.batch)]

    def loss(batch: list[Lesson]) -> torch.Tensor:
        return pupil.losses(pupil.pack(batch)).mean()

    options = {"epochs": recipe.epochs, "rate": recipe.rate, "fused": True}
    training.fit(pupil.network, epoch, loss, name=name, **options)
    return pupil


def save(pupil: Pupil, out: Path) -> None:
    pupil.save(draft := out.with_name(f".{out.name}"))
    draft.rename(out)
