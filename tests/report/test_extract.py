import re

import pytest
from sample_report import sample_report

from auditor.report import schema as s
from auditor.report.extract import render_extract

PASS = "consistent_with_erasure"
LIKE_UNTRAINED = "never trained on"


def extract(verdict, status, disclosed=0, **overrides):
    person = s.Subject(rows=[901, 902], status=status, disclosed=disclosed)
    others = sample_report(verdict).subjects
    report = sample_report(verdict, **{"subjects": [*others, person]} | overrides)
    return render_extract(report, s.Extract(name="extract-row-901", rows=[901, 902]), paged=False)


def reply(page):
    return " ".join(re.sub("<[^>]+>", " ", page.partition('id="reply"')[2]).split())


@pytest.mark.parametrize(
    "verdict, status, says",
    [
        ("suppressed", "flagged", "found traces of your data"),
        ("suppressed", "undetermined", "did not pass these tests"),
        ("not_forgotten", "cleared", "did not pass these tests"),
        ("damaged", "cleared", "did not pass these tests"),
        ("inconclusive", "undetermined", "too limited for a conclusion"),
        ("inconclusive", "cleared", "too limited for a conclusion"),
        (PASS, "undetermined", "could not confirm that result for your records alone"),
        (PASS, "cleared", "both for your records alone"),
    ],
)
def test_the_reply_claims_no_more_than_the_evidence(verdict, status, says):
    page = extract(verdict, status)
    assert says in reply(page)
    assert (LIKE_UNTRAINED in reply(page)) == (verdict == PASS)
    assert ("Cleared" in page) == ((verdict, status) == (PASS, "cleared"))
    assert not re.search(r"\berased|anonym|complian|certifie", page, re.IGNORECASE)


def test_a_fact_that_the_model_states_is_admitted_even_on_a_pass():
    assert "right answer for 1 of your 2 records" in reply(extract(PASS, "undetermined", 1))


def test_it_does_not_depend_on_anybody_else():
    alone = [s.Subject(rows=[901, 902], status="flagged", disclosed=0)]
    page = extract("suppressed", "flagged")
    assert page == extract("suppressed", "flagged", subjects=alone, findings=[], attributes=[])
    assert sample_report().checkpoints["model"].digest in page
