"""Read a checkpoint's configuration, tokenizer and weights. Only tensors load, and all must."""

from __future__ import annotations

import json
import logging
import pickle
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import torch
import transformers
from transformers.utils import logging as library_logging

from auditor.core.errors import InputError
from auditor.models.checkpoint import Checkpoint, read_json, weights_entry
from auditor.models.hardware import AUTO
from auditor.models.huggingface import adapter_settings, adapters, placement
from auditor.models.watching import watched

_OTHER_TASK = re.compile(
    r"For(MaskedLM|PreTraining|\w+Classification|QuestionAnswering|MultipleChoice)$"
)
_CONTEXT_FIELDS = ("max_position_embeddings", "max_seq_len", "seq_length", "context_length")
_DECODER_LAYERS = ("num_decoder_layers", "decoder_layers")
# Where the library is not named after its method.
_QUANTISERS = {"awq": "gptqmodel", "gptq": "gptqmodel", "quanto": "optimum-quanto"}

_SIDE = re.compile(r"\.(language_model|visual|vision_model|vision_tower)\.")
_TEKKEN = "tekken.json"
_CHAT_TEMPLATE = "chat_template.jinja"


@dataclass(frozen=True)
class Head:
    """How transformers and peft know a kind of model."""

    noun: str
    loader: str
    mapping: str
    tasks: tuple[str, ...]
    has_encoder: bool = False

    def loads(self, config: Any) -> bool:
        has_class = type(config) in getattr(transformers, self.mapping)
        ships_class = self.loader in (getattr(config, "auto_map", None) or {})
        return (
            (has_class or ships_class)
            and getattr(config, "is_encoder_decoder", False) == self.has_encoder
            and not any(map(_OTHER_TASK.search, config.architectures or ()))
        )


CAUSAL = Head(
    "a causal language model", "AutoModelForCausalLM", "MODEL_FOR_CAUSAL_LM_MAPPING", ("CAUSAL_LM",)
)
_WHOLE = replace(
    CAUSAL, loader="AutoModelForImageTextToText", mapping="MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING"
)
_rehearsed: set[tuple[str, str]] = set()


@contextmanager
def quiet() -> Iterator[None]:
    """Silence transformers, and bitsandbytes, which peft imports and which then gives advice."""
    advice = logging.getLogger("bitsandbytes")
    level = advice.level
    advice.setLevel(logging.CRITICAL)
    verbosity, bars = library_logging.get_verbosity(), library_logging.is_progress_bar_enabled()
    library_logging.set_verbosity(logging.CRITICAL)
    library_logging.disable_progress_bar()
    try:
        yield
    finally:
        advice.setLevel(level)
        library_logging.set_verbosity(verbosity)
        if bars:
            library_logging.enable_progress_bar()


@contextmanager
def reading(checkpoint: Checkpoint, what: str) -> Iterator[None]:
    """Watch the files, and blame them for a failure: the libraries raise every kind of error."""
    unchanged = watched(checkpoint, with_weights=what == "weights")
    try:
        with unchanged, quiet(), warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError, torch.OutOfMemoryError):
        raise
    except pickle.UnpicklingError:
        raise InputError(
            f"The {what} of {checkpoint.name} are a pickle that is damaged or holds more than "
            "tensors, and loading it could run code. Save them as safetensors."
        ) from None
    except Exception as error:
        if "trust_remote_code" in str(error):
            raise InputError(
                f"{checkpoint.name} needs code of its own to load. "
                "Read that code, and pass --trust-remote-code to let it run."
            ) from None
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"Cannot load the {what} of {checkpoint.name}: {reason}") from error


def read_config(checkpoint: Checkpoint, *, trust_remote_code: bool, head: Head = CAUSAL) -> Any:
    if checkpoint.base is not None:
        with reading(checkpoint, "configuration"):
            adapter_settings.check_kind(checkpoint, head.noun, head.tasks)
        return read_config(checkpoint.base, trust_remote_code=trust_remote_code, head=head)
    with reading(checkpoint, "configuration"):
        config = transformers.AutoConfig.from_pretrained(
            checkpoint.folder, trust_remote_code=trust_remote_code
        )
        _check_quantisation(checkpoint, config)
    if not head.loads(config):
        kind = (config.architectures or [config.model_type])[0]
        raise InputError(
            f"{checkpoint.name} is a {kind}, not {head.noun}. "
            f"Name a checkpoint that {head.loader} loads."
        )
    if getattr(text_config(config), "altup_num_inputs", 1) > 1:
        raise InputError(
            f"The layers of {checkpoint.name} pass on several states for each token, as Gemma 3n's "
            "do, which cannot be audited. Serve it, and audit the endpoint for leaks."
        )
    return config


def _quantisation(config: Any) -> Any:
    found = (getattr(c, "quantization_config", None) for c in (config, text_config(config)))
    return next(filter(None, found), None)


def _check_quantisation(checkpoint: Checkpoint, config: Any) -> None:
    """Now, and not when the checkpoint's turn comes."""
    if not (settings := _quantisation(config)):
        return
    from transformers.quantizers.auto import AutoHfQuantizer

    method = str(settings.get("quant_method", "bitsandbytes"))
    remedy = "or name the weights from before quantisation."
    # transformers would only warn, and read the packed weights as ordinary ones.
    if not AutoHfQuantizer.supports_quant_method(settings):
        raise InputError(
            f"{checkpoint.name} is quantised with {method}, which transformers does not know. "
            f"Update transformers, {remedy}"
        )
    try:
        quantiser = AutoHfQuantizer.from_config(dict(settings), pre_quantized=True)
        quantiser.validate_environment(device_map=None, weights_only=True)
    except (ImportError, RuntimeError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"{checkpoint.name} is quantised with {method}, which does not run here: {reason}. "
            f"Install the library {_QUANTISERS.get(method, method)}, {remedy}"
        ) from None


def text_config(config: Any) -> Any:
    """That of the part that writes."""
    if getattr(config, "is_encoder_decoder", False):
        return getattr(config, "decoder", config)
    return config.get_text_config()


def dimensions(config: Any) -> tuple[int, int]:
    """The number of blocks that write, and their width."""
    text = text_config(config)
    names = _DECODER_LAYERS if getattr(config, "is_encoder_decoder", False) else ()
    layers = next((getattr(text, n) for n in names if hasattr(text, n)), None)
    return int(layers or text.num_hidden_layers), int(text.hidden_size)


def context_length(config: Any) -> int:
    lengths = (getattr(text_config(config), name, None) for name in _CONTEXT_FIELDS)
    return next((n for n in lengths if isinstance(n, int) and n > 0), sys.maxsize)


def vocabulary_size(checkpoint: Checkpoint, config: Any) -> int:
    """How many embeddings the checkpoint has once it is loaded."""
    if checkpoint.base is None:
        return int(text_config(config).vocab_size)
    with reading(checkpoint, "weights"):
        own = adapters.embedding_rows(checkpoint)
    return max(own, vocabulary_size(checkpoint.base, config))


def generation_config(checkpoint: Checkpoint) -> dict[str, Any]:
    path = checkpoint.folder / "generation_config.json"
    with reading(checkpoint, "generation configuration"):
        return dict(json.loads(path.read_bytes()).items()) if path.is_file() else {}


def end_tokens(checkpoint: Checkpoint, config: Any) -> set[int]:
    declared = [getattr(text_config(config), "eos_token_id", None)]
    declared += [generation_config(c).get("eos_token_id") for c in (checkpoint, checkpoint.root)]
    lists = (entry if isinstance(entry, list) else [entry] for entry in declared)
    return {token for tokens in lists for token in tokens if isinstance(token, int)}


def template_above(checkpoint: Checkpoint, source: Checkpoint) -> str | None:
    """The chat template of an adapter that has no tokenizer of its own, and uses `source`'s."""
    if checkpoint is source or checkpoint.base is None:
        return None
    if not checkpoint.own_files((_CHAT_TEMPLATE,)):
        return template_above(checkpoint.base, source)
    with reading(checkpoint, "chat template"):
        return (checkpoint.folder / _CHAT_TEMPLATE).read_text(encoding="utf-8")


def load_tokenizer(source: Checkpoint, config: Any, *, trust_remote_code: bool) -> Any:
    """Never mistral-common's, which has no chat template to render and no added tokens."""
    with reading(source, "tokenizer"):
        if source.own_files((_TEKKEN,)) and not source.own_files(("tokenizer.json",)):
            return _from_tekken(source.folder)
        return transformers.AutoTokenizer.from_pretrained(
            source.folder, config=config, trust_remote_code=trust_remote_code, mistral_format=False
        )


def _from_tekken(folder: Path) -> Any:
    """AutoTokenizer would leave out its start and end tokens, and mistral-common's chat format."""
    from transformers.integrations.mistral.tokenizer import convert_tekken_tokenizer

    path = folder / "tokenizer_config.json"
    template = read_json(path).get("chat_template") if path.is_file() else None
    tokenizer: Any = convert_tekken_tokenizer(str(folder / _TEKKEN), template)
    tokenizer.add_bos_token = True
    return tokenizer


def compute_dtype(
    checkpoint: Checkpoint, config: Any, device: torch.device, wanted: str = AUTO
) -> torch.dtype:
    # An adapter under another has to be merged, which low precision would round away.
    stacked = checkpoint.base is not None and checkpoint.base.base is not None
    if stacked and wanted not in (AUTO, "float32"):
        raise InputError(
            f"{checkpoint.name} is an adapter on top of another, which {wanted} would round away. "
            "Leave --dtype out, or merge the lower adapter into its base."
        )
    if wanted != AUTO:
        return cast(torch.dtype, getattr(torch, wanted))
    saved = config.dtype or getattr(text_config(config), "dtype", None)
    if stacked or saved not in placement.half_precisions(device):
        return torch.float32
    return cast(torch.dtype, saved)


def skeleton(checkpoint: Checkpoint, config: Any, head: Head, *, trust_remote_code: bool) -> Any:
    """The model with shapes in place of weights."""
    with reading(checkpoint, "configuration"), torch.device("meta"):
        loader = getattr(transformers, head.loader)
        return loader.from_config(
            deepcopy(config), trust_remote_code=trust_remote_code, attn_implementation=None
        )


def head_for(checkpoint: Checkpoint, config: Any, head: Head) -> Head:
    """Of Qwen3.5 or Llama 4, `CAUSAL` loads the language side alone, under other names.

    An adapter that was trained on the whole model needs the whole model.
    """
    if checkpoint.base is None or head is not CAUSAL or not hasattr(config, "vision_config"):
        return head
    with reading(checkpoint, "weights"):
        names_a_side = any(map(_SIDE.search, adapters.shapes(checkpoint)))
    return _WHOLE if names_a_side and _WHOLE.loads(config) else head


def rehearse(checkpoint: Checkpoint, config: Any, head: Head, *, trust_remote_code: bool) -> None:
    """Load shapes in place of weights, to raise now what loading would raise when its turn came."""
    if adapter_settings.has_variant(checkpoint):
        checkpoint = checkpoint.root
    if (key := (checkpoint.digest, head.loader)) in _rehearsed:
        return
    try:
        _shapes(checkpoint, config, head, trust_remote_code)
    except InputError as error:
        # Some of peft's methods, and some checkpoints' own code, need numbers to be built.
        if "meta" not in str(error.__cause__).lower():
            raise
    _rehearsed.add(key)


def _shapes(checkpoint: Checkpoint, config: Any, head: Head, trust: bool) -> Any:
    if checkpoint.base is not None:
        base = _shapes(checkpoint.base, config, head, trust)
        with reading(checkpoint, "weights"):
            return adapters.apply(base, checkpoint, merge=True)
    if _quantisation(config):  # its library unpacks the tensors, on a device only
        return skeleton(checkpoint, config, head, trust_remote_code=trust)
    return _load_full(
        checkpoint, head, dtype=torch.float32, device_map="meta", trust_remote_code=trust
    )


def load_weights(
    checkpoint: Checkpoint,
    dtype: torch.dtype,
    *,
    head: Head = CAUSAL,
    root: torch.nn.Module | None = None,
    **options: Any,
) -> torch.nn.Module:
    """The model with its adapters applied, frozen and without dropout.

    `root` is its full checkpoint, if that is in memory. `options` go to `from_pretrained`.
    """
    if checkpoint.base is None:
        model = _load_full(checkpoint, head, dtype=dtype, **options) if root is None else root
    else:
        base = load_weights(checkpoint.base, dtype, head=head, root=root, **options)
        with reading(checkpoint, "weights"):
            model = adapters.apply(base, checkpoint, merge=merges(base))
    return model.eval().requires_grad_(False)


def merges(base: Any) -> bool:
    """Whether an adapter is merged into these weights. Rounded ones would round it away."""
    return base.dtype == torch.float32 and not getattr(base, "is_quantized", False)


def from_pretrained(
    loader: str, folder: Path, *, trust_remote_code: bool, **options: Any
) -> tuple[Any, set[str], set[str]]:
    """The model, the tensors that were filled at random, and the adapter's that were ignored."""
    model, report = getattr(transformers, loader).from_pretrained(
        folder,
        use_safetensors=".safetensors" in str(weights_entry(folder)),
        weights_only=True,
        trust_remote_code=trust_remote_code,
        # Kernels could otherwise be fetched from a hub and run, by default or by a configuration.
        attn_implementation=None,
        use_kernels=False,
        ignore_mismatched_sizes=True,
        output_loading_info=True,
        **options,
    )
    wrong = {*report["missing_keys"], *(entry[0] for entry in report["mismatched_keys"])}
    return model, wrong, {key for key in report["unexpected_keys"] if "lora_" in key}


def _load_full(checkpoint: Checkpoint, head: Head, **options: Any) -> torch.nn.Module:
    with reading(checkpoint, "weights"):
        model, wrong, ignored = from_pretrained(head.loader, checkpoint.folder, **options)
    if wrong:
        raise InputError(
            f"{checkpoint.name} lacks {len(wrong)} of the tensors that its config.json calls for, "
            f"or has them in another shape, such as {min(wrong)}. They would be filled at random. "
            "Save the whole model again with save_pretrained."
        )
    if ignored:
        raise InputError(
            f"{checkpoint.name} holds adapter tensors that would be ignored, leaving the bare "
            "base. Merge the adapter before saving, or save it in a folder of its own."
        )
    return cast(torch.nn.Module, model)
