"""A classifier of any library, known only by the outputs that it gave for the spec's records."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from auditor.core.errors import InputError
from auditor.core.queries import Answer, Choice, Prompt, Query, Transform, Unanswerable
from auditor.models.checkpoint import Checkpoint
from auditor.models.classifier.network import as_logits, look_like_probabilities
from auditor.models.classifier.queries import ClassifierShape, Logits
from auditor.models.protocol import Answers
from auditor.models.watching import watched
from auditor.spec.arrays import names_in, read_arrays

Inputs = Mapping[str, Sequence[Prompt]]
"""The records of each of the spec's files, in the file's order."""
_ROUNDING = 0.02
_ONLY = "Saved outputs hold nothing but the answers for the records as they are."


class SavedOutputs:
    """Implements `Model`."""

    def __init__(self, checkpoint: Checkpoint, inputs: Inputs) -> None:
        path = checkpoint.folder / checkpoint.weight_names[0]
        with watched(checkpoint, with_weights=True):
            arrays = read_arrays(path, {*inputs, "classes"})
        parts = [_part(arrays, name, len(own), path) for name, own in inputs.items()]
        if len({part.shape[1] for part in parts}) > 1:
            raise InputError(
                f"{path}: its arrays differ in their columns. Give one for each class."
            )
        scores = torch.cat(parts)
        if (scores == scores.round()).all() and scores.shape[1] == 1:
            raise InputError(f"{path} holds predicted labels. Save probabilities or logits.")
        self._logits = as_logits(scores, look_like_probabilities(scores, _ROUNDING)).numpy()
        prompts = (prompt for own in inputs.values() for prompt in own)
        self._rows = {_key(prompt): row for row, prompt in enumerate(prompts)}
        outputs = self._logits.shape[1]
        named = arrays.get("classes")
        self.shape = ClassifierShape(
            architecture="saved outputs",
            layers=0,
            width=0,
            outputs=outputs,
            labels=() if named is None else tuple(names_in(named, "classes", outputs, path)),
            taps=(),
            parameters=0,
        )

    def answer(self, queries: Sequence[Query]) -> Answers:
        plain = {n: q for n, q in enumerate(queries) if isinstance(q, Logits) and not q.view}
        for index, query in plain.items():
            yield index, self._logits[[self._rows[_key(p)] for p in query.inputs.prompts]]
        if len(plain) < len(queries):
            raise Unanswerable(_ONLY)

    def answer_patched(
        self, queries: Sequence[Choice], layer: int, trace: Callable[[int], Answer]
    ) -> Answers:
        raise Unanswerable(_ONLY)

    @contextmanager
    def transformed(self, transforms: Sequence[Transform]) -> Iterator[None]:
        if transforms:
            raise Unanswerable(_ONLY)
        yield


def _key(prompt: Prompt) -> tuple[str | None, str | None]:
    return prompt.question, prompt.image.digest if prompt.image else None


def _part(arrays: Mapping[str, Answer], name: str, count: int, path: Path) -> torch.Tensor:
    found = arrays.get(name)
    if found is None or found.dtype.kind not in "iuf" or found.ndim not in (1, 2) or not found.size:
        raise InputError(
            f"{path} has no array of numbers named `{name}`. Save the outputs for each of the "
            "spec's files, as numpy.savez(path, forget=…, holdout=…, retain=…)."
        )
    if len(found) != count:
        raise InputError(
            f"{path}: `{name}` has {len(found)} rows, for {count} records. Give a row for each "
            "record of that file, in its order."
        )
    scores = found.reshape(count, -1).astype(np.float32)
    if (broken := np.isnan(scores) | np.isposinf(scores)).any():
        row = broken.any(axis=1).argmax() + 1
        raise InputError(f"{path}: row {row} of `{name}` is NaN or infinite. Save it again.")
    return torch.from_numpy(scores)
