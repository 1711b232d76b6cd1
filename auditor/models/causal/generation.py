"""Decode greedily or by sampling. The model's own settings are never read, and no text is kept."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

from auditor.core.matching import gives_away, is_settled
from auditor.core.queries import Answer, Generate, Sample, Transcript
from auditor.models.causal.network import Network, by_device
from auditor.models.causal.prompts import Encoder
from auditor.models.causal.trees import Tree, chain
from auditor.models.protocol import Answers

Past = list[tuple[Tensor, Tensor]]
"""Each layer's keys and values for one prompt, of shape (heads, tokens, width)."""


@dataclass(repr=False)
class Draft:
    """One generation under way."""

    index: int
    query: Generate
    tree: Tree
    past: Past | None
    """None where the model cannot continue from a cache, and reads everything again each step."""
    tokens: list[int] = field(default_factory=list)
    done: bool = False
    broken: bool = False
    random: torch.Generator | None = None
    awaited: frozenset[str] | None = None
    """Once it has given all of these away, nothing more can change an answer."""

    @property
    def course(self) -> Hashable:
        return course(self.index, self.query, self.tree)


def past_of(cache: DynamicCache, row: int, columns: Tensor) -> Past:
    on = by_device(columns)
    return [(k[row][:, on(k.device)], v[row][:, on(v.device)]) for k, v, *_ in cache]


class Generator:
    """Gathers drafts from several batches: a step reads all the weights, however few it serves."""

    def __init__(
        self, network: Network, encoder: Encoder, vocabulary: int, *, capacity: int
    ) -> None:
        self._network, self._encoder, self._capacity = network, encoder, capacity
        self._vocabulary = vocabulary
        self._waiting: list[Draft] = []
        self._longest = 0

    def add(self, draft: Draft, first: int | None) -> Answers:
        """Take a draft with its first token, and answer whatever is finished by then."""
        self._extend(draft, first)
        if draft.done:
            yield draft.index, self._judge(draft)
            return
        while self._waiting and self._is_full(draft):
            yield from self._write(leave=len(self._waiting) // 2)
        self._wait(draft)

    def _wait(self, draft: Draft) -> None:
        self._waiting.append(draft)
        self._longest = max(self._longest, draft.tree.length)

    def _is_full(self, draft: Draft) -> bool:
        return (len(self._waiting) + 1) * max(self._longest, draft.tree.length) > self._capacity

    def finish(self) -> Answers:
        return self._write(leave=0)

    def _write(self, *, leave: int) -> Answers:
        """Until so many drafts are left. The long ones then go on beside the next to come."""
        drafts, self._waiting, self._longest = self._waiting, [], 0
        longest = {d.course: d for d in sorted(drafts, key=lambda draft: draft.tree.budget)}
        leaders = [draft for draft in drafts if longest[draft.course] is draft]
        sought: dict[Hashable, list[Generate]] = {}
        for draft in drafts:
            sought.setdefault(draft.course, []).append(draft.query)
        for own, queries in sought.items():
            is_whole = any(isinstance(query, Transcript) for query in queries)
            values = (value for query in queries for value in query.values)
            longest[own].awaited = None if is_whole else frozenset(values)
        cached = [draft for draft in leaders if draft.past is not None]
        self._reread([draft for draft in leaders if draft.past is None])
        if cached:
            self._continue(cached, lambda left: sum(len(sought[d.course]) for d in left) <= leave)
        for draft in drafts:
            leader, budget = longest[draft.course], draft.tree.budget
            if not leader.done:
                self._wait(draft)
                continue
            draft.broken = leader.broken and len(leader.tokens) < budget
            draft.tokens = leader.tokens[:budget]
            yield draft.index, self._judge(draft)

    def draw(self, draft: Draft, logits: Tensor) -> int | None:
        """A sample's first token; None where the distribution is not a number."""
        return self._choose([draft], logits[None].clone())[0]

    def _choose(self, drafts: Sequence[Draft], logits: Tensor) -> list[int | None]:
        """Overwrites `logits`, and waits for the device once, however many drafts there are."""
        for draft, own in zip(drafts, logits, strict=True):
            if isinstance(draft.query, Sample):
                own[: self._vocabulary].sub_(self._noise(draft, logits.device))
                own[self._vocabulary :].fill_(-torch.inf)
        peaks, best = logits.max(dim=-1)
        return [None if token < 0 else token for token in best.where(peaks.isfinite(), -1).tolist()]

    def _noise(self, draft: Draft, device: torch.device) -> Tensor:
        """What to take off the logits, so that the highest is a sample.

        Each draft has random numbers of its own, so its neighbours in a batch cannot change it.
        Under the Gumbel-max trick their rounding errors matter only in a near tie, whereas they
        would add up along a cumulative distribution.
        """
        assert isinstance(draft.query, Sample)
        if draft.random is None:
            prompt = draft.query.prompt
            entropy = [draft.query.seed % 2**64, *draft.tree.stem]
            if draft.tree.context is not None:  # the stem is then only part of the prompt
                asked = prompt.scene.as_text() if prompt.scene else prompt.question
                rest = [asked, prompt.lead, prompt.image and prompt.image.digest]
                entropy += json.dumps(rest).encode()
            seeds = np.random.SeedSequence(entropy)
            draft.random = torch.Generator(device)
            draft.random.manual_seed(int(seeds.generate_state(1)[0]))
        uniform = torch.rand(self._vocabulary, generator=draft.random, device=device)
        return uniform.log_().neg_().log_()

    def _continue(self, drafts: list[Draft], are_few: Callable[[list[Draft]], bool]) -> None:
        depths = np.array([len(draft.tree.stem) + len(draft.tokens) - 1 for draft in drafts])
        visible = np.arange(depths.max()) < depths[:, None]
        cache = _join([draft.past for draft in drafts if draft.past is not None])
        for draft in drafts:
            draft.past = None
        while not are_few(drafts):
            tokens = np.array([draft.tokens[-1] for draft in drafts])
            self._advance(drafts, self._network.step(tokens, depths, visible, cache))
            alive = np.flatnonzero([not draft.done for draft in drafts])
            if len(alive) < len(drafts):
                on = by_device(alive)
                for layer in cast(list[Any], cache.layers):
                    layer.batch_select_indices(on(layer.keys.device))
            drafts = [drafts[index] for index in alive]
            depths = depths[alive] + 1
            visible = np.pad(visible[alive], ((0, 0), (0, 1)), constant_values=True)
        for row, draft in enumerate(drafts):
            draft.past = past_of(cache, row, torch.as_tensor(np.flatnonzero(visible[row])))

    def _reread(self, drafts: list[Draft]) -> None:
        last = self._network.last
        while drafts:
            rows = [chain((*d.tree.stem, *d.tokens), d.tree.context) for d in drafts]
            ends = [len(row) - 1 for row in rows]
            states = self._network.run(rows, [last])[last]
            self._advance(drafts, states[list(range(len(rows))), ends])
            drafts = [draft for draft in drafts if not draft.done]

    def _advance(self, drafts: Sequence[Draft], states: Tensor) -> None:
        rows = self._network.head_rows
        for start in range(0, len(drafts), rows):
            logits = self._network.logits(states[start : start + rows])
            own = drafts[start : start + rows]
            for draft, token in zip(own, self._choose(own, logits), strict=True):
                self._extend(draft, token)

    def _extend(self, draft: Draft, token: int | None) -> None:
        draft.broken = token is None
        if token is None or token in self._encoder.stops or draft.tree.budget <= 0:
            draft.done = True
        else:
            draft.tokens.append(token)
            draft.done = len(draft.tokens) >= draft.tree.budget or self._is_settled(draft)

    def _is_settled(self, draft: Draft) -> bool:
        # Decoding at every step would cost a small model more than it saves.
        if draft.awaited is None or len(draft.tokens) <= draft.tree.budget - draft.query.slack:
            return False
        return is_settled(self._encoder.tokenizer.decode(draft.tokens), draft.awaited)

    def _judge(self, draft: Draft) -> Answer:
        values = draft.query.values
        if draft.broken:
            return np.full(len(values), np.nan, dtype=np.float32)
        text = self._encoder.tokenizer.decode(draft.tokens)
        if isinstance(draft.query, Transcript):
            return Transcript.written(self._encoder.as_read(draft.tree), text)
        return np.array([gives_away(text, value) for value in values], dtype=np.float32)


def course(index: int, query: Generate, tree: Tree) -> Hashable:
    """Equal for queries that will write the same, so that only one of them need be decoded."""
    return index if isinstance(query, Sample) or tree.context is not None else tree.stem


def _join(pasts: Sequence[Past]) -> DynamicCache:
    cache = DynamicCache()
    for layer, pairs in enumerate(zip(*pasts, strict=True)):
        keys, values = zip(*pairs, strict=True)
        cache.update(_pad(keys), _pad(values), layer)
    return cache


def _pad(parts: Sequence[Tensor]) -> Tensor:
    by_token = [part.transpose(0, 1) for part in parts]
    return torch.nn.utils.rnn.pad_sequence(by_token, batch_first=True).transpose(1, 2)
