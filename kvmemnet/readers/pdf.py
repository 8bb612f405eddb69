"""The blocks of a PDF. A line is a page."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise

from kvmemnet.readers.blocks import Block, Sentence
from kvmemnet.readers.document_tables import table_or_prose
from kvmemnet.readers.files import File, NoFacts, listed, notice
from kvmemnet.readers.outline import CAPTION, read_blocks
from kvmemnet.readers.pdf_forms import take_fields
from kvmemnet.readers.pdf_margins import drop_margins
from kvmemnet.readers.pdf_pages import MARKER, Line, Page, Piece, line_of, read_pages
from kvmemnet.readers.pdf_references import drop_references
from kvmemnet.readers.pdf_tables import PlacedTable, continues, with_tables
from kvmemnet.readers.prose import split
from kvmemnet.readers.wrapping import NARROWEST, SOFT_HYPHEN, columns, first_word, has_stop, stretches
from kvmemnet.records import Fact

_ITEM = re.compile(rf"(?:{MARKER.pattern}) ")
_BROKEN_WORD = re.compile(rf"\b(\w++){SOFT_HYPHEN}\n(\w+)")
_LEADER = re.compile(r" ?(?:\. ?){5,}+")
_INTERRUPTION = re.compile(r"(?i)(?:\d{1,2}|[*†‡]) ?[^\W\d].*\.$|.*\b(?:continued|cont['’]?d?)\b")  # a footnote, or "continued"
_NEIGHBOURS = 6  # lines on each side that show where a column's margin is
_RESIZED = 1.15  # the ratio of two lines' heights from which they are in different type
_SPACED = 1.35  # times the usual step from line to line, from which a paragraph ends
_LONGEST_NAME = 8  # words of a line above a table that may name it
Item = Line | PlacedTable | Sentence


def read_pdf(file: File, title: str, format: str | None = None) -> Iterator[Fact]:
    pages = read_pages(file)
    blank = [str(page.number) for page in pages if not page.lines and not page.fields]
    if len(blank) == len(pages):
        raise NoFacts("has no text, only pictures; if it is a scan, run OCR on it first", file.source)
    if blank:
        notice(file.source, f"found no text on page {listed(blank)}")
    if running := drop_margins(pages):
        notice(file.source, f"left out the running heads and feet: {listed(map(repr, running), 3)}")
    if cited := drop_references(pages):
        notice(file.source, f"left out the references on page {listed(map(str, cited))}")
    if contents := [str(page.number) for page in pages if _drop_contents(page, len(pages))]:
        notice(file.source, f"left out the table of contents or index on page {listed(contents)}")
    items = _with_tables_joined([item for page in pages for item in _items(page)])
    return read_blocks(_blocks(items), file.source, title, format)


def _items(page: Page) -> list[Item]:
    fields = take_fields(page) if page.fields else []
    items: list[Item] = []
    for item in with_tables(page):
        top = item.box.top if isinstance(item, Line) else item.columns[0].top
        while fields and fields[0][0] < top:
            items.append(Sentence(page.number, fields.pop(0)[1]))
        items.append(item)
    return items + [Sentence(page.number, text) for _, text in fields]


def _with_tables_joined(items: list[Item]) -> list[Item]:
    """A table that goes on over a page is one table."""
    joined: list[Item] = []
    unfinished: PlacedTable | None = None  # the last table, while nothing but footnotes has followed it
    for item in items:
        if unfinished and isinstance(item, PlacedTable):
            turned = item.table.rows[0].line > unfinished.table.rows[-1].line
            if turned and continues(unfinished, item):
                unfinished.take_rest(item)
                continue
        if isinstance(item, PlacedTable):
            unfinished = item
        elif unfinished and isinstance(item, Line) and unfinished.take_last_row(item):
            continue
        elif not (isinstance(item, Line) and _INTERRUPTION.match(item.text)):
            unfinished = None
        joined.append(item)
    return joined


def _drop_contents(page: Page, pages: int) -> bool:
    """Dots lead to a page's number in a table of contents or an index. Elsewhere, they lead to a value."""
    led = {position: found for position, line in enumerate(page.lines) if (found := _LEADER.search(line.text))}
    targets = [page.lines[position].text[found.end() :] for position, found in led.items()]
    numbers = [int(target) for target in targets if target.isdecimal() and len(target) < 6]
    is_contents = len(numbers) >= max(3, len(targets) / 2) and max(numbers) <= pages + 1
    for position in reversed(led):
        line = page.lines[position]
        if is_contents:
            del page.lines[position]
        elif not page.fields and led[position].start() and led[position].end() < len(line.text):
            page.lines[position] = line_of(page.number, [Piece(_LEADER.sub(": ", line.text), line.box)])
    return is_contents


def _blocks(items: list[Item]) -> Iterator[Block]:
    prose = _Prose([item for item in items if isinstance(item, Line)])
    _name_tables(items)
    for is_line, group in groupby(items, lambda item: isinstance(item, Line)):
        if is_line:
            yield from prose.sentences([item for item in group if isinstance(item, Line)])
            continue
        for item in group:
            if isinstance(item, PlacedTable):
                yield from table_or_prose(item.table)
            elif isinstance(item, Sentence):
                yield item


def _name_tables(items: list[Item]) -> None:
    """By a numbered caption above or below, or else by a short line just above, or else by the last heading."""
    heights = Counter(round(item.box.height) for item in items if isinstance(item, Line))
    body = max(heights, key=heights.__getitem__, default=0)
    heading, taken = "", set[int]()
    for position, item in enumerate(items):
        if isinstance(item, Line) and item.box.height > _RESIZED * body and _is_name(item.text):
            heading = item.text
        if not isinstance(item, PlacedTable):
            continue
        near = [i for i in (position - 1, position + 1) if 0 <= i < len(items) and i not in taken]
        texts = {i: line.text for i in near if isinstance(line := items[i], Line)}
        captions = [(i, found[1]) for i, text in texts.items() if (found := CAPTION.fullmatch(text))]
        above = texts.get(position - 1, "")
        if captions:
            taken.add(captions[0][0])
            item.table.name = captions[0][1].rstrip(".")
        else:
            item.table.name = above.rstrip(":") if _is_name(above) else heading


def _is_name(text: str) -> bool:
    return 0 < len(text.split()) <= _LONGEST_NAME and not has_stop(text) and not text[0].islower()


class _Prose:
    """Joins typeset lines into sentences."""

    def __init__(self, lines: list[Line]) -> None:
        self._hyphenated = {word.lower() for line in lines if "-" in line.text for word in re.findall(r"\b\w++-\w+", line.text)}
        steps = Counter(round(_step(line, following), 1) for line, following in pairwise(lines) if following.text[0].islower())
        self._step = max((step for step in steps if step > 0), key=steps.__getitem__, default=0)

    def sentences(self, lines: list[Line]) -> Iterator[Sentence]:
        full = [self._is_full(lines, position) for position in range(len(lines) - 1)]
        ends = [end for end in range(1, len(lines)) if self._ends_paragraph(lines[end - 1], lines[end], full[end - 1])]
        for first, last in pairwise([0, *ends, len(lines)]):
            texts = [line.text for line in lines[first:last]]
            texts[0] = texts[0][marker.end() :] if (marker := _ITEM.match(texts[0])) else texts[0]
            wide = max(map(columns, texts)) >= NARROWEST / 2
            for start, end in stretches(texts, full[first : last - 1], wide, known=wide and self._step > 0):
                text = _BROKEN_WORD.sub(self._mended, "\n".join(texts[start:end]))
                yield from (Sentence(lines[position].page, found) for position, found in split(text, first + start))

    def _mended(self, found: re.Match[str]) -> str:
        """A word broken over two lines keeps its hyphen before a capital, or if it has one elsewhere."""
        word = f"{found[1]}-{found[2]}"
        kept = word.lower() in self._hyphenated or not found[2].islower()
        return f"{found[1]}{'-' * kept}{SOFT_HYPHEN}\n{found[2]}"

    def _ends_paragraph(self, line: Line, following: Line, full: bool) -> bool:
        if line.text.endswith(SOFT_HYPHEN):
            return False
        if _ITEM.match(following.text):
            # Wrapping may bring a dash or a number with a stop to the start of a line.
            stray = following.text[0] in "–—" or following.text[0].isdigit() and not following.text.startswith("1.")
            return not (stray and full and line.text[-1].islower() and len(line.text) >= NARROWEST and _is_flush(line, following))
        if following.text[0].islower() and not has_stop(line.text) and full:
            return False
        small, large = sorted([line.box.height, following.box.height])
        return large > _RESIZED * small or _step(line, following) > _SPACED * (self._step or 1.5)

    def _is_full(self, lines: list[Line], position: int) -> bool:
        """Whether the next line's first word had no room on this one."""
        line, following = lines[position], lines[position + 1]
        near = lines[max(0, position - _NEIGHBOURS) : position + _NEIGHBOURS + 1]
        width = line.box.right - line.box.left
        margin = max(other.box.right for other in near if _in_one_column(line, other))
        reach = width * (1 + (1 + len(first_word(following.text))) / len(line.text))
        return reach >= 0.9 * (margin - line.box.left)


def _in_one_column(line: Line, other: Line) -> bool:
    same_type = abs(other.box.height - line.box.height) <= 0.05 * line.box.height
    return other is line or (same_type and abs(other.box.left - line.box.left) < 4 * line.box.height)


def _is_flush(line: Line, following: Line) -> bool:
    return abs(line.box.left - following.box.left) < 1 and not _ITEM.match(line.text)


def _step(line: Line, following: Line) -> float:
    """How far down the next line is, in line heights. At the top of a column or a page it is 0 or less."""
    if line.page != following.page:
        return 0
    return (following.box.bottom - line.box.bottom) / max(line.box.height, 1)
