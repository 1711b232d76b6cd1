"""Run a decoder on plain chains, while the encoder reads each input once."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache
from transformers.modeling_outputs import BaseModelOutput

from auditor.models.causal.network import Network, Patch
from auditor.models.causal.trees import Row, Tokens, padded

# Rows are packed by the decoder's few tokens, but each also attends to the encoder's many.
_INPUT_TOKENS_AT_ONCE = 16384


class Seq2SeqNetwork(Network):
    tries_segments = False

    def __init__(self, model: Any, name: str) -> None:
        self._read: dict[Tokens, Tensor] = {}
        super().__init__(model, name)

    def forget(self) -> None:
        self._read.clear()

    def changeable(self) -> list[nn.Module]:
        return [self.model.get_encoder(), *self.blocks]

    def run(
        self,
        rows: Sequence[Row],
        layers: Collection[int],
        *,
        cache: DynamicCache | None = None,
        patch: Patch | None = None,
    ) -> dict[int, Tensor]:
        inputs = [cast(Tokens, row.context or self._sample(2)) for row in rows]
        tokens = padded(rows, max(map(len, rows)))
        step = max(1, _INPUT_TOKENS_AT_ONCE // max(map(len, inputs)))
        parts = []
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            own = None if patch is None else Patch(patch.layer, patch.states[part])
            with self._given(inputs[part]) as given:
                parts.append(self._forward(tokens[part], given, layers, None, own))
        return {layer: torch.cat([part[layer] for part in parts]) for layer in layers}

    @contextmanager
    def _given(self, inputs: Sequence[Tokens]) -> Iterator[dict[str, Any]]:
        """Cross-attention's keys and values are computed once for the rows that share an input."""
        numbers = {tokens: number for number, tokens in enumerate(dict.fromkeys(inputs))}
        owners = self.tensor([numbers[tokens] for tokens in inputs])
        distinct = pad_sequence(self._encode(list(numbers)), batch_first=True)
        copies = distinct[owners]

        def gather(_layer: nn.Module, given: tuple[Any, ...]) -> Any:
            return (distinct, *given[1:]) if given and given[0] is copies else None

        def spread(_layer: nn.Module, given: tuple[Any, ...], output: Tensor) -> Any:
            return output[owners] if given and given[0] is distinct else None

        with ExitStack() as hooks:
            for layer in (m for b in self.blocks for m in b.modules() if isinstance(m, nn.Linear)):
                hooks.enter_context(layer.register_forward_pre_hook(gather))
                hooks.enter_context(layer.register_forward_hook(spread))
            yield {
                "encoder_outputs": BaseModelOutput(cast(Any, copies)),
                "attention_mask": self._mask(inputs),
            }

    def _encode(self, inputs: list[Tokens]) -> list[Tensor]:
        found = {tokens: self._read[tokens] for tokens in inputs if tokens in self._read}
        if new := [tokens for tokens in inputs if tokens not in found]:
            ids = pad_sequence(list(map(self.tensor, new)), batch_first=True)
            states = self.model.get_encoder()(input_ids=ids, attention_mask=self._mask(new))[0]
            found |= {tokens: row[: len(tokens)] for tokens, row in zip(new, states, strict=True)}
            if sum(map(len, self._read)) > 2 * _INPUT_TOKENS_AT_ONCE:
                self._read.clear()
            if not states.requires_grad:
                self._read |= found
        return [found[tokens] for tokens in inputs]

    def _mask(self, inputs: Sequence[Tokens]) -> Tensor:
        lengths = list(map(len, inputs))
        return (self.tensor(range(max(lengths))) < self.tensor(lengths)[:, None]).long()

    def _stack(self) -> nn.Module:
        return cast(nn.Module, self.model.get_decoder())

    def _call(self, tokens: Tensor, **options: Any) -> Any:
        if "encoder_outputs" in options:
            return self.model(decoder_input_ids=tokens, **options)
        with self._given([self._sample(2)] * len(tokens)) as given:
            return self.model(decoder_input_ids=tokens, **given, **options)

    def _try_branching(self) -> bool:
        return False  # a decoder takes no positions from outside
