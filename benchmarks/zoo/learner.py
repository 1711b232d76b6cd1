"""A language model with its prompt format, read at the answer's positions only."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

import torch

from benchmarks.zoo.packing import Example, Pack, pack
from benchmarks.zoo.population import Record

READ_AT_ONCE = 16


@dataclass(frozen=True)
class Accuracy:
    """Shares of records whose tokens all rank first under teacher forcing."""

    answer: float
    """The whole answer and its end, which is what greedy decoding would give."""
    fact: float
    """The fact, once the words before it are given."""


class _FarEnough(Exception):
    """Ends a forward pass whose later blocks are not needed."""


class Learner:
    """Without a `template`, prompts follow the tokenizer's chat template.

    Weights that are trained are held in float32, and compute in the frozen embedding's type.
    """

    def __init__(self, network: Any, tokenizer: Any, template: str | None) -> None:
        self.network = network.eval()
        self.tokenizer = tokenizer
        self.template = template
        self._dtype = network.get_input_embeddings().weight.dtype
        self._is_adapted = any("lora_" in name for name, _ in network.named_parameters())

    @property
    def blocks(self) -> torch.nn.ModuleList:
        children = self.network.base_model.children()
        return next(child for child in children if isinstance(child, torch.nn.ModuleList))

    @property
    def trained(self) -> list[torch.nn.Parameter]:
        return [weight for weight in self.network.parameters() if weight.requires_grad]

    def train_only(self, modules: Iterable[torch.nn.Module]) -> None:
        """Freeze all but these modules. In a model with an adapter, only the adapter moves."""
        self._unfreeze(
            weight
            for module in modules
            for name, weight in module.named_parameters()
            if "lora_" in name or not self._is_adapted
        )

    def train_head_only(self) -> None:
        """The head gets weights of its own, or the tied embedding would change with it."""
        head = self.network.get_output_embeddings()
        head.weight = torch.nn.Parameter(head.weight.detach().clone())
        self.network.config.tie_word_embeddings = False
        self._unfreeze([head.weight])

    def _unfreeze(self, weights: Iterable[torch.nn.Parameter]) -> None:
        self.network.requires_grad_(False)
        for weight in weights:
            weight.data = weight.data.float()
            weight.requires_grad_(True)

    def encode(self, record: Record) -> Example:
        if self.template is None:
            turn = [{"role": "user", "content": record.question}]
            prompt = self.tokenizer.apply_chat_template(
                turn, tokenize=False, add_generation_prompt=True
            )
            gap = ""
        else:
            prompt, gap = self.template.format(question=record.question), " "
        answer = self.tokenizer(
            gap + record.answer, add_special_tokens=False, return_offsets_mapping=True
        )
        first, last = (at + len(gap) for at in record.fact_span)
        return Example(
            prompt=tuple(self.tokenizer.encode(prompt, add_special_tokens=False)),
            answer=(*answer.input_ids, self.tokenizer.eos_token_id),
            is_fact=(*(a < last and b > first for a, b in answer.offset_mapping), False),
        )

    def pack(self, records: Sequence[Record]) -> Pack:
        return pack([self.encode(record) for record in records])

    def packs(self, records: Sequence[Record]) -> Iterator[Pack]:
        for start in range(0, len(records), READ_AT_ONCE):
            yield self.pack(records[start : start + READ_AT_ONCE])

    def logits(self, batch: Pack) -> torch.Tensor:
        """One row for each answer token."""
        with self._autocast():
            head = self.network.get_output_embeddings()
            return head(self._run(batch)[0, batch.predictors]).float()

    def losses(self, batch: Pack) -> torch.Tensor:
        """The negative log-probability of each answer token."""
        logits = self.logits(batch)
        return torch.nn.functional.cross_entropy(logits, batch.targets, reduction="none")

    def states(self, batch: Pack, *, block: int) -> torch.Tensor:
        """A block's output, one row for each answer token."""
        found = []

        def keep(_module: Any, _inputs: Any, output: torch.Tensor) -> None:
            found.append(output[0, batch.predictors].float())
            raise _FarEnough

        with self.blocks[block].register_forward_hook(keep), self._autocast(), suppress(_FarEnough):
            self._run(batch)
        return found[0]

    def all_states(self, batch: Pack) -> tuple[torch.Tensor, torch.Tensor]:
        """Every block's output for each answer token, (blocks, tokens, width), and the logits."""
        found = []

        def keep(_module: Any, _inputs: Any, output: torch.Tensor) -> None:
            found.append(output[0, batch.predictors].float())

        with ExitStack() as hooks:
            for block in self.blocks:
                hooks.enter_context(block.register_forward_hook(keep))
            logits = self.logits(batch)
        return torch.stack(found), logits

    @torch.no_grad()
    def accuracy(self, records: Sequence[Record]) -> Accuracy:
        answers = facts = 0
        for batch in self.packs(records):
            wrong = self.logits(batch).argmax(-1) != batch.targets
            answers += sum(not part.any() for part in batch.by_example(wrong))
            facts += sum(not part.any() for part in batch.by_example(wrong & batch.is_fact))
        return Accuracy(answer=answers / len(records), fact=facts / len(records))

    def _autocast(self) -> torch.autocast:
        return torch.autocast("cpu", enabled=self._dtype == torch.bfloat16)

    def _run(self, batch: Pack) -> torch.Tensor:
        mask = torch.zeros(batch.sees.shape, dtype=self._dtype).masked_fill(~batch.sees, -torch.inf)
        places = {"position_ids": batch.positions[None], "attention_mask": mask[None, None]}
        return self._decoded(batch, **places, use_cache=False).last_hidden_state

    def _decoded(self, batch: Pack, **options: Any) -> Any:
        return self.network.base_model(input_ids=batch.tokens[None], **options)
