"""Which line breaks fall inside a sentence, and which end a note that merely lacks its full stop."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from kvmemnet.readers.files import one_line

CLOSERS = "\"'”“’»«)]」_*"
SOFT_HYPHEN = "\xad"  # ends a line in the middle of a word
BULLET = re.compile(r"(?:[-*+•‣◦–—]|\(?\d{1,3}[.)])\s+")
NARROWEST, WIDEST = 40, 132  # columns; outside these, a line's length alone never shows that it was wrapped
_RAGGED = 0.85  # of the margin, which a line and the next word must reach; people and programs wrap unevenly
_STOP = re.compile(rf"[.!?…。！？؟।][{re.escape(CLOSERS)}]*(?:\[\d+\])?$")
_INNER_STOP = re.compile(r"[^\W\d]{3}[.!?][\"'”’»)\]]*\s|[。！？].")
_TITLES = "Dr.", "Mr.", "Mrs.", "Ms."
_DANGLING = re.compile(rf"(?:[,，、]|\b(?:the|an|of|and|to|{'|'.join(map(re.escape, _TITLES))}))$")
_LEADS_ON = re.compile(r"(?:\b(?:a|at|by|for|from|in|with|or|is|are|was|were|that|than|as|its|their)|[^\W\d]-)$")
# The start of a note: a word that has no capital in mid-sentence, a label, or a name and its verb.
_FRESH = re.compile(
    r"(?:The|A|An|My|Our|Your|His|Her|Its?|He|She|We|They|This|There) [a-z]|[A-Z][\w-]*(?: [\w-]+)?: "
    r"|[A-Z]\w+(?:['’]s)? (?:\w\w+ed|is|was|went|got|took|left|put|ran|has|lives|works|likes|owes|needs|wants)\b"
)
_QUOTE = re.compile(r"(?:\s*>)+")
_WIDE = re.compile("[\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60]")  # Chinese, Japanese and Korean
_TAIL = 12  # characters that show how a line ends


class Line(NamedTuple):
    number: int
    text: str  # less its indentation and an email's quote marks
    end: int  # the column at which it ends


class Join(IntEnum):
    """What a line break shows of whether the sentence goes on."""

    NO = 0
    FRESH = 1  # the line is full, but the next reads like a new note
    FULL = 2  # the next word had no room
    LIKELY = 3  # the wording goes on as well
    SURE = 4


def passages(text: str) -> Iterator[tuple[int, str]]:
    """The stretches of plain text within which line breaks are mere spaces, each with its first line."""
    paragraphs = list(_paragraphs(text))
    usual = _usual_margin(paragraphs)
    for paragraph in paragraphs:
        if len(paragraph) == 1 or (not usual and _all_stopped(paragraph)):
            yield from ((line.number, unbulleted(line.text)) for line in paragraph)
            continue
        longest = max(line.end for line in paragraph)
        margin = usual if usual and longest > _RAGGED * usual else longest
        for item in _items(paragraph, margin):
            texts = [unbulleted(item[0].text), *(line.text for line in item[1:])]
            full = [_is_full(line, following, margin) for line, following in pairwise(item)]
            for start, end in stretches(texts, full, NARROWEST <= margin <= WIDEST, margin == usual):
                yield item[start].number, "\n".join(texts[start:end])


def stretches(lines: Sequence[str], full: Sequence[bool], wide: bool, known: bool) -> Iterator[tuple[int, int]]:
    """The start and end of each group of lines that belong together.

    `full` says of each line but the last whether it reaches the margin. That margin may be `wide` enough to be a
    page's, and `known` to be one at which this document wraps.
    """
    joins, opening = [], lines[0]
    for (line, following), is_full in zip(pairwise(lines), full):
        joins.append(_join(line, following, is_full, opening))
        opening = opening if joins[-1] else following
    start = 0
    for end, join in enumerate([*joins, Join.NO], 1):
        if join != Join.NO:
            continue
        least = _least_join(lines[start:end], joins[start : end - 1], wide, known) if end - start > 1 else Join.SURE
        for cut in range(start + 1, end + 1):
            if cut == end or joins[cut - 1] < least:
                yield start, cut
                start = cut


def rejoined(runs: Sequence[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Runs of text that end in forced breaks. They are joined only where the wording shows that a sentence goes on."""
    texts = [one_line(text) for _, text in runs]
    margin = max((length for length in map(columns, texts) if length <= WIDEST), default=0)
    lines = [Line(number, text, columns(text)) for (number, _), text in zip(runs, texts)]
    full = [line.end <= WIDEST and _is_full(line, following, margin) for line, following in pairwise(lines)]
    for start, end in stretches(texts, full, wide=False, known=False):
        parts = [runs[start][1]]
        for (before, text), (number, following) in pairwise(runs[start:end]):
            parts += ["\n" * (number - before - text.count("\n")) or " ", following]
        yield runs[start][0], "".join(parts)


def soft_runs(paragraph: str, first: int) -> list[tuple[int, str]]:
    """A paragraph of markup is one run, whatever its line breaks, unless it is plainly notes typed one to a line."""
    lines = [line.strip() for line in paragraph.split("\n")]
    if len(lines) < 2 or not all(lines) or _is_finished(lines[-1]):
        return [(first, paragraph)]
    for line, following in pairwise(lines):
        lower = following[0].islower() and not lines[0][0].islower()
        wrapped = columns(line) >= 1.5 * NARROWEST and not _FRESH.match(following)
        if lower or wrapped or _LEADS_ON.search(line[-_TAIL:]) or _DANGLING.search(line[-_TAIL:]):
            return [(first, paragraph)]
    return list(enumerate(lines, first))


def unbulleted(line: str) -> str:
    return line[bullet.end() :] if (bullet := BULLET.match(line)) else line


def has_stop(line: str) -> bool:
    return bool(_STOP.search(line[-_TAIL:]))


def is_wide(character: str) -> bool:
    """Of the scripts that take two columns a character."""
    return bool(_WIDE.match(character))


def columns(text: str) -> int:
    return len(text) if text.isascii() else len(text) + len(_WIDE.findall(text))


def first_word(line: str) -> str:
    """The least that could have moved up to the line above."""
    return line[:1] if line and is_wide(line[0]) else line.partition(" ")[0]


def _all_stopped(paragraph: list[Line]) -> bool:
    """Whether it is plainly whole sentences on each line, so that its margin need not be studied."""
    return all(text[-1] in ".!?" and not text.endswith(_TITLES) for _, text, _ in paragraph)


def _is_finished(line: str) -> bool:
    return has_stop(line) or line.endswith((":", ";", "："))


def _is_full(line: Line, following: Line, margin: int) -> bool:
    reach = line.end + 1 + columns(first_word(following.text))
    return reach >= (_RAGGED if margin >= NARROWEST else 0.75) * margin


def _join(line: str, following: str, full: bool, opening: str) -> Join:
    tail = line[-_TAIL:]
    if _DANGLING.search(tail) or tail.endswith(SOFT_HYPHEN):
        return Join.SURE
    if has_stop(tail):  # which may be an abbreviation's
        return Join.FULL if full else Join.NO
    lower = following.lstrip("(\"'“‘")[:1].islower() and not opening[:1].islower()
    if full and (lower or _LEADS_ON.search(tail)):
        return Join.LIKELY
    if lower and " " in line and not line.endswith(":"):
        return Join.FULL
    if not full:
        return Join.NO
    return Join.FRESH if _FRESH.match(following) else Join.FULL


def _least_join(lines: Sequence[str], joins: Sequence[Join], wide: bool, known: bool) -> Join:
    """The weakest sign that is believed among these lines, by how much they look like a wrapped paragraph."""
    worded = sum(join >= Join.LIKELY for join in joins)
    unstopped = [line for line in lines[:-1] if not has_stop(line)]
    punctuated = wide and any(map(_INNER_STOP.search, unstopped))
    finished = any(map(has_stop, lines[1:])) or _is_finished(lines[-1])
    if finished and (worded or punctuated):
        return Join.FRESH
    # A stray break in a paragraph that is otherwise on one line, and whose writer uses stops.
    if finished and any(columns(line) > WIDEST and _INNER_STOP.search(line) for line in unstopped):
        return Join.FULL
    if known and (worded or finished or punctuated) or wide and (worded and punctuated or 2 * worded > len(lines)):
        return Join.FULL
    # With no other sign, one stop at the very end makes a paragraph; stops on some lines make untidy notes.
    if wide and _is_finished(lines[-1]) and len(unstopped) == len(joins) and Join.FRESH not in joins:
        return Join.FULL
    return Join.SURE


def _paragraphs(text: str) -> Iterator[list[Line]]:
    """A blank line or a rule ends a paragraph, and so does a change in the depth of an email's quoting."""
    lines = text.split("\n")
    quoting = bool(re.search(r"(?m)^ *>.*\n *>", text)) if ">" in text else False
    paragraph: list[Line] = []
    depth = 0
    for number, line in enumerate([*lines, ""], 1):
        marks = quote[0] if quoting and (quote := _QUOTE.match(line)) else ""
        content = line[len(marks) :].strip()
        blank = not (content[:1].isalnum() or any(map(str.isalnum, content)))
        previous, depth = depth, marks.count(">")
        if paragraph and (blank or depth != previous):
            yield paragraph
            paragraph = []
        if not blank:
            paragraph.append(Line(number, content, columns(line.rstrip().expandtabs())))


def _usual_margin(paragraphs: list[list[Line]]) -> int:
    """The column at which the text is wrapped, going by lines that plainly run on, or 0."""
    ends = Counter[int]()
    breaks = 0
    for paragraph in paragraphs:
        for line, following in pairwise(paragraph):
            if NARROWEST <= line.end <= WIDEST and not has_stop(line.text):
                breaks += 1
                if following.text[0].islower() and not paragraph[0].text[0].islower() and has_stop(paragraph[-1].text):
                    ends[line.end] += 1
    if ends.total() < max(2, breaks / 10):
        return 0
    return sorted(ends.elements())[ends.total() * 4 // 5]


def _items(paragraph: list[Line], margin: int) -> Iterator[list[Line]]:
    """A bullet starts an item, unless it is a lone dash or number that wrapping has brought to the start of a line."""
    marks = [re.sub(r"\d+", "0", found[0].strip()) if (found := BULLET.match(line.text)) else "" for line in paragraph]
    counts = Counter(marks)
    start = 0
    for position, (line, following) in enumerate(pairwise(paragraph), 1):
        if not (mark := marks[position]):
            continue
        cut_short = margin >= NARROWEST and _is_full(line, following, margin) and not _is_finished(line.text)
        alone = counts[mark] == 1 or (mark in "–—" and not marks[0])
        if not (cut_short and alone and has_stop(paragraph[-1].text) and mark not in "•‣◦*"):
            yield paragraph[start:position]
            start = position
    yield paragraph[start:]
