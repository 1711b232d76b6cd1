"""Find a checkpoint's files and fingerprint them, without importing torch.

The fingerprint covers what loading reads and nothing else, so a new README or an audit written
into the folder leaves it alone. Content is hashed on every call. From then on, `watching`
looks after the files.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from auditor.core.errors import InputError
from auditor.models import hub, mlflow_layout, registered
from auditor.models.bases import Bases
from auditor.models.stamps import Stamp, changed, hashed, settled_stamp

K = TypeVar("K")

_HASHED_AT_ONCE = 8
CONFIG = "config.json"
ADAPTER_CONFIG = "adapter_config.json"
# Each in the order in which the libraries look for them.
FULL_WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
VOCABULARY_FILES = ("tokenizer.json", "tekken.json", "vocab.*", "*.model", "*.tiktoken", "*.spm")
TOKENIZER_FILES = (
    *VOCABULARY_FILES,
    "tokenizer*.json",
    "tokenizer.model.*",
    "merges.txt",
    "bpe.codes",
    "added_tokens.json",
    "special_tokens_map.json",
    "chat_template.*",
    "additional_chat_templates/*.jinja",
)
PROCESSOR_FILES = ("*processor_config.json",)
SUPPORT_FILES = (
    CONFIG,
    ADAPTER_CONFIG,
    "config.*.json",
    "generation_config.json",
    *PROCESSOR_FILES,
    "*.py",
    "custom_generate/*.py",
    *TOKENIZER_FILES,
)
# What vLLM, llama.cpp, ONNX Runtime or another option of transformers would take for the model.
_ANY_WEIGHTS = (
    *("*.safetensors", "*.bin", "*.pt", "*.pth", "*.ckpt", "*.index*.json"),
    *("*.gguf", "*.onnx", "*.h5", "*.msgpack"),
)
SAVED_OUTPUTS = ".npz"
_LONE_FILES = (".pt", ".pth", ".tar", ".ckpt", ".bin", ".safetensors", SAVED_OUTPUTS)
_TRAINING_STATE = ("training_args.", "optimizer.", "scheduler.", "scaler.", "rng_state")


@dataclass(frozen=True)
class Checkpoint:
    name: str
    """As the user gave it, with a hub's commit or a registry's version for a name that can move."""
    folder: Path
    files: dict[str, str]
    """SHA-256 by relative path, in path order. An adapter's base is listed under `base/`."""
    digest: str
    """SHA-256 of the files' raw digests in path order, as in OpenSSF model-signing."""
    weights_digest: str
    """The same over the weight files alone, the base's included."""
    base: Checkpoint | None
    """What an adapter applies to; None for a full checkpoint."""
    is_served: bool = False
    """True for an endpoint, whose weights are unknown."""
    other_weights: dict[str, str] = field(default_factory=dict)
    """As `files`, for weights that the audit does not load and another loader might."""
    stamps: dict[str, Stamp] = field(default_factory=dict, compare=False, repr=False)
    """Of its own files, from when this process hashed them."""
    is_file: bool = False
    """True for a classifier's weights or outputs in one file. The rest of its folder is not its."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"stamps": {}}  # another machine has to hash its copies

    @property
    def has_folder(self) -> bool:
        return not self.is_served

    @property
    def weight_names(self) -> list[str]:
        """The files in its folder that its own tensors load from."""
        return list(self.files) if self.is_file else weight_files(self.folder)

    @property
    def is_outputs(self) -> bool:
        return self.is_file and self.weight_names[0].lower().endswith(SAVED_OUTPUTS)

    @property
    def root(self) -> Checkpoint:
        """The full checkpoint under any adapters."""
        return self if self.base is None else self.base.root

    def own_files(self, patterns: Iterable[str] = ("*",)) -> dict[str, str]:
        """The matching `files`, without the base's."""
        return {
            path: digest
            for pattern in patterns
            for path, digest in self.files.items()
            if fnmatchcase(path, pattern) and not path.startswith("base/")
        }

    def nearest_with(self, patterns: Collection[str]) -> Checkpoint | None:
        """Itself or its nearest base that has such a file, as a tokenizer's or a processor's."""
        return self if self.own_files(patterns) else self.base and self.base.nearest_with(patterns)


def lone_file(checkpoint: Checkpoint) -> InputError:
    return InputError(
        f"{checkpoint.name} is a file. Name the checkpoint's folder instead, or for a classifier's "
        "weights give `classifier.factory` in the spec."
    )


def is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def resolve(name: str, bases: Bases | None = None) -> Checkpoint:
    """Fingerprint a folder, a PEFT adapter, a hub's `name[@revision]` or an MLflow `models:/` URI.

    What is needed is downloaded. A classifier may also be one file.
    """
    return _Resolver(bases).resolve(name)


def resolve_all(names: Mapping[K, str], bases: Bases | None = None) -> dict[K, Checkpoint]:
    """Like `resolve` for each name, but a base that several share is read once."""
    resolver = _Resolver(bases)
    return {key: resolver.resolve(name) for key, name in names.items()}


def weights_entry(folder: Path) -> str | None:
    """The file at which loading starts: the weights themselves, or the index of their shards."""
    if (folder / ADAPTER_CONFIG).is_file():
        return _first_present(folder, ADAPTER_WEIGHTS)
    config = folder / CONFIG
    if config.is_file() and (named := read_json(config).get("transformers_weights")):
        return _inside(config, named)
    return _first_present(folder, FULL_WEIGHTS)


def weight_files(folder: Path) -> list[str]:
    """The files that the folder's own tensors load from; empty if it has none."""
    entry = weights_entry(folder)
    if entry is None:
        return []
    if not entry.endswith(".index.json"):
        return [entry]
    shards = read_json(folder / entry).get("weight_map")
    if not isinstance(shards, dict) or not shards:
        raise InputError(f"{folder / entry} lists no weights. Save the checkpoint again.")
    return sorted({_inside(folder / entry, shard) for shard in shards.values()})


def matching(folder: Path, patterns: Iterable[str]) -> set[str]:
    found = (path for pattern in patterns for path in folder.glob(pattern) if not path.is_dir())
    return {path.relative_to(folder).as_posix() for path in found}


class _Resolver:
    def __init__(self, bases: Bases | None) -> None:
        self._bases = bases or Bases()
        self._downloads: dict[tuple[str, str | None], Path] = {}
        self._hashes: dict[Path, tuple[str, Stamp]] = {}

    def resolve(self, name: str) -> Checkpoint:
        path = Path(os.path.expanduser(name))  # noqa: PTH111, as Path's raises on "~x"
        if path.suffix.lower() in _LONE_FILES and os.path.isfile(path):  # noqa: PTH113
            return self._read_file(name, path.parent.resolve() / path.name)
        return self._read(*self._find(name), dependants=())

    def _read_file(self, name: str, path: Path) -> Checkpoint:
        _refuse_undecodable([name, str(path)])
        own, then = self._hash(path)
        digest, files, stamps = _combine([own]), {path.name: own}, {path.name: then}
        return Checkpoint(
            name, path.parent, files, digest, digest, None, stamps=stamps, is_file=True
        )

    def _find(self, name: str) -> tuple[str, Path]:
        if is_url(name):  # not quoted: it may hold a password
            raise InputError(
                "An endpoint has no files to fingerprint. It can only be the --model of an audit."
            )
        if registered.is_uri(name):
            return registered.download(name)
        if Path(name).expanduser().exists():
            return name, self._locate(name)
        repository, revision = hub.split(name)
        folder = self._locate(repository, revision)
        return f"{repository}@{folder.name}", folder

    def _locate(self, name: str, revision: str | None = None) -> Path:
        path = Path(name).expanduser()
        if name and path.is_dir():
            return path.resolve()
        if path.is_file():
            raise InputError(f"{name} is a file. Name the checkpoint's folder instead.")
        if not hub.could_name(name):
            raise InputError(f"There is no checkpoint folder at '{name}'. Check the path.")
        if (name, revision) not in self._downloads:
            self._downloads[name, revision] = _download(name, revision)
        return self._downloads[name, revision]

    def _read(self, name: str, folder: Path, dependants: tuple[Path, ...]) -> Checkpoint:
        if folder in dependants:
            raise InputError(
                f"The adapter in {folder} is its own base. "
                f"Correct base_model_name_or_path in its {ADAPTER_CONFIG}."
            )
        dependants, under = (*dependants, folder), None
        if logged := mlflow_layout.read(name, folder):
            if saved := logged.adapter:
                under = self._given_base(logged.weights, Path(logged.weights))
                under = under or (logged.source, self._locate(logged.weights, logged.revision))
            saved = saved or self._locate(logged.weights, logged.revision)
            folder = mlflow_layout.join(logged, saved, TOKENIZER_FILES, PROCESSOR_FILES)
        _check_layout(name, folder)
        weights = weight_files(folder)
        base = None
        if (folder / ADAPTER_CONFIG).is_file():
            base = self._read(*(under or self._locate_base(folder)), dependants=dependants)
        # A factory may import packages from its folder.
        code = ["**/*.py"] if base is None and "factory" in read_json(folder / CONFIG) else []
        paths = matching(folder, (*SUPPORT_FILES, *code, weights_entry(folder) or CONFIG))
        paths.update(weights)
        # A hub's folder holds whatever was once fetched into it, and its commit pins the rest.
        loadable = () if folder in self._downloads.values() else matching(folder, _ANY_WEIGHTS)
        listed = sorted(paths.union(p for p in loadable if not p.startswith(_TRAINING_STATE)))
        _refuse_undecodable([name, *(str(folder / path) for path in listed)])
        with ThreadPoolExecutor(_HASHED_AT_ONCE) as pool:
            found = dict(
                zip(listed, pool.map(self._hash, (folder / p for p in listed)), strict=True)
            )
        files = {path: digest for path, (digest, _) in found.items() if path in paths}
        others = {path: digest for path, (digest, _) in found.items() if path not in paths}
        if base is not None:
            others |= {f"base/{path}": digest for path, digest in base.other_weights.items()}
            files |= {f"base/{path}": digest for path, digest in base.files.items()}
            weights += [f"base/{path}" for path in _all_weight_files(base)]
        files = dict(sorted(files.items()))
        return Checkpoint(
            name=name,
            folder=folder,
            files=files,
            digest=_combine(files.values()),
            weights_digest=_combine(files[path] for path in sorted(weights)),
            base=base,
            other_weights=others,
            stamps={path: then for path, (_, then) in found.items()},
        )

    def _locate_base(self, folder: Path) -> tuple[str, Path]:
        path = folder / ADAPTER_CONFIG
        config = read_json(path)
        name, revision = config.get("base_model_name_or_path"), config.get("revision")
        name = name if isinstance(name, str) else ""
        if given := self._given_base(name, *([folder / name, Path(name)] if name else [])):
            return given
        if not name:
            raise InputError(f"{path} names no base model. Name it with --base.")
        if (folder / name).is_dir():
            return name, (folder / name).resolve()
        try:
            return name, self._locate(name, str(revision) if revision else None)
        except InputError as error:
            raise InputError(
                f"Cannot find the base model that base_model_name_or_path in {path} names. "
                f"{error} If it is elsewhere on this machine, name it with --base."
            ) from error

    def _given_base(self, saved: str, *places: Path) -> tuple[str, Path] | None:
        # Path's own methods raise where the place lies in another user's closed home.
        present = next(filter(os.path.isdir, map(os.path.expanduser, places)), None)
        given = self._bases.standing_for(saved, Path(present).resolve() if present else None)
        return None if given is None else self._find(given)

    def _hash(self, path: Path) -> tuple[str, Stamp]:
        then, target = settled_stamp(path), path.resolve()
        if target not in self._hashes:
            self._hashes[target] = hashed(target)
        digest, of_target = self._hashes[target]
        if of_target[4:] != then[4:]:
            raise changed(path)
        return digest, then


def _download(name: str, revision: str | None) -> Path:
    """Fetch pickled weights only from a repository that has no safetensors."""
    entries = (*FULL_WEIGHTS, *ADAPTER_WEIGHTS)
    safe = [entry for entry in entries if "safetensors" in entry]
    folder = hub.download(name, revision, [*SUPPORT_FILES, *safe])
    commit = folder.name
    if weights_entry(folder) is None:
        hub.download(name, commit, entries)
    if absent := [path for path in weight_files(folder) if not (folder / path).is_file()]:
        hub.download(name, commit, absent)
    return folder


def _refuse_undecodable(paths: Iterable[str]) -> None:
    for path in paths:
        if path != path.encode(errors="replace").decode():
            raise InputError(
                f"{path}: a name in this path is not UTF-8, which the loaders of models need. It "
                "may be Latin-1. Rename it."
            )


def _check_layout(name: str, folder: Path) -> None:
    is_adapter = (folder / ADAPTER_CONFIG).is_file()
    if not is_adapter and not (folder / CONFIG).is_file():
        raise InputError(
            f"{name} has neither {CONFIG} nor {ADAPTER_CONFIG}. "
            "Name the folder that save_pretrained wrote."
        )
    if is_adapter and (full := _first_present(folder, FULL_WEIGHTS)):
        # transformers would apply the adapter to these weights and peft to the base that it
        # names, and the weights may have it merged in already: three different models.
        raise InputError(
            f"{name} holds both an adapter ({ADAPTER_CONFIG}) and full weights ({full}), so it is "
            "unclear which model is meant. Put the one to audit in a folder of its own."
        )
    if weights_entry(folder) is None:
        expected = ", ".join(ADAPTER_WEIGHTS if is_adapter else FULL_WEIGHTS)
        raise InputError(f"{name} has no weights. It needs one of: {expected}.")


def _all_weight_files(checkpoint: Checkpoint) -> list[str]:
    inherited = _all_weight_files(checkpoint.base) if checkpoint.base else []
    return checkpoint.weight_names + [f"base/{path}" for path in inherited]


def _first_present(folder: Path, names: Iterable[str]) -> str | None:
    return next((name for name in names if (folder / name).is_file()), None)


def _inside(source: Path, name: object) -> str:
    path = PurePosixPath(str(name))
    if path.is_absolute() or ".." in path.parts:
        raise InputError(f"{source} names weights outside its folder. Save the checkpoint again.")
    return path.as_posix()


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}. Copy the checkpoint again.") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a JSON object. Copy the checkpoint again.")
    return content


def _combine(digests: Iterable[str]) -> str:
    return hashlib.sha256(b"".join(map(bytes.fromhex, digests))).hexdigest()
