"""The blocks of a web page."""

import re
from collections.abc import Iterator
from typing import Any

from kvmemnet.errors import InputError
from kvmemnet.readers.facts.documents.blocks import Block, Cell, Heading, Listing, Passage, Table, TableRow
from kvmemnet.readers.facts.documents.outline import read_blocks
from kvmemnet.readers.facts.documents.tables import contents, table_or_prose
from kvmemnet.readers.files import Lines, NoFacts, clean
from kvmemnet.readers.splitting import is_prose
from kvmemnet.readers.wrapping import passages
from kvmemnet.records import Fact
from kvmemnet.system.outputs import is_own_page

_UNREAD = set("script style nav template noscript svg iframe button select".split())
_UNREAD_ROLES = {"navigation", "search", "menu", "menubar"}
_HEADINGS = set("title h1 h2 h3 h4 h5 h6".split())
_WHOLE = _HEADINGS | {"pre", "caption"}  # not divided by the blocks inside them
_INLINE = set(
    "a abbr b bdi bdo big cite code data del dfn em font i img ins kbd label mark nobr q s samp small span strike "
    "strong sub sup time tt u var wbr".split()
)
_BOLD = {"b", "strong"}
_MAX_COLSPAN, _MAX_ROWSPAN = 1000, 65534  # as the HTML standard has them


def is_html(head: str) -> bool:
    return bool(re.match(r"(?i)\s*+(<\?xml[^>]*+>\s*+)?<(!doctype html|html)\b", head))


def read_html(text: str, source: str, title: str, format: str | None = None) -> Iterator[Fact]:
    if is_own_page(text):
        raise NoFacts("is a page of results that kvmemnet wrote, so it is not read as memory", source)
    return read_blocks(html_blocks(text, source), source, title, format)


def html_blocks(text: str, source: str, first: int = 1) -> list[Block]:
    """`first` is the line of the file on which the HTML starts."""
    from lxml import etree  # needed for no other format

    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    root = etree.fromstring(text.encode(), parser)
    for error in parser.error_log.filter_from_fatals():
        raise InputError("the HTML is nested too deeply, or has too long a part", source, first + error.line - 1)
    if root is None:
        return []
    page = _Page(first)
    walk = etree.iterwalk(root, events=("start", "end", "comment", "pi"))
    for event, element in walk:
        if event == "start":
            page.line = max(page.line, first + (element.sourceline or 1) - 1)
            if _is_unread(element):
                walk.skip_subtree()
                page.write("\n" * "".join(element.itertext()).count("\n"))
            else:
                page.open(element)
                page.write(element.text or "")
            continue
        if event == "comment":
            page.write("\n" * (element.text or "").count("\n"))
        elif event == "end" and not _is_unread(element):
            page.close(element)
        page.write(element.tail or "")
    return page.blocks


class _Page:
    """Gathers blocks as tags open and close."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.blocks: list[Block] = []
        self._tables: list[Table] = []  # those that are open, outermost first
        self._cells: list[Cell] = []
        self._runs: Lines = []  # of the passage so far
        self._parts: list[str] = []  # of the run so far
        self._start = line  # of that run
        self._whole: Any = None  # the heading, caption or listing that is open
        self._bold = 0  # open tags that make text bold

    def write(self, text: str) -> None:
        if self._parts:
            self._parts.append(text)
        elif shown := text.lstrip():
            self._parts, self._start = [shown], self.line + text.count("\n", 0, len(text) - len(shown))
        if self._cells and not self._bold and text.strip():
            self._cells[-1].header = False
        self.line += text.count("\n")

    def open(self, element: Any) -> None:
        tag = element.tag
        self._bold += _is_bold(element)
        if tag in _INLINE:
            return
        if self._whole is not None or _is_soft_break(element):
            self.write(" ")
            return
        if tag == "br":
            self._end_run()
            return
        if tag == "dd" and self._parts:  # its term is still open
            self._parts = ["".join(self._parts).rstrip().removesuffix(":"), ": "]
            return
        self._end_passage()
        if tag in _WHOLE:
            self._whole = element
        elif tag == "table":
            self._tables.append(Table())
        elif tag == "tr" and self._tables:
            self._tables[-1].rows.append(TableRow(self.line, []))
        elif tag in ("td", "th") and self._tables:
            self._open_cell(element)

    def close(self, element: Any) -> None:
        tag = element.tag
        self._bold -= _is_bold(element)
        if element is self._whole:
            self._end_whole(tag)
        elif tag not in _INLINE and tag != "br" and self._whole is None and not _is_defined(element):
            self._end_passage()
            if tag == "table":
                table = self._tables.pop()
                self._add(contents(table) if element.get("role") in ("presentation", "none") else table_or_prose(table))
            elif tag in ("td", "th") and self._tables:
                self._cells.pop()

    def _open_cell(self, element: Any) -> None:
        rows = self._tables[-1].rows
        if not rows:
            rows.append(TableRow(self.line, []))
        columns = _span(element, "colspan", _MAX_COLSPAN) or 1
        # A cell is a header until text that is not bold is written in it.
        cell = Cell([], columns, _span(element, "rowspan", _MAX_ROWSPAN) or _MAX_ROWSPAN, header=True)
        rows[-1].cells.append(cell)
        self._cells.append(cell)

    def _add(self, blocks: list[Block]) -> None:
        (self._cells[-1].blocks if self._cells else self.blocks).extend(blocks)

    def _end_run(self) -> None:
        if text := clean("".join(self._parts)).rstrip():
            self._runs.append((self._start, text))
        self._parts = []

    def _end_passage(self) -> None:
        self._end_run()
        if self._runs:
            self._add([Passage(self._runs)])
            self._runs = []

    def _end_whole(self, tag: str) -> None:
        text = clean("".join(self._parts))
        self._parts, self._whole = [], None
        if tag == "caption" and self._tables:
            self._tables[-1].caption = text.strip()
        elif tag != "pre":
            self._add([Heading(text.strip().rstrip("¶"))])
        elif is_prose(text):
            self._add([Passage([(self._start + line - 1, run)]) for line, run in passages(text)])
        else:
            self._add([Listing(self._start, text)])


def _span(element: Any, attribute: str, most: int) -> int:
    digits = re.match(r"\s*([0-9]{1,9})", element.get(attribute, ""))
    return min(int(digits[1]), most) if digits else 1


def _is_bold(element: Any) -> bool:
    return element.tag in _BOLD or element.tag in ("th", "thead")


def _is_unread(element: Any) -> bool:
    return element.tag in _UNREAD or element.get("role") in _UNREAD_ROLES or element.get("hidden") is not None


def _is_defined(element: Any) -> bool:
    """A term whose definition follows as bare text. The two are read as "Rig: Ketch"."""
    following = element.getnext() if element.tag == "dt" else None
    return following is not None and following.tag == "dd" and bool((following.text or "").strip())


def _is_soft_break(element: Any) -> bool:
    """A line break in the middle of a sentence."""
    return bool(element.tag == "br" and (element.tail or "").lstrip()[:1].islower())
