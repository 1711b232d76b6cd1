"""Make the same arithmetic faster on a CPU.

torch sends fp32 matrix products to MKL, which uses no AVX-512 on AMD's processors and then runs at
under half the speed of the oneDNN kernel that torch also ships. With AVX2 alone, MKL is the faster.
"""

from __future__ import annotations

import ctypes
import os
import platform
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

# glibc's M_MMAP_THRESHOLD, at the highest that it takes, and M_TRIM_THRESHOLD.
_ALLOCATOR = {-3: 32 * 2**20, -1: 256 * 2**20}


def accelerate(model: nn.Module) -> None:
    """Swap the kernels of a frozen model in place."""
    from transformers.activations import NewGELUActivation  # slow, and only a loaded model has it

    _keep_freed_memory()
    for module in model.modules():
        if type(module) is NewGELUActivation:
            module.forward = partial(nn.functional.gelu, approximate="tanh")  # type: ignore[method-assign]
        elif type(module) in (nn.Linear, Conv1D) and is_plain(module):
            _reroute(module)


@cache
def _keep_freed_memory() -> None:
    """glibc would hand each layer's temporaries back, and fault them in again for the next."""
    is_tuned = any(name.startswith("MALLOC_") and "THRESHOLD" in name for name in os.environ)
    if platform.libc_ver()[0] == "glibc" and not is_tuned:
        for setting, size in _ALLOCATOR.items():
            ctypes.CDLL(None).mallopt(setting, size)


def is_plain(layer: Any) -> bool:
    """Quantisation libraries keep weights as packed integers, or in tensors of their own class."""
    weight = getattr(layer, "weight", None)
    return type(weight) is nn.Parameter and weight.is_floating_point() and weight.itemsize > 1


def _reroute(layer: Any) -> None:
    weight = layer.weight
    if not _suits_onednn(weight):
        return
    if isinstance(layer, Conv1D):
        # Same shape and values, but laid out in memory as the kernel reads them.
        weight.data = weight.t().contiguous().t()
        weight = weight.t()
    layer.forward = partial(linear, weight=weight, bias=layer.bias)


def linear(inputs: Tensor, *, weight: Tensor, bias: Tensor | None) -> Tensor:
    if inputs.numel() == 0 or not _suits_onednn(weight):
        return nn.functional.linear(inputs, weight, bias)
    if not inputs.requires_grad:
        return _product(inputs, weight, bias)
    outputs: Tensor = _FrozenLinear.apply(inputs, weight, bias)  # type: ignore[no-untyped-call]
    return outputs


class _FrozenLinear(torch.autograd.Function):
    """The kernel has no gradient of its own. Only the input's is needed: one more product."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(weight)
        return _product(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        (weight,) = ctx.saved_tensors
        return _product(gradient, weight.t(), None), None, None


def _product(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    kernel = torch.ops.mkldnn._linear_pointwise
    outputs: Tensor = kernel(inputs.contiguous(), weight, bias, "none", [], "")
    return outputs


def _suits_onednn(weight: Tensor) -> bool:
    on_cpu = weight.dtype == torch.float32 and weight.device.type == "cpu"
    return on_cpu and _prefers_onednn() and _onednn_works()


@cache
def _prefers_onednn() -> bool:
    has_mkl = torch.backends.mkl.is_available()
    return not (has_mkl and torch.backends.cpu.get_cpu_capability() == "AVX2")


@cache
def _onednn_works() -> bool:
    """The operator is private and absent from some builds, so it is tried before it is trusted."""
    generator = torch.Generator().manual_seed(0)
    inputs, weight, bias = (
        torch.randn(shape, generator=generator) for shape in ((2, 5, 48), (48, 48), (48,))
    )
    try:
        return all(
            torch.allclose(_product(inputs, w, bias), inputs @ w.t() + bias, atol=1e-4)
            for w in (weight, weight.t())
        )
    except (AttributeError, RuntimeError):
        return False
