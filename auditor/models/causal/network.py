"""Run a transformers model block by block, through hooks, whatever its architecture.

Every short cut taken here is first tried against the model's own forward pass, and is left out
for a model on which it gives anything else.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, cast

import numpy as np
import torch
from torch import Tensor, nn
from transformers import DynamicCache
from transformers.pytorch_utils import Conv1D

from auditor.core.errors import InputError
from auditor.core.queries import IMAGE_LAYER
from auditor.models.causal import attention, kernels
from auditor.models.causal.trees import Row, Tree, chain, padded
from auditor.models.huggingface.loading import dimensions

_WINDOW_FIELDS = ("sliding_window", "attention_chunk_size")
_SHORT_CONTEXT = "original_max_position_embeddings"
_MASKED_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}
# Larger temporaries come straight from the operating system, a page fault at a time.
_LOGITS_AT_ONCE = {"cpu": 6_500_000, "cuda": 130_000_000}
# States by tokens: enough rows to pay for reading the weights, and small enough for a CPU's cache.
_TILE = {"cpu": (512, 2048), "cuda": (4096, 16384)}
# Pythia's attention scores are so large that summing in another order moves its states by 3e-3.
_REORDERED = 1e-2


@dataclass(frozen=True, repr=False)
class Patch:
    """States that stand in for a layer's output."""

    layer: int
    states: Tensor


class _ReachedError(Exception):
    """Ends a forward pass at the last block that is needed."""


class Network:
    tries_segments: ClassVar[bool] = True

    def __init__(self, model: Any, name: str) -> None:
        self.model = model
        layers, self.width = dimensions(model.config)
        embeddings = model.get_input_embeddings().weight
        self.device: torch.device = embeddings.device
        self.dtype: torch.dtype = embeddings.dtype
        self.vocabulary = int(embeddings.shape[0])
        self.head_rows = max(16, _LOGITS_AT_ONCE[self.device.type] // self.vocabulary)
        """For how many states to ask `logits` at a time."""
        self.blocks = find_blocks(self._stack(), layers, name)
        self.last = len(self.blocks) - 1
        self._head: nn.Module = model.get_output_embeddings()
        arguments = inspect.signature(model.forward).parameters
        self._cache_argument = "cache" if "cache" in arguments else "past_key_values"
        self._closing: list[nn.Module] = []
        self._extra_outputs: int | None = None
        self._skips = self._skips_all = False
        self._plain_head = self._inspect(name)
        self._tiled = self._plain_head and type(self._head) is nn.Linear
        self._tiled &= is_plain(self._head)
        self._widens = self._tiled and passes(self._try_widening)
        self._check_causal(name)
        self._skips = self._skips_all = True
        # Gemma 4's last blocks take their keys and values from blocks below.
        self._skips = passes(lambda: all(map(self._try_skipping, {self.last // 2, self.last - 1})))
        self._skips_all = passes(lambda: self._try_skipping(self.last))
        self._thins = True
        self._thins = passes(self._try_thinning)
        # Llama 4 scales its queries by their column, from further on than a trial could go.
        by_column = getattr(model.config.get_text_config(), "attn_temperature_tuning", False)
        self.segmented = self.tries_segments and not by_column
        """True where a row of any width costs about as much attention as one sequence."""
        self.segmented = self.segmented and passes(self._try_branching)
        self.reach = reach_of(model) if self.segmented or passes(self._try_branching) else 0
        """Up to how many tokens a sequence may be part of a tree or continue from a cache."""

    def branches(self, tree: Tree) -> bool:
        return tree.length <= self.reach

    def forget(self) -> None:
        """The weights are about to change, so drop what was computed with them."""

    def run(
        self,
        rows: Sequence[Row],
        layers: Collection[int],
        *,
        cache: DynamicCache | None = None,
        patch: Patch | None = None,
    ) -> dict[int, Tensor]:
        """Each layer's states, of shape (rows, columns, width). Rows are padded on the right."""
        width = max(map(len, rows))
        tokens = padded(rows, width)
        if all(row.is_chain for row in rows):
            # A causal model never looks to the right, so the padding needs no mask.
            return self._forward(tokens, {}, layers, cache, patch)
        depths = np.array([row.depths + [0] * (width - len(row)) for row in rows])
        if self.segmented:
            keys, visible = attention.segments(rows, width)
            layout = self._layout(depths, visible) | {"segment_keys": self.tensor(keys)}
            with attention.segmented(self.model.config):
                return self._forward(tokens, layout, layers, cache, patch)
        visible = np.stack([row.visibility(width) for row in rows])
        return self._forward(tokens, self._layout(depths, visible), layers, cache, patch)

    @contextmanager
    def read_only_at(self, is_read: Any) -> Iterator[None]:
        """Inside, the last layer's states are right only where (rows, columns) `is_read`.

        No other column depends on the last block's feed-forward part, so it leaves the rest out.
        """
        if not self._thins or is_read.all():
            yield
            return
        part = cast(nn.Module, self.blocks[self.last].mlp)
        whole, on = part.forward, by_device(np.flatnonzero(is_read))

        def thinned(states: Tensor, *others: Any, **named: Any) -> Any:
            if others or named or states.requires_grad or states.shape[:2] != is_read.shape:
                return whole(states, *others, **named)
            found = whole(states.flatten(0, 1)[on(states.device)][None])[0]
            spread = found.new_zeros(is_read.size, found.shape[-1])
            return spread.index_copy_(0, on(found.device), found).unflatten(0, is_read.shape)

        with replacing_forward(part, thinned):
            yield

    def step(self, tokens: Any, depths: Any, visible: Any, cache: DynamicCache) -> Tensor:
        """The last layer's states for one more token a row, which sees `visible` of the cache."""
        itself = np.ones((len(tokens), 1), dtype=np.bool_)
        layout = self._layout(depths[:, None], np.hstack([visible, itself])[:, None])
        return self._forward(tokens[:, None], layout, [self.last], cache, None)[self.last][:, 0]

    def logits(self, states: Tensor, tokens: Tensor | None = None) -> Tensor:
        """What the model makes of (count, width) states, in fp32; for `tokens` alone if given."""
        if self._tiled and tokens is not None:
            return self._slice(self._close(states), tokens.cpu()).to(self.device)
        if self._tiled:
            return torch.cat([tile for _, tile in self.tiles(states)], dim=1).to(self.device)
        if tokens is not None:
            return torch.cat([self.logits(s)[:, tokens] for s in states.split(self.head_rows)])
        if self._plain_head:
            logits = self._head(self._close(states))
        else:
            # Capping or scaling is done in the model's own forward pass, so go through that.
            blank = torch.zeros((len(states), 1), dtype=torch.long, device=self.device)
            with self._patched(Patch(self.last, states[:, None])):
                logits = self._call(blank, use_cache=False).logits[:, 0]
        return cast(Tensor, logits).to(self.device, torch.float32)

    @property
    def tile_rows(self) -> int:
        """For how many states to ask `tiles` at a time."""
        return (
            min(_TILE[self.device.type][0], 4 * self.head_rows) if self._tiled else self.head_rows
        )

    def tiles(self, states: Tensor) -> Iterator[tuple[int, Tensor]]:
        """`logits` for one stretch of the vocabulary after another, each with its first token."""
        if not self._tiled:
            yield 0, self.logits(states)
            return
        closed, step = self._close(states), _TILE[self.device.type][1]
        for start in range(0, len(cast(nn.Linear, self._head).weight), step):
            yield start, self._slice(closed, slice(start, start + step))

    def _slice(self, closed: Tensor, tokens: Tensor | slice) -> Tensor:
        """In fp32 whatever the weights: bf16 holds a logit near 100 only to the nearest 0.5."""
        head = cast(nn.Linear, self._head)
        if self._widens and closed.dtype == head.weight.dtype and not closed.requires_grad:
            logits = _widened(closed.to(head.weight.device), head.weight[tokens])
            return logits if head.bias is None else logits.add_(head.bias[tokens])
        # Except in tuning, where autograd would hold on to a copy of the whole head.
        dtype = head.weight.dtype if closed.requires_grad else torch.float32
        weight = head.weight[tokens].to(dtype)
        bias = None if head.bias is None else head.bias[tokens].to(dtype)
        return kernels.linear(closed.to(weight), weight, bias).float()

    def linear_layers(self) -> list[Any]:
        return linear_layers(self.changeable())

    def changeable(self) -> list[nn.Module]:
        """What is tuned and quantised."""
        return self.blocks

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.device)

    def _stack(self) -> nn.Module:
        """The part of the model that holds the blocks."""
        return cast(nn.Module, self.model)

    def _call(self, tokens: Tensor, **options: Any) -> Any:
        return self.model(input_ids=tokens, **options)

    def _layout(self, depths: Any, visible: Any) -> dict[str, Tensor]:
        mask = torch.zeros(visible.shape, dtype=self.dtype, device=self.device)
        mask.masked_fill_(self.tensor(~visible), torch.finfo(self.dtype).min)
        return {"position_ids": self.tensor(depths), "attention_mask": mask[:, None]}

    def _forward(
        self,
        tokens: Any,
        layout: dict[str, Any],
        layers: Collection[int],
        cache: DynamicCache | None,
        patch: Patch | None,
    ) -> dict[int, Tensor]:
        states: dict[int, Tensor] = {}

        def keep(layer: int, _block: nn.Module, _inputs: Any, output: Any) -> None:
            states[layer] = _first(output).to(self.device)
            if layer == max(layers):
                raise _ReachedError

        def keep_input(block: nn.Module, inputs: Any, named: Any) -> None:
            keep(IMAGE_LAYER, block, None, inputs or named["hidden_states"])

        options = {} if cache is None else {self._cache_argument: cache}
        with ExitStack() as stack, suppress(_ReachedError):
            if patch is not None:
                stack.enter_context(self._patched(patch))
            for layer in layers:
                stack.enter_context(
                    self.blocks[0].register_forward_pre_hook(keep_input, with_kwargs=True)
                    if layer == IMAGE_LAYER
                    else self.blocks[layer].register_forward_hook(partial(keep, layer))
                )
            self._call(self.tensor(tokens), use_cache=bool(options), **layout, **options)
        return states

    @contextmanager
    def _patched(self, patch: Patch) -> Iterator[None]:
        def replace(_block: nn.Module, _inputs: Any, output: Any) -> Any:
            states = patch.states.to(_first(output).device)
            return states if isinstance(output, Tensor) else (states, *output[1:])

        def skip(*_args: Any, **_kwargs: Any) -> Any:
            extra = self._extra_outputs
            return patch.states if extra is None else (patch.states, *[None] * extra)

        with ExitStack() as stack:
            stack.enter_context(self.blocks[patch.layer].register_forward_hook(replace))
            skips = self._skips_all if patch.layer == self.last else self._skips
            for block in self.blocks[: patch.layer + 1] if skips else ():
                stack.enter_context(replacing_forward(block, skip))
            yield

    def _close(self, states: Tensor) -> Tensor:
        for module in self._closing:
            states = module(states.to(next(module.parameters(), states).device))
        return states

    def _inspect(self, name: str) -> bool:
        """Find what runs between the last block and the head; True if it alone gives the logits."""
        calls: list[tuple[nn.Module, Any, Any]] = []
        inside = {inner for outer in (*self.blocks, self._head) for inner in outer.modules()}
        leaves = [m for m in self.model.modules() if m not in inside and not any(m.children())]

        def record(module: nn.Module, inputs: Any, output: Any) -> Any:
            if module is self._head:
                # Logits this large show any capping or scaling that follows.
                ramp = torch.linspace(-90, 90, output.shape[-1]).to(output)
                calls.append((module, inputs, ramp.expand_as(output)))
                return ramp.expand_as(output).clone()
            calls.append((module, inputs, output))
            return None

        with ExitStack() as stack:
            for module in (*leaves, self.blocks[-1], self._head):
                stack.enter_context(module.register_forward_hook(record))
            logits = self._call(self.tensor([self._sample(4)]), use_cache=False).logits
        order = [module for module, _, _ in calls]
        start = order.index(self.blocks[-1])
        output = calls[start][2]
        if _first(output).shape[:-1] != (1, 4):
            raise InputError(f"The layers of {name} have a layout that cannot be audited.")
        self._extra_outputs = None if isinstance(output, Tensor) else len(output) - 1
        if self._head not in order:
            return False
        stop = order.index(self._head)
        self._closing = order[start + 1 : stop]
        _, (closed, *_), ramp = calls[stop]
        return passes(
            lambda: (
                torch.equal(logits.float().cpu(), ramp.float().cpu())
                and self._agree(self._close(_first(output)), closed)
            )
        )

    def _check_causal(self, name: str) -> None:
        tokens = self._sample(7)
        states = self.run([chain(tokens[:4]), chain(tokens[:1] + tokens[4:])], [self.last])
        if not self._agree(states[self.last][0, 0], states[self.last][1, 0]):
            raise InputError(
                f"{name} reads text in both directions, so it is not a causal language model. "
                "Name a checkpoint that generates text."
            )

    def _try_widening(self) -> bool:
        """On a GPU, torch 2.8 and later give an fp32 product without an fp32 copy of the head."""
        weight = cast(nn.Linear, self._head).weight[:64]
        if weight.itemsize != 2:
            return False
        found, expected = _widened(weight, weight), weight.float() @ weight.float().T
        return bool((found - expected).norm() <= 1e-4 * expected.norm())

    def _try_skipping(self, middle: int) -> bool:
        rows = [chain(self._sample(4))]
        states = self.run(rows, {middle, self.last})
        patched = self.run(rows, [self.last], patch=Patch(middle, states[middle]))
        return self._agree(patched[self.last], states[self.last])

    def _try_thinning(self) -> bool:
        rows, is_read = [chain(self._sample(4))], np.array([[False, True, False, True]])
        whole = self.run(rows, [self.last])[self.last]
        with self.read_only_at(is_read):
            thin = self.run(rows, [self.last])[self.last]
        return self._agree(thin[:, 1::2], whole[:, 1::2])

    def _try_branching(self) -> bool:
        """The branch lies far from its stem, to show up whatever counts columns as distance."""
        tokens = self._sample(6)
        plain = self.run([chain(tokens)], [self.last])[self.last][0]
        row = chain(tokens[:2])
        for first in range(17):
            for second in range(16):
                row.add((first % self.vocabulary, second % self.vocabulary))
        columns = row.add(tokens[:-1])
        cache = DynamicCache()
        tree = self.run([row], [self.last], cache=cache)[self.last][0, columns]
        visible = row.visibility(len(row))[None, columns[-1]]
        step = self.step(np.array(tokens[-1:]), np.array([len(columns)]), visible, cache)
        pairs = (tree[2:], plain[2:-1]), (step[0], plain[-1])
        return all(self._agree(*pair, exact=_REORDERED) for pair in pairs)

    def _sample(self, count: int) -> tuple[int, ...]:
        return tuple((101 + 37 * index) % self.vocabulary for index in range(count))

    def _agree(self, found: Tensor, expected: Tensor, *, exact: float = 1e-3) -> bool:
        """Broken weights agree with anything: their answers are NaN by any route."""
        tolerance = exact if self.dtype == torch.float32 else 5e-2
        found, expected = found.float().cpu(), expected.float().cpu()
        error = (found - expected).norm() / expected.norm().clamp(min=1e-30)
        return bool(error <= tolerance) or not bool(expected.isfinite().all())


def passes(trial: Callable[[], bool]) -> bool:
    try:
        return trial()
    except torch.OutOfMemoryError:
        raise
    except Exception:  # each architecture objects to a short cut in its own way
        return False


def by_device(indices: Any) -> Callable[[torch.device], Tensor]:
    """Indexing with the host's indices would copy them each time, and wait for the GPU."""
    return functools.cache(torch.as_tensor(indices).to)


def linear_layers(blocks: Sequence[nn.Module]) -> list[Any]:
    return [
        layer
        for block in blocks
        for name, layer in block.named_modules()
        # Quantised layers have classes of their own.
        if isinstance(layer, Conv1D) or hasattr(layer, "in_features")
        # An unmerged adapter and its factors are not layers of the model.
        if "lora_" not in name and not hasattr(layer, "base_layer")
        # Some routers are linear layers that return their choice of experts.
        if not hasattr(layer, "top_k")
    ]


def features(layer: Any) -> tuple[int, int]:
    """A linear layer's inputs and outputs."""
    is_conv = isinstance(layer, Conv1D)
    return tuple(layer.weight.shape) if is_conv else (layer.in_features, layer.out_features)


@contextmanager
def replacing_forward(block: nn.Module, forward: Callable[..., Any]) -> Iterator[None]:
    own = vars(block).get("forward")  # as Accelerate leaves a block of a sharded model
    block.forward = forward
    try:
        yield
    finally:
        del block.forward
        if own is not None:
            block.forward = own


def is_plain(layer: Any, name: str = "weight") -> bool:
    """Quantisation libraries keep weights as packed integers, or in tensors of their own class."""
    weight = getattr(layer, name, None)
    return type(weight) is nn.Parameter and weight.is_floating_point() and weight.itemsize > 1


def reach_of(model: Any) -> int:
    """A mask of our own replaces the model's, so sequences must fit inside any window."""
    config = model.config.get_text_config()
    kinds = set(getattr(config, "layer_types", None) or ())
    if getattr(model, "_is_stateful", False) or kinds - _MASKED_LAYERS:
        return 0
    windows = [getattr(config, name, None) for name in _WINDOW_FIELDS]
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":  # one longer sequence changes a whole batch's positions
        windows.append(rope.get(_SHORT_CONTEXT) or getattr(config, _SHORT_CONTEXT, None))
    return min((w for w in windows if isinstance(w, int) and w > 0), default=sys.maxsize)


def find_blocks(model: nn.Module, count: int, name: str) -> list[nn.Module]:
    lists = [m for m in model.modules() if isinstance(m, nn.ModuleList) and len(m) == count]
    if not lists:
        raise InputError(f"The layers of {name} have a layout that cannot be audited.")
    return list(max(lists, key=lambda blocks: sum(p.numel() for p in blocks.parameters())))


def _widened(states: Tensor, weight: Tensor) -> Tensor:
    return torch.mm(states, weight.T, out_dtype=torch.float32)


def _first(output: Any) -> Tensor:
    states: Tensor = output if isinstance(output, Tensor) else output[0]
    return states
