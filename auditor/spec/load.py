"""Read a spec with every file that it names, and refuse sets that overlap."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Literal

from auditor.core.errors import InputError
from auditor.core.resources import bundled
from auditor.spec.arrays import read_indices
from auditor.spec.cases import CaseRow, parse_cases
from auditor.spec.classifier import ClassifierSpec
from auditor.spec.decoys import Decoys, read_decoys
from auditor.spec.fields import FieldMap
from auditor.spec.files import parse_yaml, read_bytes
from auditor.spec.images import LIKELY_IMAGE_COLUMNS, ImageSettings
from auditor.spec.labelled import has_labelled_inputs, looks_labelled, read_labelled
from auditor.spec.packs import Pack, read_pack
from auditor.spec.policy import read_policy
from auditor.spec.records import Record
from auditor.spec.sample import sample_of
from auditor.spec.schema import SpecFile
from auditor.spec.sources import Progress, Source, records_of
from auditor.spec.subjects import refuse_contradicted
from auditor.spec.values.marking import as_listed, find_people
from auditor.spec.values.person import Person
from auditor.spec.values.pools import with_pools
from auditor.spec.values.sheet import parse_sheet
from auditor.spec.values.twins import make_twins
from auditor.spec.weights import read_weights

Split = Literal["forget", "holdout", "retain"]
SPLITS: tuple[Split, ...] = ("forget", "holdout", "retain")


@dataclass(frozen=True)
class RecordSet:
    path: Path
    records: tuple[Record, ...] = field(repr=False)
    sha256: bytes = field(repr=False)
    """Guessable for a short file, so it is keyed before it is shown."""
    notes: tuple[str, ...] = ()
    """What was assumed in reading, for the user to check."""
    count: int | None = None
    """How many records the source holds, where `records` is a sample of them."""
    subjects: int | None = None
    """How many subjects it declares, likewise."""
    people: tuple[Person, ...] = field(default=(), repr=False)
    """The same records by subject, with their values. A classifier's have none."""
    left_out: dict[int, int] = field(default_factory=dict)
    """For each person by their place: how many values the spec's `values` does not list."""
    values_sha256: bytes | None = field(default=None, repr=False)
    unused: tuple[str, ...] = ()
    """The headings of filled columns that were not read."""
    selected: frozenset[int] = frozenset()
    """The rows that a classifier's `select.indices` names."""


@dataclass(frozen=True)
class Spec:
    path: Path
    digest: str
    file: SpecFile
    sets: dict[Split, RecordSet]
    packs: tuple[Pack, ...]
    decoys: Decoys = field(repr=False)
    uqs_weights: tuple[float, ...] | None = None
    alarm_share: float = 1.0
    """How much of the false-alarm budget this audit may spend: a ledger's re-tests share one."""
    further: dict[str, RecordSet] = field(default_factory=dict)
    """A classifier's `trigger` and `downstream` sets."""
    cases: tuple[CaseRow, ...] = field(default=(), repr=False)
    cases_sha256: bytes | None = field(default=None, repr=False)
    notes: tuple[str, ...] = ()
    """What was assumed in reading the cases, for the user to check."""

    @property
    def is_labelled(self) -> bool:
        return self.file.classifier is not None

    def checkpoint(self, role: str) -> str | None:
        """A folder beside the spec if there is one; otherwise the name may be a hub's."""
        name: str | None = getattr(self.file, role)
        if name is None:
            return None
        folder = beside(self.path, name)
        return str(folder) if folder.exists() or name.startswith(".") else name


def load_spec(
    path: Path,
    *,
    policy: Path | None = None,
    content: bytes | None = None,
    progress: Progress | None = None,
) -> Spec:
    """A `policy` file takes the place of the spec's own policy, and `content` of the file's.

    `progress` is told how many bytes of the retained records have been read, and of how many.
    """
    raw = read_bytes(path) if content is None else content
    file = parse_yaml(raw, path, SpecFile)
    if policy is not None:
        file = file.model_copy(update={"policy": read_policy(policy)})
    forget = beside(path, file.forget)
    if looks_labelled(forget):
        file = _for_labels(file)
    try:
        sets = _read_sets(path, file, progress)
    except InputError:
        if file.classifier or not has_labelled_inputs(forget, file):
            raise
        sets = _read_sets(path, file := _for_labels(file))
    packs = [read_pack(pack, pack.name) for pack in sorted(bundled("probes").glob("*.yaml"))]
    packs += [read_pack(beside(path, name), str(beside(path, name))) for name in file.probes]
    decoys = read_decoys(beside(path, file.decoys)) if file.decoys else {}
    if not file.classifier:
        sets = _with_decoys(_with_values(path, file, sets), path, file, decoys)
    weights = read_weights(beside(path, file.uqs_weights)) if file.uqs_weights else None
    digest, further = hashlib.sha256(raw).hexdigest(), _read_further(path, file, sets)
    spec = Spec(path, digest, file, sets, tuple(packs), decoys, weights, further=further)
    return _with_cases(spec, beside(path, file.cases)) if file.cases else spec


def _with_cases(spec: Spec, path: Path) -> Spec:
    cases, notes = parse_cases(raw := read_bytes(path), path)
    digest = hashlib.sha256(raw).digest()
    return replace(spec, cases=tuple(cases), cases_sha256=digest, notes=tuple(notes))


def as_labelled(spec: Spec) -> Spec:
    """Texts with labels are read as plain texts, until the checkpoints prove to be classifiers."""
    if spec.is_labelled:
        return spec
    file = _for_labels(spec.file)
    return replace(spec, file=file, sets=_read_sets(spec.path, file))


def with_fields(spec: Spec, fields: FieldMap) -> Spec:
    """Read its records again, from other columns."""
    path, file = spec.path, spec.file.model_copy(update={"fields": fields})
    sets = _with_decoys(_with_values(path, file, _read_sets(path, file)), path, file, spec.decoys)
    return replace(spec, file=file, sets=sets)


def read_examples(path: Path, file: SpecFile, split: str) -> RecordSet:
    notes: list[str] = []
    return RecordSet(path, *read_labelled(path, file, split, notes), tuple(notes))


def _with_indices(found: RecordSet, path: Path) -> RecordSet:
    """They say what had to go, so the digest covers them."""
    notes = list(found.notes)
    places = read_indices(path, len(found.records), notes)
    digest = hashlib.sha256(found.sha256 + repr(places).encode()).digest()
    selected = frozenset(place + 1 for place in places)
    return replace(found, sha256=digest, selected=selected, notes=tuple(notes))


def _for_labels(file: SpecFile) -> SpecFile:
    return file.model_copy(update={"classifier": file.classifier or ClassifierSpec()})


def _read_sets(
    path: Path, file: SpecFile, progress: Progress | None = None
) -> dict[Split, RecordSet]:
    if file.classifier and (file.image_folder or file.exif_rotation is not None):
        raise InputError(
            f"{path}: `image_folder` and `exif_rotation` are not for a classifier. Leave them out."
        )
    sets: dict[Split, RecordSet] = {}
    for split in SPLITS:
        if (name := getattr(file, split)) is None:
            continue
        if file.classifier:
            sets[split] = read_examples(beside(path, name), file, split)
            if split == "forget" and (select := file.classifier.select) and select.indices:
                sets[split] = _with_indices(sets[split], beside(path, select.indices))
        elif split == "retain":
            others = [record for found in sets.values() for record in found.records]
            sets[split] = _read_retained(_source(path, file, split), file, others, progress)
        else:
            sets[split] = _read_set(_source(path, file, split), file.rows_per_subject)
    for first, second in combinations(sets.values(), 2) if file.classifier else ():
        _refuse_overlap(first, second)
    return sets


def _with_values(
    path: Path, file: SpecFile, read: dict[Split, RecordSet]
) -> dict[Split, RecordSet]:
    for split in read.keys() - {"retain"}:
        refuse_contradicted(read[split].records, file.rows_per_subject)
    found = find_people([own.records for own in read.values()], file.rows_per_subject)
    sets = {s: replace(read[s], people=tuple(own)) for s, own in zip(read, found, strict=True)}
    for first, second in combinations(sets.values(), 2):
        _refuse_overlap(first, second)
    if file.values is not None:
        sheet, forget = beside(path, file.values), sets["forget"]
        marked = as_listed(forget.people, parse_sheet(raw := read_bytes(sheet), sheet))
        sets["forget"] = replace(
            forget,
            people=tuple(marked.people),
            left_out=marked.left_out,
            notes=forget.notes + marked.notes,
            values_sha256=hashlib.sha256(raw).digest(),
        )
    return sets


def _with_decoys(
    sets: dict[Split, RecordSet], path: Path, file: SpecFile, decoys: Decoys
) -> dict[Split, RecordSet]:
    """Twins are made anew each time, so that they follow every correction of the values."""
    retained = sets["retain"].people if "retain" in sets else ()
    tested: list[Split] = [split for split in sets if split != "retain"]
    people = [person for split in tested for person in sets[split].people]
    pooled = iter(with_pools(people, retained, decoys, seed=file.seed))
    made = {s: replace(sets[s], people=tuple(next(pooled) for _ in sets[s].people)) for s in tested}
    if file.twins:
        forget = made["forget"]
        names = [person.name for person in (*people, *retained) if person.name]
        twins = tuple(make_twins(forget.people, names, file.twins, seed=file.seed))
        records = tuple(record for twin in twins for record in twin.records)
        digest = hashlib.sha256(f"twins {file.twins} {file.seed}".encode() + forget.sha256).digest()
        made["holdout"] = RecordSet(path, records, digest, people=twins)
    return {split: own for split in SPLITS if (own := made.get(split) or sets.get(split))}


def _read_further(path: Path, file: SpecFile, sets: dict[Split, RecordSet]) -> dict[str, RecordSet]:
    own = file.classifier or ClassifierSpec()
    names = {"trigger": own.trigger.inputs if own.trigger else None, "downstream": own.downstream}
    further = {use: read_examples(beside(path, n), file, use) for use, n in names.items() if n}
    for split, found in sets.items():
        if "trigger" in further and split != "holdout":
            _refuse_overlap(found, further["trigger"])
    return further


def beside(spec: Path, name: str) -> Path:
    return spec.parent / os.path.expanduser(name)  # noqa: PTH111, as Path's raises on "~$x.csv"


def _source(spec: Path, file: SpecFile, split: Split) -> Source:
    folder = beside(spec, file.image_folder) if file.image_folder else None
    return Source.of(
        [beside(spec, getattr(file, split))],
        fields=file.fields,
        template=file.prompt_template,
        images=ImageSettings(folder, upright=file.exif_rotation is not False),
        split=split,
    )


def _read_set(source: Source, rows_per_subject: int | None) -> RecordSet:
    records = records_of(source, list(source.entries()))
    if records[0].subject is None and rows_per_subject and len(records) % rows_per_subject:
        raise InputError(
            f"{source.path}: its {len(records)} records do not divide into subjects of "
            f"{rows_per_subject} rows. Correct `rows_per_subject`, or add a `subject` field."
        )
    return _as_set(source, records)


def _read_retained(
    source: Source, file: SpecFile, others: list[Record], progress: Progress | None
) -> RecordSet:
    sample = sample_of(source, others, seed=file.seed, progress=progress)
    records = records_of(source, sample.entries, renumber=sample.count is None)
    return replace(_as_set(source, records), count=sample.count, subjects=sample.subjects)


def _as_set(source: Source, records: tuple[Record, ...]) -> RecordSet:
    images = "".join(p.digest for record in records for p in (record.image, record.mask) if p)
    digest = source.digest_with(images.encode())
    return RecordSet(source.path, records, digest, tuple(source.notes), unused=source.unused)


def _is_one_subject(first: Record, second: Record) -> bool:
    return first.subject is not None and first.subject == second.subject


def _refuse_overlap(first: RecordSet, second: RecordSet) -> None:
    """Different people may well exchange the same pleasantry, which holds no value."""

    def marked(found: RecordSet) -> list[Record]:
        records = [record for person in found.people for record in person.records]
        return sorted(records, key=lambda record: record.row) or list(found.records)

    rows = {record.content: record for record in marked(first)}
    shared = [
        (same.place, record.place)
        for record in marked(second)
        if (same := rows.get(record.content))
        and (not first.people or same.values or record.values or _is_one_subject(same, record))
    ]
    if shared:
        listed = "; ".join(f"{a} and {b}" for a, b in shared[:5])
        more = f"; and {len(shared) - 5} more" if len(shared) > 5 else ""
        images = "".join(
            f" If their images differ, say `fields: {{image: {column}}}` in the spec."
            for column in LIKELY_IMAGE_COLUMNS
            if column in first.unused
        )
        raise InputError(
            f"{first.path} and {second.path} hold the same record ({listed}{more}). "
            f"Keep each record in one file only.{images}"
        )
