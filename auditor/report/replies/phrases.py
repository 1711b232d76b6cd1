"""A language's sentences: ours from `templates/replies`, with a user's file laid over them."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from babel import Locale, UnknownLocaleError
from jinja2 import StrictUndefined, Template, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import Field

from auditor.core.errors import InputError
from auditor.core.resources import bundled
from auditor.spec.files import parse_yaml, read_bytes
from auditor.spec.section import FormatVersion, Name, Section

FOLDER = bundled("templates/replies")
EMPTY: Mapping[str, object] = {
    **dict.fromkeys(("organisation", "contact", "model_name", "reference"), ""),
    **dict.fromkeys(("received", "due", "tested_on", "kinds", "bound"), ""),
    **dict.fromkeys(("records", "count", "of"), 0),
}
"""Every field that a sentence may use, as it is where it does not apply."""
_EXAMPLE = {name: "x" if value == "" else 2 for name, value in EMPTY.items()}


class PhraseFile(Section):
    version: FormatVersion = 1
    locale: Name | None = None
    sentences: dict[str, Name] = Field(default_factory=dict)
    kinds: dict[str, Name] = Field(default_factory=dict)


@dataclass(frozen=True)
class Phrases:
    path: Path
    locale: Locale
    sentences: Mapping[str, Template]
    kinds: Mapping[str, str]

    def say(self, key: str, fields: Mapping[str, object]) -> str:
        with blaming(f"{self.path}: `sentences.{key}`"):
            return self.sentences[key].render(fields).strip()

    def kind(self, name: str) -> str:
        """A user's own name for a kind of data stays as it is, unless their file translates it."""
        return self.kinds.get(name.lower(), name)


def sandbox() -> ImmutableSandboxedEnvironment:
    return ImmutableSandboxedEnvironment(undefined=StrictUndefined)


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """A template is a small program, so it can raise anything."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{place} cannot be filled in: {str(error).rstrip('.')}. Correct what stands in "
            "{{ }} and {% %} there."
        ) from None


def languages() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


@cache
def shipped(language: str) -> Phrases:
    return read_phrases(language, FOLDER / f"{language}.yaml")


def read_phrases(language: str, path: Path) -> Phrases:
    """For a language that we ship, the file need hold only what it changes."""
    file = _file(path)
    ours = _shipped_file(language) if language in languages() else PhraseFile()
    texts, known = ours.sentences | file.sentences, _shipped_file("en").sentences
    for key in texts.keys() - known:
        close = difflib.get_close_matches(key, known, n=1)
        advice = f"Did you mean `{close[0]}`?" if close else f"{FOLDER / 'en.yaml'} has them all."
        raise InputError(f"{path}: `sentences.{key}` is not a sentence of a reply. {advice}")
    if missing := [key for key in known if key not in texts]:
        raise InputError(
            f"{path} lacks these `sentences`: {', '.join(missing)}. Translate them from "
            f"{FOLDER / 'en.yaml'}."
        )
    phrases = Phrases(
        path,
        _locale(file.locale or ours.locale or language, path),
        {key: _compiled(text, f"{path}: `sentences.{key}`") for key, text in texts.items()},
        {name.lower(): own for name, own in (ours.kinds | file.kinds).items()},
    )
    for key in file.sentences:
        if not phrases.say(key, _EXAMPLE):
            raise InputError(f"{path}: `sentences.{key}` says nothing. Write the sentence.")
    return phrases


def _file(path: Path) -> PhraseFile:
    return parse_yaml(read_bytes(path), path, PhraseFile)


@cache
def _shipped_file(language: str) -> PhraseFile:
    return _file(FOLDER / f"{language}.yaml")


def _compiled(text: str, place: str) -> Template:
    environment = sandbox()
    with blaming(place):
        tree = environment.parse(text)
        refuse_unknown(meta.find_undeclared_variables(tree), EMPTY, place)
        return environment.from_string(tree)


def refuse_unknown(used: set[str], known: Mapping[str, object], place: str) -> None:
    """Also in a branch that a trial would not take."""
    if unknown := sorted(used - known.keys()):
        raise InputError(f"{place}: `{unknown[0]}` is no field. Use one of {', '.join(known)}.")


def _locale(name: str, path: Path) -> Locale:
    try:
        return Locale.parse(name.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        raise InputError(
            f"{path}: the form of dates for {name!r} is not known. Set `locale` to one such as "
            "it_IT."
        ) from None
