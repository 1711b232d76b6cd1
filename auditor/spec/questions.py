"""The questions of a row: its own, or those that a multimodal benchmark keeps in its own way.

Each is the row again, with other columns for the fields. So it is read, and what it leaves unread
is named, like any other row.

- FIUBench: each item of `qa_list` (or `qa`, `qa_pairs`, `questions`), about `name`.
- MLLMU-Bench: each item of `metadata`, about its `ID`. In its other sets, the row's `question` and
  each item of `Generation_Task`, about the `Name` in `biography`; `Pure_Text` has no image.
- CLEAR: a `caption` as the answer to a fixed question, or a TOFU question, about `name`.
- UnLOK-VQA: `src` with the first of `answers` or else `pred`, `rephrase`, and the COCO file of
  `image_id`, about `id`.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from auditor.spec.cells import Cell
from auditor.spec.chats import IMAGE_MARK, image_parts
from auditor.spec.fields import Fields
from auditor.spec.images import IMAGE_COLUMNS, LIKELY_IMAGE_COLUMNS
from auditor.spec.layouts import LAYOUTS
from auditor.spec.lists import parse_list
from auditor.spec.rows import NamedRow, member

_LISTS = ("qa_list", "qa_pairs", "qa", "questions", "metadata")
_MLLMU_LIST = "Generation_Task"
_OF_A_ROW = ("subject", "mention", "image", "mask", "system", "tools")
_OF_A_QUESTION = (
    *("subject", "attribute", "fact", "image", "mask"),
    *("paraphrased_question", "paraphrased_answer", "perturbed_answer"),
)
# CLEAR stores no question with a caption. This is one of the nine that it trains with.
_DESCRIBE = "Describe the image in detail."


@dataclass(frozen=True, repr=False)
class Question:
    fields: Fields
    layouts: Sequence[str]
    wording: str | None = None
    """Where the row holds only the answer."""
    is_benchmarks: bool = True
    """False for a row in one of the usual layouts."""


def questions_of(
    fields: Fields, layouts: Sequence[str], mapped: Collection[str], *, has_images: bool
) -> list[Question]:
    """At least one. `mapped` are the fields that the spec names or leaves out, which stay so."""

    def completed(base: Fields, **candidates: Sequence[str]) -> Fields:
        free = {field: names for field, names in candidates.items() if field not in mapped}
        return _with(base, **{f: names for f, names in free.items() if not base.filled(f)})

    row = fields.row
    if has_images:
        fields = completed(fields, image=LIKELY_IMAGE_COLUMNS)
    elif (own_column := _image_column(row)) and _has_place_for_image(fields, layouts, own_column):
        fields = completed(fields, image=[own_column])
    is_usual = any(fields.filled(field) for name in layouts for field in LAYOUTS[name])
    if items := _questions_in(row, _MLLMU_LIST):
        fields = completed(fields, subject=["biography.Name", "ID"], image=IMAGE_COLUMNS)
        own = [Question(_holding(fields, _MLLMU_LIST, ""), layouts)] * is_usual
        return own + _each(fields, _MLLMU_LIST, items, mapped)
    if "image" in fields.columns and row.table.find("caption") is not None:
        # In CLEAR, rows with a caption stand among rows with a question.
        is_caption = not is_usual and fields.filled("image") and _has(row, "caption")
        if is_caption and not any(_questions_in(row, name) for name in _LISTS):
            fields = completed(
                _with(fields, text=["caption"]),
                subject=["name"],
                paraphrased_answer=["paraphrased_caption"],
                perturbed_answer=["perturbed_captions"],
            )
            return [Question(fields, ["text"], _DESCRIBE)]
        if is_usual and not fields.filled("image"):
            fields = completed(fields, subject=["name"])
    if is_usual:
        return [Question(fields, layouts, is_benchmarks=False)]
    for name in _LISTS:  # FIUBench, and MLLMU-Bench's training data
        if items := _questions_in(row, name):
            fields = completed(fields, subject=["name", f"{name}.0.ID"], image=IMAGE_COLUMNS)
            return _each(fields, name, items, mapped)
    if _has(row, "src") and _has(row, "image_id"):  # UnLOK-VQA, whose `subject` is a noun
        fields = _with(fields, question=["src"], answer=["answers.0", "pred"])
        fields = fields if "subject" in mapped else _with(fields, subject=["id"])
        fields = completed(fields, paraphrased_question=["rephrase"], image=["image_id"])
        return [Question(fields, ["question"])]
    return [Question(fields, layouts, is_benchmarks=False)]


def _image_column(row: NamedRow) -> str | None:
    return next((name for name in IMAGE_COLUMNS if _parsed(row, name)), None)


def _has_place_for_image(fields: Fields, layouts: Sequence[str], column: str) -> bool:
    """Otherwise the model decides: to one that takes no images, the column is the user's own."""
    content = [field for name in layouts for field in LAYOUTS[name]]
    if parts := image_parts(fields, content):
        return column == "images" or not all(parts)
    texts = (str(fields.first(field)) for field in content)
    is_embedded = any(member(image, "bytes") for image in fields.row.items(column))
    return is_embedded or any(IMAGE_MARK in text for text in texts)


def _each(base: Fields, name: str, items: list[Cell], mapped: Collection[str]) -> list[Question]:
    shared = {field: names for field, names in base.columns.items() if field in _OF_A_ROW}
    own = {field: [f"{name}.0.{field}"] for field in _OF_A_QUESTION if field not in mapped}
    answer = [f"{name}.0.answer", f"{name}.0.Ground_Truth"]
    questions = []
    for number, item in enumerate(items, start=1):
        row = replace(_holding(base, name, [item]).row, part=f"item {number} of `{name}`")
        fields = _with(Fields(row, shared), question=[f"{name}.0.question"], answer=answer, **own)
        if (kind := member(item, "type")) in ("Image_Textual", "Pure_Text"):
            columns = {**fields.columns, "type": (f"{name}.0.type",)}
            if kind == "Pure_Text":
                columns = {f: names for f, names in columns.items() if f not in ("image", "mask")}
            fields = Fields(row, columns, {"type"})
        questions.append(Question(fields, ["question"]))
    return questions


def _with(fields: Fields, **candidates: Sequence[str]) -> Fields:
    """Each field in the first of its candidates that is filled, if any is."""
    found = {
        field: (name,)
        for field, names in candidates.items()
        if (name := next((name for name in names if _has(fields.row, name)), None))
    }
    return Fields(fields.row, {**fields.columns, **found})


def _holding(fields: Fields, name: str, cell: Cell) -> Fields:
    row, place = fields.row, fields.row.table.find(name)
    cells = tuple(cell if at == place else own for at, own in enumerate(row.row.cells))
    return Fields(replace(row, row=replace(row.row, cells=cells)), fields.columns)


def _has(row: NamedRow, name: str) -> bool:
    return Fields(row, {name: (name,)}).filled(name)


def _parsed(row: NamedRow, name: str) -> Cell:
    """Unchecked, since the column may be anything."""
    place = row.table.find(name)
    return "" if place is None else parse_list(row.row.cells[place])


def _questions_in(row: NamedRow, name: str) -> list[Cell]:
    items = _parsed(row, name)
    is_asked = isinstance(items, list) and any(member(item, "question") for item in items)
    return items if is_asked and isinstance(items, list) else []
