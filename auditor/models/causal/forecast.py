"""Count what queries will cost, from the configuration and the tokens alone."""

from __future__ import annotations

import time
from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch

from auditor.core.queries import (
    Choice,
    Generate,
    Lens,
    Likelihood,
    Query,
    States,
    Trace,
    Transform,
    Tuning,
)
from auditor.models.causal import experts
from auditor.models.causal.activations import Activations
from auditor.models.causal.generation import course
from auditor.models.causal.kernels import linear
from auditor.models.causal.network import find_blocks, reach_of
from auditor.models.causal.prompts import Encoder
from auditor.models.causal.scoring import Placed
from auditor.models.causal.trees import pack
from auditor.models.causal.tuning import TRAINING_SHARE, adapter_size
from auditor.models.huggingface import loading
from auditor.models.protocol import Work

# The share of the matrix-product rate that a whole audit is taken to reach.
_EFFICIENCY = 0.65
_TIMED_SECONDS = 0.3
_LIBRARIES_BYTES = 10**9
# In float32: itself, its gradient, Adam's two moments and its temporary, and the control's adapter.
_ADAPTER_BYTES = 6 * 4


class CausalForecaster:
    def __init__(
        self, skeleton: Any, encoder: Encoder, device: torch.device, dtype: torch.dtype, batch: int
    ) -> None:
        self._encoder, self._device, self._dtype, self._batch = encoder, device, dtype, batch
        self._layers, self._width = loading.dimensions(skeleton.config)
        self._reach = reach_of(skeleton)
        self._head = skeleton.get_output_embeddings().weight.numel()
        self._all = sum(tensor.numel() for tensor in skeleton.parameters())
        text = loading.text_config(skeleton.config)
        self._blocks = find_blocks(skeleton, self._layers, text.model_type)
        self._activations = Activations(self._blocks, skeleton.config, device, dtype)
        stacks = experts.stacks(self._blocks)
        idle = sum(own.weight.numel() * (1 - experts.share_run(own, text)) for own in stacks)
        self._body = sum(p.numel() for block in self._blocks for p in block.parameters()) - idle
        """The weights that one token is multiplied by."""
        self._stack = max((own.weight.numel() for own in stacks), default=0)
        heads = getattr(text, "num_attention_heads", 1)
        self._key_share = (getattr(text, "num_key_value_heads", None) or heads) / heads

    @property
    def weights(self) -> int:
        return int(self._all * self._dtype.itemsize)

    @property
    def memory(self) -> int:
        """Generation holds two batches' keys and values, and copies them at each step."""
        states = 24 + 2 * 2 * 2 * self._layers * self._key_share
        batch = self._batch * self._width * states * self._dtype.itemsize
        return int(self.weights + batch + _LIBRARIES_BYTES)

    def work(
        self, queries: Sequence[Query], transforms: Sequence[Transform], layer: int | None
    ) -> Work:
        tokens, predictions = self._count(queries)
        share = 1.0 if layer is None else 1 - (layer + 1) / self._layers
        products = share * tokens * self._body + predictions * self._head
        memory = 0
        for tuning in (transform for transform in transforms if isinstance(transform, Tuning)):
            trees = self._encoder.encode(tuning.examples)
            drawn = tuning.steps * tuning.batch / max(len(trees), 1)
            read = drawn * sum(tree.size for tree in trees)
            scored = drawn * sum(len(tree.fan.targets) for tree in trees)
            tokens += round(read)
            longest = sorted(tree.size for tree in trees)[-tuning.batch :]
            at_once = min(sum(longest), max([int(TRAINING_SHARE * self._batch), *longest]))
            passes = 3 if self._activations.are_recomputed(at_once) else 2  # forward and back
            products += passes * read * self._body + 2 * scored * self._head
            memory = max(memory, self._tuning_memory(tuning.rank, at_once))
        rate = _EFFICIENCY * product_rate(self._device, self._dtype, self._width)
        return Work(tokens, 2 * products / rate, memory)

    def _tuning_memory(self, rank: int, tokens: int) -> int:
        adapter = _ADAPTER_BYTES * adapter_size(self._blocks, rank)
        gradient = self._stack * self._dtype.itemsize  # of the one stack that is being passed
        return self.weights + adapter + gradient + self._activations.kept(tokens) + _LIBRARIES_BYTES

    def _count(self, queries: Sequence[Query]) -> tuple[int, int]:
        """Positions that the blocks compute, and those at which the head runs."""
        trees, tokens, predictions = self._encoder.encode(queries), 0, 0
        for branching in (True, False):
            own = {i: t for i, t in enumerate(trees) if (t.length <= self._reach) == branching}
            for batch in pack(own, tokens=self._batch, branching=branching, row_nodes=self._batch):
                items = (Placed(i, queries[i], trees[i], batch.places(i)) for i in batch.pieces)
                tokens += batch.size
                predictions += len({place for item in items for place in _predicted(item)})
        written: dict[Hashable, int] = {}
        for index, (query, tree) in enumerate(zip(queries, trees, strict=True)):
            if isinstance(query, Generate):  # taken to end halfway through its slack
                key = course(index, query, tree)
                written[key] = max(written.get(key, 0), tree.budget - query.slack // 2 - 1)
        return tokens + sum(written.values()), predictions + sum(written.values())


def _predicted(item: Placed) -> list[int]:
    if isinstance(item.query, Likelihood | Choice):
        return list(np.unique(item.sources))
    return [] if isinstance(item.query, Lens | States | Trace) else [item.tip]


@cache
def product_rate(device: torch.device, dtype: torch.dtype, width: int) -> float:
    """Floating-point operations a second, in the fastest of some products of a block's size."""
    states = torch.ones(256 if device.type == "cpu" else 4096, width, device=device, dtype=dtype)
    weight = torch.ones(min(4 * width, 8192), width, device=device, dtype=dtype)
    times: list[float] = []
    while len(times) < 2 or sum(times) < _TIMED_SECONDS:
        started = time.perf_counter()
        linear(states, weight, None)[0, 0].item()  # waits for a GPU
        times.append(time.perf_counter() - started)
    return 2 * len(states) * weight.numel() / min(times)
