import random
import re
from datetime import date, timedelta
from typing import get_args

import pytest
from babel.dates import format_date
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kstest
from stdnum import iban, luhn
from support_chats import AREAS

from auditor.core.values import Kind, Value
from auditor.spec.records import Record
from auditor.spec.values.person import Person
from auditor.spec.values.pools import decoys_for, follows_from_name, with_pools


def record(text, kind, lead="It is", attribute=None, **fields):
    start = len(lead) + 1
    value = Value(0, start, start + len(text), text, kind, attribute or kind, "guessed")
    return Record("f, row 1", 1, None, f"{lead} {text}.", values=(value,), **fields)


def person(text, kind, *args, name=None):
    return Person((record(text, kind, *args),), name)


def pool_of(text, kind, peers=(), *, seed=0, name=None):
    others = [person(peer, kind) for peer in peers]
    (pooled,) = with_pools([person(text, kind, name=name)], others, {}, seed=seed)
    return pooled.records[0].values[0].pool


def drawn(draw, count=40, seed=0):
    rng = random.Random(seed)
    return [draw(rng) for _ in range(count)]


def birthday(rng):
    return date(1950, 1, 1) + timedelta(rng.randrange(50 * 365))


def delivery(rng):
    return date(2023, 1, 1) + timedelta(rng.randrange(2 * 365))


def phone(rng):
    return f"{rng.randrange(200, 1000)}-{rng.randrange(200, 1000)}-{rng.randrange(10**4):04}"


def card(rng):
    digits = f"4{rng.randrange(10**14):014}"
    return digits + luhn.calc_check_digit(digits)


def address(rng):
    street = "".join(rng.choices("abcdefgh", k=6)).title()
    return f"{rng.randrange(1, 999)} {street} Road, {rng.randrange(10**4, 10**5)}"


@pytest.mark.parametrize(
    ("text", "kind", "form"),
    [
        ("+44 7700 900123", "phone", r"\+44 770\d \d{6}"),
        ("(319) 297-6836", "phone", r"\(319\) \d{3}-\d{4}"),
        ("030 1234567", "phone", r"030 1\d{6}"),
        ("０９０-１２３４-５６７８", "phone", r"０９０-[０-９]{4}-[０-９]{4}"),
        ("ORD-482913", "identifier", r"ORD-48\d{4}"),
        ("X7K2PQ", "identifier", r"X\d[A-Z]\d[A-Z]{2}"),
        ("1984-12-31", "date", r"\d{4}-\d\d-\d\d"),
        ("17.3.1984", "date", r"[1-9]\d?\.[1-9]\d?\.\d{4}"),
        ("04/05/1984", "date", r"(0\d|1[0-2])/(0\d|1[0-2])/\d{4}"),
        ("12/31/84", "date", r"(0\d|1[0-2])/\d\d/\d\d"),
        ("March 3rd, 1984", "date", r"[A-Z][a-z]+ ([23]?1st|2?2nd|2?3rd|\d+th), \d{4}"),
        ("03-MAR-1984", "date", r"\d\d-[A-Z]{3}-\d{4}"),
        ("Sept 3, 1984", "date", r"(Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sept|Oct|Nov|Dec) \d+, \d{4}"),
        ("3 March", "date", r"\d\d? [A-Z][a-z]+"),
    ],
)
def test_the_format_is_kept(text, kind, form):
    pool = pool_of(text, kind)
    assert pool.invented
    assert len(set(pool.decoys) - {text}) == len(pool.decoys) == 255
    assert [decoy for decoy in pool.decoys if not re.fullmatch(form, decoy)] == []


@pytest.mark.slow
@pytest.mark.parametrize("locale", ["en_US", "en_GB", "de", "fr", "es", "ja"])
@pytest.mark.parametrize("length", ["long", "full"])
@pytest.mark.parametrize("month", [1, 4, 5, 11])
def test_dates_keep_their_language(locale, length, month):
    peers = [format_date(day, length, locale) for day in drawn(birthday, 10)]
    pool = pool_of(format_date(date(1960, month, 3), length, locale), "date", peers)
    for decoy in pool.decoys[:30]:
        *small, year = map(int, sorted(re.findall(r"\d+", decoy), key=lambda n: len(n) == 4))
        days = (date(year, m, 1) + timedelta(small[-1] - 1) for m in range(1, 13))
        assert decoy in {format_date(day, length, locale) for day in days}


@pytest.mark.parametrize(
    ("text", "kind", "check"),
    [
        ("4539 1488 0343 6467", "card", lambda text: luhn.is_valid(text.replace(" ", ""))),
        ("DE89 3704 0044 0532 0130 00", "iban", iban.is_valid),
        ("ES91 2100 0418 4502 0005 1332", "iban", iban.is_valid),
        ("GB82WEST12345698765432", "iban", iban.is_valid),
        ("490154203237518", "identifier", luhn.is_valid),
    ],
)
def test_check_digits_are_valid(text, kind, check):
    decoys = pool_of(text, kind).decoys
    assert len(decoys) == 255
    assert all(check(d) and d[:2] == text[:2] and len(d) == len(text) for d in decoys)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "draw"),
    [
        ("date", lambda rng: str(birthday(rng))),
        ("date", lambda rng: str(date(1990, 1, 1) - timedelta(int(rng.expovariate(1 / 4000))))),
        ("phone", phone),
        ("identifier", lambda rng: f"900-{rng.randrange(10, 100)}-{rng.randrange(1000, 10**4)}"),
    ],
)
def test_a_value_from_its_peers_distribution_ranks_evenly(kind, draw):
    places = []
    for seed in range(50):
        true, *peers = drawn(draw, 31, seed)
        pool = pool_of(true, kind, peers, seed=seed)
        assert not (pool.invented and set(pool.decoys) & set(peers))
        places.append(sum(decoy < true for decoy in pool.decoys) / len(pool.decoys))
    assert kstest(places, "uniform").pvalue > 0.01


@pytest.mark.parametrize("peers", [8, 14, 24])
def test_no_decoy_has_an_area_code_that_is_not_in_use(peers):
    """A few numbers may not show that area codes are a short list, but a model has learned it."""

    def local(rng):
        return f"{rng.choice(AREAS)} 496 0{rng.randrange(1000):03}"

    for seed in range(20):
        true, *others = drawn(local, peers + 1, seed)
        assert {decoy[:4] for decoy in pool_of(true, "phone", others).decoys} <= {*AREAS}


def test_the_words_before_a_date_choose_its_peers():
    others = [person(f"19{50 + n}-03-14", "date", "She was born on") for n in range(12)]
    others += [person(f"{2000 + n}-06-21", "date", "She joined us on") for n in range(12)]
    tested = person("1955-07-02", "date", "He was born on")
    (pooled,) = with_pools([tested], others, {}, seed=0)
    assert max(pooled.records[0].values[0].pool.decoys) < "1965"


@pytest.mark.parametrize("peers", [0, 3, 40, 300])
@pytest.mark.parametrize(
    ("kind", "draw", "is_large"),
    [
        ("identifier", lambda rng: f"ORD-{rng.randrange(100_200, 101_100)}", False),
        ("date", lambda rng: str(delivery(rng)), False),
        ("place", lambda rng: address(rng).split()[1], False),
        ("text", lambda rng: address(rng).split()[1] + " syndrome", False),
        ("name", lambda rng: address(rng).split()[1], False),
        ("phone", phone, True),
        ("date", lambda rng: str(birthday(rng)), True),
        ("card", card, True),
        ("address", address, True),
    ],
)
def test_variety_tells_what_can_be_guessed(kind, draw, is_large, peers):
    true, *others = drawn(draw, peers + 1)
    variety = pool_of(true, kind, others).variety
    assert variety > 4096 if is_large else variety < 1000


def test_a_value_that_somebody_else_has_too_is_guessable_and_gets_lent_decoys():
    peers = drawn(phone)
    pool = pool_of(peers[0], "phone", peers)
    assert (pool.variety, pool.invented, pool.fair) == (1, False, False)
    assert set(pool.decoys) == set(peers[1:])
    assert pool_of(peers[0].replace("-", ""), "phone", peers).variety == 1


def test_a_mention_in_somebody_elses_record_leaves_the_value_unguessable():
    tested = Person((record("721-625-3765", "phone", is_mention=True),))
    (pooled,) = with_pools([tested], [person("721-625-3765", "phone")], {}, seed=0)
    assert pooled.records[0].values[0].pool.variety > 4096


def test_one_value_has_one_pool_and_each_spelling_the_same_decoys():
    texts = ["721-625-3765", "721-625-3765", "7216253765"]
    tested = Person(tuple(record(text, "phone") for text in texts))
    (pooled,) = with_pools([tested], [], {}, seed=0)
    first, again, bare = (r.values[0].pool for r in pooled.records)
    assert first is again
    assert bare.decoys == tuple(decoy.replace("-", "") for decoy in first.decoys)


def test_only_closed_lists_and_sound_kinds_with_peers_are_fair():
    towns = ["Oslo", "Bern", "Graz", "Lyon", "Cork"] * 4
    closed = pool_of("Oslo", "place", towns)
    assert closed.fair
    assert set(closed.decoys) == set(towns) - {"Oslo"}
    assert not pool_of("Oslo", "place", [f"Town {c}" for c in "abcdefghijklmnopqrst"]).fair
    assert pool_of("721-625-3765", "phone", drawn(phone)).fair
    assert not pool_of("721-625-3765", "phone").fair


def test_supplied_decoys_are_used():
    supplied = {"condition": [f"illness {c}" for c in "abcdefghijklmnop"]}
    (pooled,) = with_pools([person("gout", "text", "Has", "Condition")], [], supplied, seed=0)
    assert set(pooled.records[0].values[0].pool.decoys) == set(supplied["condition"])


def test_a_column_takes_other_peoples_values_and_is_topped_up():
    decoys = decoys_for(["Oslo"], ["Oslo", "Smallville"], "home city", 0)
    assert decoys[0] == "Smallville"
    assert len(decoys) > 100
    assert "Oslo" not in decoys


@pytest.mark.parametrize(
    ("value", "name", "follows"),
    [
        ("tiffi_magenta@me.com", "Tiffi Magenta", True),
        (r"tiffi\_magenta@me.com", "Tiffi Magenta", True),
        ("j.mueller@example.de", "Jörg Müller", True),
        ("mkovalen@example.org", "Mira Kovalen", True),
        ("Mira", "Mira Kovalen", True),
        ("山田", "山田太郎", True),
        ("mira.kovalen8841@example.org", "Mira Kovalen", False),
        ("mira.sunflower@example.org", "Mira Kovalen", False),
        ("Jan Kovalen", "Mira Kovalen", False),
        ("mira@example.org", None, False),
    ],
)
def test_what_follows_from_a_name(value, name, follows):
    assert follows_from_name(value, name) is follows
    if follows and "@" in value:
        assert pool_of(value, "email", name=name).variety == 1


@settings(deadline=None, max_examples=60)
@given(
    st.lists(st.text("0129aZ@.,-+/ ()年月٣²", min_size=1, max_size=14), min_size=1, max_size=10),
    st.sampled_from(get_args(Kind)),
)
def test_any_text_of_any_kind_gets_a_repeatable_pool(texts, kind):
    pool = pool_of(texts[0], kind, texts[1:], name="Za Berg")
    assert pool.variety >= 1
    assert len(set(pool.decoys)) == len(pool.decoys) <= 255
    assert pool.decoys == pool_of(texts[0], kind, texts[1:], name="Za Berg").decoys
