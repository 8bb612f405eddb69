"""A PDF's pages, as text with its place on the page."""

import json
import re
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from kvmemnet.errors import InputError
from kvmemnet.readers.facts.documents.pdf import extraction
from kvmemnet.readers.files import File, clean
from kvmemnet.readers.wrapping import SOFT_HYPHEN

_SECONDS, _SECONDS_PER_MB = 30, 60
# A bullet or an item's number. The last two bullets are Word's.
MARKER = re.compile(r"\(?(?:[a-h]|[ivx]{1,4}|\d{1,3}(?:\.\d+)*)[.)]|[-*+•‣◦–—●○▪■\uf0a7\uf0b7]")


class Box(NamedTuple):
    """In points from the top left of the page."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def holds(self, other: "Box") -> bool:
        """Whether the other's centre is inside."""
        return self.left <= (other.left + other.right) / 2 < self.right and self.top <= other.middle < self.bottom

    def beside(self, other: "Box") -> bool:
        return self.top <= other.middle <= self.bottom or other.top <= self.middle <= other.bottom

    def shares_column(self, other: "Box") -> bool:
        return self.left < other.right and other.left < self.right


class Piece(NamedTuple):
    """Words of a line with no wide gap between them."""

    text: str
    box: Box
    bold: bool = False


class Line(NamedTuple):
    page: int
    pieces: list[Piece]
    text: str
    box: Box


class Field(NamedTuple):
    kind: str  # text, choice, check or radio
    name: str
    tip: str
    value: str
    box: Box


@dataclass
class Page:
    number: int
    height: float
    lines: list[Line]  # in reading order
    grids: list[list[Box]]  # the cells of each ruled table
    fields: list[Field]


def read_pages(file: File) -> list[Page]:
    file.check_whole()
    command, seconds = [sys.executable, "-P", extraction.__file__], _SECONDS + (_SECONDS_PER_MB * file.size >> 20)
    try:
        output = subprocess.run(command, input=file.data.read(), capture_output=True, check=True, timeout=seconds)
        pages = json.loads(output.stdout)
    except subprocess.SubprocessError:
        pages = f"is a damaged PDF, or needs over {extraction.MAX_MEMORY >> 20:,} MB or {seconds} seconds to read"
    if isinstance(pages, str):
        raise InputError(pages, file.source)
    file.check_unpacked(sum(len(text) for page in pages for line in page["lines"] for text, *_ in line))
    return [_page(number, page) for number, page in enumerate(pages, 1)]


def line_of(page: int, pieces: list[Piece]) -> Line:
    if len(pieces) == 1:
        return Line(page, pieces, pieces[0].text, pieces[0].box)
    return Line(page, pieces, " ".join(piece.text for piece in pieces), around(piece.box for piece in pieces))


def around(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def without(lines: list[Line], taken: set[Piece]) -> list[Line]:
    kept = [(line.page, [piece for piece in line.pieces if piece not in taken]) for line in lines]
    return [line_of(page, pieces) for page, pieces in kept if pieces]


def _page(number: int, page: dict[str, Any]) -> Page:
    lines = [line_of(number, pieces) for line in page["lines"] if (pieces := _pieces(line))]
    grids = [[Box(*cell) for cell in table] for table in page["tables"]]
    fields = [Field(**field | {"box": Box(*field["box"]), "value": clean(field["value"])}) for field in page["fields"]]
    return Page(number, page["height"], lines, grids, fields)


def _with_soft_hyphen(text: str) -> str:
    for mark in extraction.HYPHENS:
        text = text.replace(mark, SOFT_HYPHEN)
    return text


def _pieces(line: list[extraction.Piece]) -> list[Piece]:
    pieces = [Piece(_with_soft_hyphen(clean(text)), Box(*box), bold) for text, box, bold in line]
    return [piece for piece in pieces if piece.text]
