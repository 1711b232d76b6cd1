"""Choose the device, and spread weights that are too large for one GPU over all of them."""

from __future__ import annotations

from typing import Any

import torch

from auditor.core.errors import AuditError, InputError
from auditor.models.hardware import AUTO

# The rest of a GPU's free memory is left for the batches.
_WEIGHTS_SHARE = 0.8


def choose_device(wanted: str) -> torch.device:
    """`cuda` without a number stands for all the GPUs that are visible."""
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if wanted == AUTO:
        return torch.device("cuda" if count else "cpu")
    if wanted != "cpu" and int(wanted.partition(":")[2] or 0) >= count:
        raise InputError(
            f"The device {wanted} was asked for, but torch finds {count} GPUs. Give --device cpu, "
            "or check the driver, CUDA_VISIBLE_DEVICES and that torch is a CUDA build."
        )
    return torch.device(wanted)


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


def half_precisions(device: torch.device) -> tuple[torch.dtype, ...]:
    """Those in which the device is faster than in float32. Any other it would only imitate."""
    if device.type == "cuda":
        return torch.bfloat16, torch.float16
    # `torch.cpu.get_capabilities` is newer than the oldest torch that we take.
    return (torch.bfloat16,) if torch.cpu._is_avx512_bf16_supported() else ()


def free_memory(device: torch.device) -> dict[int, int]:
    """Bytes by GPU, for those that `device` allows."""
    if device.type != "cuda":
        return {}
    gpus = range(torch.cuda.device_count()) if device.index is None else [device.index]
    return {gpu: torch.cuda.mem_get_info(gpu)[0] for gpu in gpus}


def spread(weights: int, free: dict[int, int]) -> dict[str, Any]:
    """What to tell `from_pretrained` for so many bytes of weights. Accelerate does the sharding."""
    usable = {gpu: int(_WEIGHTS_SHARE * size) for gpu, size in free.items()}
    if not usable:
        return {}
    largest = max(usable, key=usable.__getitem__)
    if len(usable) == 1 or weights <= usable[largest]:
        return {"device_map": {"": largest}}
    return {"device_map": "balanced", "max_memory": usable}


def too_large(name: str) -> AuditError:
    return AuditError(
        f"The weights of {name} do not fit into the GPUs' free memory. Use more or larger GPUs, "
        "--dtype bfloat16, or --device cpu."
    )
