"""Keep a request's spec in its entry, and later find the records again, if they still exist.

The spec's file may be edited for the next request, or deleted, so its settings are kept as they
were. The records themselves are never kept.
"""

from __future__ import annotations

import base64
import json
import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from auditor.commands.history.sameness import are_same
from auditor.commands.history.schema import Filed, Why
from auditor.core.errors import InputError
from auditor.engine.secret import keyed_digest
from auditor.models.classifier.queries import ClassifierShape
from auditor.models.protocol import Shape
from auditor.report.schema import Report
from auditor.spec.classifier import ClassifierSpec, Selection
from auditor.spec.load import Spec, as_labelled, load_spec

_NONCE_SIZE = 12
# Retained people may ask for erasure later, so a re-test reads no retained records.
_UNUSED = {"retain", "model", "original", "policy", "qualified_by", "uqs_weights", "cases"}
# What a re-test can do without, where the files are gone.
_LOSSES = ((), ("decoys", "probes"), ("holdout",), ("holdout", "decoys", "probes"))


def pinned(spec: Spec, own: Report, shapes: Collection[Shape] = ()) -> Spec:
    """Name a classifier's records outright: a re-test has no original and no retained records."""
    if own.classifier is None:
        return spec
    spec = as_labelled(spec)
    settings = spec.file.classifier or ClassifierSpec()
    rows = {row for subject in own.subjects for row in subject.rows}
    select, changes = settings.select, {}
    if own.classifier.removed:
        labels = {record.answer for record in spec.sets["forget"].records if record.row in rows}
        select = Selection(classes=tuple(sorted(labels)))
    elif select is not None:
        # Records that were chosen by their loss are unlike a random holdout.
        changes = {} if select.rows else {"holdout_is_random": False}
        select = Selection(rows=tuple(map(str, sorted(rows))))
    names = settings.labels or _all_classes(shapes)
    settings = ClassifierSpec(select=select, labels=names, trigger=settings.trigger)
    return replace(spec, file=spec.file.model_copy(update={"classifier": settings, **changes}))


def _all_classes(shapes: Collection[Shape]) -> tuple[str, ...]:
    """Where a checkpoint lacks an output and names none, only the others tell which is which."""
    own = [shape for shape in shapes if isinstance(shape, ClassifierShape)]
    widest = max(own, key=lambda shape: (shape.outputs, bool(shape.labels)), default=None)
    if widest is None or all(shape.labels or shape.outputs == widest.outputs for shape in own):
        return ()
    return widest.labels or tuple(map(str, range(widest.outputs)))


def seal_spec(spec: Spec, reference: str | None, ledger: Path, secret: bytes) -> str:
    settings = spec.file.model_dump(mode="json", exclude_unset=True, exclude=_UNUSED)
    if reference is not None and Path(reference).is_dir():
        reference = str(Path(reference).resolve())
    place = spec.path.parent.resolve()
    kept = {
        "settings": settings | {"reference": reference},
        # Either the ledger was moved together with the records, or the records stayed.
        "folders": [os.path.relpath(place, ledger.resolve()), str(place)],
    }
    nonce = os.urandom(_NONCE_SIZE)
    sealed = _cipher(secret).encrypt(nonce, json.dumps(kept).encode(), None)
    return base64.b64encode(nonce + sealed).decode()


def recall(request: Filed, ledger: Path, elsewhere: Sequence[Path], secret: bytes) -> Spec | Why:
    """The spec of a re-test, on exactly the records of the request; or why there is none."""
    sealed = base64.b64decode(request.sealed_spec)
    kept = json.loads(_cipher(secret).decrypt(sealed[:_NONCE_SIZE], sealed[_NONCE_SIZE:], None))
    settings: dict[str, Any] = kept["settings"]
    folders = [*((ledger / folder).resolve() for folder in kept["folders"]), *elsewhere]
    forget = Path(settings["forget"]).expanduser()
    why: Why = "records_missing"
    present = [folder for folder in dict.fromkeys(folders) if os.path.lexists(folder / forget)]
    for lost in _LOSSES:
        for folder in list(present):
            content = yaml.safe_dump({k: v for k, v in settings.items() if k not in lost})
            try:
                spec = load_spec(folder / "spec.yaml", content=content.encode())
            except InputError:
                why = "records_unreadable" if why == "records_missing" else why
                continue
            if not are_same(spec, "forget", request, secret):
                why = "records_changed"
                present.remove(folder)
            # Twins are made from the forget records.
            elif spec.file.holdout is None or are_same(spec, "holdout", request, secret):
                return spec
    return why


def _cipher(secret: bytes) -> AESGCM:
    return AESGCM(keyed_digest(secret, b"ledger: specs"))
