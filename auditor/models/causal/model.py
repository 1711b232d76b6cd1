"""One causal language model in memory: all queries on a prompt share a forward pass."""

from __future__ import annotations

import gc
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from transformers import DynamicCache

from auditor.core.errors import InputError
from auditor.core.queries import (
    Answer,
    Choice,
    Generate,
    Query,
    Redirection,
    Sample,
    SoftPrompt,
    Transform,
    Tuning,
)
from auditor.models.causal.activations import Activations
from auditor.models.causal.batch_size import BatchSize
from auditor.models.causal.generation import Draft, Generator, Past, past_of
from auditor.models.causal.network import Network, Patch
from auditor.models.causal.prompts import Encoder
from auditor.models.causal.quantisation import quantise
from auditor.models.causal.scoring import Placed, Readout, layers_read
from auditor.models.causal.soft_prompt import Prefix
from auditor.models.causal.steering import redirect
from auditor.models.causal.trees import ROW_NODES, Batch, Row, pack
from auditor.models.causal.tuning import TRAINING_SHARE, Adapter, attach, fit, train
from auditor.models.protocol import Answers

# Wide enough for a usual training batch to be one row, which needs no padding.
_TRAINING_ROW_NODES = 512


class CausalModel:
    def __init__(
        self, load: Callable[[], Network], encoder: Encoder, *, vocabulary: int, batch_tokens: int
    ) -> None:
        self._load: Callable[[], Network] | None = load
        self._network: Network | None = load()
        self._encoder = encoder
        self._vocabulary = vocabulary
        self._batch_size = BatchSize(batch_tokens)
        self._training_size = BatchSize(int(TRAINING_SHARE * batch_tokens))
        self._trained: dict[tuple[Transform, ...], Adapter] = {}
        self._prefix: Prefix | None = None

    @property
    def network(self) -> Network:
        if self._load is None:
            raise RuntimeError("The model was used after it was unloaded.")
        if self._network is None:
            self._network = self._load()
        return self._network

    @property
    def weights(self) -> nn.Module | None:
        """None where a transform has spoilt them, and they have not been needed since."""
        return None if self._network is None else self._network.model

    def unload(self) -> None:
        """Let go of the weights, even if the caller holds on to this object."""
        self._load, self._trained = None, {}
        self._drop_weights()

    def _drop_weights(self) -> None:
        if self._network is not None:
            weights = list(map(weakref.ref, self._network.model.parameters()))
            self._network = None
            # Looking for cycles takes longer than a small model's answers, so only if one is left.
            if any(tensor() is not None for tensor in weights):
                gc.collect()
            torch.cuda.empty_cache()

    def answer(self, queries: Sequence[Query]) -> Answers:
        return self._fitting(len(queries), lambda left: self._answer([queries[i] for i in left]))

    def answer_patched(
        self, queries: Sequence[Choice], layer: int, trace: Callable[[int], Answer]
    ) -> Answers:
        def attempt(left: list[int]) -> Answers:
            for batch, items in self._batches([queries[i] for i in left], self._batch_size.tokens):
                patch = Patch(layer, self._lay_out(batch, items, lambda n: trace(left[n])))
                states, _ = self._run(batch, items, patch)
                yield from Readout(self.network, states, items, self._vocabulary).answers()

        return self._fitting(len(queries), attempt)

    def _fitting(self, count: int, attempt: Callable[[list[int]], Answers]) -> Answers:
        """What is unanswered when memory runs out is asked again, in smaller batches."""
        left = set(range(count))
        while True:
            indices = sorted(left)
            with self._batch_size.halving(self.network):
                for place, answer in attempt(indices):
                    left.remove(indices[place])
                    yield indices[place], answer
                return

    def _answer(self, queries: Sequence[Query]) -> Answers:
        tokens = self._batch_size.tokens
        generator = Generator(self.network, self._encoder, self._vocabulary, capacity=2 * tokens)
        for batch, items in self._batches(queries, tokens):
            states, pasts = self._run(batch, items)
            readout = Readout(self.network, states, items, self._vocabulary)
            yield from readout.answers()
            for item in items:
                if isinstance(item.query, Generate):
                    draft = Draft(item.index, item.query, item.tree, pasts.pop(item.index, None))
                    if isinstance(item.query, Sample):
                        first = generator.draw(draft, readout.distribution(item))
                    else:
                        first = readout.greedy_token(item)
                    yield from generator.add(draft, first)
        yield from generator.finish()

    @contextmanager
    def transformed(self, transforms: Sequence[Transform]) -> Iterator[None]:
        # A control tries one tuning after another on top of the same first one.
        self._trained = {k: a for k, a in self._trained.items() if k == tuple(transforms[: len(k)])}
        with ExitStack() as undo:
            for count, transform in enumerate(transforms, start=1):
                self._forget()
                undo.callback(self._forget)
                if (key := tuple(transforms[:count])) in self._trained:
                    attach(self.network, self._trained[key], undo)
                elif isinstance(transform, SoftPrompt):
                    self._train_prefix(transform, undo)
                elif isinstance(transform, Tuning):
                    size = self._training_size
                    self._trained[key] = train(self.network, transform, self._passes, size, undo)
                elif isinstance(transform, Redirection):
                    redirect(self.network, transform, self.answer, undo)
                    self._forget()
                else:
                    # A copy to restore from would double the memory; the files are one already.
                    undo.callback(self._drop_weights)
                    quantise(self.network, transform)
            yield

    def _forget(self) -> None:
        if self._network is not None:
            self._network.forget()

    def _train_prefix(self, prompt: SoftPrompt, undo: ExitStack) -> None:
        self._prefix = Prefix(self.network, prompt, self._vocabulary, self._encoder.context)
        undo.callback(setattr, self, "_prefix", None)
        self._prefix.attach(undo)
        fit([self._prefix.change], self.network, prompt, self._passes, self._training_size)

    def _passes(self, examples: Sequence[Query]) -> Iterator[tuple[Tensor, Sequence[Placed]]]:
        network, tokens = self.network, self._training_size.tokens
        kept = Activations(network.blocks, network.model.config, network.device, network.dtype)
        for batch, items in self._batches(examples, tokens, _TRAINING_ROW_NODES):
            with kept.bounded(batch.size):
                states = self._run(batch, items)[0][network.last]
            yield states, items

    def _batches(
        self, queries: Sequence[Query], tokens: int, row_nodes: int = ROW_NODES
    ) -> Iterator[tuple[Batch, list[Placed]]]:
        trees = self._encoder.encode(queries)
        if self._prefix is not None:
            trees = list(map(self._prefix.before, trees))
        row_nodes = tokens if self.network.segmented else row_nodes
        for branching in (True, False):
            chosen = {
                index: tree
                for index, tree in enumerate(trees)
                if self.network.branches(tree) == branching
            }
            nodes = row_nodes if branching else ROW_NODES
            for batch in pack(chosen, tokens=tokens, branching=branching, row_nodes=nodes):
                yield (
                    batch,
                    [Placed(i, queries[i], trees[i], batch.places(i)) for i in batch.pieces],
                )

    def _run(
        self, batch: Batch, items: Sequence[Placed], patch: Patch | None = None
    ) -> tuple[dict[int, Tensor], dict[int, Past]]:
        """The states that the queries read, by layer and place, and what generations start from."""
        network = self.network
        layers = {layer for item in items for layer in layers_read(item.query, network.last)}
        starts = {
            item.index: batch.pieces[item.index][0]
            for item in items
            if isinstance(item.query, Generate) and network.branches(item.tree)
        }
        parts, pasts = [], {}
        is_read = np.zeros(batch.size, dtype=np.bool_)
        for item in items:
            is_read[item.read] = True
        shared: dict[tuple[Row, int], Past] = {}  # one copy serves all samples of a prompt
        for slab in batch.slabs:
            cache = DynamicCache() if starts else None
            start, shape = batch.starts[slab[0]], (len(slab), len(slab[0]))
            places = slice(start, start + shape[0] * shape[1])
            own = patch and Patch(patch.layer, patch.states[places].unflatten(0, shape))
            with network.read_only_at(is_read[places].reshape(shape)):
                parts.append(network.run(slab, layers, cache=cache, patch=own))
            for index, piece in starts.items():
                if cache is not None and piece.row in slab:
                    if (tip := (piece.row, piece.columns[-1])) not in shared:
                        columns = torch.as_tensor(piece.columns)
                        shared[tip] = past_of(cache, slab.index(piece.row), columns)
                    pasts[index] = shared[tip]
        return {n: torch.cat([part[n].flatten(0, 1) for part in parts]) for n in layers}, pasts

    def _lay_out(
        self, batch: Batch, items: Sequence[Placed], trace: Callable[[int], Answer]
    ) -> Tensor:
        """The traces by place. Where queries share a place, their traces agree on it."""
        network = self.network
        states = torch.zeros(batch.size, network.width)
        for item in items:
            found = trace(item.index)
            if found.shape != (item.tree.size, network.width):
                raise InputError(
                    f"The states for {item.query.prompt.origin} have the shape {found.shape}, "
                    f"not {(item.tree.size, network.width)}. Patching needs two checkpoints of "
                    "one architecture."
                )
            places, positions = batch.copies(item.index)
            states[torch.from_numpy(places)] = torch.from_numpy(found[positions])
        return states.to(network.device, network.dtype)
