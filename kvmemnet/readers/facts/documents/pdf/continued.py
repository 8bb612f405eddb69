"""Tables that go on over a page of a PDF."""

import re

from kvmemnet.readers.facts.documents.blocks import Cell, Sentence, TableRow, passage
from kvmemnet.readers.facts.documents.pdf.cells import PlacedTable, cell_of
from kvmemnet.readers.facts.documents.pdf.pages import Box, Line
from kvmemnet.readers.facts.documents.tables import is_number
from kvmemnet.readers.splitting import unwrapped

_FOOTNOTE = re.compile(r"(?:\d{1,2}|[*†‡]) ?[^\W\d].*\.$")
_CONTINUED = re.compile(r"(?i)\b(?:continued|cont['’]?d|cont\.)")
Item = Line | PlacedTable | Sentence


def with_tables_joined(items: list[Item]) -> list[Item]:
    joined: list[Item] = []
    unfinished: PlacedTable | None = None  # the last table, while only a footnote or "continued" has followed it
    for item in items:
        if isinstance(item, PlacedTable):
            if unfinished and _take_rest(unfinished, item):
                continue
            unfinished = item
        elif isinstance(item, Line) and unfinished:
            if _take_line(unfinished, item):
                continue
            if not (_FOOTNOTE.match(item.text) or _CONTINUED.search(item.text)):
                unfinished = None
        joined.append(item)
    return joined


def _take_rest(first: PlacedTable, second: PlacedTable) -> bool:
    """Adds the second table's rows to the first, if it opens a later page with the same header or with none."""
    header, last, rows = _texts(first.table.rows[0]), first.table.rows[-1], second.table.rows
    opening = _texts(rows[0])
    if rows[0].line <= last.line:
        return False
    if opening != header:
        places = _places(second.columns, first.columns)
        wordy = any(map(is_number, _texts(last))) and not any(map(is_number, opening))
        new_header = all(opening) and (wordy or all(cell.header for cell in rows[0].cells))
        if not places or new_header:
            return False
        if len(places) < len(first.columns):  # some are empty all down this page
            if places[0] or any(len(row.cells) != len(places) for row in rows):
                return False
            rows = [_spread(row, places, len(first.columns)) for row in rows]
    rows = [row for row in rows if _texts(row) != header]
    if rows and _take_cut_row(last, rows[0]):
        del rows[0]
    first.table.rows += rows
    return True


def _take_line(placed: PlacedTable, line: Line) -> bool:
    """Adds a line that was left alone at the top of the next page, if it is a whole row or the end of a cell."""
    last, width = placed.table.rows[-1], len(placed.columns)
    places = _places([piece.box for piece in line.pieces], placed.columns) if line.page == last.line + 1 else []
    if not places or line.box.height > 1.1 * placed.size:
        return False
    row = _spread(TableRow(line.page, [cell_of([piece], line.page) for piece in line.pieces]), places, width)
    if len(places) == width:
        placed.table.rows.append(row)
        return True
    return places[0] > 0 and _take_cut_row(last, row)


def _take_cut_row(start: TableRow, rest: TableRow) -> bool:
    """A row that a page's end has cut goes on in a few cells, and never in one that holds a number."""
    filled = [(cell, text) for cell, text in zip(start.cells, _texts(rest)) if text]
    if len(rest.cells) != len(start.cells) or any(not cell.text or is_number(cell.text) for cell, _ in filled):
        return False
    runs_on = not rest.cells[0].text and any(text[0].islower() for _, text in filled)
    if not runs_on and 2 * len(filled) >= len(rest.cells):
        return False
    for cell, text in filled:
        cell.blocks = [passage(start.line, unwrapped(f"{cell.text}\n{text}"))]
    return True


def _places(boxes: list[Box], columns: list[Box]) -> list[int]:
    """The column in which each box lies, or nothing unless each has one to itself."""
    if len(boxes) == len(columns) and all(map(Box.shares_column, boxes, columns)):
        return list(range(len(columns)))
    shared = [[place for place, column in enumerate(columns) if column.shares_column(box)] for box in boxes]
    places = [found[0] for found in shared if len(found) == 1]
    return places if len(set(places)) == len(boxes) else []


def _spread(row: TableRow, places: list[int], width: int) -> TableRow:
    cells = dict(zip(places, row.cells))
    return TableRow(row.line, [cells.get(place, Cell()) for place in range(width)])


def _texts(row: TableRow) -> list[str]:
    return [cell.text for cell in row.cells]
