"""Find the people whom `--subject` names. From here on they are rows, and errors count them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from auditor.core.errors import InputError
from auditor.core.matching import mentions, words
from auditor.spec.cases import is_telling
from auditor.spec.load import Spec
from auditor.spec.subjects import group, name_each

_ROW = re.compile(r"row:\s*([0-9]{1,9})", re.IGNORECASE)


def first_rows(spec: Spec, given: Sequence[str]) -> list[int]:
    """The first forget row of each person who is named, once each and in order."""
    if not given:
        return []
    forget = spec.sets["forget"]
    groups = group(forget.records, spec.file.rows_per_subject)
    names = [
        {words(name) for name in (records[0].subject, inferred) if name}
        for records, inferred in zip(groups, name_each(groups), strict=True)
    ]
    found = set()
    for number, name in enumerate(given, start=1):
        if row := _ROW.fullmatch(name.strip()):
            matches = [g for g in groups if any(record.row == int(row[1]) for record in g)]
        else:
            matches = [g for g, own in zip(groups, names, strict=True) if words(name) in own]
        if len(matches) != 1:
            raise InputError(
                f"--subject number {number} matches {len(matches) or 'no'} subjects in "
                f"{forget.path}. Give the whole name or id as it stands there, or row:N for one of "
                f"the person's rows, from 1 to {len(forget.records)}."
            )
        found.add(matches[0][0].row)
    return sorted(found)


def by_name(given: Sequence[str]) -> dict[str, str]:
    """Where each name or id among `--subject` was given."""
    named = enumerate(given, start=1)
    return {name: f"--subject number {n}" for n, name in named if not _ROW.fullmatch(name.strip())}


def refuse_shown_names(spec: Spec, places: Mapping[str, str], arguments: Iterable[object]) -> None:
    """A report repeats its paths and the request's details, and cannot be redacted afterwards.

    `places` says where each name was given.
    """
    shown = [spec.path, *arguments, *_values(spec.file.model_dump(exclude={"prompt_template"}))]
    shown += [case.reference for case in spec.cases]
    for name, place in places.items():
        if is_telling(name) and any(mentions(str(text), name) for text in shown if text):
            raise InputError(
                f"The name in {place} is also in a path or in the spec, which the "
                "signed report would show. Use the request's reference there instead."
            )


def _values(found: object) -> list[str]:
    if isinstance(found, dict):
        found = list(found.values())
    if isinstance(found, list):
        return [text for part in found for text in _values(part)]
    return [found] if isinstance(found, str) else []
