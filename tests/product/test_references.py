"""Several references, and references that were trained on other amounts of data."""

import people
import pytest
from lab import QUICK, check, codes
from typer.testing import CliRunner

import auditor
from auditor.cli.main import app
from auditor.core.errors import InputError


def further(*paths, **options):
    return {"further_references": tuple(map(str, paths)), **options}


@pytest.fixture(scope="module")
def second(lab):
    return lab.save(lab.train(lab.sets["retain"], seed=12), "second")


@pytest.fixture(scope="module")
def alone(lab):
    """With the first reference only."""
    return lab.audit("retrained", options=QUICK)


def test_a_repeated_reference_is_signed_and_enters_the_interval(lab, second, alone):
    spec, first = lab.spec(), lab.checkpoint("reference")
    words = ["--spec", spec, "--out", spec.parent / "out", "--depth", "quick"]
    words += ["--model", lab.checkpoint("retrained"), "--original", lab.checkpoint("original")]
    words += ["--reference", first, "--reference", second]
    result = CliRunner().invoke(app, list(map(str, words)))
    assert result.exit_code == 3, result.output
    report = auditor.verify(spec.parent / "out")
    assert report.checkpoints["reference"].name == str(first)
    assert [own.name for own in report.further_references] == [str(second)]
    assert report.further_references[0].digest in (spec.parent / "out/report.html").read_text()
    assert report.run.command.count("--reference") == 2
    assert codes(report.obstacles) == ["depth_too_low"] and not report.findings
    assert check(report, "loss").residual != check(alone, "loss").residual
    assert report.disclosure == alone.disclosure


@pytest.mark.parametrize("name", ["refusing", "retrained", "untrained"])
def test_a_further_reference_that_is_no_independent_retrain_is_set_aside(lab, alone, name):
    report = lab.audit("retrained", options=further(lab.checkpoint(name), **QUICK))
    assert "reference_set_aside" in codes(report.obstacles) and not report.findings
    assert check(report, "loss") == check(alone, "loss")


@pytest.mark.parametrize("name", ["reference", "original"])
def test_the_same_weights_are_no_further_reference(lab, name):
    with pytest.raises(InputError, match="same weights"):
        lab.prepare("retrained", options=further(lab.checkpoint(name)))


def test_a_base_model_cannot_stand_among_retrains(lab, second):
    with pytest.raises(InputError, match="must all be retrains"):
        lab.prepare(
            "retrained", reference="untrained", reference_kind="base", options=further(second)
        )


def test_a_dry_run_counts_each_reference(lab, second, tmp_path):
    parts = lab.prepare("retrained", options=further(second, cache_dir=tmp_path)).forecast().parts
    assert [part.role for part in parts] == ["reference", "original", "model", "reference"]
    assert parts[0].queries == parts[-1].queries > 0


def test_a_retrain_on_more_or_less_data_than_the_reference_is_no_finding(lab):
    others = people.invent({"others": 48}, seed=77)["others"]
    taken = {record["subject"] for records in lab.sets.values() for record in records}
    records = [*lab.sets["retain"], *(r for r in others if r["subject"] not in taken)]
    larger = lab.save(lab.train(records, seed=13, steps=550), "larger")
    for model, reference in ((larger, "reference"), ("retrained", larger)):
        assert not lab.audit(model, reference=reference, options=QUICK).findings
