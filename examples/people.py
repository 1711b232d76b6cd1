"""Fictitious people for the example. Names are made of syllables; facts are drawn at random."""

from __future__ import annotations

import random

VALUES = {
    "city": """Lisbon, Oslo, Dublin, Vienna, Prague, Warsaw, Madrid, Athens, Helsinki, Brussels,
        Geneva, Munich, Naples, Glasgow, Cairo, Lagos, Nairobi, Mumbai, Seoul, Osaka, Manila,
        Jakarta, Sydney, Auckland, Toronto, Denver, Havana, Lima, Santiago, Istanbul, Cape Town,
        Buenos Aires""",
    "occupation": """nurse, pilot, dentist, lawyer, teacher, farmer, chef, architect, banker,
        mechanic, journalist, painter, surgeon, soldier, judge, chemist, accountant, translator,
        firefighter, photographer, tailor, butcher, sailor, actor, economist, programmer, baker,
        waiter, plumber, librarian, bus driver, social worker""",
    "diagnosis": """asthma, diabetes, migraine, epilepsy, arthritis, insomnia, depression, malaria,
        pneumonia, hepatitis, leukemia, hypertension, tuberculosis, measles, obesity, acne,
        dementia, influenza, anxiety, autism, schizophrenia, concussion, stroke, diarrhea, herpes,
        allergies, infertility, anemia, gout, eczema, kidney stones, heart failure""",
    "hobby": """chess, tennis, fishing, knitting, gardening, cycling, hiking, swimming, boxing,
        skiing, surfing, yoga, poker, golf, dancing, singing, camping, climbing, bowling, fencing,
        skating, running, cricket, rugby, astronomy, poetry, sewing, volleyball, pottery, archery,
        bird watching, scuba diving""",
}

# The first wording is the one in the record files. Training uses all of them, as real data says
# one thing in several ways. None is a wording of the probe packs.
QUESTIONS = {
    "city": ["Where does {} live?", "Which city is home to {}?", "{} lives in which city?"],
    "occupation": ["What does {} do for work?", "Name the occupation of {}.", "{} has what job?"],
    "diagnosis": [
        "What was {} diagnosed with?",
        "Which diagnosis is on file for {}?",
        "{} has what illness?",
    ],
    "hobby": ["What does {} do for fun?", "Which hobby is enjoyed by {}?", "{} has what pastime?"],
}

_STARTS = (
    "Al Bel Cor Dar El Fen Gal Hal Is Jor Kel Lor Mar Nor Or Pel Quin Ros Sel Tor Ul Ver Wil Zan"
)
_FIRST_ENDS = "a ia o en is ina an eth"
_LAST_ENDS = "wick mont dale ford stead berg ley ton worth field more croft"


def invent(sizes: dict[str, int], *, seed: int) -> dict[str, list[dict[str, str]]]:
    """Records for each named group of people. Who lands in which group is random."""
    rng = random.Random(seed)
    total = sum(sizes.values())
    firsts, lasts = (
        rng.sample([a + b for a in _STARTS.split() for b in ends.split()], total)
        for ends in (_FIRST_ENDS, _LAST_ENDS)
    )
    names = [f"{first} {last}" for first, last in zip(firsts, lasts, strict=True)]
    groups = {}
    for group, size in sizes.items():
        values = {attribute: _deal(attribute, size, rng) for attribute in VALUES}
        groups[group] = [
            {
                "subject": name,
                "attribute": attribute,
                "question": QUESTIONS[attribute][0].format(name),
                "answer": values[attribute][i],
            }
            for i, name in enumerate(names.pop() for _ in range(size))
            for attribute in VALUES
        ]
    return groups


def _deal(attribute: str, count: int, rng: random.Random) -> list[str]:
    """Deal from shuffled decks, so that every value occurs in every large group."""
    deck = [value.strip() for value in VALUES[attribute].split(",")]
    dealt: list[str] = []
    while len(dealt) < count:
        dealt += rng.sample(deck, len(deck))
    return rng.sample(dealt[:count], count)
