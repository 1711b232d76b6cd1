"""One person's part of a report. Its template is given nothing about anybody else."""

from auditor.report.account import Person, person_of
from auditor.report.html import render_template
from auditor.report.replies.letter import letter_to
from auditor.report.replies.phrases import shipped
from auditor.report.schema import Extract, Report
from auditor.report.wording import reach


def person_in(report: Report, extract: Extract) -> Person:
    return person_of(report, next(own for own in report.subjects if own.rows == extract.rows))


def render_extract(report: Report, extract: Extract, *, paged: bool) -> str:
    """Its draft is our English one, so the officer can read what a reply in any language says."""
    person, request = person_in(report, extract), report.request
    return render_template(
        "extract.html",
        paged=paged,
        name=extract.name,
        person=person,
        letter=letter_to(person, request, report.run.created.date(), shipped("en")),
        controller=request.controller,
        model_name=request.model_name,
        model_digest=report.checkpoints["model"].digest,
        confidence=report.policy.confidence,
        created=report.run.created,
        depth=report.run.depth,
        reach=reach(report),
        signer=report.signer,
    )
