"""Text to words, alike in every language: letter case, accents and punctuation are dropped."""

import unicodedata
from collections.abc import Iterator
from functools import cache

import regex

# Scripts written without spaces give one word a character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
WORD = regex.compile(rf"[{_UNSPACED}]|[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+", regex.VERSION1)
# Words joined by underscores, as the name of a thing in a dialogue may be. Splitting at it keeps the words.
COMPOUND = regex.compile(rf"((?:{WORD.pattern})(?:_(?:{WORD.pattern}))*)", regex.VERSION1)
_ASCII_GAPS = {code: " " for code in range(128) if not chr(code).isalnum()}
_ACCENTS = dict.fromkeys(range(0x300, 0x370))
# Punctuation that changes the meaning, with enough around it to fix its place.
_MARKED = regex.compile(
    r"""(?<!\w) [-<>≤≥] \p{Sc}? \.? \d+        # -5, <5
      | (?: (?<!\w) | (?<=\d) ) \. \d+         # 1.5, .5
      | (?<=\d) (?: [/:] | ,(?!\d{3}\b) ) \d+  # 1/2, 1:30, 1,5
      | (?<=\w) [-+\#]+ (?!\w)                 # C++, C#, O-""",
    regex.VERBOSE,
)
RELATION_WORDS = 18  # that are kept of a long name of a relation
NameKey = tuple[str, str]
_CLOSERS = {"(": ")", "[": "]", "{": "}", "“": "”", "«": "»", '"': '"'}
_BRACKET = regex.compile(r'[][(){}“”«»"]')


def words(text: str) -> list[str]:
    """One folded word for each match of WORD, so a word's position leads back to its spelling."""
    if text.isascii():
        return text.lower().translate(_ASCII_GAPS).split()
    return [unicodedata.normalize("NFKD", word).casefold().translate(_ACCENTS) for word in WORD.findall(text)]


def compounds(text: str) -> list[str]:
    """As `words`, for each match of COMPOUND."""
    return ["_".join(words(compound)) for compound in COMPOUND.findall(text)]


def fold(text: str) -> str:
    """The form in which two spellings of a name are equal. A name of signs alone, such as "$", is kept."""
    return " ".join(words(text)) or text.strip()


@cache
def relation_words(relation: str) -> tuple[str, ...]:
    """The last words of a relation's name, which may be written as "directed_by" or "directedBy"."""
    spaced = regex.sub(r"(?<=\p{Ll})(?=\p{Lu})", " ", relation)
    return tuple(words(spaced) or [relation])[-RELATION_WORDS:]


def marks(text: str) -> str:
    """What tells C++ from C#, and -5 from 5, once both are folded."""
    return " ".join(_MARKED.findall(text.replace("\N{MINUS SIGN}", "-")))


def name_key(text: str) -> NameKey:
    """Two names are of one thing if their keys are equal."""
    return fold(text), marks(text)


def spelling(text: str, first: int, last: int) -> str:
    """The words from first to last, as written in the text."""
    spans = [match.span() for match in WORD.finditer(text)]
    return excerpt(text, spans[first][0], spans[last][1])


def excerpt(text: str, start: int, end: int) -> str:
    """`text[start:end]` with no half of a pair of brackets or quotes, and with the same words.

    The other half is taken in if no word lies between. Otherwise the half inside is dropped.
    """
    if not _BRACKET.search(text, start, end):
        return text[start:end]
    dropped = set()
    for opening, closing in _pairs(text):
        if opening < start <= closing < end:
            if WORD.search(text, opening, start):
                dropped.add(closing)
            else:
                start = opening
        elif start <= opening < end <= closing:
            if WORD.search(text, end, closing):
                dropped.add(opening)
            else:
                end = closing + 1
    return " ".join("".join(" " if at in dropped else text[at] for at in range(start, end)).split())


def _pairs(text: str) -> Iterator[tuple[int, int]]:
    """The places of brackets and quotes that belong together, the inner first."""
    opened: list[int] = []
    for at in (found.start() for found in _BRACKET.finditer(text)):
        if opened and _CLOSERS[text[opened[-1]]] == text[at]:
            yield opened.pop(), at
        elif text[at] in _CLOSERS and not (text[at] == '"' and text[at - 1 : at].isalnum()):  # inches, as in 12"
            opened.append(at)
