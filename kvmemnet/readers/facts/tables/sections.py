"""Headings that divide a table's rows into sections. Each becomes a value of the rows under it, and is no row."""

from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from kvmemnet.readers.cells import JOINED, are_figures, at, column_values, filled, first_text, is_lone, is_word
from kvmemnet.readers.delimited import Row
from kvmemnet.readers.facts.tables.stacks import after_blanks

SECTION = "section"  # the name of the added column
_MIN_ROWS = 1.5  # for each heading, on average
_MIN_CELLS = 3  # in a row; with fewer, one missing value would make it look like a heading


def has_sections(rows: list[Row]) -> bool:
    """Whether the rows of one text are headings, and not data that lacks its other values."""
    lone = [position for position, (_, cells) in enumerate(rows) if is_lone(cells)]
    data = [cells for _, cells in rows if not is_lone(cells)]
    headings = [rows[position][1] for position in lone]
    columns = {filled(cells)[0] for cells in headings}
    if not data or len(columns) != 1 or not all(is_word(first_text(cells)) for cells in headings):
        return False
    if lone[-1] == len(rows) - 1:  # it would head nothing
        return False
    repeated = {cells[0] for cells in headings if len(filled(cells)) > 1}
    if any(repeated.intersection(cells) for cells in data):  # one answer to every question, as in yes, yes, yes
        return False
    if all(map(_is_marked, headings)):
        return True
    later_starts = {lower for upper, lower in pairwise(lone) if lower > upper + 1}
    if lone[0] != 0 or not later_starts:
        return False
    are_set_apart = later_starts.issubset(after_blanks(rows))  # by a blank row, or by a subtotal that was left out
    if are_set_apart or are_figures(column_values(data, columns.pop())):
        return True
    are_single = len(later_starts) == len(lone) - 1
    return are_single and len(data) >= _MIN_ROWS * len(lone) and all(len(filled(row)) >= _MIN_CELLS for row in data)


def _is_marked(cells: list[str]) -> bool:
    """Merged or repeated across its row, or ending in a colon."""
    columns = filled(cells)
    return len(columns) > 1 or at(cells, columns[0] + 1) is JOINED or first_text(cells).endswith(":")


def with_sections(rows: Iterable[Row], header: list[str]) -> Iterator[Row]:
    """The rows of data, each with its section's heading after the header's last column."""
    width, section = len(header), ""
    for are_headings, run in groupby(rows, key=lambda row: is_lone(row[1])):
        if are_headings:
            section = " ".join(first_text(cells).rstrip(": ") for _, cells in run)
            continue
        for line, cells in run:
            own = cells[:width] + [""] * (width - len(cells))
            if own != header:
                yield line, [*own, section, *cells[width:]]
