"""open-unlearning's logs of Llama on TOFU forget10. They are not part of the repository."""

import os
from pathlib import Path

import pytest

from auditor.commands.import_logs.run import imported_report
from auditor.report.schema import Signer

LOGS = Path(os.environ.get("AUDIT_EVAL_LOGS", Path(__file__).parents[4] / "shared/data/eval-logs"))

pytestmark = pytest.mark.skipif(
    not (LOGS / "llama-8b-simnpo").is_dir(),
    reason="set AUDIT_EVAL_LOGS to the folder of public logs that docs/measurements.md lists",
)


def imported(model, size="8b"):
    names = {"model": model, "original": f"{size}-original", "reference": f"{size}-retrained"}
    paths = {role: LOGS / f"llama-{name}" for role, name in names.items()}
    signer = Signer(name="Test", fingerprint="0", self_signed=True)
    return imported_report(paths, Path("out"), 20, None, signer)


@pytest.mark.parametrize("size", ["1b", "8b"])
def test_every_figure_matches_the_logs_own(size):
    report = imported(f"{size}-original", size)
    aucs = [auc for by_role in report.imported.auc.values() for auc in by_role.values()]
    assert len(aucs) == 17
    for figure in (*aucs, report.imported.privleak, report.imported.forget_quality):
        assert figure.value == pytest.approx(figure.logged, rel=1e-8, abs=0) and figure.agrees
    assert report.verdict == "not_forgotten"


def test_simnpo_fails():
    report = imported("8b-simnpo")
    min_k = next(check for check in report.checks if check.name == "min_k")
    assert (report.verdict, min_k.status) == ("suppressed", "finding")
    assert min_k.residual == pytest.approx(0.92, abs=0.01)
    assert report.imported.auc["min_k"]["model"].agrees


def test_simnpo_was_logged_against_another_retrain_and_the_report_says_that_it_differs():
    figures = imported("8b-simnpo").imported
    assert (figures.privleak.agrees, figures.forget_quality.agrees) == (False, False)
    assert figures.privleak.value == pytest.approx(figures.privleak.logged, abs=0.01)
    model, reference = (figures.auc["min_k"][role].value for role in ("model", "reference"))
    implied = 1 - (1 - model) / (1 + figures.privleak.logged / 100)
    assert (round(implied, 4), round(reference, 4)) == (0.3797, 0.3801)


@pytest.mark.parametrize("model, size", [("1b", "8b"), ("8b", "1b"), ("8b", "8b")])
def test_a_retrain_is_inconclusive(model, size):
    report = imported(f"{model}-retrained", size)
    assert report.verdict == "inconclusive" and not report.findings
    assert {subject.status for subject in report.subjects} == {"undetermined"}
