"""A table inside a document to facts: cells where it has a header, and otherwise a sentence for each row."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

from kvmemnet.errors import InputError
from kvmemnet.readers.cells import JOINED
from kvmemnet.readers.facts.documents.blocks import Block, Cell, Heading, Table, TableRow
from kvmemnet.readers.facts.tables.grids import read_grid
from kvmemnet.readers.facts.tables.headers import BODY, MAX_DEPTH, find_heading
from kvmemnet.readers.facts.tables.naming import UniqueNames
from kvmemnet.readers.files import one_line
from kvmemnet.records import Fact

MAX_SPANNED = 1_000_000  # places that a document's merged or missing cells may fill
_PROSE_CELL = 200  # characters; cells this long, under no header, are the columns of a page
_NUMBER = re.compile(r"[^\w]{0,3}\d[\d\W]*[^\W\d]{0,6}(?: \w+)?\W?")  # perhaps with a currency or a unit
_YEAR = re.compile(r"(?:19|20)\d\d(?:\W\d{2,4})?")
_LABELLED = re.compile(r"[^\W\d][^:]{0,30}: \S")
Grid = list[list[Cell | None]]  # a merged cell stands in each place that it covers


def table_or_prose(table: Table) -> list[Block]:
    """A table that only lays out a page gives way to what its cells hold."""
    if not _is_layout(table):
        return [table]
    caption: list[Block] = [Heading(table.caption)] if table.caption else []
    return caption + contents(table)


def contents(table: Table) -> list[Block]:
    return [block for row in table.rows for cell in row.cells for block in cell.blocks]


def is_number(text: str) -> bool:
    return len(text) <= 40 and bool(_NUMBER.fullmatch(text))


def _is_layout(table: Table) -> bool:
    rows = [filled for row in table.rows if (filled := [cell for cell in row.cells if cell.blocks])]
    if max(map(len, rows), default=0) < 2:
        return True
    headed = len(rows) > 1 and len(rows[0]) > 1 and all(cell.header for cell in rows[0])
    if headed:
        return False
    if any(isinstance(block, Table | Heading) for block in contents(table)):
        return True
    if all(_LABELLED.match(row[-1].text) for row in rows):  # as an invoice's number and date stand beside the address
        return True
    return len(rows) <= 2 and any(len(cell.text) > _PROSE_CELL or len(cell.lines) > 2 for cell in rows[0])


class DocumentTables:
    """The tables of one document. Each gets a name of its own, and each row a number of its own."""

    def __init__(self, source: str, as_sentences: bool) -> None:
        self.source, self.as_sentences = source, as_sentences
        self._names = UniqueNames()
        self._rows = self._spanned = 0

    def read(self, table: Table, name: str, heading: str) -> Iterator[Fact]:
        rows = [row for row in table.rows if row.cells]
        if table.caption and rows:
            yield Fact(one_line(table.caption), self.source, rows[0].line, None, heading)
        if self.as_sentences:
            yield from self._sentences(rows, heading, " | ")
            return
        placed = [(row, cells) for row, cells in zip(rows, self._grid(rows)) if any(c and c.text for c in cells)]
        while placed and _is_banner(placed[0][1]):
            banner, _ = placed.pop(0)
            yield from self._sentences([banner], heading, " ")
            name = name if table.caption else " ".join(_texts(banner))
        rows, grid = [row for row, _ in placed], [cells for _, cells in placed]
        if found := _header(grid):
            header, depth = found
            yield from self._cells(rows[depth:], header, grid[depth:], name)
        else:
            yield from self._sentences(rows, name, ": " if all(len(_texts(row)) <= 2 for row in rows) else " | ")

    def _sentences(self, rows: list[TableRow], title: str, gap: str) -> Iterator[Fact]:
        for row in rows:
            if texts := _texts(row):
                yield Fact(gap.join(texts).replace(":: ", ": "), self.source, row.line, None, title)

    def _cells(self, rows: list[TableRow], header: list[str], body: Grid, name: str) -> Iterator[Fact]:
        name = self._names.add(name)
        # The grid's reader is given positions for lines, since rows may share a line.
        records = [(position, cells) for position, cells in enumerate(body) if not _is_aside(cells, body[0])]
        numbered = [(number, _values(cells)) for number, (_, cells) in enumerate(records, 2)]
        cells_at: dict[int, list[Fact]] = {}
        with _own_messages(self.source, rows[0].line):
            for fact in read_grid([(1, header), *numbered], self.source, name, "table", padded=True):
                if fact.line > 1:
                    cells_at.setdefault(records[fact.line - 2][0], []).append(fact)
        for position, row in enumerate(rows):
            self._rows += 1
            if position in cells_at:
                yield from (fact._replace(line=row.line, row=self._rows) for fact in cells_at[position])
            elif (values := _values(body[position])) != header:  # a total or a note is no row, but it is still said
                yield Fact(_aside(header, values), self.source, row.line, None, name)

    def _grid(self, rows: list[TableRow]) -> Grid:
        places: list[dict[int, Cell]] = [{} for _ in rows]
        for top, row in enumerate(rows):
            left = 0
            for cell in row.cells:
                while left in places[top]:
                    left += 1
                covered = places[top : top + cell.rows]
                self._spend(len(covered) * cell.columns - 1, row.line)
                for taken in covered:
                    taken.update(dict.fromkeys(range(left, left + cell.columns), cell))
                left += cell.columns
        # A column in which no filled cell starts is a spacer, or the excess of too wide a span.
        columns = sorted({i for row in places for i, cell in row.items() if row.get(i - 1) is not cell and cell.text})
        for row, taken in zip(rows, places):
            self._spend(max(0, len(columns) - len(taken)), row.line)
        return [[row.get(column) for column in columns] for row in places]

    def _spend(self, places: int, line: int) -> None:
        self._spanned += places
        if self._spanned > MAX_SPANNED:
            problem = f"merged and missing cells may fill {MAX_SPANNED:,} places at most"
            raise InputError(f"{problem}; --format document reads rows as sentences", self.source, line)


@contextmanager
def _own_messages(source: str, line: int) -> Iterator[None]:
    """The grid's reader cites positions, and gives notice of leaving out rows that a document keeps as sentences."""

    def unrelated(record: logging.LogRecord) -> bool:
        return not record.getMessage().startswith(source)

    logger = logging.getLogger("kvmemnet")
    logger.addFilter(unrelated)
    try:
        yield
    except InputError as error:
        raise InputError(str(error).removeprefix(source).lstrip(":0123456789 "), source, line) from None
    finally:
        logger.removeFilter(unrelated)


def _texts(row: TableRow) -> list[str]:
    return [text for cell in row.cells if (text := cell.text)]


def _is_banner(cells: list[Cell | None]) -> bool:
    """One cell across the whole table."""
    return len(cells) > 1 and cells[0] is not None and all(cell is cells[0] for cell in cells)


def _is_aside(cells: list[Cell | None], first: list[Cell | None]) -> bool:
    """A banner, or a sum whose label stands in a column of numbers, as "Amount due" does under an invoice's rates."""
    filled = [(text, above) for text, above in zip(_values(cells), first) if text]
    if len(filled) != 2 or (cells[0] and cells[0].text):
        return _is_banner(cells)
    (label, above), (value, _) = filled
    return bool(above and is_number(above.text)) and not is_number(label) and is_number(value)


def _values(cells: list[Cell | None]) -> list[str]:
    """A cell that is merged across columns counts for each, unless it starts in the first, as a total's label does."""
    return ["" if cell is None or (i and cell is cells[0]) else "\n".join(cell.lines) for i, cell in enumerate(cells)]


def _aside(header: list[str], values: list[str]) -> str:
    filled = [(column, one_line(value)) for column, value in zip(header, values) if value]
    (_, label), *others = filled
    return "; ".join(f"{label} {column}: {value}" for column, value in others) or label


def _header(grid: Grid) -> tuple[list[str], int] | None:
    """The columns' names and how many rows they take. Keys and values have none, nor has data that starts at once."""
    if len(grid) < 2 or len(grid[0]) < 2:
        return None
    depth = _stated_depth(grid)
    names = [
        " ".join(dict.fromkeys(cell.text for cell in column if cell and cell.text)) for column in zip(*grid[:depth])
    ]
    if depth == 1:
        heading = find_heading([(line, _as_in_a_sheet(cells)) for line, cells in enumerate(grid[: MAX_DEPTH + BODY])])
        if heading.start == 0 and heading.end > 1:
            names, depth = heading.header, heading.end
    marked = _is_marked(grid[0]) and not all(map(_is_marked, grid))
    if marked or _looks_like_header(_values(grid[0]), [_values(cells) for cells in grid[depth:]]):
        return names, depth
    return None


def _stated_depth(grid: Grid) -> int:
    """The rows that markup puts under a merged heading. Where it says nothing, the header is found as a sheet's is."""
    depth = 1
    for upper, lower in pairwise(grid[:-1]):
        merged = any(cell and cell is left for left, cell in pairwise(upper))
        if not merged or not (lower[0] is upper[0] or _is_marked(lower)) or _is_banner(lower):
            break
        depth += 1
    return depth


def _as_in_a_sheet(cells: list[Cell | None]) -> list[str]:
    pairs = zip([None, *cells], cells)
    return ["" if cell is None else JOINED if cell is left else cell.text for left, cell in pairs]


def _is_marked(cells: list[Cell | None]) -> bool:
    filled = [cell for cell in cells if cell and cell.text]
    return all(cell.header for cell in filled) and (len(filled) > 1 or filled[0] is not cells[0])


def _looks_like_header(first: list[str], body: list[list[str]]) -> bool:
    if any(text.endswith(":") for text in first) and any(row[0].endswith(":") for row in body):
        return False
    if any(is_number(text) and not _YEAR.fullmatch(text) for text in first):
        return not first[0] and all(first[1:])  # an empty corner
    columns = [[row[i] for row in body if row[i]] for i in range(len(first))]
    if any(
        _YEAR.fullmatch(name) and column and all(map(_YEAR.fullmatch, column)) for name, column in zip(first, columns)
    ):
        return False
    # Two columns are keys and values, unless one holds nothing but numbers under a word.
    return len(first) > 2 or any(len(column) > 1 and all(map(is_number, column)) for column in columns)
