"""Replies as Word files: on a plain page, or in the user's own letter."""

from __future__ import annotations

import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from pathlib import Path
from typing import get_args

import docx
from docx.enum.text import WD_COLOR_INDEX
from docx.oxml.ns import qn
from docx.shared import Mm, Pt
from docxtpl import DocxTemplate
from markupsafe import Markup, escape

from auditor.core.errors import InputError
from auditor.report.account import PASS, Person, Setting, Standing, Tally
from auditor.report.extract import person_in
from auditor.report.replies import phrases as wording
from auditor.report.replies.letter import Letter, letter_to
from auditor.report.replies.phrases import Phrases, blaming, read_phrases, sandbox, shipped
from auditor.report.schema import Report, Request
from auditor.spec.files import explained, read_bytes

KEY = "`request.reply_templates`"
_ANY_LANGUAGE = "letter"
_BLANK = re.compile(r"(\[[^\[\]]+\])")
_NOBODY = Person(
    setting=Setting(PASS, 0.2, False, False, False, False),
    rows=[1],
    case=None,
    reference=None,
    received=None,
    due=None,
    standing="cleared",
    tested=None,
    untested=[],
    stated=Tally(1, 1, "value"),
    is_recovered=False,
    is_recited=False,
    found_by=[],
    left=(None, None, None),
    bound=20,
)


@dataclass(frozen=True)
class _Letterhead:
    """A user's Word file, as it was when the audit began."""

    path: Path
    content: bytes = field(repr=False)

    def fill(self, letter: Letter, standing: Standing) -> bytes:
        texts = letter.fields | letter.parts
        fields = {name: _as_text(text) for name, text in texts.items()} | {
            "paragraphs": list(map(_as_text, letter.paragraphs)),
            "standing": standing,
        }
        template, output = DocxTemplate(io.BytesIO(self.content)), io.BytesIO()
        with blaming(str(self.path)):
            used = template.get_undeclared_template_variables(sandbox())
            wording.refuse_unknown(used, fields, str(self.path))
            template.render(fields, sandbox(), autoescape=True)
            template.save(output)
        written = "".join(node.text or "" for node in template.docx.element.iter(qn("w:t")))
        for name in ("tested", "result", "outlook"):
            if "".join(letter.parts[name].split()) not in "".join(written.split()):
                raise InputError(
                    f"{self.path} leaves out part of what the audit found. Put {{{{ {name} }}}} "
                    "into its text, where it is shown for everybody."
                )
        return output.getvalue()


@dataclass(frozen=True)
class Replies:
    """How each language's reply is written. With nothing given, in our words on a plain page."""

    phrases: Mapping[str, Phrases] = field(default_factory=dict)
    letterheads: Mapping[str, _Letterhead] = field(default_factory=dict)

    def write(self, report: Report) -> dict[str, bytes]:
        """By the name of the extract."""
        people = {extract.name: person_in(report, extract) for extract in report.extracts}
        created = report.run.created
        return {name: self._write(own, report.request, created) for name, own in people.items()}

    def _write(self, person: Person, request: Request, created: datetime) -> bytes:
        phrases = self.phrases.get(person.language) or shipped(person.language)
        letter = letter_to(person, request, created.date(), phrases)
        if own := self.letterheads.get(person.language):
            return own.fill(letter, person.standing)
        return _on_a_plain_page(letter, phrases, created)


def load_replies(folder: Path | None, needed: Mapping[str, str]) -> Replies:
    """Read and try all that these languages take. `needed` says where each was asked for."""
    files = _files_in(folder) if folder else {}
    phrases, letterheads = {}, {}
    for language, origin in needed.items():
        if path := files.get(f"{language}.yaml") or files.get(f"{language}.yml"):
            phrases[language] = read_phrases(language, path)
        elif language in wording.languages():
            phrases[language] = shipped(language)
        else:
            where = f"into {folder}" if folder else f"into a folder, and name that as {KEY}"
            raise InputError(
                f"{origin}: there is no reply in the language {language!r}. Use one of "
                f"{', '.join(wording.languages())}, or translate {wording.FOLDER / 'en.yaml'} as "
                f"{language}.yaml {where}."
            )
        if path := files.get(f"{language}.docx") or files.get(f"{_ANY_LANGUAGE}.docx"):
            letterheads[language] = _tried(path, phrases[language])
    return Replies(phrases, letterheads)


def _files_in(folder: Path) -> dict[str, Path]:
    """Hidden files and Word's lock files aside, a file that would go unused is a mistake."""
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder. {KEY} names one, relative to the spec, that holds "
            f"LANGUAGE.yaml, LANGUAGE.docx or {_ANY_LANGUAGE}.docx."
        )
    with explained(folder):
        paths = [path for path in folder.iterdir() if not path.name.startswith((".", "~$"))]
    known = re.compile(rf"[a-z]{{2,3}}\.(ya?ml|docx)|{_ANY_LANGUAGE}\.docx")
    like = (".yaml", ".yml", ".docx", ".doc", ".dotx", ".odt")
    files = {path.name.lower(): path for path in sorted(paths) if path.suffix.lower() in like}
    if strays := [path for name, path in files.items() if not known.fullmatch(name)]:
        raise InputError(
            f"{strays[0]} would not be used. Save it as {_ANY_LANGUAGE}.docx, or under its "
            "language's code, as de.docx or de.yaml; or move it out of the folder."
        )
    if not files:
        raise InputError(f"{folder} holds no template. Add one, or leave {KEY} out.")
    return files


def _tried(path: Path, phrases: Phrases) -> _Letterhead:
    own = _Letterhead(path, read_bytes(path))
    try:
        docx.Document(io.BytesIO(own.content))
    except Exception:  # from zipfile, lxml or python-docx, by how it is broken
        raise InputError(
            f"{path} cannot be opened as a Word file. Save it as a Word document (.docx), without "
            "a password."
        ) from None
    for standing in get_args(Standing):
        person = replace(_NOBODY, standing=standing)
        own.fill(letter_to(person, Request(), date(2000, 1, 1), phrases), standing)
    return own


def _as_text(text: str) -> Markup:
    """docxtpl would take `{_{` and its like for escapes of its own."""
    return escape(text).replace("_", Markup("&#95;"))


def _on_a_plain_page(letter: Letter, phrases: Phrases, created: datetime) -> bytes:
    document, fields = docx.Document(), letter.fields
    page, style = document.sections[0], document.styles["Normal"]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = Mm(25)
    page.top_margin = page.bottom_margin = Mm(20)
    style.font.name, style.font.size = "Arial", Pt(10)
    style.paragraph_format.space_after, style.paragraph_format.line_spacing = Pt(8), 1.1
    language = str(phrases.locale).replace("_", "-")
    for node in document.styles.element.iter(qn("w:lang")):  # for the spelling checker
        node.set(qn("w:val"), language)
    about = document.core_properties
    about.author = about.last_modified_by = about.comments = ""
    about.language, about.created, about.modified = language, created, created

    def write(text: str, *, before: int = 0, bold: bool = False) -> None:
        paragraph = document.add_paragraph()
        paragraph.paragraph_format.space_before = Pt(before)
        for place, part in enumerate(_BLANK.split(text)):
            run = paragraph.add_run(part)
            run.bold = bold
            run.font.highlight_color = WD_COLOR_INDEX.YELLOW if place % 2 else None

    write(f"{fields['organisation']}\n{fields['contact']}")
    write(fields["addressee"], before=24)
    write(fields["dateline"], before=12)
    write(fields["heading"], before=12, bold=True)
    for text in letter.paragraphs:
        write(text)
    output = io.BytesIO()
    document.save(output)
    return output.getvalue()
