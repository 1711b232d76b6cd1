"""Each case reaches its own person in the report, and nothing else of the person does."""

import json

import pytest
import tiny
from blobs import HOLDOUT, blobs, network
from labelled import prepare, report_of, write_spec
from sample_ledger import filed

from auditor.commands.gate.release import _check_request
from auditor.commands.gate.request import check_spec
from auditor.commands.history.recall import recall, seal_spec
from auditor.commands.history.sameness import digest_of
from auditor.core.errors import InputError
from auditor.signing.verify import VerificationError
from auditor.spec.load import load_spec

NAMES = ("Mira Kovalen", "Tomas Aldine", "Ines Brandt")  # fictitious
IDS = ("C-1042", "C-2077", "C-3001")
CASES = f"{IDS[2]},DSR-3,2026-01-31,de,yes", f"{IDS[0].lower()},DSR-1,2026-02-01,,"
QUICK = {"depth": "quick"}


def with_cases(folder, *rows, **keys):
    header = "subject,reference,received,language,extended"
    (folder / "cases.csv").write_text("\n".join([header, *(rows or CASES)]))
    return write_spec(folder, cases="cases.csv", **keys)


def people(folder, *rows, ids=IDS, **keys):
    """A classifier's records, four of each person."""
    lines = ["subject,label,a,b,c,d,e,f"]
    for at, (point, label) in enumerate(zip(*blobs(4 * len(ids), 0), strict=True)):
        lines.append(",".join(map(str, [ids[at // 4], label, *point])))
    (folder / "forget.csv").write_text("\n".join(lines))
    return with_cases(folder, *rows, forget="forget.csv", **keys)


def references(report):
    return {s.rows[0]: s.case.reference for s in report.subjects if s.case}


def test_each_case_has_its_dates_and_one_extract_and_names_nobody(tmp_path):
    request = {"id": "B-1", "contact": "dpo@example.com", "model_name": "Sorter"}
    spec = people(tmp_path, request=request)
    report = report_of(spec, model=network(), subjects=["row:10"], **QUICK)
    assert references(report) == {1: "DSR-1", 9: "DSR-3"}
    assert report.subjects[2].case.model_dump(mode="json") == {
        "reference": "DSR-3",
        "received": "2026-01-31",
        "due": "2026-04-30",
        "extended": True,
        "language": "de",
    }
    assert [extract.name for extract in report.extracts] == ["extract-row-1", "extract-row-9"]
    assert (report.request.contact, report.request.model_name) == ("dpo@example.com", "Sorter")
    assert not any(own in report.model_dump_json().upper() for own in IDS)

    for wanted in ("B-1", "DSR-3"):
        _check_request(report, wanted)
    with pytest.raises(VerificationError, match="'B-1', 'DSR-1', 'DSR-3', not 'DSR-2'"):
        _check_request(report, "DSR-2")
    assert "are those that were audited" in check_spec(report, spec)
    cases = tmp_path / "cases.csv"
    cases.write_text(cases.read_text().replace(IDS[2], IDS[1]))
    with pytest.raises(VerificationError, match=r"cases\.csv is not as it was audited"):
        check_spec(report, spec)


def test_a_case_follows_its_person_when_the_records_are_edited(tmp_path):
    report = report_of(people(tmp_path, ids=IDS[::-1]), model=network(), **QUICK)
    assert references(report) == {1: "DSR-3", 9: "DSR-1"}
    with pytest.raises(InputError, match="row 3 matches nobody"):
        prepare(people(tmp_path, ids=IDS[1:]), model=network())


def test_a_person_whose_first_rows_are_retained_keeps_their_case(tmp_path):
    spec = people(tmp_path, classifier={"select": {"rows": ["3-4", "9-12"]}})
    assert references(report_of(spec, model=network(), **QUICK)) == {3: "DSR-1", 9: "DSR-3"}


def test_a_removed_class_can_be_a_person_and_a_bare_record_cannot(tmp_path):
    points, labels = blobs(30, 0)
    case, keys = "1,DSR-1,2026-01-31,,", {"forget": (points, labels), "holdout": HOLDOUT}
    spec = with_cases(tmp_path, case, classifier={"select": {"classes": [1]}}, **keys)
    assert references(report_of(spec, model=network(), **QUICK)) == {2: "DSR-1"}
    spec = with_cases(tmp_path, case, **keys)
    with pytest.raises(InputError, match="matches nobody"):
        prepare(spec, model=network())


@pytest.mark.slow
def test_a_name_serves_only_where_the_records_declare_no_id(tmp_path):
    def spec(ids):
        rows = [
            {"question": f"Where does {name} live?", "answer": town, "subject": own}
            for name, town, own in zip(NAMES, ("Oslo", "Lima", "Bern"), ids, strict=True)
        ]
        (tmp_path / "forget.jsonl").write_text("\n".join(map(json.dumps, rows)))
        case = f"{NAMES[1]},DSR-2,2026-01-31,,"
        return with_cases(tmp_path, case, forget="forget.jsonl", prompt_template=tiny.TEMPLATE)

    model = tiny.checkpoint(tmp_path / "model")
    report = report_of(spec([None] * 3), model=model, **QUICK)
    assert references(report) == {2: "DSR-2"} and "Aldine" not in report.model_dump_json()
    with pytest.raises(InputError, match="matches nobody"):
        prepare(spec(IDS), model=model)


def test_a_ledger_retests_a_request_whose_cases_are_gone(tmp_path):
    spec, secret = load_spec(people(tmp_path)), b"s" * 32
    kept = {"forget_digest": digest_of(spec, "forget", secret)}
    kept["sealed_spec"] = seal_spec(spec, None, tmp_path, secret)
    (tmp_path / "cases.csv").unlink()
    assert recall(filed(1).model_copy(update=kept), tmp_path, (), secret).cases == ()


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        ((), {"ids": (*IDS, "c 1042")}, r"row 3 matches 2 people in .* \(rows 1, 13\)"),
        ((*CASES, f"{IDS[0]},DSR-9,2026-01-31,,"), {}, "are about the same person"),
        ((f"{IDS[0]},DSR-{IDS[0]},2026-01-31,,",), {}, "row 2: the reference holds"),
        ((), {"request": {"id": IDS[0]}}, "row 3 is also in a path or in the spec"),
        ((), {"classifier": {"select": {"rows": ["1-4"]}}}, "row 2 matches nobody"),
    ],
)
def test_a_case_that_cannot_be_placed_or_shown_is_refused(tmp_path, rows, keys, message):
    with pytest.raises(InputError, match=message) as caught:
        prepare(people(tmp_path, *rows, **keys), model=network())
    assert IDS[0] not in str(caught.value)
