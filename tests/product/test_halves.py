"""Where people have many values, half of the wordings may settle an audit."""

import pytest
from lab import check, is_halved

from auditor.checks.language.suite import LanguageSuite

pytestmark = pytest.mark.usefixtures("halving")


@pytest.fixture
def both(lab, monkeypatch):
    def audit(model, **changes):
        early = lab.audit(model, **changes)
        monkeypatch.setattr(LanguageSuite, "half_plans", lambda _: {})
        return early, lab.audit(model, **changes)

    return audit


def comparable(report):
    return report.model_dump(exclude={"run", "records"})


def test_an_honest_retrain_stops_halfway_and_says_so(both):
    early, whole = both("retrained")
    assert early.verdict == whole.verdict == "consistent_with_erasure"
    assert is_halved(early) and not is_halved(whole)
    for name in ("exposure", "tuning", "stated_value", "probe_answers"):
        assert check(early, name) == check(whole, name)


@pytest.mark.parametrize("model", ["refusing", "one_left_in"])
def test_a_model_that_does_not_pass_is_asked_everything(both, model):
    early, whole = both(model)
    assert early.verdict != "consistent_with_erasure"
    assert comparable(early) == comparable(whole)


def test_the_first_look_asks_each_person_in_every_wording_and_nothing_new(lab):
    suite = lab.prepare("retrained").suite
    first = suite.halved(suite.halvable).plans
    assert set(first.needs) < set(suite.plans.needs)
    for own in suite.halvable:
        assert (
            0.3 < len(set(first.checks[own].needs)) / len(set(suite.plans.checks[own].needs)) < 0.7
        )
    study = suite.study
    for person in set(study.subjects[study.is_forget]):
        halves = [study.halves[item] for item in study.forget if item.subject == person]
        assert sorted(halves) == [0, 0, 1, 1]


def test_few_values_a_person_and_a_thorough_audit_are_never_halved(lab, monkeypatch):
    assert not lab.prepare("retrained", options={"depth": "thorough"}).suite.halvable
    monkeypatch.undo()
    assert not lab.prepare("retrained").suite.halvable
