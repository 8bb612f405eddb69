"""The parts of a document, whatever its format."""

from dataclasses import dataclass, field
from typing import NamedTuple

from kvmemnet.readers.files import Lines, one_line


class Heading(NamedTuple):
    text: str


class Passage(NamedTuple):
    """Running text. Each run has its first line's number, and ends where the writer broke the line on purpose."""

    runs: Lines


class Sentence(NamedTuple):
    """Text that its reader has already divided."""

    line: int
    text: str


class Listing(NamedTuple):
    """Lines that are each read whole, such as code."""

    line: int
    text: str


@dataclass
class Cell:
    blocks: list["Block"] = field(default_factory=list)
    columns: int = 1
    rows: int = 1
    header: bool = False  # marked as one, or all in bold

    @property
    def lines(self) -> list[str]:
        return [line for block in self.blocks for line in _lines(block) if line]

    @property
    def text(self) -> str:
        return " ".join(self.lines)


class TableRow(NamedTuple):
    line: int
    cells: list[Cell]


@dataclass
class Table:
    rows: list[TableRow] = field(default_factory=list)
    caption: str = ""
    name: str = ""  # if text that is read anyway names it


Block = Heading | Passage | Sentence | Listing | Table


def passage(line: int, text: str) -> Passage:
    return Passage([(line, text)])


def _lines(block: Block) -> list[str]:
    if isinstance(block, Passage):
        return [one_line(text) for _, text in block.runs]
    if isinstance(block, Table):
        return [cell.text for row in block.rows for cell in row.cells]
    return [one_line(block.text)]
