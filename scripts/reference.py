"""An MkDocs hook that writes the reference for commands, keys and checks from the code.

A page asks for a part with a line that starts `> Generated: NAME.`, whose rest tells a reader on a
git host where else to look. A missing description is a warning, which fails a strict build.
"""

from __future__ import annotations

import inspect
import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from auditor.checks.classifier import records, whole_class
from auditor.checks.classifier.catalogue import TRIGGER
from auditor.checks.language.catalogue import checks_at
from auditor.checks.vision.paths import IMAGE_CHECKS
from auditor.cli.main import app
from auditor.core.check import Check
from auditor.report.schema import Report
from auditor.spec.packs import Wording
from auditor.spec.policy import PolicyFile, PolicySpec
from auditor.spec.schema import SpecFile

log = logging.getLogger("mkdocs.hooks.reference")
Model = type[BaseModel]
_MARKER = re.compile(r"^> Generated: (\w+)\..*$", re.MULTILINE)


def on_page_markdown(markdown: str, **_: Any) -> str:
    return _MARKER.sub(lambda marker: "\n\n".join(PARTS[marker[1]]()), markdown)


def commands(command: Any, name: str) -> Iterator[str]:
    context = typer.Context(command, info_name=name)
    about, _, laid_out = inspect.cleandoc(command.help or "").partition("\b")
    yield f"## {name}"
    yield _described(about, name)
    usage = " ".join([name, *command.collect_usage_pieces(context)])
    yield f"```text\n{usage}\n{laid_out}".rstrip() + "\n```"
    if command.params:
        yield _table(("Option", "Meaning"), (_option(p, context) for p in command.params))
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")


def _option(parameter: Any, context: typer.Context) -> tuple[str, str]:
    _described(parameter.help, f"{context.info_name} {parameter.opts[0]}")
    usage, meaning = parameter.get_help_record(context)
    return f"`{usage}`", re.sub(r"(?<![\w`])--[a-z-]+", r"`\g<0>`", meaning)


def user_keys(model: Model, path: str = "") -> Iterator[str]:
    """The keys of a file that users write, and a section for each key that has keys of its own."""
    fields = model.model_fields
    rows = [
        (f"`{key}`", _meaning(field, f"{path}{key}"), _default(field))
        for key, field in fields.items()
    ]
    yield _table(("Key", "Meaning", "Default"), rows)
    for key, field in fields.items():
        for inner in _models_in(field.annotation):
            if inner is not PolicySpec:  # it has a part of its own
                yield f"### {path}{key}"
                yield from user_keys(inner, f"{path}{key}.")


def _meaning(field: FieldInfo, name: str) -> str:
    own = field.description or next((m.__doc__ for m in _models_in(field.annotation)), None)
    return f"{_described(own, name)} {_choices(field.annotation)}"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "Required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, BaseModel) or value in (None, (), [], {}):
        return ""
    if isinstance(value, tuple):
        return ", ".join(f"`{item}`" for item in value)
    return f"`{json.dumps(to_jsonable_python(value), ensure_ascii=False)}`"


def report_keys() -> Iterator[str]:
    """Each part stands once, however many keys hold one. Its docstring may speak for its keys."""
    parts: list[Model] = [Report]
    for part in parts:
        if part is not Report:
            yield f"### {part.__name__}"
            yield _described(part.__doc__, part.__name__)
        rows = []
        for key, field in part.model_fields.items():
            inner = _models_in(field.annotation)
            parts.extend(model for model in inner if model not in parts)
            meaning = field.description or (inner[0].__doc__ if inner else "")
            if part is Report:
                _described(meaning, key)
            rows.append((f"`{key}`", _type(field.annotation), meaning or ""))
        yield _table(("Key", "Holds", "Meaning"), rows)


def _type(hint: Any) -> str:
    origin, inner = get_origin(hint), get_args(hint)
    if origin is Literal:
        return ", ".join(f"`{value}`" for value in inner)
    if origin in (list, tuple):
        return f"list of {_type(inner[0])}"
    if origin is dict:
        return f"{_type(inner[1])}, by {'name' if not _choices(inner[0]) else _type(inner[0])}"
    if inner:  # a union, or a type with notes on it
        return " or ".join(_type(own) for own in inner if isinstance(own, type) or get_origin(own))
    if _models_in(hint):
        return f"[{hint.__name__}](#{hint.__name__.lower()})"
    words = {str: "text", int: "integer", float: "number", bool: "boolean", type(None): "null"}
    return words.get(hint, hint.__name__)


def _choices(hint: Any) -> str:
    if get_origin(hint) is Literal:
        return f"Values: {_type(hint)}."
    return "".join(map(_choices, get_args(hint)))


def _models_in(hint: Any) -> list[Model]:
    if isinstance(hint, type) and issubclass(hint, BaseModel):
        return [hint]
    return [model for inner in get_args(hint) for model in _models_in(inner)]


def checks() -> Iterator[str]:
    suites: dict[str, tuple[Sequence[Check], Sequence[str]]] = {
        "Language models": (checks_at("thorough"), ()),
        "With images": (IMAGE_CHECKS, ()),
        "Classifiers: some records": ((*records.CHECKS, TRIGGER), records.DECIDING),
        "Classifiers: a whole class": (whole_class.CHECKS, whole_class.DECIDING),
    }
    for title, (listed, deciding) in suites.items():
        yield f"## {title}"
        rows = [
            (
                f"`{check.name}`",
                check.family + " (decides)" * (check.name in deciding),
                check.depth,
                f"**{check.title}.** {_described(check.description, check.name)}",
            )
            for check in listed
        ]
        yield _table(("Name", "Family", "Depth", "What it tests"), rows)


def _described(text: str | None, name: str) -> str:
    if not text:
        log.warning("%s has no description. Give it a help text or a docstring.", name)
    return inspect.cleandoc(text or "")


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _cell(text: str) -> str:
    """Outside code spans, a help text's `|`, `<`, `*` and `\\` must not be read as markup."""
    pieces = re.split(r"(`[^`]*`|\*\*[^*]+\*\*)", " ".join(text.split()))
    pieces[::2] = [re.sub(r"[|*\\]", r"\\\g<0>", own).replace("<", "&lt;") for own in pieces[::2]]
    return "".join(pieces)


PARTS: dict[str, Callable[[], Iterator[str]]] = {
    "commands": lambda: commands(typer.main.get_command(app), "audit"),
    "spec": lambda: user_keys(SpecFile),
    "policy": lambda: user_keys(PolicyFile),
    "probes": lambda: user_keys(Wording),
    "report": report_keys,
    "checks": checks,
}
