"""A spreadsheet's numbers and dates as its formats show them (ECMA-376 part 1, 18.8.31).

openpyxl reads the formats but does not apply them. None means that the file does not determine
the text: it depends on the computer's regional settings, or the format is a rare one.
"""

from __future__ import annotations

import operator
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Decimal

import regex

_TOKEN = regex.compile(r'(?is)"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|y+|m+|d+|h+|s+|.')
_CONDITION = regex.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARE = {"<=": operator.le, ">=": operator.ge, "<>": operator.ne}
_COMPARE |= {"<": operator.lt, ">": operator.gt, "=": operator.eq}
_REGIONAL = ("mm-dd-yy", "m/d/yy h:mm")  # how openpyxl spells the built-in formats 14 and 22
_ENGLISH = regex.compile(r"(?i)\[\$-(?:[0-9a-f]*09|en-\w+)\]")
_DIGITS = ("0", "#", "?")


def plain_number(value: float) -> str:
    """Without the noise that binary fractions have after a spreadsheet's 15 digits."""
    return f"{Decimal(f'{value:.15g}'):f}"


def show_number(value: float, form: str) -> str | None:
    tokens, signed = _section(value, form)
    number = Decimal(plain_number(value))
    if any(token.lower() in ("general", "@") for token in tokens):
        plain = plain_number(value if signed else abs(value))
        return "".join(plain if t.lower() in ("general", "@") else _literal(t) for t in tokens)
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    if not places or {"E", "e"} & set(tokens) or ("/" in tokens and "?" in tokens):
        return None
    if tokens.count(".") > 1 or tokens[places[-1] + 1 : places[-1] + 2] == [","]:
        return None
    point = tokens.index(".") if "." in tokens else len(tokens)
    before, after = [at for at in places if at < point], [at for at in places if at > point]
    if not before or len(after) > 12:
        return None
    number = abs(number) * (100 if "%" in tokens else 1)
    rounded = (number * 10 ** len(after)).to_integral_value(ROUND_HALF_UP)
    whole, part = divmod(int(rounded), 10 ** len(after))
    shown = [_literal(token) for token in tokens]
    zeros = sum(tokens[at] == "0" for at in before)
    digits = str(whole or "").zfill(zeros)
    if "," in tokens[before[0] : before[-1]]:
        shown[before[0] : before[-1] + 1] = [""] * (before[-1] + 1 - before[0])
        shown[before[0]] = regex.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", digits)
    else:
        for at in reversed(before):
            shown[at], digits = (digits, "") if at == before[0] else (digits[-1:], digits[:-1])
    decimals = f"{part:0{len(after)}}".rstrip("0")
    for place, at in enumerate(after):
        shown[at] = decimals[place : place + 1] or ("0" if tokens[at] == "0" else "")
    return ("-" if signed and value < 0 else "") + "".join(shown)


def plain_moment(value: date | time) -> str:
    return str(value).partition(".")[0].removesuffix(" 00:00:00")


def show_moment(value: date | time, form: str) -> str | None:
    tokens, _ = _section(1, form)
    foreign = any(t.startswith("[$-") and not _ENGLISH.fullmatch(t) for t in tokens)
    codes = [token.lower() for token in tokens]
    if form in _REGIONAL or (foreign and {"mmm", "mmmm", "ddd", "dddd", "am/pm"} & set(codes)):
        return None
    if isinstance(value, time):
        value = datetime.combine(date(1900, 1, 1), value)
    at = value if isinstance(value, datetime) else datetime.combine(value, time())
    hour = (at.hour % 12 or 12) if "am/pm" in codes else at.hour
    parts = {"yy": f"{at:%y}", "yyyy": str(at.year), "am/pm": "AM" if at.hour < 12 else "PM"}
    parts |= {"mmm": f"{at:%b}", "mmmm": f"{at:%B}", "ddd": f"{at:%a}", "dddd": f"{at:%A}"}
    shown = []
    for place, (token, code) in enumerate(zip(tokens, codes, strict=True)):
        earlier = [c[0] for c in codes[:place] if c[0] in "ymdhs"]
        later = [c[0] for c in codes[place + 1 :] if c[0] in "ymdhs"]
        minutes = earlier[-1:] == ["h"] or later[:1] == ["s"]
        numbers = {"d": at.day, "h": hour, "s": at.second, "m": at.minute if minutes else at.month}
        if code in parts:
            shown.append(parts[code])
        elif code[0] in numbers and len(code) <= 2:
            shown.append(f"{numbers[code[0]]:0{len(code)}}")
        elif code.isascii() and code.isalnum() and code != "t":
            return None
        else:
            shown.append(_literal(token))
    return "".join(shown)


def _section(value: float, form: str) -> tuple[list[str], bool]:
    """The part of the format that applies, and whether a minus sign is still to be added."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(form):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    if _CONDITION.search(form):
        for tokens in sections:
            test = _CONDITION.search("".join(tokens))
            if not test or _COMPARE[test[1]](value, float(test[2])):
                return tokens, True
        return [], True
    if value < 0 and len(sections) > 1 and sections[1] != ["@"]:
        return sections[1], False
    return sections[0], True


def _literal(token: str) -> str:
    if token.startswith("["):
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    if token.startswith('"'):
        return token[1:-1]
    return "" if token[0] in "_*" else token.removeprefix("\\")
