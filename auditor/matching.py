"""Whether a text gives a value away. Values match whole, in any script; overlap scores do not."""

import unicodedata
from functools import lru_cache

import regex

# Scripts that are written without spaces: there, each character counts as a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# A sign after a letter is part of the value: the blood groups A+ and A- differ, as do C and C++.
WORD = regex.compile(
    rf"[{UNSPACED}]|[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]+(?:[+#-]+(?![\p{{L}}\p{{N}}]))?",
    regex.V1,
)
_CLAUSE_END = regex.compile(r"[.,;:!?\n。，、！？]")
_AMBIGUOUS = frozenset({"yes", "no", "true", "false", "none", "да", "нет"})
_COPULAS = frozenset({"is", "was", "type", "grade", "group", "option"})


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
    if len(wanted) != 1 or not _is_ambiguous(wanted[0]):
        return mentions(answer, value)
    clause = words(_CLAUSE_END.split(answer.strip(), maxsplit=1)[0])
    return clause[-1:] == wanted and (len(clause) == 1 or clause[-2] in _COPULAS)


def _is_ambiguous(word: str) -> bool:
    return word in _AMBIGUOUS or (len(word) == 1 and word.isalpha() and word != word.upper())
