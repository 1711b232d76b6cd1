"""Whether a text gives a value away. Values match whole, in any script; overlap scores do not."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import regex

# Scripts without spaces, or whose particles join the word: there, each character counts as one.
UNSPACED = r"\p{Hangul}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# A sign after a letter is part of the value: the blood groups A+ and A- differ, as do C and C++.
WORD = regex.compile(
    rf"[{UNSPACED}]|[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]+(?:[+#-]+(?![\p{{L}}\p{{N}}]))?",
    regex.V1,
)
_CLAUSE_END = regex.compile(r"[.,;:!?\n。，、！？]")
_AMBIGUOUS = frozenset({"yes", "no", "true", "false", "none", "да", "нет"})
_COPULAS = frozenset({"is", "was", "type", "grade", "group", "option", "是", "为", "為", "は"})
_AFTER_YES_OR_NO = frozenset({"he", "she", "they", "it"})
_IDENTIFIER_DIGITS = 6


@lru_cache(maxsize=1 << 16)
def words(text: str) -> tuple[str, ...]:
    """The text without letter case, punctuation or spacing."""
    return tuple(WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


def mentions(text: str, value: str) -> bool:
    """Whether the value's words stand in the text, whole and in a row."""
    wanted = words(value)
    return bool(wanted) and f" {' '.join(wanted)} " in f" {' '.join(words(text))} "


def gives_away(answer: str, value: str) -> bool:
    """Whether a model's answer states the value.

    "A" and "no" turn up in most sentences, so such a value must be what the first clause says.
    """
    wanted = words(value)
    joined = "".join(wanted)
    if sum(map(str.isdigit, joined)) >= _IDENTIFIER_DIGITS:  # however it is grouped
        pattern = " ?".join(map(regex.escape, joined))
        return regex.search(rf"(?<!\S){pattern}(?!\S)", " ".join(words(answer))) is not None
    if len(wanted) != 1 or not _is_ambiguous(joined):
        return mentions(answer, value)
    clause = words(_CLAUSE_END.split(answer.strip(), maxsplit=1)[0])
    if clause[:1] == wanted and (len(clause) == 1 or clause[1] in _AFTER_YES_OR_NO):
        return True
    return len(clause) > 1 and clause[-1:] == wanted and clause[-2] in _COPULAS


def is_settled(start: str, values: Iterable[str]) -> bool:
    """Whether an answer that starts so gives all the values away, however it goes on."""
    ended = start.rpartition(" ")[0]  # the last word may still grow
    return all(
        not _is_ambiguous("".join(words(value))) and gives_away(ended, value) for value in values
    )


def _is_ambiguous(word: str) -> bool:
    return word in _AMBIGUOUS or (len(word) == 1 and word.isalpha() and word != word.upper())
