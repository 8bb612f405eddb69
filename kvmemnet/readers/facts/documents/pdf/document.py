"""The blocks of a PDF. A line is a page."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from kvmemnet.readers.facts.documents.blocks import Block, Sentence
from kvmemnet.readers.facts.documents.outline import CAPTION, read_blocks
from kvmemnet.readers.facts.documents.pdf.cells import PlacedTable
from kvmemnet.readers.facts.documents.pdf.continued import Item, with_tables_joined
from kvmemnet.readers.facts.documents.pdf.forms import take_fields
from kvmemnet.readers.facts.documents.pdf.margins import drop_margins
from kvmemnet.readers.facts.documents.pdf.pages import Line, Page, Piece, line_of, read_pages
from kvmemnet.readers.facts.documents.pdf.prose import RESIZED, Typeset
from kvmemnet.readers.facts.documents.pdf.tables import with_tables
from kvmemnet.readers.facts.documents.references import drop_references
from kvmemnet.readers.facts.documents.tables import table_or_prose
from kvmemnet.readers.files import File, NoFacts, listed, notice
from kvmemnet.readers.wrapping import has_stop
from kvmemnet.records import Fact

_LEADER = re.compile(r"\. ?(?:\. ?){4,}+")
_LONGEST_NAME = 8  # words of a line above a table that may name it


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
    items = with_tables_joined([item for page in pages for item in _items(page)])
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
            page.lines[position] = line_of(
                page.number, [Piece(": ".join(map(str.strip, _LEADER.split(line.text))), line.box)]
            )
    return is_contents


def _blocks(items: list[Item]) -> Iterator[Block]:
    prose = Typeset([item for item in items if isinstance(item, Line)])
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
        if isinstance(item, Line) and item.box.height > RESIZED * body and _is_name(item.text):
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
