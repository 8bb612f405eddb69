"""What a PDF's ruled and unruled tables are made into."""

import re
from dataclasses import dataclass

from kvmemnet.readers.facts.documents.blocks import Cell, Table, passage
from kvmemnet.readers.facts.documents.pdf.pages import Box, Piece
from kvmemnet.readers.splitting import unwrapped
from kvmemnet.readers.wrapping import SOFT_HYPHEN

_TRUE_HYPHEN = re.compile(rf"{SOFT_HYPHEN}(?=\n[A-Z\d]|$)")


@dataclass
class PlacedTable:
    table: Table
    columns: list[Box]
    size: float  # of its type


def cell_of(pieces: list[Piece], page: int, columns: int = 1, rows: int = 1) -> Cell:
    text = unwrapped(_TRUE_HYPHEN.sub("-", "\n".join(piece.text for piece in pieces)))
    return Cell([passage(page, text)] if text else [], columns, rows, all(piece.bold for piece in pieces))
