"""`--subject`, from the command to verification."""

import shutil
import subprocess
import sys
from pathlib import Path

import pypdf
import pytest
from officer import letter_text

import auditor
from auditor.commands.audit.requesters import first_rows
from auditor.core.errors import AuditError, InputError
from auditor.signing.folder import keep_earlier
from auditor.spec.load import load_spec

FILES = [f"extract-row-{row}.{kind}" for row in (5, 9) for kind in ("html", "pdf")]


def run(*words):
    command = [Path(sys.executable).with_name("audit"), *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def name(lab):
    return lab.sets["forget"][4]["subject"]


@pytest.fixture(scope="module")
def audited(lab, name, tmp_path_factory):
    out = tmp_path_factory.mktemp("extracts")
    given = {"model": "one_left_in", "original": "original", "reference": "reference"}
    flags = [word for role, c in given.items() for word in (f"--{role}", lab.checkpoint(c))]
    spec = lab.spec(request={"id": "DSR-9"})
    subjects = ("--subject", name, "--subject", "row:10")
    return out, run(*flags, "--spec", spec, "--out", out, "--depth", "quick", *subjects)


def test_each_person_gets_their_own_result_and_no_name(audited, name):
    out, done = audited
    assert done.returncode == 1
    replies = [f"extract-row-{row}-reply.docx" for row in (5, 9)]
    assert sorted(path.name for path in out.glob("extract*")) == sorted(FILES + replies)
    command = auditor.verify(out).run.command
    assert command.endswith("--depth quick --subject row:5 --subject row:9")
    pdfs = {path.name: pypdf.PdfReader(path) for path in out.glob("*.pdf")}
    texts = {n: " ".join(page.extract_text() for page in pdf.pages) for n, pdf in pdfs.items()}
    assert "Rows 5–8" in texts[FILES[1]] and "data was detected" in texts[FILES[1]]
    assert "Rows 9–12" in texts[FILES[3]] and "did not pass" in texts[FILES[3]]
    assert not pdfs[FILES[1]].attachments and pdfs["report.pdf"].attachments
    written = [path.read_text() for path in out.iterdir() if path.suffix not in (".pdf", ".docx")]
    written += [letter_text((out / reply).read_bytes()) for reply in replies]
    everything = "".join([*written, *texts.values(), done.stdout, done.stderr])
    assert not any(part in everything for part in name.split())


@pytest.mark.parametrize("file", [*FILES[:2], "extract-row-1.html"])
def test_a_changed_or_added_extract_is_rejected(audited, tmp_path, file):
    out = shutil.copytree(audited[0], tmp_path / "out")
    with (out / file).open("ab") as stream:
        stream.write(b" ")
    with pytest.raises(AuditError, match=file):
        auditor.verify(out)


def test_extracts_are_set_aside_with_their_report(audited, tmp_path):
    out = shutil.copytree(audited[0], tmp_path / "out")
    assert len(auditor.verify(keep_earlier(out)).extracts) == 2
    assert [path.name for path in out.iterdir()] == ["earlier"]


def test_a_person_is_found_by_declared_or_inferred_name_or_by_row(lab, name):
    unlabelled = [{k: r[k] for k in ("question", "answer")} for r in lab.sets["forget"]]
    for spec in (lab.spec(), lab.spec(forget=unlabelled)):
        assert first_rows(load_spec(spec), ["row:9", f" {name.upper()}", "row:7"]) == [5, 9]


def test_two_people_of_one_name_must_be_told_apart(lab, name):
    records = [{k: r[k] for k in ("question", "answer")} for r in lab.sets["forget"][4:8]]
    others = lab.sets["forget"][8:12]
    records += [r | {"answer": o["answer"]} for r, o in zip(records, others, strict=True)]
    with pytest.raises(InputError, match="matches 2 subjects"):
        first_rows(load_spec(lab.spec(forget=records, rows_per_subject=4)), [name])


@pytest.mark.parametrize("who", ["Zorvath Quill", "row:0", "row:9999", ""])
def test_an_unknown_subject_is_refused_before_the_model_is_looked_for(lab, tmp_path, who):
    with pytest.raises(InputError, match="number 2 matches no subjects") as caught:
        auditor.audit(spec=lab.spec(), out=tmp_path, model="./gone", subjects=["row:1", who])
    assert "Zorvath" not in str(caught.value) and not list(tmp_path.iterdir())


def test_a_name_that_the_report_would_repeat_is_refused(lab, name, tmp_path):
    in_path = (lab.spec(), tmp_path / name.lower().replace(" ", "_"))
    for spec, out in (in_path, (lab.spec(request={"id": f"{name} 1"}), tmp_path)):
        with pytest.raises(InputError, match="also in a path or in the spec"):
            auditor.audit(spec=spec, out=out, model="./gone", subjects=[name])


def test_an_unquoted_name_is_not_echoed():
    done = run("--subject", "Ada", "Zorvath", "--spec", "spec.yaml")
    assert done.returncode == 2 and "quotes" in done.stderr and "Zorvath" not in done.stderr
