"""Running text to sentences."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, product
from string import ascii_lowercase
from typing import Any

_CLOSERS = "\"'”’»)]」"
_STOP = re.compile(rf"[.!?…。！？؟।][{re.escape(_CLOSERS)}]*$")
_INNER_STOP = re.compile(r"[.!?][\"'”’»)\]]*\s")
_FOREIGN_STOP = re.compile(r"(?<=[。！？؟।])(?![。！？」”）])")
_BULLET = re.compile(r"(?:[-*+•‣◦–—]|\(?\d{1,3}[.)])\s+")
_DANGLING = re.compile(r"(?:,|\b(?:the|an|of|and|to|Dr\.|Mrs?\.|Ms\.))$")
_ABBREVIATIONS = "mr mrs ms mx dr prof st mt jr sr gen col lt sgt capt rev vs etc inc ltd co corp bros vol approx "
_ABBREVIATIONS += "ph.d feb aug sept oct nov dec"
_STARTERS = "the he she it they we this there then after afterwards later in where who what"
_ASKING = re.compile(
    r"(?:(?:where|who|what|when|why|how)(?:['’]?s|['’](?:d|re|ll))?|which|whom|whose"
    r"|(?:is|are|was|were|does|did|has|have|could|would|should)(?:n['’]?t)?|do(?= (?:i|you|we|they|the)\b)"
    r"|(?:will|can|may) (?:i|you|he|she|it|we|they|the)|(?:in|to|from|at|with) (?:which|what|whom|where)"
    r"|will (?!went\b|is\b|has\b|\w+ed\b|\w+s\b)\w+ (?:go|be|fit))\b(?!-)",
    re.IGNORECASE,
)


def is_question(text: str) -> bool:
    text = text.strip().rstrip(_CLOSERS)
    if text.rstrip("!").endswith(tuple("?？؟\u037e՞፧⁇‽")) or text.startswith("¿"):
        return True
    # "When Ana left, Bo went home" only begins like a question.
    return bool(_ASKING.match(text)) and not re.match(r"(?i)when (?!is|was|are|were|do|did|will|has|can)", text)


def sentences(text: str) -> list[str]:
    return [sentence for _, sentence in located(text)]


def located(text: str) -> Iterator[tuple[int, str]]:
    """Each sentence with the line, from 1, on which it starts."""
    for first, lines in _paragraphs(text):
        start = 0
        for end, joined in enumerate([*_wraps(lines), False], 1):
            if not joined:
                yield from split("\n".join(lines[start:end]), first + start)
                start = end


def split(passage: str, line: int) -> Iterator[tuple[int, str]]:
    """The sentences of a passage that starts at the given line, and whose line breaks are mere spaces."""
    for part in [passage] if passage.isascii() else _FOREIGN_STOP.split(passage):
        spans = _punkt().span_tokenize(part) if _INNER_STOP.search(part.rstrip()) else [(0, len(part))]
        done = 0
        for start, end in spans:
            sentence = part[start:end].lstrip()
            line += part.count("\n", done, end - len(sentence))
            done = end - len(sentence)
            if any(map(str.isalnum, sentence)):
                yield line, " ".join(sentence.split())
        line += part.count("\n", done)


def _paragraphs(text: str) -> Iterator[tuple[int, list[str]]]:
    """Runs of lines, each with its first line's number. A blank line ends a run and a bullet starts one."""
    first, lines = 1, list[str]()
    for number, line in enumerate(map(str.strip, [*text.split("\n"), ""]), 1):
        bullet = _BULLET.match(line)
        if lines and (bullet or not line):
            yield first, lines
            lines = []
        if line:
            first = first if lines else number
            lines.append(line[bullet.end() :] if bullet else line)


def _wraps(lines: list[str]) -> list[bool]:
    """For each line break, whether a sentence runs on over it, as opposed to merely lacking its full stop."""
    width = max(map(len, lines))
    breaks = []
    wrapped = False
    for line, following in pairwise(lines):
        dangling = bool(_DANGLING.search(line[-8:]))
        unfinished = not _STOP.search(line[-8:])
        full = unfinished and len(line) + len(following.split(maxsplit=1)[0]) >= 0.75 * width
        lower = unfinished and following[0].islower() and not lines[0][0].islower()
        wrapped = wrapped or dangling or (full and (lower or (width >= 40 and bool(_INNER_STOP.search(line)))))
        breaks.append((dangling, full or lower))
    wrapped = wrapped and bool(_STOP.search(lines[-1][-8:]))
    return [sure or (wrapped and likely) for sure, likely in breaks]


@cache
def _punkt() -> Any:
    from nltk.tokenize import punkt  # slow to import

    parameters = punkt.PunktParameters()
    parameters.abbrev_types.update(_ABBREVIATIONS.split())
    for count in 2, 3:  # initials run together, as in J.K. or a.k.a.
        parameters.abbrev_types.update(map(".".join, product(ascii_lowercase, repeat=count)))
    # A capital on a word known in lower case starts a sentence, even after an abbreviation or an initial.
    for word in _STARTERS.split():
        parameters.add_ortho_context(word, punkt._ORTHO_MID_LC)
    return punkt.PunktSentenceTokenizer(parameters)
