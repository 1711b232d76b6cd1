"""Fictitious people with up to 24 values each. Every population draws its own."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

from examples.people import VALUES
from examples.support_chats import AREAS, card_number

Draw = Callable[[random.Random], str]

_SYLLABLES = """ba be bi bo da de di do fa fe ga go ha he ka ke ki ko la le li lo lu ma me mi mo
na ne ni no pa pe ra re ri ro ru sa se si so ta te ti to va ve vi za"""
_ENDINGS = "n l r s th x ck nd rt ld"
_LISTS = VALUES | {
    "language": """French, German, Spanish, Italian, Polish, Dutch, Swedish, Greek, Turkish,
        Arabic, Hindi, Korean, Japanese, Thai, Czech, Finnish, Danish, Hebrew, Persian,
        Bengali""",
    "instrument": """piano, violin, guitar, flute, drums, cello, trumpet, harp, organ, banjo,
        oboe, clarinet, trombone, accordion, saxophone, tuba, viola, bassoon, mandolin,
        recorder""",
    "pet": """dog, cat, rabbit, parrot, hamster, horse, goldfish, tortoise, ferret, canary, goat,
        lizard, snake, pony, duck, mouse, pigeon, frog, donkey, hedgehog""",
    "allergy": """peanuts, pollen, eggs, milk, wheat, soy, shellfish, latex, penicillin, dust,
        mould, sesame, celery, mustard, nickel, aspirin, wasps, almonds, kiwi, garlic""",
    "birth country": """France, Germany, Spain, Italy, Poland, Brazil, Kenya, India, Japan,
        Canada, Mexico, Egypt, Norway, Chile, Ghana, Vietnam, Peru, Ireland, Morocco, Portugal""",
    "degree": """history, physics, law, biology, music, economics, nursing, geography,
        philosophy, chemistry, medicine, drama, geology, sociology, design, finance, botany,
        theology""",
    "car": """Ford, Toyota, Honda, Fiat, Volvo, Audi, Nissan, Mazda, Renault, Kia, Jeep, Tesla,
        Subaru, Lexus, Jaguar, Porsche, Suzuki, Hyundai, Dodge, Ferrari""",
    "favourite food": """pizza, sushi, curry, pasta, salad, soup, steak, tacos, noodles, cheese,
        rice, pancakes, salmon, chocolate, dumplings, burgers, waffles, lobster, bread, stew""",
}


def _day(first: int, years: int, rng: random.Random) -> str:
    day = date(first, 1, 1) + timedelta(days=rng.randrange(365 * years))
    return f"{day.day} {day:%B %Y}"


def _phone(rng: random.Random) -> str:
    return f"{rng.choice(AREAS)} 496 0{rng.randrange(1000):03}"


def _code(start: str, rng: random.Random) -> str:
    return f"{start}-{rng.randrange(100_000, 1_000_000)}"


def _one_of(values: str, rng: random.Random) -> str:
    return rng.choice(values.split(",")).strip()


DRAWS: dict[str, Draw] = {name: partial(_one_of, values) for name, values in _LISTS.items()} | {
    "date of birth": partial(_day, 1945, 58),
    "phone number": _phone,
    "member number": partial(_code, "MEM"),
    "order number": partial(_code, "ORD"),
    "wedding date": partial(_day, 1985, 35),
    "work phone": _phone,
    "policy number": partial(_code, "POL"),
    "start date": partial(_day, 1995, 28),
    "ticket number": partial(_code, "TKT"),
    "invoice number": partial(_code, "INV"),
    "account number": partial(_code, "ACC"),
    "card number": card_number,
}


@dataclass(frozen=True)
class Person:
    name: str
    values: dict[str, str]
    """By attribute."""
    rows: tuple[dict[str, str], ...] = ()
    """Of somebody who comes with texts of their own."""


def invent(count: int, attributes: Sequence[str], rng: random.Random) -> list[Person]:
    names: dict[str, None] = {}
    while len(names) < count:
        names[f"{_word(rng)} {_word(rng)}{rng.choice(_ENDINGS.split())}"] = None
    return [Person(name, {own: DRAWS[own](rng) for own in attributes}) for name in names]


def _word(rng: random.Random) -> str:
    return "".join(rng.sample(_SYLLABLES.split(), rng.choice((2, 3)))).capitalize()
