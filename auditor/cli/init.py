"""The `audit init` command."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from auditor.cli.exits import exiting
from auditor.core.errors import InputError


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def init(
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATA...",
            help="The training data as it is, or a table with a row a person: files, folders or "
            "globs.",
        ),
    ],
    out: Annotated[Path, _option("DIR", "Receives the spec and its records.")],
    forget: Annotated[
        list[str] | None, _option("WHO", "A person's id, name or identifier; repeatable.")
    ] = None,
    forget_file: Annotated[Path | None, _option("FILE", "People to forget, one a line.")] = None,
    cases: Annotated[
        Path | None,
        _option("TABLE", "People to forget, a row each: subject, reference, received, language."),
    ] = None,
    case: Annotated[str | None, _option("REFERENCE", "The case of one --forget.")] = None,
    received: Annotated[str | None, _option("YYYY-MM-DD", "When that request arrived.")] = None,
    language: Annotated[str | None, _option("CODE", "Of its reply; by default en.")] = None,
    extended: Annotated[
        bool, typer.Option("--extended", help="Its deadline was extended by two months.")
    ] = False,
    controller: Annotated[str | None, _option("NAME", "Your organisation.")] = None,
    contact: Annotated[
        str | None, _option("TEXT", "Where people reach it about a request.")
    ] = None,
    model_name: Annotated[str | None, _option("NAME", "What the business calls the model.")] = None,
    known: Annotated[
        Path | None, _option("TABLE", "What you hold on your people: a row a person.")
    ] = None,
    write_remaining: Annotated[
        Path | None, _option("FOLDER", "Receives DATA without these people, for a retrain.")
    ] = None,
    holdout: Annotated[
        Path | None, _option("DATA", "People never trained on, or --set-aside's folder.")
    ] = None,
    unseen: Annotated[
        list[str] | None, _option("WHO", "A person in DATA never trained on; repeatable.")
    ] = None,
    unseen_file: Annotated[Path | None, _option("FILE", "Such people, one a line.")] = None,
    set_aside: Annotated[
        str | None, _option("N", "Before training: hold out N people, or a share such as 10%.")
    ] = None,
    subject_column: Annotated[
        list[str] | None, _option("COLUMN", "Names the person; repeat it to join columns.")
    ] = None,
    question: Annotated[
        list[str] | None,
        _option("COLUMN=TEXT", "The wording in training: 'city=Where does {subject} live?'."),
    ] = None,
    skip: Annotated[list[str] | None, _option("COLUMN", "Leave it out; repeatable.")] = None,
    sheet: Annotated[str | None, _option("NAME", "DATA's sheet, by name or number.")] = None,
    holdout_sheet: Annotated[str | None, _option("NAME", "The holdout's sheet.")] = None,
    encoding: Annotated[str | None, _option("NAME", "If not Unicode, such as cp1250.")] = None,
    image_folder: Annotated[
        Path | None, _option("FOLDER", "Where the images are, if not beside DATA.")
    ] = None,
    prompt_template: Annotated[
        str | None, _option("TEXT", r"As in training: 'Question: {question}\nAnswer:'.")
    ] = None,
    model: Annotated[str | None, _option("M", "The unlearned model.")] = None,
    original: Annotated[str | None, _option("O", "The checkpoint from before unlearning.")] = None,
    reference: Annotated[str | None, _option("R", "One that never saw the records.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For every random choice.")] = 0,
) -> None:
    """Find all of a person in the training data and write a spec, or set a holdout aside."""
    with exiting():
        _refuse_stray_words(data)
        given = {"model": model, "original": original, "reference": reference}
        # A shell passes \n on as two characters.
        given["prompt_template"] = prompt_template and prompt_template.replace("\\n", "\n")
        settings = {key: value for key, value in given.items() if value is not None}
        said = {"controller": controller, "contact": contact, "model_name": model_name}
        declared = {key: value for key, value in said.items() if value}
        said = {"reference": case, "received": received, "language": language}
        one_case = {key: value for key, value in said.items() if value is not None}
        one_case |= {"extended": "yes"} if extended else {}
        people = (forget, forget_file, cases)
        of_request = (*people, holdout, holdout_sheet, unseen, unseen_file, settings, declared)
        if set_aside is not None and (any(of_request) or one_case or known or write_remaining):
            raise InputError(
                "--set-aside comes before training, and takes none of a request's options. Give "
                "those to a second `audit init`, once a request arrives."
            )
        if set_aside is None and not any(people):
            raise InputError(
                "Name the people with --forget or --forget-file, or give their --cases, or use "
                "--set-aside."
            )
        if one_case and (len(forget or ()) != 1 or forget_file or cases):
            raise InputError(
                "--case, --received, --language and --extended are about one person. Give one "
                "--forget with them, or list everybody in a table and give that with --cases."
            )
        if one_case and not (case and received):
            raise InputError("Give both --case and --received: the deadline counts from that day.")
        if holdout_sheet and not holdout:
            raise InputError("--holdout-sheet needs its workbook. Give that with --holdout.")
        from auditor.cli.display import show_progress
        from auditor.commands.init import set_aside as holding_out
        from auditor.commands.init.layout import Layout, parse_questions
        from auditor.commands.init.people import read_names

        wordings, template = parse_questions(question or ()), given["prompt_template"]
        layout = Layout(
            subject_column or (), wordings, skip or (), encoding, template, image_folder
        )
        if set_aside is not None:
            with show_progress() as bar:
                summary = holding_out.set_aside(
                    data, set_aside, out, layout=layout, sheet=sheet, seed=seed, progress=bar
                )
            typer.echo(summary)
            return
        from auditor.commands.init.prepare import prepare
        from auditor.commands.init.request import InitOptions
        from auditor.spec.cases import case_of, parse_cases
        from auditor.spec.files import read_bytes

        def named(flag: str, names: list[str] | None, file: Path | None) -> list[tuple[str, str]]:
            typed = [(name, f"{flag} number {n}") for n, name in enumerate(names or (), start=1)]
            return typed + (read_names(file, encoding) if file else [])

        listed, notes = parse_cases(read_bytes(cases), cases, encoding) if cases else ([], [])
        if one_case and forget:
            listed, forget = (
                [case_of("--forget with --case", one_case | {"subject": forget[0]})],
                [],
            )
        request = InitOptions(
            data=data,
            forget=named("--forget", forget, forget_file),
            layout=layout,
            sheet=sheet,
            unseen=named("--unseen", unseen, unseen_file),
            holdout=holdout,
            holdout_sheet=holdout_sheet,
            known=known,
            remaining=write_remaining,
            cases=listed,
            notes=notes,
        )
        with show_progress() as bar:
            summary = prepare(
                request, out, settings=settings, seed=seed, request=declared, progress=bar
            )
        typer.echo(summary)


def _refuse_stray_words(data: list[Path]) -> None:
    """The shell splits a name without quotes, and "no such file" would repeat half of it."""
    for number, path in enumerate(data, start=1):
        is_a_word = not re.search(r"[/\\*?\[]|\.[a-z]+$", str(path))
        if len(data) > 1 and is_a_word and not os.path.lexists(path):
            raise InputError(
                f"DATA number {number} is no file or folder. Put quotes around a name with spaces."
            )
