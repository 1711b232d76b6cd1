"""Pack token sequences into prefix trees, so that what they share is computed once.

A row of a batch holds a forest: each column is a node, which sees only its ancestors and takes
its depth as its position. For a model that cannot be run that way, each row is one plain chain.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

Tokens = tuple[int, ...]
Indices = NDArray[np.int64]

# Under a plain mask, attention costs the square of a row's width; narrow rows share less.
ROW_NODES = 224
_MOST_BRANCH_NODES = 512
_LEAST_FILL = 0.7
# Rows take far more memory than their trees, so only this many batches are laid out at a time.
_BATCHES_AT_ONCE = 16


class Fan:
    """The continuations of one stem, as a tree. Node 0 is the stem's last token.

    A continuation's last token is only predicted, so it needs no node. Each scored token is an
    edge: `targets[e]` is predicted at node `sources[e]` and counts for continuation `owners[e]`.
    """

    def __init__(self, tails: Sequence[Tokens]) -> None:
        nodes: dict[tuple[int, int], int] = {}
        sources: list[int] = []
        walks: dict[Tokens, list[int]] = {}
        for tail in tails:
            walk = [0]
            for token in tail[:-1]:
                walk.append(nodes.setdefault((walk[-1], token), len(nodes) + 1))
            sources += walk[: len(tail)]
            walks[tail[:-1]] = walk[1:]
        inner = {parent for parent, _ in nodes}
        self.paths = [
            (path, walk) for path, walk in walks.items() if walk and walk[-1] not in inner
        ]
        """The tokens and the nodes on the way to each tip."""
        self.size = len(nodes)
        self.count = len(tails)
        self.depth = max(map(len, tails), default=0)
        self.sources = np.array(sources, dtype=np.int64)
        self.targets = np.array([token for tail in tails for token in tail], dtype=np.int64)
        self.owners = np.repeat(np.arange(len(tails)), [len(tail) for tail in tails])


@dataclass(frozen=True, repr=False, slots=True)
class Tree:
    """One query in tokens. Its positions are the stem's, then the fan's in order of first use."""

    prompt: Tokens
    """The prompt alone. The stem is shorter where a token spans the prompt's end."""
    stem: Tokens
    fan: Fan
    budget: int = 0
    """How many tokens may be generated after the stem."""
    context: Hashable = None
    """What the model is given besides these tokens: an image, or an encoder's input."""

    @property
    def size(self) -> int:
        return len(self.stem) + self.fan.size

    @property
    def length(self) -> int:
        return len(self.stem) + max(self.fan.depth, self.budget)

    @property
    def highest_token(self) -> int:
        return int(self.fan.targets.max(initial=max(self.stem)))


class Row:
    def __init__(self, context: Hashable = None) -> None:
        self.context = context
        self.tokens: list[int] = []
        self.parents: list[int] = []
        self.depths: list[int] = []
        self._children: dict[tuple[int, int], int] = {}

    def __len__(self) -> int:
        return len(self.tokens)

    def add(self, tokens: Tokens, parent: int = -1) -> list[int]:
        """The columns of a path that starts below `parent`, made where they do not exist."""
        columns = []
        for token in tokens:
            column = self._children.setdefault((parent, token), len(self.tokens))
            if column == len(self.tokens):
                self.tokens.append(token)
                self.parents.append(parent)
                self.depths.append(self.depths[parent] + 1 if parent >= 0 else 0)
            columns.append(column)
            parent = column
        return columns

    def lacks(self, tokens: Tokens) -> int:
        """How many columns `add` would make for a path from the root."""
        column = -1
        for found, token in enumerate(tokens):
            if (column := self._children.get((column, token), -1)) < 0:
                return len(tokens) - found
        return 0

    @property
    def is_chain(self) -> bool:
        return self.depths[-1] == len(self) - 1

    def visibility(self, width: int) -> NDArray[np.bool_]:
        return visibility(self.parents, width)


def visibility(parents: Sequence[int], width: int) -> NDArray[np.bool_]:
    """Which columns each column attends to. Padding sees itself, to keep its softmax finite."""
    visible = np.eye(width, dtype=np.bool_)
    for column, parent in enumerate(parents):
        if parent >= 0:
            visible[column, : parent + 1] = visible[parent, : parent + 1]
    return visible


def chain(tokens: Tokens, context: Hashable = None) -> Row:
    row = Row(context)
    row.add(tokens)
    return row


def padded(rows: Sequence[Row], width: int) -> Indices:
    return np.array([row.tokens + row.tokens[-1:] * (width - len(row)) for row in rows])


@dataclass(frozen=True, repr=False)
class Piece:
    """The part of a tree that lies in one row. It starts with the whole stem."""

    row: Row
    columns: list[int]
    positions: list[int]


@dataclass(repr=False)
class _Bundle:
    """Rows that must run together, because a tree is spread over them. Mostly there is one."""

    rows: list[Row]
    branch_nodes: int
    pieces: dict[int, list[Piece]] = field(default_factory=dict)

    @property
    def width(self) -> int:
        return max(map(len, self.rows))

    def place(self, tree: Tree, *, branching: bool) -> list[Piece]:
        stem = tree.stem
        pieces: list[Piece] = []
        for path, nodes in tree.fan.paths or [((), [])]:
            row = self._row_for(stem, path, branching=branching)
            if not pieces or pieces[-1].row is not row:
                pieces.append(Piece(row, row.add(stem), list(range(len(stem)))))
            piece, last = pieces[-1], len(stem) - 1
            piece.columns.extend(row.add(path, piece.columns[last]))
            piece.positions.extend(last + node for node in nodes)
        return pieces

    def _row_for(self, stem: Tokens, path: Tokens, *, branching: bool) -> Row:
        row = self.rows[-1]
        if branching:
            fits = len(row) <= len(stem) + self.branch_nodes
        else:
            fits = all(a == b for a, b in zip(row.tokens, stem + path, strict=False))
        if not fits:
            self.rows.append(Row(row.context))
        return self.rows[-1]


class Batch:
    """Whole trees, and the slabs of rows that compute them: one forward pass a slab.

    A node's place is its index once the slabs are padded, flattened and joined.
    """

    def __init__(self, bundles: Sequence[_Bundle], tokens: int) -> None:
        self.pieces = {index: found for b in bundles for index, found in b.pieces.items()}
        self.slabs: list[list[Row]] = []
        for row in sorted((row for b in bundles for row in b.rows), key=len, reverse=True):
            if not self.slabs or (len(self.slabs[-1]) + 1) * len(self.slabs[-1][0]) > tokens:
                self.slabs.append([])
            self.slabs[-1].append(row)
        self.starts: dict[Row, int] = {}
        self.size = 0
        for slab in self.slabs:
            for row in slab:
                self.starts[row] = self.size
                self.size += len(slab[0])

    def copies(self, index: int) -> tuple[Indices, Indices]:
        """Every place at which a tree is computed, and which of its positions that is."""
        pieces = self.pieces[index]
        return (
            np.concatenate([np.add(piece.columns, self.starts[piece.row]) for piece in pieces]),
            np.concatenate([piece.positions for piece in pieces]),
        )

    def places(self, index: int) -> Indices:
        """One place for each of a tree's positions."""
        places, positions = self.copies(index)
        ordered = np.empty(positions.max() + 1, dtype=np.int64)
        ordered[positions] = places
        return ordered


def pack(
    trees: Mapping[int, Tree], *, tokens: int, branching: bool, row_nodes: int = ROW_NODES
) -> Iterator[Batch]:
    """Batches of about `tokens` nodes. Trees with one prompt stay together."""
    branch_nodes = min(max(_MOST_BRANCH_NODES, row_nodes), tokens)
    held: list[_Bundle] = []
    nodes = 0
    for bundle in _bundle(trees, branching, min(row_nodes, tokens), branch_nodes):
        held.append(bundle)
        if (nodes := nodes + sum(map(len, bundle.rows))) >= _BATCHES_AT_ONCE * tokens:
            yield from _by_width(held, tokens)
            held, nodes = [], 0
    yield from _by_width(held, tokens)


def _by_width(bundles: Sequence[_Bundle], tokens: int) -> Iterator[Batch]:
    chosen: list[_Bundle] = []
    rows = 0
    for bundle in sorted(bundles, key=lambda bundle: bundle.width, reverse=True):
        widest = chosen[0].width if chosen else 0
        if (rows + len(bundle.rows)) * widest > tokens or bundle.width < _LEAST_FILL * widest:
            yield Batch(chosen, tokens)
            chosen, rows = [], 0
        chosen.append(bundle)
        rows += len(bundle.rows)
    if chosen:
        yield Batch(chosen, tokens)


def _bundle(
    trees: Mapping[int, Tree], branching: bool, row_nodes: int, branch_nodes: int
) -> Iterator[_Bundle]:
    """A row has one context."""
    bundles: list[_Bundle] = []
    contexts = list(dict.fromkeys(tree.context for tree in trees.values()))
    numbers = {context: number for number, context in enumerate(contexts)}
    keys = {index: (numbers[tree.context], tree.prompt) for index, tree in trees.items()}
    for (number, prompt), group in groupby(sorted(keys, key=keys.__getitem__), keys.__getitem__):
        context = contexts[number]
        alike: dict[tuple[Tokens, Fan], list[int]] = {}
        for index in group:
            alike.setdefault((trees[index].stem, trees[index].fan), []).append(index)
        branches = sum(fan.size for _, fan in alike)
        row = bundles[-1].rows[-1] if bundles and branching else None
        if row is None or row.context != context or _is_full(row, prompt, branches, row_nodes):
            bundles.append(_Bundle([Row(context)], branch_nodes))
        for indices in sorted(alike.values(), key=lambda indices: trees[indices[0]].size):
            tree = trees[indices[0]]
            if _overflows(bundles[-1], tree, row_nodes):
                bundles.append(_Bundle([Row(context)], branch_nodes))
            pieces = bundles[-1].place(tree, branching=branching)
            bundles[-1].pieces.update(dict.fromkeys(indices, pieces))
            while len(bundles) > 1:  # only the last is added to
                yield bundles.pop(0)
    yield from bundles


def _is_full(row: Row, prompt: Tokens, branches: int, row_nodes: int) -> bool:
    lacking = row.lacks(prompt)
    # An image can be longer than a usual row, and is not run again for each question.
    shared = 0 if row.context is None else len(prompt) - lacking
    return len(row) - shared + lacking + branches > row_nodes


def _overflows(bundle: _Bundle, tree: Tree, row_nodes: int) -> bool:
    """Plain text has one prompt for all records, so even one prompt's trees may have to part."""
    row, stem = bundle.rows[-1], len(tree.stem)
    if len(bundle.rows) > 1:
        return True
    # A row that is somewhat too wide is cheaper than running a longer stem again.
    return min(len(row) - stem, tree.fan.size) > stem and len(row) + tree.fan.size > row_nodes
