"""A table inside a document to facts: cells where it has a header, and otherwise a sentence for each row."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from kvmemnet.errors import InputError
from kvmemnet.readers.blocks import Block, Cell, Heading, Table, TableRow
from kvmemnet.readers.grids import read_grid
from kvmemnet.records import Fact

MAX_SPANNED = 1_000_000  # places that a document's merged or missing cells may fill
_PROSE_CELL = 200  # characters; cells this long, under no header, are the columns of a page
_NUMBER = re.compile(r"[^\w]{0,3}\d[\d\W]*[^\W\d]{0,6}(?: \w+)?\W?")  # perhaps with a currency or a unit
_YEAR = re.compile(r"(?:19|20)\d\d(?:\W\d{2,4})?")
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
    return len(rows) <= 2 and any(len(cell.text) > _PROSE_CELL or len(cell.lines) > 2 for cell in rows[0])


class DocumentTables:
    """The tables of one document. Each gets a name of its own, and each row a number of its own."""

    def __init__(self, source: str, as_sentences: bool) -> None:
        self.source, self.as_sentences = source, as_sentences
        self._names = Counter[str]()
        self._rows = self._spanned = 0

    def read(self, table: Table, name: str, heading: str) -> Iterator[Fact]:
        rows = [row for row in table.rows if row.cells]
        if table.caption and rows:
            yield Fact(" ".join(table.caption.split()), self.source, rows[0].line, None, heading)
        if self.as_sentences:
            yield from self._sentences(rows, heading, " | ")
            return
        placed = [(row, cells) for row, cells in zip(rows, self._grid(rows)) if any(c and c.text for c in cells)]
        while placed and _is_banner(placed[0][1]):
            banner, _ = placed.pop(0)
            yield from self._sentences([banner], heading, " ")
            name = name if table.caption else " ".join(_texts(banner))
        rows, grid = [row for row, _ in placed], [cells for _, cells in placed]
        if depth := _header_depth(grid):
            yield from self._cells(rows[depth:], _header(grid[:depth]), grid[depth:], name)
        else:
            yield from self._sentences(rows, name, ": " if all(len(_texts(row)) <= 2 for row in rows) else " | ")

    def _sentences(self, rows: list[TableRow], title: str, gap: str) -> Iterator[Fact]:
        for row in rows:
            if texts := _texts(row):
                yield Fact(gap.join(texts).replace(":: ", ": "), self.source, row.line, None, title)

    def _cells(self, rows: list[TableRow], header: list[str], body: Grid, name: str) -> Iterator[Fact]:
        self._names[name] += 1
        if self._names[name] > 1:
            name = f"{name} {self._names[name]}"
        # The grid's reader is given positions for lines, since rows may share a line.
        records = [(position, cells) for position, cells in enumerate(body) if not _is_banner(cells)]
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


def _values(cells: list[Cell | None]) -> list[str]:
    """A cell that is merged across columns counts for each, unless it starts in the first, as a total's label does."""
    return ["" if cell is None or (i and cell is cells[0]) else "\n".join(cell.lines) for i, cell in enumerate(cells)]


def _aside(header: list[str], values: list[str]) -> str:
    filled = [(column, " ".join(value.split())) for column, value in zip(header, values) if value]
    (_, label), *others = filled
    return "; ".join(f"{label} {column}: {value}" for column, value in others) or label


def _header_depth(grid: Grid) -> int:
    """How many rows name the columns. None do in a list of keys and values, or where data starts at once."""
    if len(grid) < 2 or len(grid[0]) < 2:
        return 0
    depth = 1
    while depth < len(grid) - 1 and _divides(grid[depth - 1], grid[depth]):
        depth += 1
    if _is_marked(grid[0]) and not all(map(_is_marked, grid)):
        return depth
    return depth if _looks_like_header(_values(grid[0]), [_values(cells) for cells in grid[depth:]]) else 0


def _is_marked(cells: list[Cell | None]) -> bool:
    filled = [cell for cell in cells if cell and cell.text]
    return all(cell.header for cell in filled) and (len(filled) > 1 or filled[0] is not cells[0])


def _divides(upper: list[Cell | None], lower: list[Cell | None]) -> bool:
    """Whether the lower row names the parts of a header that is merged across columns."""
    merged = [i for i in range(1, len(upper)) if upper[i] is upper[i - 1] and upper[i] and lower[i] is not lower[i - 1]]
    if not merged:
        return False
    first = lower[0]
    return _is_marked(lower) or first is None or first is upper[0] or not first.text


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


def _header(rows: Grid) -> list[str]:
    """Each column's name, from the top down: "2024" over "Sales" is "2024 Sales"."""
    return [" ".join(dict.fromkeys(cell.text for cell in column if cell and cell.text)) for column in zip(*rows)]
