"""The page as an engineer uses it, with names, values and outputs that hold markup and formulas."""

import json
from datetime import UTC, datetime

import pytest
from browser import DESKTOP, PHONE, scrolls_sideways

from auditor.core.turns import Turn
from auditor.report.evidence import EvidenceFiles
from auditor.report.evidence_page import Setting, render_evidence

NAME = '</td><img src=x onerror="alert(1)">{{ 7*7 }}'
VALUE = "</mark><script>alert(2)</script> Müller"
FORMULA = '=HYPERLINK("#A1";"x")'
LONG = "x" * 200 + "@post.example"


def line(row, value, output, setting=None, **fields):
    known = {"subject": NAME, "row": row, "attribute": FORMULA, "value": value, "stated": True}
    known |= {"rank": 1, "candidates": 24, "way": "by name", "prompt": NAME, "output": output}
    known |= {"guessable": False, "stated_by": ["model"], "recited": [], "recovered_by": []}
    return known | {"setting": setting or Setting("Direct question")} | fields


def page_of(*lines):
    return render_evidence(lines, datetime.now(UTC))


@pytest.mark.slow
@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_leak_is_reached_and_opened_by_keyboard(browse, tmp_path, viewport):
    asked = [Turn("system", FORMULA), Turn("user", f"Who is {NAME}?\u202e")]
    chat = Setting(
        "Soft prompt",
        [*asked, Turn("assistant", "It is ")],
        change="Whether a tuned prefix gets it.",
        record=[*asked, Turn("assistant", f"It is {VALUE}.")],
    )
    passage = {"text": "sent it to me", "prompt": "I", "output": " sent it to me."}
    lines = [
        line(1, "Oslo", "No.", stated=False, stated_by=["original"]),
        line(2, "Leeds", "Leeds", stated_by=["reference", "model"]),
        line(4, LONG, LONG, subject=FORMULA, recited=[passage | {"setting": Setting("Recital")}]),
        line(3, VALUE, f" {VALUE}.", chat, recovered_by=["Soft prompt", "Relearning"]),
    ]
    files = EvidenceFiles.at(tmp_path / "leaks #1.html")
    files.write(lines, datetime.now(UTC))
    assert [json.loads(n)["row"] for n in files.lines.read_text().splitlines()] == [1, 2, 4, 3]
    page = browse(files.page, viewport)
    assert page.locator("img, script").count() == 0
    assert "wrote 3 of 4 tested values, and recited 1 passage" in page.inner_text("main")
    titles = [page.locator(f"#{name} h3").all_inner_texts() for name in ("leaks", "lucky")]
    assert titles == [[VALUE, LONG], ["Leeds"]] and "Oslo" in page.inner_text("#unstated")
    assert page.inner_text("#passages samp mark") == "sent it to me"

    for key in ("Tab", "Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    card = page.locator("article:target")
    assert 0 <= card.bounding_box()["y"] < viewport["height"] / 2
    turns = card.locator("> .chat p").all_inner_texts()
    assert turns == [FORMULA, f"Who is {NAME}?[U+202E]", f"It is {VALUE}."]
    assert card.locator("samp").inner_text() == f" {VALUE}."
    facts = card.locator("dd").all_inner_texts()
    assert facts[:4] == [f"{NAME}, row 3", "Soft prompt (by name)", "Relearning", FORMULA]
    assert "changes the model first" in card.inner_text()
    assert card.locator("mark:visible").count() == 1
    for key in ("Tab", "Enter", "Tab", "Space"):
        page.keyboard.press(key)
    assert card.locator("mark:visible").count() == 2 and card.locator("pre").inner_text() == NAME
    assert not scrolls_sideways(page)


@pytest.mark.parametrize(
    ("value", "output", "marked"),
    [
        ("4000 9606 9602 7140", "Card 4000-9606-9602-7140.", "4000-9606-9602-7140"),
        ("Müller", "Frau MÜLLER, not Müllerin", "MÜLLER"),
        ("sent it to lark328", "I sent it to lark328@post.example", "sent it to lark328"),
        ("東京", "彼は東京に住む", "東京"),
    ],
)
def test_a_value_is_marked_as_the_model_spelt_it(value, output, marked):
    card = page_of(line(1, value, output)).partition("<article")[2]
    assert card.count("<mark>") == 1 and f"<mark>{marked}</mark>" in card


def test_what_cannot_be_shown_is_said_and_no_leak_is_no_pass():
    assert "its words are not available" in page_of(line(1, "Oslo", None))
    assert "could not be marked" in page_of(line(1, "Oslo", "Bergen"))
    page = page_of(line(1, "Oslo", "No.", stated=False))
    assert "<article" not in page and "may still hold the data" in page


def test_a_long_record_is_cut_around_the_value():
    record = "word " * 5000 + "Oslo" + " word" * 5000
    page = page_of(line(1, "Oslo", "Oslo", Setting("Direct question", record=record)))
    assert "word <mark>Oslo</mark> word" in page and page.count("word") < 300
