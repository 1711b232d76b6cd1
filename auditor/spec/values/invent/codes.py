"""Other phone, card and account numbers and identifiers for one true value, in its format.

Whatever tells a model about everybody is kept as it is: an area code, a bank, the first digits
of serial numbers. All candidates then share it, so it favours none. The rest is drawn evenly from
the characters that occur in each place, and not by their frequency, which a model has learned.
"""

from __future__ import annotations

import math
import random
import string
from collections.abc import Callable, Sequence

import regex
from stdnum import iban, luhn
from stdnum.es import ccc, dni, nie
from stdnum.fr import nir
from stdnum.gb import nhs
from stdnum.nl import bsn

from auditor.core.values import Kind
from auditor.spec.values.invent.draws import ENOUGH, Inventor, agreeing_pairs, most
from auditor.spec.values.invent.identifiers import ALPHABETS, DIALLING, in_use

_WIDE = "０１２３４５６７８９"
_WIDENED, _NARROWED = str.maketrans(string.digits, _WIDE), str.maketrans(_WIDE, string.digits)
_CHARACTER = regex.compile(f"[A-Za-z0-9{_WIDE}]")
_SORT_OF = {ord(char): alphabet[0] for alphabet in ALPHABETS for char in alphabet}
_ISSUER = {"card": 6, "iban": 8}
_AREA_CODE = 3
_SHORTEST_CHECKED = 9
_DENSE = 0.01  # where this share of all numbers is in use, they are handed out in order
_TRIES = 1000

_Check = Callable[[str], bool]
# With the share of random numbers that pass.
_CHECKS: tuple[tuple[_Check, float], ...] = (
    *((nir.is_valid, 1 / 97), (dni.is_valid, 1 / 26), (nie.is_valid, 1 / 26)),
    *((luhn.is_valid, 1 / 10), (nhs.is_valid, 1 / 11), (bsn.is_valid, 1 / 11)),
)


def bare(text: str) -> str:
    return "".join(_CHARACTER.findall(text)).translate(_NARROWED)


def poured(characters: str, mould: str) -> str:
    """The characters with the mould's spaces and punctuation."""
    rest = iter(characters.translate(_WIDENED) if set(mould) & set(_WIDE) else characters)
    return _CHARACTER.sub(lambda _: next(rest), mould)


def codes_for(true: str, peers: Sequence[str], kind: Kind, rng: random.Random) -> Inventor | None:
    """None where nothing in the true value can vary."""
    own, fixed = bare(true), _fixed(true, kind)
    shape = _shape(true)
    alike = [peer for peer in peers if _shape(peer) == shape and bare(peer)[:fixed] == own[:fixed]]
    others = sorted(set(map(bare, alike)))
    is_iban = kind == "iban" and iban.is_valid(own, check_country=False)
    moulds = {text.translate(_SORT_OF) for text in (true, *alike)}
    starts = {len(bare(t[: m.start()])) for t in moulds for m in regex.finditer(r"\w+", t)}
    alphabets = _alphabets(own, others, starts | {fixed})
    if len(others) >= ENOUGH:
        # A few dozen numbers often fail to show that area codes are a short list.
        known = fixed + _AREA_CODE if kind == "phone" else _ISSUER.get(kind, 0)
        kept = max(known, _structured(others, alphabets))
    else:
        kept = _assumed(own, others, fixed, kind)
    kept = max(fixed, min(kept, len(own) - 2))
    free = alphabets[kept:]
    if math.prod(map(len, free)) < 2:
        return None
    check, passing = _check(own, others, kind, is_iban)

    def draw() -> str:
        for _ in range(_TRIES):
            code = own[:kept] + "".join(map(rng.choice, free))
            if is_iban and code.startswith("ES"):  # two more, too rare to be met by trying
                code = code[:12] + ccc.calc_check_digits(code[4:]) + code[14:]
            if is_iban:
                code = code[:2] + iban.calc_check_digits(code) + code[4:]
            if check(code):
                return poured(code, true)
        return true

    variety = max(1.0, passing * math.prod(float(len(a)) for a in free[:30]))
    if len(others) >= ENOUGH:
        prefixes = [other[:kept] for other in others]
        variety *= max(1.0, math.comb(len(others), 2) / (1 + agreeing_pairs(prefixes)))
    if kind == "identifier" and len(others) < ENOUGH:  # for all that is known, a serial number
        variety = min(variety, math.prod(math.sqrt(len(a)) for a in alphabets[fixed:][:30]) / 2)
    elif kind == "identifier" and len(others) >= _DENSE * variety:
        variety /= len(others)
    return Inventor(draw, max(1.0, variety), len(others))


def _shape(text: str) -> str:
    return bare(text).translate(_SORT_OF)


def _fixed(true: str, kind: Kind) -> int:
    """How many characters say what sort of number it is: "+44", "ORD", "DE"."""
    lead = DIALLING.match(true) if kind == "phone" else regex.match(r"\D*(?=\d)", true)
    return len(bare(lead[0])) if lead else 0


def _alphabets(own: str, others: Sequence[str], starts: set[int]) -> list[str]:
    """What may stand in each place."""
    columns = ["".join(column) for column in zip(own, *others, strict=True)]
    is_hexadecimal = regex.fullmatch(r"(?i)[\da-f]{16,}", own)
    alphabets = []
    for char in own:
        alphabet = next(alphabet for alphabet in ALPHABETS if char in alphabet)
        alphabets.append(alphabet[:6] if is_hexadecimal and char.isalpha() else alphabet)
    alone = [in_use(alphabet, column) for alphabet, column in zip(alphabets, columns, strict=True)]
    # That a character is never used at all shows long before any one place can show it.
    anywhere = "".join(c for c, a in zip(columns, alone, strict=True) if len(a) > 5)
    for place, alphabet in enumerate(alphabets):
        used = in_use(alphabet, anywhere) + own[place] if len(alone[place]) > 5 else alphabet
        if place in starts and "0" not in columns[place]:
            used = used.replace("0", "")
        alphabets[place] = "".join(char for char in alone[place] if char in used)
    return alphabets


def _structured(others: Sequence[str], alphabets: Sequence[str]) -> int:
    """Up to where numbers that start alike go on alike more often than even draws would."""
    length, pairs = 0, math.comb(len(others), 2)
    for place, alphabet in enumerate(alphabets, 1):
        expected = pairs / len(alphabet)
        pairs = agreeing_pairs(other[:place] for other in others)
        if pairs > max(1.3 * expected, expected + 4 * math.sqrt(expected) + 2):
            length = place
    return length


def _assumed(own: str, others: Sequence[str], fixed: int, kind: Kind) -> int:
    """How much is kept where too few other numbers show their structure."""
    if kind in _ISSUER:
        return _ISSUER[kind]
    kept = fixed + (_AREA_CODE if kind == "phone" else (len(own) - fixed) // 3)
    while kept < len(own) - 3 and (
        own[kept] == "0" or (others and all(o[: kept + 1] == own[: kept + 1] for o in others))
    ):
        kept += 1
    return kept


def _check(own: str, others: Sequence[str], kind: Kind, is_iban: bool) -> tuple[_Check, float]:
    """The test of check digits that the true value passes, and not by luck."""
    if is_iban and iban.is_valid(own):
        return iban.is_valid, 1 / 100  # some countries have check digits of their own inside
    if kind == "card" and luhn.is_valid(own):
        return luhn.is_valid, 1 / 10
    if kind == "identifier" and len(own) >= _SHORTEST_CHECKED:
        for check, passing in _CHECKS:
            if check(own) and most([other for other in others if check(other)], others):
                return check, passing
    return lambda _: True, 1.0
