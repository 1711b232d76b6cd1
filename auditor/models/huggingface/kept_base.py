"""Keep one base in memory from one of its adapters to the next.

Only a plain LoRA that stands beside the weights can be taken off without a trace. One that was
merged cannot, since subtracting it again would not give the same bits.
"""

from __future__ import annotations

import gc
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from auditor.models.checkpoint import Checkpoint
from auditor.models.huggingface import adapter_settings, adapters, loading


class KeptBase:
    def __init__(self) -> None:
        self._is_wanted = False
        self._kept: dict[Hashable, Any] = {}

    @contextmanager
    def keeping(self) -> Iterator[None]:
        """Outside, nothing is kept."""
        self._is_wanted = True
        try:
            yield
        finally:
            self._is_wanted = False
            self._drop()

    def offer(self, checkpoint: Checkpoint, form: Hashable, model: Any) -> None:
        """A model that is done with. `form` is all else that decides how its base is loaded."""
        if self._is_wanted and not loading.merges(model) and _leaves_base_alone(checkpoint):
            _take_adapter_off(model)
            self._kept = {(checkpoint.root.digest, form): model}

    def take(self, checkpoint: Checkpoint, form: Hashable) -> Any:
        """The checkpoint's bare base, or None. Any other makes room."""
        base = self._kept.pop((checkpoint.root.digest, form), None)
        self._drop()
        return base

    def _drop(self) -> None:
        if self._kept:
            self._kept = {}
            gc.collect()
            torch.cuda.empty_cache()


def _leaves_base_alone(checkpoint: Checkpoint) -> bool:
    if checkpoint.base is None:
        return True
    settings = adapter_settings.saved(checkpoint)
    return (
        checkpoint.base.base is None
        and settings.get("peft_type") == "LORA"
        and settings.get("init_lora_weights", True) in (True, False, "gaussian")
        and not settings.get("target_parameters")
        and not adapter_settings.has_variant(checkpoint)
        and not adapters.embedding_rows(checkpoint)
        and all(".lora_" in name for name in adapters.shapes(checkpoint))
    )


def _take_adapter_off(model: Any) -> None:
    for parent in list(model.modules()):
        for name, child in list(parent.named_children()):
            if hasattr(child, "base_layer"):
                setattr(parent, name, child.get_base_layer())
    vars(model).pop("peft_config", None)
