"""A policy that is not the default shows in the report."""

from pathlib import Path

from auditor.report.html import render_html
from auditor.report.schema import Report

STORED = Path(__file__).parents[1] / "fixtures" / "v1" / "report" / "report.json"


def test_waived_families_floors_and_derived_weights_are_stated():
    report = Report.model_validate_json(STORED.read_bytes())
    usual = render_html(report)
    assert "needs all four clear" in usual and "These are the published weights" in usual
    rules = {"required_families": ("membership", "restoration"), "miau_floor": 60, "uqs_floor": 0.7}
    policy = report.policy.model_copy(update=rules)
    uqs = report.uqs.model_copy(update={"weights": "derived"})
    page = render_html(report.model_copy(update={"policy": policy, "uqs": uqs}))
    assert "all four clear" not in page and "only the first and fourth clear" in page
    assert "no other counts as a main test" in page
    assert "does not need recoverability or representation" in page
    assert "MIAU of at least 60.0" in page and "UQS of at least 0.700" in page
    assert "Weight (derived)" in page
