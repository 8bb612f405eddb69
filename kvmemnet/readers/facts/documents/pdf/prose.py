"""The sentences of a PDF's running text."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from kvmemnet.readers.facts.documents.blocks import Sentence
from kvmemnet.readers.facts.documents.pdf.pages import MARKER, Line
from kvmemnet.readers.splitting import split
from kvmemnet.readers.wrapping import NARROWEST, SOFT_HYPHEN, columns, first_word, has_stop, stretches

_ITEM = re.compile(rf"(?:{MARKER.pattern}) ")
_BROKEN_WORD = re.compile(rf"\b(\w++){SOFT_HYPHEN}\n(\w+)")
_NEIGHBOURS = 6  # lines on each side that show where a column's margin is
RESIZED = 1.15  # the ratio of two lines' heights from which they are in different type
_SPACED = 1.35  # times the usual step from line to line, from which a paragraph ends


class Typeset:
    """Joins typeset lines into sentences."""

    def __init__(self, lines: list[Line]) -> None:
        self._lines = lines
        steps = Counter(
            round(_step(line, following), 1) for line, following in pairwise(lines) if following.text[0].islower()
        )
        self._step = max((step for step in steps if step > 0), key=steps.__getitem__, default=0)

    def sentences(self, lines: list[Line]) -> Iterator[Sentence]:
        full = [self._is_full(lines, position) for position in range(len(lines) - 1)]
        ends = [end for end in range(1, len(lines)) if self._ends_paragraph(lines[end - 1], lines[end], full[end - 1])]
        for first, last in pairwise([0, *ends, len(lines)]):
            texts = [line.text for line in lines[first:last]]
            texts[0] = texts[0][marker.end() :] if (marker := _ITEM.match(texts[0])) else texts[0]
            wide = max(map(columns, texts)) >= NARROWEST / 2
            for start, end in stretches(texts, full[first : last - 1], wide, known=wide and self._step > 0):
                text = "\n".join(texts[start:end])
                text = _BROKEN_WORD.sub(self._mended, text) if SOFT_HYPHEN in text else text
                yield from (Sentence(lines[position].page, found) for position, found in split(text, first + start))

    @cached_property
    def _compounds(self) -> set[str]:
        """The words that have a hyphen in the middle of a line, and their last parts."""
        text = "\n".join(line.text for line in self._lines if "-" in line.text).lower()
        tails = re.findall(r"(?<=\w)-\w{4,}", text)  # "-facing" makes a compound of any word
        return {*re.findall(r"\b\w++-\w+", text), *tails}

    def _mended(self, found: re.Match[str]) -> str:
        """A word broken over two lines keeps its hyphen before a capital, or if it has one elsewhere."""
        first, second = found[1].lower(), found[2].lower()
        compound = f"{first}-{second}" in self._compounds or (len(first) > 3 and f"-{second}" in self._compounds)
        kept = compound or not found[2].islower()
        return f"{found[1]}{'-' * kept}{SOFT_HYPHEN}\n{found[2]}"

    def _ends_paragraph(self, line: Line, following: Line, full: bool) -> bool:
        if line.text.endswith(SOFT_HYPHEN):
            return False
        if _ITEM.match(following.text):
            # Wrapping may bring a dash or a number with a stop to the start of a line.
            stray = following.text[0] in "–—" or (following.text[0].isdigit() and not following.text.startswith("1."))
            cut_short = full and line.text[-1].islower() and len(line.text) >= NARROWEST
            return not (stray and cut_short and _is_flush(line, following))
        if following.text[0].islower() and not has_stop(line.text) and full:
            return False
        small, large = sorted([line.box.height, following.box.height])
        return large > RESIZED * small or _step(line, following) > _SPACED * (self._step or 1.5)

    def _is_full(self, lines: list[Line], position: int) -> bool:
        """Whether the next line's first word had no room on this one."""
        line, following = lines[position], lines[position + 1]
        near = lines[max(0, position - _NEIGHBOURS) : position + _NEIGHBOURS + 1]
        width = line.box.right - line.box.left
        reach = width * (1 + (1 + len(first_word(following.text))) / len(line.text))
        furthest = line.box.left + reach / 0.9
        return not any(other.box.right > furthest and _in_one_column(line, other) for other in near)


def _in_one_column(line: Line, other: Line) -> bool:
    same_type = abs(other.box.height - line.box.height) <= 0.05 * line.box.height
    return same_type and abs(other.box.left - line.box.left) < 4 * line.box.height


def _is_flush(line: Line, following: Line) -> bool:
    return abs(line.box.left - following.box.left) < 1 and not _ITEM.match(line.text)


def _step(line: Line, following: Line) -> float:
    """How far down the next line is, in line heights. At the top of a column or a page it is 0 or less."""
    if line.page != following.page:
        return 0
    return (following.box.bottom - line.box.bottom) / max(line.box.height, 1)
