"""Quicker kernels for the same arithmetic."""

from __future__ import annotations

from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

# Below these, copying the states and compiling a kernel for each shape cost more than they save.
_FEWEST_WEIGHTS, _FEWEST_ROWS = 2**17, 2


def speed_up(model: Any) -> None:
    """The head keeps its class: `Network` multiplies by a slice of it at a time."""
    from transformers.activations import NewGELUActivation  # slow, and only a loaded model has it

    head = model.get_output_embeddings()
    for module in model.modules():
        if type(module) is NewGELUActivation:  # GPT-2's, spelled out in several operations
            module.forward = partial(nn.functional.gelu, approximate="tanh")  # type: ignore[method-assign]
        elif type(module) is nn.Linear and module is not head and _suits(module.weight):
            module.__class__ = _Linear
        elif type(module) is Conv1D and _suits(module.weight):
            module.weight.data = module.weight.data.T.contiguous().T
            module.__class__ = _Conv1D


def linear(states: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    rows = states.shape[:-1].numel()
    if rows < _FEWEST_ROWS or states.dtype != weight.dtype or not _suits(weight):
        return nn.functional.linear(states, weight, bias)
    # oneDNN keeps a kernel for each shape, so there are only 8 shapes for each doubling of rows.
    spare = -rows % 2 ** max(0, rows.bit_length() - 4)
    flat = states.reshape(rows, -1)
    flat = nn.functional.pad(flat, (0, 0, 0, spare)) if spare else flat
    found = nn.functional.linear(flat.to_mkldnn(), weight, bias)
    return found.to_dense()[:rows].view(*states.shape[:-1], -1)


def _suits(weight: Tensor) -> bool:
    is_plain = type(weight) in (Tensor, nn.Parameter) and weight.dtype == torch.float32
    return is_plain and weight.is_cpu and weight.numel() >= _FEWEST_WEIGHTS and prefers_onednn()


@cache
def prefers_onednn() -> bool:
    """MKL, which torch uses for float32, leaves AVX-512 unused on AMD's processors.

    Only those have SSE4a. An older torch does not say, and keeps to MKL.
    """
    offers: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    is_wide_amd = offers.get("sse4a") and offers.get("avx512_f")
    return bool(is_wide_amd and torch.backends.mkldnn.is_available())


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class _Conv1D(Conv1D):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight.T, self.bias)
