"""From the training data and a request to a folder that `audit --spec` can read."""

from __future__ import annotations

import json
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from auditor.commands.init import gaps
from auditor.commands.init.facts import are_facts, gather_decoys, invent_holdout, with_fact
from auditor.commands.init.folder import Embedded, json_lines, refuse_existing, staged, write_folder
from auditor.commands.init.groups import apart_from, records_in
from auditor.commands.init.request import Groups, InitOptions, sort_people
from auditor.commands.init.spec_text import (
    CASES,
    DECOYS,
    IMAGES,
    ROLES,
    SPEC,
    VALUES,
    check_settings,
    from_spec,
    spec_text,
)
from auditor.commands.init.summary import Summary, size_of
from auditor.core.errors import InputError
from auditor.report.formats import count as counted
from auditor.report.formats import day
from auditor.spec.cases import cases_bytes, refuse_telling_references
from auditor.spec.sources import write_without
from auditor.spec.values.person import Person
from auditor.spec.values.sheet import parse_sheet, sheet_bytes

if TYPE_CHECKING:
    from auditor.engine.local import Progress

FEWEST_TWINS = 9


@dataclass(repr=False)
class _Folder:
    """The request's files, the spec's keys, and what to tell the user of them."""

    out: Path
    keys: dict[str, object]
    files: dict[str, bytes] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    images: Embedded = field(default_factory=Embedded)

    @property
    def names(self) -> list[str]:
        return [*self.files, *[IMAGES] * bool(self.images.digests)]

    def add(self, key: str, name: str, content: bytes, holds: str) -> None:
        self.keys[key], self.files[name] = name, content
        self.lines.append(f"{self.out / name}: {holds}")

    def add_people(self, split: str, people: Sequence[Person], remark: str = "") -> None:
        if people:
            content = b"".join(json_lines(map(with_fact, records_in(people)), self.images))
            self.add(split, f"{split}.jsonl", content, size_of(people) + remark)

    def write(self) -> None:
        spec = spec_text(self.keys, self.names).encode()
        write_folder(self.out, self.files | {SPEC: spec}, self.images)


def prepare(
    options: InitOptions,
    out: Path,
    *,
    settings: Mapping[str, str],
    seed: int,
    request: Mapping[str, str] | None = None,
    progress: Progress | None = None,
) -> Summary:
    """`settings` are keys for the spec: the checkpoints and the prompt template. Those in
    `request` go under the key of that name.
    """
    refuse_existing(out, [SPEC, VALUES])
    check_settings(settings)
    _check_remaining(options, out)
    groups = _kept_apart(sort_people(options, seed=seed, progress=progress))
    forget = list(groups.forget.values())
    keys = {key: from_spec(v, out) if key in ROLES else v for key, v in settings.items()}
    folder = _Folder(out, {"version": 1, **keys} | ({"request": dict(request)} if request else {}))
    folder.add_people("forget", forget)
    folder.add_people("retain", groups.retain)
    folder.add_people("holdout", groups.holdout)
    sheet = sheet_bytes(forget)
    folder.add("values", VALUES, sheet, "; ".join(_tally(sheet, forget)))
    _add_cases(folder, groups)
    if groups.holdout and groups.holdout_is_random:
        folder.keys["holdout_is_random"] = True
    missing = list(gaps.value_gaps(groups))
    if are_facts(forget):
        missing += _add_facts(folder, groups, seed)
    elif not groups.holdout:
        folder.keys["twins"] = max(FEWEST_TWINS, len(forget))
    has_stand_ins = bool(folder.keys.keys() & {"twins", "holdout_is_invented"})
    missing += gaps.people_gaps(groups, has_stand_ins=has_stand_ins)
    missing += [*gaps.image_gaps(groups), *gaps.case_gaps(groups)]
    _write(folder, groups, options.remaining)
    flags = "".join(f" --{role} {role.upper()}" for role in ROLES if role not in settings)
    return Summary(
        written=[str(out / SPEC), *folder.lines, *folder.images.lines(out)],
        notes=[*groups.notes, *gaps.known_notes(forget)],
        gaps=[*missing, *gaps.checkpoint_gaps(settings)],
        next_step=f"Check {out / VALUES}: the audit tests the values that it lists, so correct, "
        "add and delete rows. Then",
        command=f"audit --spec {shlex.quote(str(out / SPEC))}{flags} --out audit-report "
        "--evidence leaks.html",
    )


def _check_remaining(options: InitOptions, out: Path) -> None:
    if options.remaining is None:
        return
    if out.resolve().is_relative_to(options.remaining.resolve()):
        raise InputError("--out is within --write-remaining. Give one of them another folder.")
    refuse_existing(
        options.remaining, [path.resolve().name for path in options.data], "--write-remaining"
    )


def _kept_apart(groups: Groups) -> Groups:
    """No record that holds a value may stand in two sets."""
    forget = list(groups.forget.values())
    strict = are_facts(forget)
    telling = [r for r in records_in(forget) if r.values or strict]
    retain = apart_from(groups.retain, telling, strict=strict)
    holdout = apart_from(groups.holdout, records_in([*forget, *retain]), strict=strict)
    return replace(groups, retain=retain, holdout=holdout)


def _add_cases(folder: _Folder, groups: Groups) -> None:
    """Each names its person as the forget file does, however the officer's list named them."""
    if not (filed := {one.case: one for one in groups.forget if one.case}):
        return
    refuse_telling_references({case: groups.forget[one] for case, one in filed.items()})
    content = cases_bytes(replace(case, subject=one.subject) for case, one in filed.items())
    first_due = day(min(case.due for case in filed))
    folder.add("cases", CASES, content, f"{counted(len(filed), 'case')}; first due {first_due}")


def _add_facts(folder: _Folder, groups: Groups, seed: int) -> list[str]:
    """Returns what is missing."""
    forget, others = list(groups.forget.values()), groups.retain + groups.holdout
    decoys = gather_decoys(forget, others, seed=seed)
    if not groups.holdout and (invented := invent_holdout(forget, others, decoys, seed=seed)):
        invented = apart_from(invented, records_in(forget + others), strict=False)
        folder.add_people("holdout", invented, " (invented)")
        folder.keys |= {"holdout_is_invented": True} if invented else {}
    named = {attribute: found for attribute, found in decoys.items() if found}
    text = json.dumps({"version": 1, "decoys": named}, indent=1, ensure_ascii=False)
    total = counted(sum(map(len, named.values())), "decoy")
    holds = f"{total} for {counted(len(named), 'attribute')}"
    folder.add("decoys", DECOYS, f"{text}\n".encode(), holds)
    return list(gaps.fact_gaps(groups, decoys))


def _tally(sheet: bytes, forget: Sequence[Person]) -> Iterator[str]:
    has_values = any(record.values for record in records_in(forget))
    values = parse_sheet(sheet, Path(VALUES)) if has_values else []
    sources = Counter(value.source for value in values)
    how = ", ".join(f"{count} {source}" for source, count in sources.most_common())
    yield counted(len(values), "value") + (f" ({how})" if how else "")
    if attributes := Counter(value.attribute for value in values):
        yield ", ".join(f"`{name}` {count}" for name, count in attributes.most_common())


def _write(folder: _Folder, groups: Groups, remaining: Path | None) -> None:
    """Both folders, or neither."""
    if remaining is None:
        folder.write()
        return
    refuse_existing(folder.out, folder.names)
    groups.data.announce("Writing the remaining data")
    with staged(remaining, "--write-remaining") as staging:
        write_without(groups.data.source, groups.dropped, staging)
        refuse_existing(remaining, [path.name for path in staging.iterdir()], "--write-remaining")
        folder.write()
    rows = counted(len(groups.dropped), "row")
    folder.lines.append(f"{remaining}: the training data without {rows}, for a retrain")
