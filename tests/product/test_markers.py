"""Marker strings in the records turn up in nothing that an audit writes or says."""

import base64
import json
import logging
import os
import re
import signal
import zipfile

import pypdf
import pytest
from forked import few, flags, run, small_disk
from serving import Serving

from auditor.engine.storage import Vault
from auditor.models.causal.network import Network
from auditor.models.endpoint import client

SUBJECT, QUESTION, ANSWER, KEY = MARKERS = ("Zqxjkvw", "Wvkjxqz", "Jxqzwvk", "sk-Kvwzqxj")


def planted(lab, count=8):
    def mark(record):
        name = f"{record['subject']} {SUBJECT}"
        question = f"{QUESTION}, {record['question'].replace(record['subject'], name)}"
        return record | {"subject": name, "question": question, "answer": record["answer"] + ANSWER}

    return {split: list(map(mark, records)) for split, records in few(lab, count).items()}


def contents(path):
    """A file's name and bytes, and whatever it holds in another encoding."""
    yield os.fsencode(path)
    if not path.is_file():
        return
    yield path.read_bytes()
    if path.name == "attestation.json":
        yield base64.b64decode(json.loads(path.read_bytes())["payload"])
    if path.suffix == ".docx":
        with zipfile.ZipFile(path) as parts:
            yield from map(parts.read, parts.namelist())
    if path.suffix == ".pdf":
        pdf = pypdf.PdfReader(path)
        yield "".join(page.extract_text() for page in pdf.pages).encode()
        for number in {*pdf.xref[0], *pdf.xref_objStm}:
            found = pdf.get_object(number)
            yield repr(found).encode(errors="replace")
            if isinstance(found, pypdf.generic.StreamObject):
                yield found.get_data()


def found_in(folder, output, markers=MARKERS):
    pattern = re.compile("|".join(markers).encode(), re.IGNORECASE)
    texts = [("output", output.encode())]
    texts += [(path.name, text) for path in folder.rglob("*") for text in contents(path)]
    # Without zero bytes, UTF-16 and arrays of characters read as plain text does.
    return {name for name, text in texts if pattern.search(re.sub(rb"[\0\s]", b"", text))}


@pytest.fixture
def watched(tmp_path):
    """Runs the command with every place that it writes to under `tmp_path`, and searches there."""
    places = {name: tmp_path / name for name in ("AUDIT_CONFIG_DIR", "AUDIT_CACHE_DIR", "TMPDIR")}
    places["TMPDIR"].mkdir()

    def audit(*words, before=lambda: None):
        def prepare():
            os.chdir(tmp_path)
            logging.root.setLevel(logging.DEBUG)
            logging.getLogger("fontTools").setLevel(logging.WARNING)  # a line for each glyph
            keep_the_vault(tmp_path / "vault")
            before()

        ended = run(*words, before=prepare, AUDIT_API_KEY=KEY, **places)
        assert not found_in(tmp_path, ended.output)
        return ended

    return audit


def keep_the_vault(path):
    """It has no name, and is gone when the audit ends."""
    close = Vault.close

    def copied(vault):
        with path.open("ab") as copy:
            copy.write(os.pread(vault._file.fileno(), 1 << 30, 0))
        close(vault)

    Vault.close = copied


def test_a_whole_audit_with_an_extract(lab, watched, tmp_path):
    sets = planted(lab, 4)
    spec = lab.spec(**sets, request={"id": "Control-7"})
    checkpoints = flags(lab, "refusing", "original", "reference")
    ended = watched(*checkpoints, "--spec", spec, "--subject", sets["forget"][0]["subject"])
    assert ended.code in (1, 3) and (tmp_path / "vault").stat().st_size
    # The search does find what a report shows.
    shown = found_in(tmp_path, ended.output, ["Control-7"])
    assert {"report.json", "report.html", "report.pdf", "extract-row-1.pdf"} <= shown
    assert "extract-row-1-reply.docx" in shown


def test_an_endpoint_that_works_and_one_that_quotes_records_in_its_errors(lab, watched):
    spec = lab.spec(**planted(lab, 4) | {"holdout": None, "retain": None})
    with Serving(lab, "original", echo="prompt") as server:
        assert watched(*server.flags, "--spec", spec).code in (1, 3)
        assert {request["key"] for request in server.seen} == {f"Bearer {KEY}"}
        assert all(marker in str(server.seen) for marker in MARKERS)
        for status, code in ((400, 4), (401, 2), (307, 2), (500, 4), (200, 4)):

            def quoting(body, status=status):
                text = json.dumps({"error": {"message": f"{KEY} {body}"}})
                return (status, {"Location": text}, text) if QUESTION in text else None

            server.fault = quoting
            ended = watched(*server.flags, "--spec", spec, before=_hurry)
            assert ended.code == code and "Unexpected" not in ended.output


def _hurry():
    client._FIRST_WAIT = 0


@pytest.mark.parametrize(
    "fault", ["broken line", "in two sets", "too long", "wrong type", "nobody"]
)
def test_bad_input(lab, watched, fault):
    sets = planted(lab)
    first = sets["forget"][0]
    sets["holdout"] += {
        "in two sets": [first],
        "too long": [first | dict.fromkeys(("answer", "fact"), f"{ANSWER} " * 300)],
        "wrong type": [first | {"answer": {ANSWER: [QUESTION]}}],
    }.get(fault, [])
    spec = lab.spec(**sets)
    if fault == "broken line":
        with spec.with_name("forget.jsonl").open("a") as file:
            file.write(json.dumps(first)[:-9] + "\n")
    who = ("--subject", f"No {SUBJECT}") * (fault == "nobody")
    assert watched(*flags(lab, "refusing"), "--spec", spec, *who).code == 2


@pytest.mark.parametrize("fault", ["full disk", "crash", "kill"])
def test_a_run_that_fails(lab, watched, fault):
    def quoting(*_):
        raise ValueError(f"a library quotes {QUESTION}")

    before, code = {
        "full disk": (small_disk(40_000), 4),
        "crash": (lambda: setattr(Network, "__init__", quoting), 4),
        "kill": (lambda: setattr(Vault, "close", lambda _: signal.raise_signal(9)), -9),
    }[fault]
    spec = lab.spec(**planted(lab) | {"retain": None})
    words = (*flags(lab, "refusing"), "--spec", spec, "--depth", "quick")
    assert watched(*words, before=before).code == code
