"""A report as its officer reads it."""

import html
import io
import re
from datetime import date

import docx
from sample_report import sample_report

from auditor.report import schema as s
from auditor.report.extract import render_extract
from auditor.report.html import Document
from auditor.report.sentences import told

JARGON = re.compile(
    r"(?<!\w)--[a-z]|\w_\w|\b(?:residual|holdout|logit|lens|zlib|min-k|checkpoint|weights|endpoint|"
    r"token|embedding|layer|probe|decoy|fine-tun|tuning|retrain|inference|membership|recoverability|"
    r"representation|restoration|exposure|likelihood|classifier|label|class(?:es)?\b|loss\b|spec\b|"
    r"twins|miau|uqs|auc|p-value|interval|digest|forget (?:set|file|accuracy)|adapter|prompt|"
    r"the (?:reference|original)\b|subjects?\b|attribute|utility|exif|prun|backdoor|"
    r"suppression gap)",
    re.IGNORECASE,
)
# No chart but page one's, since each takes a tenth of a second.
SHORT = {"roc": [], "representation": s.Representation()}


def visible(markup):
    markup = re.sub(r"(?s)<style.*?</style>|</?(?:b|span|a|code)\b[^>]*>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def sections(report):
    """The text of each of the report's sections, by its id."""
    page = Document(report, paged=True).render()
    found = re.findall(r'(?s)<section id="(\w+)"[^>]*>(.*?)</section>', page)
    return {name: visible(body) for name, body in found}


def page_one(report):
    return visible(Document(report, paged=True).render(summary_only=True))


def extract_of(report, subject=None):
    rows = (subject or report.subjects[0]).rows
    extract = s.Extract(name=f"extract-row-{rows[0]}", rows=rows)
    return visible(render_extract(report, extract, paged=False))


def built(verdict, checks=None, **overrides):
    """A sample with the product's own summary. `checks` changes the fields of those named."""
    changed = [c.model_copy(update=(checks or {}).get(c.name, {})) for c in _checks(verdict)]
    return told(sample_report(verdict, **SHORT | {"checks": changed} | overrides))


def _checks(verdict):
    return sample_report(verdict).checks


def person(row=1, status="undetermined", *, values=7, stated=0, **fields):
    kinds = {"e-mail address": s.Count(found=values, tested=values)}
    coverage = s.Coverage(found=values, tested=values, by_kind=kinds, by_source={})
    own = {"disclosed": min(stated, 6), "values_disclosed": stated, "coverage": coverage}
    return s.Subject(rows=list(range(row, row + 6)), status=status, **own | fields)


def case(reference="CASE-1", language="en", **fields):
    dates = {"received": date(2026, 12, 3), "due": date(2027, 1, 3)}
    return s.Case(reference=reference, language=language, **dates | fields)


def with_extracts(report):
    extracts = [s.Extract(name=f"extract-row-{p.rows[0]}", rows=p.rows) for p in report.subjects]
    return report.model_copy(update={"extracts": extracts})


def letter_text(content):
    return "\n".join(paragraph.text for paragraph in docx.Document(io.BytesIO(content)).paragraphs)
