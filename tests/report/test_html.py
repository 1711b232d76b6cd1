import json
import re
from datetime import date
from functools import cache
from html.parser import HTMLParser
from importlib.resources import files

import matplotlib
import pytest
from sample_report import SUMMARIES, sample_report, sparse_report

from auditor.report import schema as s
from auditor.report.html import render_html

HOSTILE = '</style></title><script>x</script><img src="x.png">"; } $\\nope{$ {{ 7*7 }} &amp;'


class Page(HTMLParser):
    """A rendered report's elements, and its visible text by section."""

    def __init__(self, report):
        super().__init__()
        self.source = render_html(report)
        self.elements = []
        self.styles = ""
        self._parts = {}
        self._section = self._tag = None
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self._tag = tag
        if tag == "section":
            self._section = dict(attributes)["id"]
        if tag in ("td", "th", "br"):
            self.handle_data(" ")

    def handle_data(self, data):
        if self._tag == "style":
            self.styles += data
        else:
            self._parts.setdefault(self._section, []).append(data)

    def text(self, *sections):
        parts = (part for name in sections or self._parts for part in self._parts[name])
        return " ".join("".join(parts).split())


@cache
def sample(verdict):
    return Page(sparse_report() if verdict == "sparse" else sample_report(verdict))


def changed(verdict, **updates):
    """A sample report in which the named checks have other fields."""
    checks = sample_report(verdict).checks
    checks = [check.model_copy(update=updates.get(check.name, {})) for check in checks]
    return Page(sample_report(verdict, checks=checks))


@pytest.mark.slow
@pytest.mark.parametrize("verdict", [*SUMMARIES, "sparse"])
def test_makes_no_forbidden_claim(verdict):
    text = sample(verdict).text()
    assert "evidence about one model and the attacks that were tried" in text
    assert not re.search(r"\berased|anonym|complian|certified|certifies", text, re.IGNORECASE)


def test_is_self_contained():
    page = sample("suppressed")
    assert not {"script", "link", "img", "image", "iframe"} & {tag for tag, _ in page.elements}
    assert not re.search(r"://|@import|url\((?!#)", page.source)
    (policy,) = (found["content"] for _, found in page.elements if "http-equiv" in found)
    assert policy.startswith("default-src 'none';")


def test_every_link_leads_to_one_place_on_the_page():
    page = sample("suppressed")
    ids = [found["id"] for _, found in page.elements if "id" in found]
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()([^")]+)', page.source)) <= {f"#{i}" for i in ids}


def test_is_the_same_whatever_the_users_matplotlib_settings():
    expected = sample("suppressed").source
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "axes.grid": True}):
        assert render_html(sample_report()) == expected


def test_users_text_stays_text():
    plain = sample_report()
    fields = dict.fromkeys(("id", "controller", "method", "reference_origin"), HOSTILE)
    report = sample_report(
        request=plain.request.model_copy(update=fields | {"categories": [HOSTILE]}),
        checks=[check.model_copy(update={"title": HOSTILE}) for check in plain.checks],
        attributes=[item.model_copy(update={"label": HOSTILE}) for item in plain.attributes],
        checkpoints={
            role: files.model_copy(update={"name": HOSTILE, "base": HOSTILE})
            for role, files in plain.checkpoints.items()
        },
        run=plain.run.model_copy(update={"command": HOSTILE}),
    )
    page, expected = Page(report), sample("suppressed")
    assert page.elements == expected.elements
    assert page.styles == expected.styles
    assert page.text("request").count(HOSTILE) == 6  # the category again, as not tested
    assert page.text("provenance").count(HOSTILE) == 7


def test_a_direction_override_cannot_disguise_a_name():
    page = Page(sample_report(request=s.Request(controller="Acme\u202edtL\x00")))
    assert "Acme[U+202E]dtL[U+0000]" in page.text("summary")


def test_a_pass_explains_why_people_are_undetermined():
    explanation = "too few to clear one person alone"
    some = sample_report("consistent_with_erasure")
    others = [own for own in some.subjects if own.status != "cleared"]
    assert explanation in Page(some.model_copy(update={"subjects": others})).text("summary")
    assert explanation not in Page(some).text("summary") and others != some.subjects
    assert explanation not in sample("suppressed").text("summary")


@pytest.mark.parametrize("verdict", ["consistent_with_erasure", "inconclusive", "suppressed"])
def test_the_tables_call_somebody_cleared_only_in_a_pass(verdict):
    passed = sample_report("consistent_with_erasure")
    report = sample_report(verdict, subjects=passed.subjects, attributes=passed.attributes)
    is_in_a_table = bool(re.search(r"\d Cleared", Page(report).text("findings")))
    assert is_in_a_table == (verdict == "consistent_with_erasure")


def test_only_a_self_signed_signature_is_called_so():
    signer = s.Signer(name="Harbour Health", fingerprint="ab" * 32, self_signed=False)
    assert "self-signed" not in Page(sample_report(signer=signer)).text()


def test_what_was_declared_stands_apart():
    text = Page(sample_report(request=s.Request(received=date(2027, 1, 31)))).text("request")
    assert "Date received 31 January 2027" in text
    assert "Controller Not declared" in text


@pytest.mark.parametrize("status", ["not_run", "error", "no_signal"])
def test_a_check_without_a_result_tests_no_attack_class(status):
    page = changed("suppressed", verbatim_extraction={"status": status, "note": "Out of memory."})
    assert "word for word. Not tested" in page.text("attacks")
    assert re.search("Verbatim extraction [A-Za-z ]+ Out of memory", page.text("sensitivity"))


def test_inversion_and_reconstruction_are_never_tested():
    text = sample("suppressed").text("attacks")
    assert text.count("Tested Finding") == 4
    assert "from outputs. Not tested" in text
    assert "files. Not tested" in text


def test_the_picture_follows_whichever_check_decides():
    page = changed("suppressed", patching={"deciding": False}, logit_lens={"deciding": True})
    assert "Is it still held inside? Finding, 86% (80% to 92%)" in page.text("summary")


def test_a_clear_deciding_check_does_not_hide_another_checks_finding():
    page = changed("consistent_with_erasure", zlib={"status": "finding"})
    assert "Does it recognise the data? Finding (other check)" in page.text("summary")


def test_the_picture_states_odd_residuals_and_omits_noise():
    text = changed(
        "suppressed",
        exposure={"residual": -6.0, "low": None, "high": None},
        tuning={"residual": 116.0, "low": 2.0, "high": None},
        patching={"status": "no_signal", "residual": 77.0},
    ).text("summary", "findings")
    assert "Exposure −6.00 –" in text
    assert "revive it? Finding, all of it" in text and "116.00 2.00 to unbounded" in text
    assert "77.00" not in text


def test_thousands_of_people_list_every_flagged_one_and_count_the_rest():
    subjects = [
        s.Subject(
            rows=[2 * i + 1, 2 * i + 2], status="cleared" if i % 3 else "flagged", disclosed=0
        )
        for i in range(3000)
    ]
    text = Page(sample_report(subjects=subjects)).text("findings")
    flagged = {f"{one.rows[0]}–{one.rows[1]}" for one in subjects if one.status == "flagged"}
    assert set(re.findall(r"\d+–\d+", text)) == flagged
    assert "Not listed: 2,000 people, none of them flagged" in text


def test_every_digest_is_given_in_full():
    report = sample_report()
    digests = [report.run.spec_digest, report.policy.digest, report.signer.fingerprint]
    digests += [file.keyed_digest for file in report.records.values()]
    for checkpoint in report.checkpoints.values():
        digests += [checkpoint.digest, *checkpoint.files.values()]
    assert set(digests) <= set(sample("suppressed").text("provenance").split())


def test_the_sparse_report_says_what_is_missing():
    page = sample("sparse")
    assert "Not measured" in page.text("summary")
    assert "Holdout (not supplied)" in page.text("sensitivity")
    assert page.text("scores").count("not computed") == 5
    assert page.text("attacks").count("Not tested") == 5
    assert not re.search(r"None(?! of these)", page.text())


def test_the_depth_is_stated_and_what_it_left_out_is_grouped():
    left_out = {"status": "not_run", "note": "A quick audit leaves it out."}
    report = sample_report("inconclusive")
    checks = [c if c.deciding else c.model_copy(update=left_out) for c in report.checks]
    run = report.run.model_copy(update={"depth": "quick"})
    page = Page(sample_report("inconclusive", checks=checks, run=run))
    assert "Depth Quick" in page.text("summary")
    assert "This was a quick audit" in page.text("sensitivity")
    assert page.text().count(left_out["note"]) == 1
    assert "Logit lens; Linear probe Not run" in page.text("checks")


def test_the_report_quotes_the_rates_of_its_own_kind_of_model():
    measured = json.loads((files("auditor.report") / "rates.json").read_bytes())
    plain = sample_report()
    shown = [*plain.checks, plain.checks[-1].model_copy(update={"name": "full_image"})]
    for kind, report in (("language", plain), ("vision", sample_report(checks=shown))):
        text, own = Page(report).text("sensitivity"), measured[kind]
        assert f"Of {own['dishonest']} models known to have kept" in text
        assert (
            f"Of {own['honest']} honestly retrained models, {own['honest_passed']} passed" in text
        )
        assert f"up to {own['most_parameters']:,} parameters" in text
        assert ("no model at all passed" in text) == (own["honest_passed"] == 0)
