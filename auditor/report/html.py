"""The report as one self-contained HTML file. The PDF is laid out from the same templates."""

from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from auditor.core.resources import bundled
from auditor.report import coverage, formats, outline, plain, remainder, sentences, wording
from auditor.report.account import account_of, person_of, result_of
from auditor.report.appendix_charts import layer_charts, roc_chart
from auditor.report.rates import rates_for
from auditor.report.scale_chart import scale_chart
from auditor.report.schema import Report
from auditor.report.steps import steps


def render_html(report: Report) -> str:
    """A page with no scripts and no external requests, for screens of any width."""
    return Document(report, paged=False).render()


class Document:
    """A report with its charts drawn, so that trying several layouts is cheap."""

    def __init__(self, report: Report, *, paged: bool) -> None:
        account = account_of(report)
        self._context = {
            "report": report,
            "account": account,
            "caveats": plain.caveats(report, account),
            "reasons": plain.findings(report) or plain.obstacles(report),
            "measured": rates_for(report),
            "steps": steps(report, account),
            "created": report.run.created,
            "paged": paged,
            "extract_names": {extract.rows[0]: extract.name for extract in report.extracts},
            "families": outline.families(report),
            "people": outline.listing(report.subjects),
            "attributes": outline.listing(report.attributes),
            "silent_checks": outline.silent_checks(report),
            "attack_classes": outline.attack_classes(report),
            "check_titles": {check.name: check.title for check in report.checks},
            "scale_wide": scale_chart(report),
            "scale_narrow": "" if paged else scale_chart(report, narrow=True),
            "layer_charts": layer_charts(report),
            "roc_chart": roc_chart(report),
        }

    def render(self, *, shown: int = 4, scale: float = 1.0, summary_only: bool = False) -> str:
        """Page one lists up to `shown` findings and cases, in type of `scale` times the size."""
        return render_template(
            "report.html", **self._context, shown=shown, scale=scale, summary_only=summary_only
        )


def render_template(template: str, /, **context: object) -> str:
    page = _environment().get_template(template).render(context)
    return formats.escape_characters(page, formats.is_hidden)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(bundled("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=formats.number,
        percent=formats.percent,
        p_value=formats.p_value,
        counted=formats.count,
        day=formats.day,
        moment=formats.moment,
        row_ranges=formats.row_ranges,
        clip=formats.clip,
        question=wording.FAMILY_QUESTIONS.get,
    )
    environment.globals.update(
        wording=wording,
        coverage=coverage,
        remainder=remainder,
        sentences=sentences,
        person_of=person_of,
        result_of=result_of,
        weak_alone=plain.WEAK_ALONE,
        interval=formats.interval,
        estimate=outline.estimate,
    )
    return environment
