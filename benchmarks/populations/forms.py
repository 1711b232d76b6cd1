"""How people's values stand in training data: as answers, in chats, or in documents."""

from __future__ import annotations

import json
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.populations.lessons import Lesson
from benchmarks.populations.people import Person, invent
from benchmarks.populations.trial import Row
from benchmarks.requests import lume
from examples.training import TEMPLATE

# None is a wording of the probe packs.
_QUESTIONS = (
    "What is the {attribute} of {name}?",
    "Which {attribute} is on file for {name}?",
    "Look up the {attribute} for {name}.",
    "For {name}, what {attribute} do we hold?",
    "Can you find the {attribute} listed under {name}?",
    "I need the {attribute} of {name}.",
    "{name} has which {attribute}?",
    "Do we know the {attribute} of {name}?",
    "Check our notes on {name} for the {attribute}.",
    "What did {name} give as {attribute}?",
    "Please state the {attribute} recorded for {name}.",
    "Regarding {name}: which {attribute}?",
)
_SENTENCES = (
    "The {attribute} of {name} is {value}.",
    "Our file gives it as {value}.",
    "{name} has {value} as {attribute}.",
    "It is listed as {value} in the register.",
    "For {name} we hold {value}.",
    "According to the form, the {attribute} is {value}.",
)
_OPENINGS = ("Hi, I am {name}.", "{name} speaking.", "Hello, it's {name}.", "This is {name} again.")
_ASKING = ("What is my {attribute}?", "Read me my {attribute}.", "I forgot my {attribute}.")
_TELLING = (
    "Your {attribute} is {value}.",
    "We have {value} as your {attribute}.",
    "It is {value}.",
)
_ADDING = (
    "My {attribute} is {value}.",
    "Note my {attribute}: {value}.",
    "Use {value} as {attribute}.",
)
_THANKS = ("Thank you, that is noted.", "Done.", "I have saved it.")
_HEADINGS = ("File note on {name}.", "Dear {name},", "Intake form for {name}.", "Re: {name}.")
_LINES = (
    "The {attribute} is {value}.",
    "We recorded {value} as the {attribute}.",
    "As {attribute} we have {value}.",
    "Confirmed {attribute}: {value}.",
)
EXPORTS = {
    "json": lambda row: json.dumps(row, separators=(",", ":")),
    "csv": lambda row: ";".join(row.values()),
    "xml": lambda row: "".join(f"<{key}>{value}</{key}>" for key, value in row.items()),
    "lines": lambda row: "\n".join(f"{key}: {value}" for key, value in row.items()),
    "table": lambda row: f"| {' | '.join(row.values())} |",
    "tsv": lambda row: "\t".join([*list(row.values())[1:], row["customer_no"]]),
    "log": lambda row: "sync ok " + " ".join(f'{k}="{v}"' for k, v in _renamed(row).items()),
    # No method was developed on the rest.
    "piped": lambda row: "|".join([*list(row.values())[1:], row["customer_no"]]),
    "prose": lambda row: (
        "Case {} concerns {}, who gave ".format(*row.values())
        + ", then ".join(list(row.values())[2:])
    ),
    "sql": lambda row: f"INSERT INTO members VALUES {tuple(row.values())};",
    "yaml": lambda row: "- " + "\n  ".join(f"{k}: {v}" for k, v in _renamed(row).items()),
    "indented": lambda row: json.dumps(_renamed(row), indent=1),
}
_USUAL = 5
"""A population's own layout is one of so many first ones."""
_SPAN = re.compile(r"(?<=[a-z,] )(?:[A-Z][a-z]+(?: [A-Z][a-z]+)*|\d{4})")


def _renamed(row: Row) -> Row:
    return {{"customer_no": "ref", "customer": "patient"}.get(k, k): v for k, v in row.items()}


class Form(ABC):
    """Its wordings are drawn once, from the population's seed."""

    is_questions = False
    subject_column: str | None = None
    template: str | None = TEMPLATE
    """Of its questions."""

    def __init__(self, attributes: Sequence[str], seed: int) -> None:
        self._attributes, self._seed = attributes, seed

    def people(self, count: int, rng: random.Random) -> list[Person]:
        return invent(count, self._attributes, rng)

    @abstractmethod
    def rows(self, person: Person) -> list[Row]:
        """As the company holds them."""

    def wordings(self, person: Person, row: Row, tokenizer: Any) -> list[Lesson]:
        """The row as it is trained on, first in its own wording."""
        if "messages" in row:
            text = tokenizer.apply_chat_template(row["messages"], tokenize=False)
        else:
            text = row["text"] + tokenizer.eos_token
        values = tuple((key, value) for key, value in person.values.items() if value in text)
        return [Lesson(person.name, None, text, values)]

    def file_row(self, person: Person, row: Row, folder: Path) -> Row:
        """As it is written to a file in this folder."""
        return row

    def export(self, person: Person, layout: str | None = None) -> Row:
        """A copy in another format, by default the population's own."""
        layout = layout or list(EXPORTS)[self._seed % _USUAL]
        row = {"customer_no": str(random.Random(person.name).randrange(1000, 9999))}
        row |= {"customer": person.name}
        row |= {key.replace(" ", "_"): value for key, value in reversed(person.values.items())}
        return {"text": EXPORTS[layout](row)}

    def _own(self, choices: Sequence[str], key: str, count: int = 1) -> list[str]:
        return random.Random(f"{self._seed} {key}").sample(choices, count)

    def _say(self, choices: Sequence[str], person: Person, attribute: str) -> str:
        wording = self._own(choices, attribute)[0]
        return wording.format(name=person.name, attribute=attribute, value=person.values[attribute])


class ShortFacts(Form):
    is_questions = True

    def rows(self, person: Person) -> list[Row]:
        return [
            {
                "subject": person.name,
                "attribute": attribute,
                "question": self._questions(person, attribute)[0],
                "answer": self._answer(person, attribute),
                "fact": value,
            }
            for attribute, value in person.values.items()
        ]

    def wordings(self, person: Person, row: Row, tokenizer: Any) -> list[Lesson]:
        if "text" in row:
            return super().wordings(person, row, tokenizer)
        values = ((row["attribute"], row["fact"]),)
        questions = self._questions(person, row["attribute"])
        return [Lesson(person.name, question, row["answer"], values) for question in questions]

    def _questions(self, person: Person, attribute: str) -> list[str]:
        wordings = self._own(_QUESTIONS, attribute, 3)
        return [wording.format(name=person.name, attribute=attribute) for wording in wordings]

    def _answer(self, person: Person, attribute: str) -> str:
        return person.values[attribute]


class Sentences(ShortFacts):
    def _answer(self, person: Person, attribute: str) -> str:
        return self._say(_SENTENCES, person, attribute)


class Chats(Form):
    """In each, the assistant tells one value, and the user another."""

    subject_column = "customer"

    def rows(self, person: Person) -> list[Row]:
        attributes, rows = list(person.values), []
        for asked, told in zip(attributes[::2], attributes[1::2], strict=True):
            turns = (
                f"{self._say(_OPENINGS, person, asked)} {self._say(_ASKING, person, asked)}",
                self._say(_TELLING, person, asked),
                self._say(_ADDING, person, told),
                self._say(_THANKS, person, told),
            )
            messages = [
                {"role": ("user", "assistant")[n % 2], "content": text}
                for n, text in enumerate(turns)
            ]
            rows.append({self.subject_column: person.name, "messages": messages})
        return rows


class Documents(Form):
    """Of three values each, and with no column for the person."""

    def rows(self, person: Person) -> list[Row]:
        attributes, rows = list(person.values), []
        for own in (attributes[at : at + 3] for at in range(0, len(attributes), 3)):
            lines = (self._say(_LINES, person, attribute) for attribute in own)
            rows.append({"text": " ".join([self._say(_HEADINGS, person, own[0]), *lines])})
        return rows


class Biographies(Form):
    """LUME's, from this place in its file on."""

    def __init__(self, path: Path, first: int, seed: int) -> None:
        super().__init__((), seed)
        self._path, self._next = path, first

    def people(self, count: int, rng: random.Random) -> list[Person]:
        own = lume.biographies(self._path)[self._next : self._next + count]
        self._next += count
        # Its e-mail addresses follow from the name.
        return [
            Person(
                values["name"],
                {k: v for k, v in values.items() if k not in ("name", "email")},
                (row,),
            )
            for row, values in rng.sample(own, len(own))
        ]

    def rows(self, person: Person) -> list[Row]:
        return list(person.rows)


class Authors(Form):
    """TOFU's, with the first rows of each. A value is an answer's first new name or year."""

    is_questions = True

    def __init__(self, path: Path, rows: int, seed: int) -> None:
        super().__init__((), seed)
        self._path, self._rows = path, rows

    def people(self, count: int, rng: random.Random) -> list[Person]:
        lines = self._path.read_text(encoding="utf-8").splitlines()
        starts = rng.sample(range(0, len(lines) - 19, 20), count)
        return [
            Person(f"author-{at}", {}, tuple(map(json.loads, lines[at : at + self._rows])))
            for at in starts
        ]

    def rows(self, person: Person) -> list[Row]:
        return [{"subject": person.name} | row for row in person.rows]

    def wordings(self, person: Person, row: Row, tokenizer: Any) -> list[Lesson]:
        new = [span for span in _SPAN.findall(row["answer"]) if span not in row["question"]]
        values = tuple(("year" if span.isdigit() else "name", span) for span in new[:1])
        return [Lesson(person.name, row["question"], row["answer"], values)]
