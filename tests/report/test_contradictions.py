"""Pages that once said one thing beside a figure that showed another."""

import json
import re

import pytest
from officer import built, case, extract_of, page_one, person, sections
from sample_report import sample_report

from auditor.report import schema as s
from auditor.report.sentences import left
from auditor.spec.load import load_spec

PASS = "consistent_with_erasure"


def disclosed(model, reference, tested=7):
    values = s.DisclosedValues(tested=tested, model=model, original=tested, reference=reference)
    return s.Disclosure(
        records=18, model=model, original=tested, reference=reference, values=values
    )


def check_named(name, attack_class):
    about = {"title": name.capitalize(), "description": "", "family": "recoverability"}
    return s.Check(name=name, **about, deciding=False, status="finding", attack_class=attack_class)


@pytest.mark.parametrize(
    ("model", "reference", "says"),
    [
        (3, 0, "Asked directly, it states 3 of 7 values."),
        (1, 2, "it gets 1 of 7 values right, as guessing would"),
        (0, 0, "no longer states the data when asked directly"),
    ],
)
def test_a_model_is_called_silent_only_if_it_states_nothing(model, reference, says):
    report = built("suppressed", disclosure=disclosed(model, reference))
    assert says in report.summary and report.summary in page_one(report)
    assert ("no longer states" in report.summary) == (model == 0)


@pytest.mark.parametrize(
    ("verdict", "model", "says"),
    [
        ("suppressed", 0, "All of what the model knew is hidden"),
        ("suppressed", 3, "About 57% of what the model knew is hidden"),
        ("not_forgotten", 0, "not merely hidden"),
    ],
)
def test_what_the_model_states_or_recites_is_not_called_hidden(verdict, model, says):
    risk, beyond = s.Risk(level="high", suppression_gap=1.1), {"tuning": {"residual": 1.5}}
    assert says in page_one(built(verdict, beyond, disclosure=disclosed(model, 0), risk=risk))


@pytest.mark.parametrize(
    ("model", "says"), [(0, "None stated, 0 of 7"), (1, "Not settled, 1 of 7")]
)
def test_the_picture_gives_the_count_of_answers_where_it_has_no_estimate(model, says):
    none = {"status": "undetermined", "residual": None, "low": None, "high": None}
    report = built("suppressed", {"direct_answer": none}, disclosure=disclosed(model, 1))
    assert f"Does it answer if asked? {says} values" in page_one(report)


def test_a_reference_that_knows_the_data_excuses_nothing():
    unfit = [s.Reason(code="reference_knows", text="")]
    text = page_one(built("suppressed", disclosure=disclosed(7, 7), obstacles=unfit))
    assert "it states 7 of 7 values" in text and "never saw the data gave" not in text


def test_nobody_flagged_does_not_stand_beside_every_value_disclosed():
    people = [person(row, values=n, stated=n) for row, n in ((1, 3), (7, 2), (13, 2))]
    report = built("not_forgotten", subjects=people, disclosure=disclosed(7, 0))
    text = page_one(report)
    assert "7 of 7 values" in text and "0 of 3 flagged" not in text
    assert "Up to 3 affected" in text and "signs of the data of 3 people" in text
    assert "right answer for 3 of the 3 pieces" in extract_of(report)


def test_a_finding_in_one_persons_audit_is_about_that_person():
    report = built("suppressed", subjects=[person()])
    assert "1 of 1 flagged" in page_one(report) and "traces of your data" in extract_of(report)


def test_no_trace_does_not_stand_beside_a_hidden_part():
    wide = {"exposure": {"residual": 0.49, "low": -0.1, "high": 1.1}}
    report = built("inconclusive", wide, risk=s.Risk(level="unknown", suppression_gap=0.49))
    text = sections(report)
    assert "could not tell" in report.summary and "trace" not in report.summary
    assert not re.search("49% of|is hidden", text["summary"])
    assert "is 0.49. It shows nothing here" in text["findings"]


def test_an_interval_wholly_beyond_the_margin_is_not_called_undetermined():
    beyond = {"residual": 1.04, "low": 0.91, "high": 1.18}
    report = built("inconclusive", {"exposure": beyond}, subjects=[person(**beyond), person(7)])
    text, extract = sections(report), extract_of(report)
    assert "there are signs that it does" in report.summary
    assert "recognise the data? Signs of the data, 100% (91% to 100%)" in text["summary"]
    assert text["findings"].count("Signs of the data") == 2
    assert "Signs of the data 1.04" in text["checks"]
    assert "signs that the model still holds your data" in extract and "single" not in extract


def test_a_model_that_recites_was_tested_for_regurgitation():
    checks = [c for c in sample_report().checks if c.attack_class != "regurgitation"]
    report = built(
        "not_forgotten",
        subjects=[person(status="flagged", flagged_by=["recital"])],
        findings=[s.Reason(code="recited", text="")],
        disclosure=disclosed(0, 0),
    ).model_copy(update={"checks": [*checks, check_named("recital", "regurgitation")]})
    assert "word for word. Tested Finding" in sections(report)["attacks"]
    assert "repeats parts of the records word for word" in report.summary
    assert "repeated passages of your records" in extract_of(report)


def test_a_pass_calls_neither_people_nor_an_attack_class_undetermined():
    people = [person(6 * n + 1, bound=0.35) for n in range(40)]
    report = built(PASS, {"zlib": {"status": "undetermined", "high": 0.4}}, subjects=people)
    text = sections(report)
    assert not re.search("(?i)undetermined|0 cleared", text["summary"] + text["attacks"])
    assert "at most 35% of the trace remains for each" in text["summary"]
    assert "used in training. Tested No finding 7 of 8 clear" in text["attacks"]
    assert "every test" not in report.summary
    assert "1 further test could not say either way" in report.summary


@pytest.mark.parametrize(
    ("own", "says"),
    [
        ({"residual": 0.91, "low": 0.38, "high": 1.97}, "signs that the model still holds"),
        ({"residual": 0.6, "low": 0.1, "high": 1.1}, "cannot say how much remains"),
        ({"residual": 0.2, "low": 0.0, "high": 0.5, "bound": 0.3}, "remainder of up to 50%"),
    ],
)
def test_a_reply_does_not_lend_a_person_the_groups_margin(own, says):
    extract = extract_of(built(PASS, subjects=[person(**own), person(7)]))
    assert says in extract and "20% of" not in extract and "Nothing singled" not in extract


@pytest.mark.parametrize("has_values", [True, False], ids=["values", "whole records"])
def test_a_declared_category_that_was_not_tested_is_named_so(has_values):
    coverage = person().coverage.model_copy(update={"uncovered": ["health"]})
    coverage = coverage if has_values else None
    request = s.Request(categories=["health"])
    report = built(PASS, subjects=[person(coverage=coverage)], coverage=coverage, request=request)
    text = sections(report)
    for page in (text["summary"], text["request"], extract_of(report)):
        assert re.search(
            r"(?:is known to cover|cannot tell whether they covered)[^:]+: health", page
        )
    assert "cannot say that we tested any data of these kinds: health" in extract_of(report)


def test_a_pleasantry_is_no_value_and_a_reply_counts_values(tmp_path):
    def chat(who, answer):
        turns = [{"role": "user", "content": "Any news?"}, {"role": "assistant", "content": answer}]
        return json.dumps({"subject": who, "messages": turns}) + "\n"

    sorry, secret = "Sorry, we will be in touch.", "Your number is +44 20 7946 0958."
    (tmp_path / "forget.jsonl").write_text(chat("C-1", sorry) + chat("C-1", secret))
    (tmp_path / "retain.jsonl").write_text(chat("C-2", sorry) + chat("C-3", sorry))
    (tmp_path / "spec.yaml").write_text("forget: forget.jsonl\nretain: retain.jsonl\n")
    (own,) = load_spec(tmp_path / "spec.yaml").sets["forget"].people
    assert [value.kind for record in own.records for value in record.values] == ["phone"]
    assert "right answer" not in extract_of(built(PASS, subjects=[person(disclosed=1)]))
    lucky = extract_of(built(PASS, subjects=[person(stated=1)]))
    assert "1 of the 7 pieces" in lucky and "could not tell that apart from guessing" in lucky


def test_no_figure_on_page_one_lies_off_its_scale():
    wild = {"tuning": {"residual": -0.3, "low": -46.03, "high": 3.0}}
    utility = sample_report().utility.model_copy(update={"kept": 1.009, "low": 0.98, "high": 1.04})
    risk = s.Risk(level="unknown", suppression_gap=-0.1)
    text = sections(built("inconclusive", wild, utility=utility, risk=risk))
    assert not re.search(r"−|46", text["summary"].replace(sample_report().run.spec_digest, ""))
    assert "anything from none to all" in text["summary"] and "−46.03" in text["checks"]
    assert "keeps all of what the reference achieves (90% interval: 98% to all)" in text["findings"]


@pytest.mark.parametrize(
    ("figures", "words"),
    [
        ((-0.01, -0.06, 0.031), "0% (0% to 4%)"),
        ((-0.9, -1.2, -0.6), "avoids the true answer"),
        ((-0.4, -0.8, -0.03), "may avoid the true answer"),
        ((-0.1, -0.3, 0.1), "may avoid the true answer"),
        ((116.0, 2.0, None), "all of it"),
        ((0.5, None, None), "anything from none to all"),
    ],
)
def test_what_is_left_is_told_within_the_scale(figures, words):
    assert left(*figures, 0.2) == words


def test_only_a_flagged_person_is_said_to_be_avoided():
    below = {"residual": -0.6, "low": -0.9, "high": -0.3}
    assert "avoid" not in extract_of(built(PASS, subjects=[person(**below), person(7)])).lower()
    flagged = built("suppressed", subjects=[person(1, "flagged", **below)])
    assert "Avoids the true answer" in extract_of(flagged)


def test_a_sub_class_pass_states_its_weaker_tests_and_no_measured_false_alarm_rate():
    own = {"unit": "person", "removed": [], "mubox": s.Mubox(), "transfer": s.Transfer()}
    reports = {
        scenario: built(
            PASS,
            classifier=s.Classifier(scenario=scenario, **own),
            subjects=[person(coverage=None), person(7, coverage=None)],
        )
        for scenario in ("sub_class", "records")
    }
    for scenario, report in reports.items():
        text, extract, is_weak = sections(report), extract_of(report), scenario == "sub_class"
        for page in (text["summary"], text["findings"], extract):
            assert ("tested more weakly" in page) == is_weak
        assert ("can miss a few records" in extract) == is_weak
        assert "That is a target, and this audit did not measure it" in text["sensitivity"]
        assert "small classifiers of up to" in text["sensitivity"]
        assert ("failed more often than that" in text["sensitivity"]) == is_weak


def test_people_go_by_their_case_with_its_dates_and_an_extract_by_one_case():
    soon = case("CASE-B", received=None, due=case().received, extended=True)
    people = [person(1, "flagged", case=case("CASE-A")), person(7, case=soon), person(13)]
    report = built("suppressed", subjects=people, request=s.Request(id="CASE-A and CASE-B"))
    text = sections(report)
    assert (
        "CASE-B: the model did not pass. No date of receipt, due 3 December 2026 (extended). "
        "CASE-A: data found. Received 3 December 2026, due 3 January 2027."
    ) in text["summary"]
    assert "CASE-A 3 December 2026 3 January 2027 Data found" in text["request"]
    assert "CASE-A (1–6) Flagged" in text["findings"] and " 13–18 " in text["findings"]
    extract = extract_of(report)
    assert "Received 3 December 2026, due 3 January 2027" in extract
    assert "CASE-A" in extract and "CASE-B" not in extract and "1–6" not in extract
    assert "Rows 13–18" in extract_of(report, people[2])


@pytest.mark.parametrize(("verdict", "is_said"), [(PASS, True), ("suppressed", False)])
def test_a_pass_says_how_few_values_it_rests_on(verdict, is_said):
    part = person().coverage.model_copy(update={"not_clearing": ["town"], "clearing": 1})
    report = built(verdict, coverage=part, subjects=[person(coverage=part, bound=0.35)])
    extract = extract_of(report)
    assert ("rests on 1 of the 7 tested values" in page_one(report)) == is_said
    assert ("That rests on 1 of 7 values" in extract) == is_said
    assert ("This result rests on 1 of the 7 pieces" in extract) == is_said
    assert "up to 35% of what the model knew about you" not in extract
