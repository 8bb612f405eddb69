"""The tables of a PDF's page: first those that rules divide, then the others."""

from bisect import bisect

from kvmemnet.readers.facts.documents.blocks import Table, TableRow
from kvmemnet.readers.facts.documents.pdf.cells import PlacedTable, cell_of
from kvmemnet.readers.facts.documents.pdf.columns import with_aligned
from kvmemnet.readers.facts.documents.pdf.pages import Box, Line, Page, Piece, around
from kvmemnet.readers.facts.documents.tables import is_number


def with_tables(page: Page) -> list[Line | PlacedTable]:
    """The page in reading order, with each table in place of its lines."""
    items: list[Line | PlacedTable] = list(page.lines)
    for grid in page.grids:
        items = _with_ruled(items, grid, page.number)
    found: list[Line | PlacedTable] = []
    lines: list[Line] = []
    for item in items:
        if isinstance(item, Line):
            lines.append(item)
        else:
            found += [*with_aligned(lines), item]
            lines = []
    return found + list(with_aligned(lines))


def _with_ruled(items: list[Line | PlacedTable], grid: list[Box], page: int) -> list[Line | PlacedTable]:
    frame = around(grid)
    inside = [item for item in items if isinstance(item, Line) and any(frame.holds(p.box) for p in item.pieces)]
    pieces = [piece for line in inside for piece in line.pieces]
    # With no rule down its sides, a table's outer columns lie outside the grid.
    if not pieces or not all(frame.holds(piece.box) for piece in pieces):
        return items
    lefts, tops = sorted({box.left for box in grid}), sorted({box.top for box in grid})
    rows: dict[float, dict[Box, list[Piece]]] = {top: {} for top in tops}
    for box in sorted(grid):
        rows[box.top][box] = []
    for piece in pieces:
        above = reversed(tops[: bisect(tops, piece.box.middle)])
        cell = next((held for top in above for box, held in rows[top].items() if box.holds(piece.box)), None)
        if cell is None:
            return items
        cell.append(piece)
    if len(lefts) < 2 or any(_holds_several_rows(list(row.values()), len(rows)) for row in rows.values()):
        return items
    table = Table([_ruled_row(row, lefts, tops, page) for row in rows.values()])
    columns = [frame._replace(left=left, right=right) for left, right in zip(lefts, [*lefts[1:], frame.right])]
    placed = PlacedTable(table, columns, pieces[0].box.height)
    taken = set(map(id, inside))
    kept = [item for item in items if id(item) not in taken or item is inside[0]]
    return [placed if item is inside[0] else item for item in kept]


def _ruled_row(row: dict[Box, list[Piece]], lefts: list[float], tops: list[float], page: int) -> TableRow:
    cells = []
    for box, pieces in row.items():
        columns = sum(box.left <= left < box.right for left in lefts)
        rows = sum(box.top <= top < box.bottom for top in tops)
        cells.append(cell_of(pieces, page, columns, rows))
    return TableRow(page, cells)


def _holds_several_rows(cells: list[list[Piece]], rows: int) -> bool:
    """As when there are rules between the columns, but none between the rows."""
    numbers = any(len(cell) > 1 and all(is_number(piece.text) for piece in cell) for cell in cells)
    stacked = len(cells) > 1 and all(len(cell) > 1 for cell in cells if cell) and any(cells)
    return stacked and (numbers or (rows <= 2 and len(set(map(len, cells))) == 1))
