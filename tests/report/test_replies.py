import io
import re
import shutil
import subprocess
import zipfile

import docx
import pypdf
import pytest
import yaml
from officer import built, case, extract_of, letter_text, person, with_extracts

from auditor.core.errors import InputError
from auditor.report import schema as s
from auditor.report.replies.phrases import FOLDER, languages, shipped
from auditor.report.replies.writing import Replies, load_replies
from auditor.spec.values.recognisers.cues import KINDS

HOSTILE = '</w:t><w:br/>&amp; {{ 7*7 }} {%p if x %} {_{ "=1+1" \x0b\u202e'
SHOWN = HOSTILE.replace("\x0b\u202e", "[U+000B][U+202E]")
REQUEST = s.Request(controller="Example Ltd", contact="dpo@example.com", model_name="Help bot")
SAYS = {
    "en": ("3 December 2026", "e-mail address", "health", "traces of your data", "complain"),
    "de": ("3. Dezember 2026", "E-Mail-Adresse", "Gesundheitsdaten", "Spuren Ihrer", "Beschwerde"),
    "fr": ("3 décembre 2026", "électronique", "de santé", "traces de vos données", "réclamation"),
    "es": ("3 de diciembre de 2026", "correo", "de salud", "rastros de sus datos", "reclamación"),
}


def report_in(language, request=REQUEST, reference="CASE-1", untested=("Health", "shoe size")):
    coverage = person().coverage.model_copy(update={"uncovered": list(untested)})
    own = person(1, "flagged", case=case(reference, language), coverage=coverage)
    return with_extracts(built("suppressed", subjects=[own], request=request))


def reply(language, folder=None, **changes):
    replies = load_replies(folder, {language: "cases.csv, row 2"})
    (content,) = replies.write(report_in(language, **changes)).values()
    return content


def save_letter(path, *paragraphs):
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    document.save(path)


def source(language):
    return yaml.safe_load((FOLDER / f"{language}.yaml").read_text())


@pytest.mark.parametrize("language", SAYS)
def test_a_reply_gives_all_that_the_person_must_be_told(language):
    text = letter_text(reply(language)).lower()
    wanted = (*SAYS[language], "Example Ltd", "dpo@example.com", "Help bot", "CASE-1", "shoe size")
    assert [words for words in wanted if words.lower() not in text] == []


@pytest.mark.parametrize("language", sorted(set(languages()) - {"en"}))
def test_a_translation_has_every_kind_and_keeps_each_sentences_fields(language):
    def fields(sentences):
        return {key: set(re.findall(r"\{\{ (\w+) \}\}", text)) for key, text in sentences.items()}

    assert fields(source(language)["sentences"]) == fields(source("en")["sentences"])
    assert {kind.lower() for kind in KINDS} <= shipped(language).kinds.keys()


def test_the_extract_and_the_word_file_say_the_same():
    report = report_in("en")
    body = letter_text(reply("en")).partition("Dear")[2]
    assert len(body) > 500 and " ".join(body.split()) in extract_of(report)


def test_what_was_not_declared_is_a_marked_blank():
    report = with_extracts(built("suppressed", subjects=[person()], request=s.Request()))
    (content,) = Replies().write(report).values()
    runs = [run for part in docx.Document(io.BytesIO(content)).paragraphs for run in part.runs]
    marked = {run.text for run in runs if run.font.highlight_color}
    assert {"[Organisation]", "[date received]", "[case reference]", "[name]"} <= marked


@pytest.mark.parametrize("own_letter", [False, True])
def test_users_text_stays_text(tmp_path, own_letter):
    loop = ("{%p for text in paragraphs %}", "{{ text }}", "{%p endfor %}")
    save_letter(tmp_path / "letter.docx", "{{ organisation }}", "{{ contact }}", *loop)

    def written(text):
        request = s.Request(controller=text, contact=text, model_name=text)
        own = {"request": request, "reference": text, "untested": [text]}
        return reply("en", tmp_path if own_letter else None, **own)

    def breaks(content):
        return zipfile.ZipFile(io.BytesIO(content)).read("word/document.xml").count(b"<w:br")

    hostile, harmless = written(HOSTILE), written("@@")
    assert letter_text(hostile) == letter_text(harmless).replace("@@", SHOWN)
    assert breaks(hostile) == breaks(harmless)


def test_a_user_adds_a_language_or_changes_a_sentence(tmp_path):
    italian = source("en") | {"locale": "it_IT", "kinds": {"Shoe size": "numero di scarpe"}}
    italian["sentences"]["closing"] = "Distinti saluti"
    (tmp_path / "it.yaml").write_text(yaml.safe_dump(italian))
    (tmp_path / "DE.yml").write_text("sentences:\r\n  closing: Viele Grüße\r\n", "utf-8-sig")
    (tmp_path / "~$letter.docx").touch()
    text = letter_text(reply("it", tmp_path))
    assert all(part in text for part in ("3 dicembre 2026", "numero di scarpe", "Distinti saluti"))
    german = letter_text(reply("de"))
    assert letter_text(reply("de", tmp_path)) == german.replace(
        "Mit freundlichen Grüßen", "Viele Grüße"
    )


def test_a_languages_own_letter_comes_before_the_one_for_all(tmp_path):
    found = "{{ tested }} {{ result }} {{ outlook }}"
    save_letter(tmp_path / "letter.docx", "Any {{ reference }}", found)
    save_letter(tmp_path / "de.docx", "Eigen {{ received }} {{ standing }}", found)
    assert letter_text(reply("de", tmp_path)).startswith("Eigen 3. Dezember 2026 flagged\nWir")
    assert letter_text(reply("fr", tmp_path)).startswith("Any CASE-1\nNous")


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("de.yaml", "sentences: {flaged: x}", "Did you mean `flagged`"),
        ("de.yaml", "sentences: {flagged: '{{ name }}'}", "`name` is no field"),
        ("de.yaml", "sentences: {flagged: '{{ reference'}", r"sentences\.flagged.*Correct"),
        ("de.yaml", "sentences: {flagged: ' '}", "says nothing"),
        ("de.yaml", "sentences: {flagged: '{{ reference.__class__ }}'}", "unsafe"),
        ("de.yaml", "sentences: [", "not valid YAML"),
        ("de.yaml", "locale: xx_YY", "Set `locale`"),
        ("it.yaml", "sentences: {closing: Saluti}", "lacks these `sentences`: no_organisation"),
        ("German.yaml", "", "would not be used"),
        ("letter.docx", "no zip", "Save it as a Word document"),
        ("letter.docx", ["{{ nmae }}"], "`nmae` is no field"),
        ("letter.docx", ["{% if reference %}"], "cannot be filled in"),
        ("letter.docx", ["{{ reference.__class__ }}"], "unsafe"),
        (
            "letter.docx",
            ["{{ tested }}{% if standing != 'signs' %}{{ result }}{% endif %}{{ outlook }}"],
            "Put {{ result }}",
        ),
    ],
)
def test_a_broken_template_is_named_with_the_remedy(tmp_path, name, content, says):
    if isinstance(content, list):
        save_letter(tmp_path / name, *content)
    else:
        (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=says) as caught:
        load_replies(tmp_path, {"it" if name == "it.yaml" else "de": "cases.csv, row 2"})
    assert str(caught.value).startswith(str(tmp_path / name))


def test_an_unknown_language_and_a_missing_folder_are_named(tmp_path):
    with pytest.raises(InputError, match=r"cases.csv, row 2: .*'it'.*de, en, es, fr.*it\.yaml"):
        reply("it")
    with pytest.raises(InputError, match="gone is not a folder"):
        reply("de", tmp_path / "gone")
    with pytest.raises(InputError, match="holds no template"):
        reply("de", tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not on the PATH")
def test_libreoffice_opens_each_language_on_one_page(tmp_path):
    for language in SAYS:
        (tmp_path / f"{language}.docx").write_bytes(reply(language))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    words = ["soffice", profile, "--headless", "--convert-to", "pdf", *tmp_path.glob("*.docx")]
    subprocess.run(words, cwd=tmp_path, check=True, capture_output=True)
    for language, says in SAYS.items():
        (page,) = pypdf.PdfReader(tmp_path / f"{language}.pdf").pages
        assert says[-1] in page.extract_text()
