"""`audit init` with an officer's list of requests, or with one person's flags."""

import json
import shlex
from pathlib import Path

import pytest
import support_chats
from typer.testing import CliRunner

from auditor.cli.main import app
from auditor.commands.init.closing import plan_removal
from auditor.spec.load import load_spec

PEOPLE = support_chats.customers()
FIRST, SECOND, THIRD = support_chats.REQUESTERS
KEPT = {*support_chats.REQUESTERS, *list(PEOPLE)[:6]}
NAME = PEOPLE[SECOND]["name"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chats = [chat for chat in support_chats.generate() if chat["customer_id"] in KEPT]
    Path("train.jsonl").write_text("".join(json.dumps(chat) + "\n" for chat in chats))


def run(arguments, *rows, code=0):
    Path("list.csv").write_text("\n".join(["Person,Case,Received,Language", *rows]))
    words = shlex.split(f"init train.jsonl --subject-column customer_id --out out {arguments}")
    result = CliRunner().invoke(app, words)
    assert result.exit_code == code, result.output
    assert not any(private in result.output for private in (FIRST, SECOND, *NAME.split()))
    assert Path("out").exists() == (code == 0)
    return " ".join(result.output.split())


@pytest.mark.slow
def test_a_list_names_the_people_and_the_spec_names_nobody():
    once = "--controller 'Example: Ltd' --contact dpo@example.com --model-name 'Help desk'"
    rows = f"{FIRST},DSR-1,2026-01-31,de", f"{NAME},DSR-2,2026-01-05,"
    said = run(f"--cases list.csv --forget {THIRD} --forget {FIRST} {once}", *rows)
    assert "2 cases; first due 5 February 2026" in said and "No case for --forget number 1," in said
    spec = load_spec(Path("out/spec.yaml"))
    assert [(c.subject, c.reference, c.language) for c in spec.cases] == [
        (FIRST, "DSR-1", "de"),
        (SECOND, "DSR-2", "en"),
    ]
    request = spec.file.request
    assert (request.controller, request.model_name) == ("Example: Ltd", "Help desk")
    assert request.contact == "dpo@example.com" and len(spec.sets["forget"].people) == 3
    assert FIRST not in spec.path.read_text()
    assert Path("out/cases.csv").stat().st_mode & 0o777 == 0o600
    assert plan_removal(Path("out"), []).carry_out() == []


def test_one_person_is_given_by_flags():
    said = run(f"--forget '{NAME}' --case DSR-1 --received 2026-01-31 --language fr --extended")
    assert "1 case; first due 30 April 2026" in said
    written = Path("out/cases.csv").read_text("utf-8-sig").splitlines()
    assert written[1:] == [f"{SECOND},DSR-1,2026-01-31,fr,yes"]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("Zorvath Quill,DSR-2", "list.csv, row 3 matches nobody"),
        (f"{NAME},DSR-2", "list.csv, row 2 and list.csv, row 3 are about the same person"),
        (f"{FIRST},{PEOPLE[FIRST]['name'].split()[-1]}-2", "row 3: the reference holds"),
        (f"{FIRST},DSR {PEOPLE[FIRST]['order']}", "row 3: the reference holds"),
        (f"{FIRST},with {NAME}", "row 3: the reference holds"),
    ],
)
def test_a_bad_list_writes_nothing(second, message):
    rows = f"{SECOND},DSR-1,2026-01-31,en", f"{second},2026-01-31,en"
    assert message in run("--cases list.csv", *rows, code=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"--forget {FIRST} --forget {SECOND} --case A --received 2026-01-31", "one person"),
        ("--cases list.csv --language de", "one person"),
        (f"--forget {FIRST} --case DSR-1", "both --case and --received"),
        (f"--forget {FIRST} --case DSR-1 --received 31.1.2026", "YYYY-MM-DD"),
        ("--set-aside 2 --cases list.csv", "none of a request's options"),
        ("--set-aside 2 --extended", "none of a request's options"),
    ],
)
def test_flags_that_would_be_lost_are_refused(arguments, message):
    assert message in run(arguments, code=2)
