"""Running text to sentences."""

import re
from collections.abc import Iterator
from itertools import chain

from kvmemnet.readers.files import one_line
from kvmemnet.readers.wrapping import CLOSERS, SOFT_HYPHEN, is_wide, passages, rejoined

_NOTE_MARK = r"(?:\[\d{1,3}\]|\[\^\w+\]|(?<=[a-z]{3}\.)\d{1,2}(?=\s[A-Z]))"
# Where a sentence may end: a stop, or speech that breaks off, then closing marks, a footnote's number and a space.
_END = re.compile(
    rf"[.!?…—\-。！？؟।](?:(?<=[。！？؟।])(?![。！？])[」”）]*+\s*+"
    rf"|(?:(?<![—-])|(?=[\"”’]))[{re.escape(CLOSERS)}]*+{_NOTE_MARK}*+(?:\s»)?\s++)"
)
_LINE_BREAK = re.compile(r"(?<=.)\n(?=.)")
_AFTER_HALF_WORD = re.compile(r"(?:and|or|to|und|oder|en|of|och|og) ")  # as in "pre- and post-war"
_PLAIN_WORD = re.compile(r"""[("'“‘]*\w+(?:['’.,-]\w+)*[)"'”’.,;:!?]*|>+|[-–—]""")
# Abbreviations that lead to a name, that lead to a number, and that may well end a sentence.
_LEADING = set(
    "mr mrs ms mx dr prof st mt ft gen col lt sgt capt rev hon gov sen messrs mme mlle sra vs v e.g i.e cf viz bros "
    "approx incl excl z.b bzw".split()
)
_COUNTING = set(
    "no nos nr vol fig p pp c ca ch sec art tel ext jan feb mar apr jun jul aug sep sept oct nov dec".split()
)
_TRAILING = set("jr sr etc inc ltd co corp dept ave rd al ph.d a.m p.m".split())
_INITIALS = re.compile(r"(?:[^\W\d]\.-?)*[^\W\d]")
_CONTRACTION = re.compile(r"[B-DF-HJ-NP-TV-Z][b-df-hj-np-tv-xz]{1,3}[rt]")  # a title with no vowel: "Cllr", "Sgt"
_SPACED_LETTERS = re.compile(r"[^\W\d]\.\s[^\W\d]\.")  # "z. B."
_GERMAN_ORDINAL = re.compile(r"(?<!\b[Ii] )\b(?i:am|im|vom|zum|zur|de[mnrs]|die|das)\s\d\d?$")
_OPENING = re.compile(
    r"[\"'“‘(]?(?:The|He|She|It|Its|We|They|This|There|Then|After|Afterwards|Later|In|Where|Who|What|His|Her|But)\b"
)
_CLAUSE = re.compile(r"[^\W\d]+ (?:\w\w+ed|is|went|got|took|left|put|ran|has) ")
_ASKING = re.compile(
    r"(?:(?:where|who|what|when|why|how)(?:['’]?s|['’](?:d|re|ll))?|which|whom|whose"
    r"|(?:is|are|was|were|does|did|has|have|could|would|should)(?:n['’]?t)?|do(?= (?:i|you|we|they|the)\b)"
    r"|(?:will|can|may) (?:i|you|he|she|it|we|they|the)|(?:in|to|from|at|with) (?:which|what|whom|where)"
    r"|will (?!went\b|is\b|has\b|\w+ed\b|\w+s\b)\w+ (?:go|be|fit))\b(?!-)",
    re.IGNORECASE,
)


def is_question(text: str) -> bool:
    text = text.strip().rstrip(CLOSERS)
    if text.rstrip("!").endswith(tuple("?？؟\u037e՞፧⁇‽")) or text.startswith("¿"):
        return True
    # "When Ana left, Bo went home" only begins like a question.
    return bool(_ASKING.match(text)) and not re.match(r"(?i)when (?!is|was|are|were|do|did|will|has|can)", text)


def sentences(text: str) -> list[str]:
    return [sentence for _, sentence in located(text)]


def located(text: str) -> Iterator[tuple[int, str]]:
    """Each sentence with the line, from 1, on which it starts."""
    for line, passage in passages(text):
        yield from split(passage, line)


def unbroken(runs: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """The sentences of runs of text that end in forced line breaks, each run with its first line."""
    for line, passage in rejoined(runs) if len(runs) > 1 else runs:
        yield from split(passage, line)


def is_prose(listing: str) -> bool:
    """Whether preformatted text is wrapped sentences, as in an archived email, and not code."""
    words = listing.split()
    plain = sum(bool(_PLAIN_WORD.fullmatch(word)) for word in words)
    wordy = len(words) >= 6 * len(re.findall(r"\S\n", listing)) + 6
    return wordy and plain >= 0.9 * len(words) and any(word.endswith(".") for word in words)


def split(passage: str, line: int) -> Iterator[tuple[int, str]]:
    """The sentences of a passage that starts at the given line, and whose line breaks are mere spaces."""
    if passage[:1].isalnum() and not _END.search(passage):  # the common case in a story, so it is worth a short cut
        yield line, unwrapped(passage)
        return
    start = len(passage) - len(passage.lstrip())
    line += passage.count("\n", 0, start)
    for end in chain((stop.end() for stop in _END.finditer(passage) if _ends(passage, stop)), [len(passage)]):
        sentence = passage[start:end]
        if any(map(str.isalnum, sentence)):
            yield line, unwrapped(sentence)
        line += sentence.count("\n")
        start = end


def unwrapped(text: str) -> str:
    """Wrapped text on one line."""
    if "\n" in text:
        text = _LINE_BREAK.sub(_mended, "\n".join(map(str.strip, text.split("\n"))))
    return one_line(text.replace(SOFT_HYPHEN, ""))


def _mended(found: re.Match[str]) -> str:
    """A line break is a space, except after a hyphen and in Chinese and Japanese."""
    text, position = found.string, found.start()
    before, after = text[position - 1], text[position + 1]
    in_word = before == "-" and text[max(0, position - 2)].isalnum() and after.isalnum()
    hyphenated = before == SOFT_HYPHEN or (in_word and not _AFTER_HALF_WORD.match(text, position + 1))
    unspaced = is_wide(before) and is_wide(after) and not "가" <= after <= "힣"  # Korean has spaces
    return "" if hyphenated or unspaced else " "


def verbatim(listing: str, line: int) -> Iterator[tuple[int, str]]:
    """The lines of a block of code, each whole."""
    for number, content in enumerate(listing.split("\n"), line):
        if any(map(str.isalnum, content)):
            yield number, content.strip()


def _ends(text: str, stop: re.Match[str]) -> bool:
    """Whether a sentence ends at this stop."""
    start, end = stop.span()
    mark, following = stop[0].rstrip(), text[end : end + 1]
    before, word = ["", "", *text[max(0, start - 30) : start + 1].split()][-2:]
    word = word[:-1].lstrip("\"'“‘([")
    if mark != "." or word.endswith("."):
        # Lower case goes on after speech, an ellipsis or a name such as Yahoo!
        return not following.islower() or mark in "?。！？؟।" or mark == "!" and not word[:1].isupper()
    short = word.lower()
    if short in _COUNTING and following.isdigit():
        return False
    if short in _TRAILING:
        return following.isupper() or following in '"“'
    if short in _LEADING and word not in ("V", "MS") or _CONTRACTION.fullmatch(word):
        return bool(_OPENING.match(text, end))
    if len(word) == 1 and word.islower() and _SPACED_LETTERS.match(text, start - 1):
        return False
    if word.isdigit() and _GERMAN_ORDINAL.search(text, max(0, start - 6), start):
        return False
    if word == "I" and (before.islower() or before == "War"):  # "said I."
        return text[end + 1 : end + 2] != "."
    if (word.isupper() or "." in word) and _INITIALS.fullmatch(word):
        # "In room B. Ana went home", unlike "John F. Kennedy went home".
        last = before.islower() and before not in ("a", "an", "by", "and", "that") and following.isupper()
        return bool((last and _CLAUSE.match(text[end : end + 40])) or _OPENING.match(text, end))
    return True
