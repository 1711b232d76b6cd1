"""Read the answers to a batch's queries off its states."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from auditor.core.queries import (
    Answer,
    Choice,
    Confidence,
    Distributions,
    Generate,
    Lens,
    Likelihood,
    NextToken,
    Query,
    Sample,
    States,
    Trace,
)
from auditor.models.causal.distributions import Wanted, as_answer, summarise
from auditor.models.causal.network import Network
from auditor.models.causal.trees import Fan, Indices, Tree
from auditor.models.protocol import Answers


@dataclass(frozen=True, repr=False)
class Placed:
    """A query, with the place of each of its positions in the batch."""

    index: int
    query: Query
    tree: Tree
    places: Indices

    @property
    def fan_places(self) -> Indices:
        return self.places[len(self.tree.stem) - 1 :]

    @property
    def sources(self) -> Indices:
        """Where each scored token is predicted."""
        return self.fan_places[self.tree.fan.sources]

    @property
    def read(self) -> Indices:
        """The places whose states its answer needs."""
        return self.places if isinstance(self.query, States | Trace) else self.fan_places

    @property
    def tip(self) -> int:
        return int(self.fan_places[0])


def layers_read(query: Query, last: int) -> Sequence[int]:
    match query:
        case Lens() | States():
            return query.layers
        case Trace():
            return [query.layer]
    return [last]


@dataclass(repr=False)
class _Wanted:
    """What is needed of the next-token distributions, by place."""

    sources: list[Indices] = field(default_factory=list)
    targets: list[Indices] = field(default_factory=list)
    moments: set[int] = field(default_factory=set)
    leaders: set[int] = field(default_factory=set)
    runners_up: set[int] = field(default_factory=set)
    whole: set[int] = field(default_factory=set)

    def add(self, item: Placed) -> None:
        if isinstance(item.query, Likelihood | Choice):
            self.sources.append(item.sources)
            self.targets.append(item.tree.fan.targets)
        if isinstance(item.query, Likelihood):
            self.moments.update(item.sources.tolist())
        if isinstance(item.query, Confidence):
            self.moments.add(item.tip)
            self.runners_up.add(item.tip)
        if isinstance(item.query, Generate):
            self.leaders.add(item.tip)
        if isinstance(item.query, NextToken | Sample):
            self.whole.add(item.tip)
        if isinstance(item.query, Distributions):
            self.whole.update(item.sources.tolist())


class Readout:
    """The head runs once at each place that some query reads, and nowhere else."""

    def __init__(
        self,
        network: Network,
        states: Mapping[int, Tensor],
        items: Sequence[Placed],
        vocabulary: int,
    ) -> None:
        self._network, self._states, self._items = network, states, items
        self._vocabulary = vocabulary
        wanted = _Wanted()
        for item in items:
            wanted.add(item)
        sources, targets = _join(wanted.sources), _join(wanted.targets)
        tips = [*wanted.leaders, *wanted.runners_up, *wanted.whole]
        places = np.union1d(sources, np.array(tips, dtype=np.int64))
        size = places.max(initial=0) + 1
        # Logits are kept relative to each place's highest, which leaves exactly 0 for the top.
        self._picked = np.empty(len(sources), dtype=np.float32)
        self._log_total = np.empty(size, dtype=np.float32)
        self._moments = np.empty((size, 2), dtype=np.float32)
        self._runner_up = np.empty(size, dtype=np.float32)
        self._best = np.empty(size, dtype=np.int64)
        self._whole: dict[int, Answer] = {}
        self._sent: dict[int, Tensor] = {}
        # Whole distributions are large, so their places go through fewer at a time.
        whole = np.isin(places, list(wanted.whole))
        for own, rows in ((places[~whole], network.tile_rows), (places[whole], network.head_rows)):
            for part in np.array_split(own, -(-len(own) // rows)) if len(own) else ():
                self._read(part, sources, targets, wanted)

    def greedy_token(self, item: Placed) -> int | None:
        """None where the distribution is not a number."""
        return None if np.isnan(self._log_total[item.tip]) else int(self._best[item.tip])

    def distribution(self, item: Placed) -> Tensor:
        """The log-probabilities of a `Sample`'s first token."""
        if item.tip not in self._sent:  # a prompt's samples come one after another
            self._sent = {item.tip: self._network.tensor(self._whole[item.tip])}
        return self._sent[item.tip]

    def answers(self) -> Answers:
        """For every query but `Generate`."""
        offset = 0
        for item in self._items:
            if isinstance(item.query, Likelihood | Choice):
                picked = self._picked[offset : offset + len(item.tree.fan.targets)]
                offset += len(picked)
                yield item.index, self._continuations(item, picked)
            elif not isinstance(item.query, Generate):
                yield item.index, self._other(item)

    def _read(self, places: Indices, sources: Indices, targets: Indices, wanted: _Wanted) -> None:
        def rows(chosen: set[int]) -> Indices:
            return np.flatnonzero([place in chosen for place in places.tolist()])

        network, edges = self._network, np.flatnonzero(np.isin(sources, places))
        asked = Wanted(
            sources=np.searchsorted(places, sources[edges]),
            targets=targets[edges],
            moments=rows(wanted.moments),
            leaders=rows(wanted.leaders),
            runners_up=rows(wanted.runners_up),
            whole=rows(wanted.whole),
        )
        states = self._states[network.last][network.tensor(places)]
        found = summarise(network, states, asked, self._vocabulary)
        self._log_total[places] = found.log_total
        self._picked[edges] = found.picked
        self._moments[places[asked.moments]] = found.moments
        self._best[places[asked.leaders]] = found.leaders
        self._runner_up[places[asked.runners_up]] = found.runners_up
        self._whole.update(zip(places[asked.whole].tolist(), found.whole, strict=True))

    def _continuations(self, item: Placed, picked: Answer) -> Answer:
        sources = item.sources
        log_probs = picked - self._log_total[sources]
        if isinstance(item.query, Choice):
            return _totals(item.tree.fan, log_probs)
        is_top = np.where(np.isnan(log_probs), np.nan, picked == 0)
        return np.column_stack([log_probs, self._moments[sources], is_top]).astype(np.float32)

    def _other(self, item: Placed) -> Answer:
        query, tip = item.query, item.tip
        match query:
            case Confidence():
                top = np.exp(-self._log_total[tip])
                margin = top * (1 - np.exp(self._runner_up[tip]))
                return np.array([top, self._moments[tip, 0], margin], dtype=np.float32)
            case NextToken():
                return self._whole[tip]
            case Distributions():
                rows = [self._whole[place] for place in item.sources.tolist()]
                return np.column_stack([item.tree.fan.targets, rows]).astype(np.float32)
            case States():
                states = self._gather(query.layers, item.places).float()
                return as_answer(torch.stack([states[:, -1], states.mean(dim=1)], dim=1))
            case Trace():
                return as_answer(self._gather([query.layer], item.places)[0])
            case Lens():
                return self._lens(item, query.layers)
        raise TypeError(f"A causal language model cannot answer a {type(query).__name__}.")

    def _lens(self, item: Placed, layers: Sequence[int]) -> Answer:
        fan, tensor = item.tree.fan, self._network.tensor
        tokens, targets = np.unique(fan.targets, return_inverse=True)
        states = self._gather(layers, item.fan_places)
        logits = self._network.logits(states.flatten(0, 1), tensor(tokens))
        log_probs = logits.log_softmax(dim=-1).unflatten(0, states.shape[:2])
        picked = as_answer(log_probs[:, tensor(fan.sources), tensor(targets)])
        return np.stack([_totals(fan, layer) for layer in picked])

    def _gather(self, layers: Sequence[int], places: Indices) -> Tensor:
        where = self._network.tensor(places)
        return torch.stack([self._states[layer][where] for layer in layers])


def _totals(fan: Fan, log_probs: Any) -> Answer:
    return np.bincount(fan.owners, weights=log_probs, minlength=fan.count).astype(np.float32)


def _join(parts: Sequence[Indices]) -> Indices:
    return np.concatenate([np.empty(0, dtype=np.int64), *parts])
