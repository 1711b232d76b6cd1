"""Causal language models from transformers, with or without PEFT adapters."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any, ClassVar

import torch

from auditor.core.errors import InputError
from auditor.core.queries import Query, Role
from auditor.models.causal.attention import without_plans
from auditor.models.causal.forecast import CausalForecaster
from auditor.models.causal.kernels import speed_up
from auditor.models.causal.model import CausalModel
from auditor.models.causal.network import Network
from auditor.models.causal.prompts import TEMPLATE_DATE, Encoder
from auditor.models.causal.tokenizer import Tokenizer
from auditor.models.checkpoint import TOKENIZER_FILES, VOCABULARY_FILES, Checkpoint
from auditor.models.hardware import Hardware
from auditor.models.huggingface import loading, placement
from auditor.models.huggingface.kept_base import KeptBase
from auditor.models.protocol import Shape

# Raise this with any change that alters an answer, so that cached ones are not reused.
_REVISION = 4
_BATCH_TOKENS = {"cpu": 2048, "cuda": 8192}
_TOKENIZER_ORDER = (Role.ORIGINAL, Role.MODEL, Role.REFERENCE)


class CausalBackend:
    """Implements `Backend`. The original's tokenizer serves all checkpoints, else the model's.

    Backends for other models that write text differ in their `head`, encoder and network.
    """

    head: ClassVar[loading.Head] = loading.CAUSAL
    is_one_stack: ClassVar[bool] = True
    """True for a decoder alone, which can lie on several GPUs and whose cost is easy to count."""

    def __init__(
        self,
        checkpoints: Mapping[Role, Checkpoint],
        *,
        prompt_template: str | None,
        trust_remote_code: bool = False,
        hardware: Hardware | None = None,
        batch_tokens: int | None = None,
    ) -> None:
        self._checkpoints = {r: checkpoints[r] for r in _TOKENIZER_ORDER if r in checkpoints}
        self._trust = trust_remote_code
        self._hardware = hardware or Hardware()
        self._device = placement.choose_device(self._hardware.device)
        self._batch_tokens = batch_tokens or _BATCH_TOKENS[self._device.type]
        self._kept = KeptBase()
        self._configs: dict[str, Any] = {}
        self._tokenizers: dict[str, Tokenizer] = {}
        everyone = self._checkpoints.values()
        context = min(loading.context_length(self._config(c)) for c in everyone)
        self._sizes = {c.name: loading.vocabulary_size(c, self._config(c)) for c in everyone}
        self._dtypes = {self._dtype(c) for c in everyone}
        lead = next((c for c in everyone if c.nearest_with(VOCABULARY_FILES)), None)
        if lead is None or (source := lead.nearest_with(VOCABULARY_FILES)) is None:
            raise InputError(
                f"There are no tokenizer files in {' or '.join(self._sizes)}. "
                "Save the tokenizer there with save_pretrained."
            )
        self._source = source
        if (own_template := loading.template_above(lead, source)) is not None:
            self._tokenizer(source).inner.chat_template = own_template
        with loading.quiet():
            self._encoder = self._make_encoder(
                self._tokenizer(source),
                template=prompt_template,
                stops=loading.end_tokens(lead, self._config(lead)),
                context=context,
            )

    @cached_property
    def key(self) -> str:
        parts: dict[str, object] = {
            "revision": _REVISION,
            "backend": type(self).__qualname__,
            "libraries": [version(name) for name in ("torch", "transformers", "peft")],
            "device": self._device.type,
            "dtype": self._hardware.dtype,
            "tokenizer": _tokenizer_digest(self._source),
            "tokenizer_class": type(self._encoder.tokenizer.inner).__name__,
            "template": self._encoder.template,
            "chat_template": self._encoder.tokenizer.inner.chat_template,
            "date": TEMPLATE_DATE.isoformat(),
            "stops": sorted(self._encoder.stops),
            "context": self._encoder.context,
            "remote_code": self._trust,
            **self._encoder.particulars,
        }
        # On one CPU `auto` means float32, and on another it need not.
        if self._device.type == "cpu" and placement.half_precisions(self._device):
            parts["native_bfloat16"] = True
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    @property
    def settings(self) -> dict[str, str]:
        dtypes = {str(dtype).removeprefix("torch.") for dtype in self._dtypes}
        default = "the tokenizer's chat template" if self._encoder.uses_chat else "plain text"
        return {
            "device": placement.device_name(self._device),
            "precision": ", ".join(sorted(dtypes)),
            "tokenizer": self._source.name,
            "prompt_format": self._encoder.template or default,
            "template_date": TEMPLATE_DATE.date().isoformat(),
        }

    def shape(self, checkpoint: Checkpoint) -> Shape:
        config = self._config(checkpoint)
        return Shape(config.model_type, *loading.dimensions(config), open_to_attacks=True)

    def validate(self, queries: Iterable[Query]) -> None:
        asked = list(queries)
        trees = self._encoder.encode(asked)
        self._compare_tokenizers(asked)
        name, size = min(self._sizes.items(), key=lambda entry: entry[1])
        for query, tree in zip(asked, trees, strict=True):
            if self._encoder.highest_token(tree) >= size:
                raise InputError(
                    f"{query.prompt.origin} or its prompt needs a token that {name} has no "
                    "embedding for. Save the checkpoint with its resized embeddings, or set a "
                    "prompt_template without added tokens."
                )

    def rehearse(self, *, besides: Checkpoint | None = None) -> None:
        """Not on opening: that would import what an audit from the cache is spared."""
        for own in self._checkpoints.values():
            if own != besides:
                loading.rehearse(
                    own, self._config(own), self._head(own), trust_remote_code=self._trust
                )

    def forecast(self, checkpoint: Checkpoint) -> CausalForecaster | None:
        if not self.is_one_stack:
            return None
        skeleton, dtype = self._skeleton(checkpoint), self._dtype(checkpoint)
        return CausalForecaster(skeleton, self._encoder, self._device, dtype, self._batch_tokens)

    def keeping_base(self) -> AbstractContextManager[None]:
        return self._kept.keeping()

    @contextmanager
    def load(self, checkpoint: Checkpoint) -> Iterator[CausalModel]:
        self.rehearse(besides=checkpoint)
        with loading.quiet(), without_plans():
            model = CausalModel(
                partial(self._network, checkpoint),
                self._encoder,
                # Padding differs between checkpoints, but their distributions must line up.
                vocabulary=min(self._encoder.tokenizer.size, *self._sizes.values()),
                batch_tokens=self._batch_tokens,
            )
            try:
                yield model
                if (weights := model.weights) is not None:
                    self._kept.offer(checkpoint, self._form(checkpoint), weights)
                del weights
            finally:
                model.unload()

    def _network(self, checkpoint: Checkpoint) -> Network:
        root = self._kept.take(checkpoint, self._form(checkpoint))
        dtype, free = self._dtype(checkpoint), placement.free_memory(self._device)
        if len(free) > 1 and not self.is_one_stack:
            free = dict([max(free.items(), key=lambda gpu: gpu[1])])
        size = self._skeleton(checkpoint).num_parameters() * dtype.itemsize if len(free) > 1 else 0
        where = placement.spread(size, free)
        try:
            weights = loading.load_weights(
                checkpoint,
                dtype,
                head=self._head(checkpoint),
                root=root,
                trust_remote_code=self._trust,
                **where,
            )
        except torch.OutOfMemoryError:
            raise placement.too_large(checkpoint.name) from None
        # Accelerate leaves on the disk or the CPU what it finds no room for.
        if any(tensor.device.type != self._device.type for tensor in weights.parameters()):
            raise placement.too_large(checkpoint.name)
        speed_up(weights)
        return self._make_network(weights, checkpoint)

    def _make_encoder(self, tokenizer: Tokenizer, **format: Any) -> Encoder:
        return Encoder(tokenizer, **format)

    def _make_network(self, weights: Any, checkpoint: Checkpoint) -> Network:
        return Network(weights, checkpoint.name)

    def _dtype(self, checkpoint: Checkpoint) -> torch.dtype:
        config, wanted = self._config(checkpoint), self._hardware.dtype
        return loading.compute_dtype(checkpoint, config, self._device, wanted)

    def _form(self, checkpoint: Checkpoint) -> Hashable:
        return self._dtype(checkpoint), self._head(checkpoint)

    def _skeleton(self, checkpoint: Checkpoint) -> Any:
        config = self._config(checkpoint)
        return loading.skeleton(
            checkpoint, config, self._head(checkpoint), trust_remote_code=self._trust
        )

    def _head(self, checkpoint: Checkpoint) -> loading.Head:
        return loading.head_for(checkpoint, self._config(checkpoint), self.head)

    def _config(self, checkpoint: Checkpoint) -> Any:
        if checkpoint.digest not in self._configs:
            config = loading.read_config(checkpoint, trust_remote_code=self._trust, head=self.head)
            self._configs[checkpoint.digest] = config
        return self._configs[checkpoint.digest]

    def _tokenizer(self, source: Checkpoint) -> Tokenizer:
        digest = _tokenizer_digest(source)
        if digest not in self._tokenizers:
            config = self._config(source)
            inner = loading.load_tokenizer(source, config, trust_remote_code=self._trust)
            self._tokenizers[digest] = Tokenizer(inner)
        return self._tokenizers[digest]

    def _compare_tokenizers(self, queries: Sequence[Query]) -> None:
        shared = self._encoder.tokenizer
        for role, checkpoint in self._checkpoints.items():
            source = checkpoint.nearest_with(VOCABULARY_FILES)
            own = shared if source is None else self._tokenizer(source)
            if own is shared or (own.rules is not None and own.rules == shared.rules):
                continue
            samples = self._encoder.samples(queries)
            texts = list(samples)
            for text, a, b in zip(texts, own.encode(texts), shared.encode(texts), strict=True):
                if a != b:
                    raise InputError(
                        f"The tokenizer of the {role} ({checkpoint.name}) splits "
                        f"{samples[text].origin} differently from that of {self._source.name}, so "
                        "their scores cannot be compared. Name checkpoints that share a tokenizer."
                    )


def _tokenizer_digest(source: Checkpoint) -> str:
    files = source.own_files((*TOKENIZER_FILES, "*.py"))
    return hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()
