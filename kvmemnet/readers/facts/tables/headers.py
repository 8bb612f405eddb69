"""The top of a table: its title, and its header of one row or several."""

import re
from itertools import pairwise
from typing import NamedTuple

from kvmemnet.readers.cells import (
    JOINED,
    are_figures,
    at,
    column_values,
    extent,
    filled,
    first_text,
    is_figure,
    is_lone,
    is_missing,
    is_note,
    is_period,
    is_word,
)
from kvmemnet.readers.delimited import SAMPLE, Row, title_height
from kvmemnet.readers.files import one_line

MAX_DEPTH = 4  # rows of a header
BODY = 30  # rows that show what a column holds
_SIGN = re.compile(r"\W{1,3}")  # as a unit: $, (%), or a dash for none
_NO_UNIT = {"-", "–", "—"}
Labels = list[tuple[str, ...]]  # for each column, the labels above it from the top down


class Heading(NamedTuple):
    title: str  # the lone text nearest above the header, if there is one
    start: int  # of the header, among the rows
    end: int
    header: list[str]  # one name a column, such as "Revenue Autumn"


def find_heading(rows: list[Row]) -> Heading:
    """A row of group labels is as sparse as a title, so the header may start above the first full row."""
    full = title_height(rows[:SAMPLE])
    grid = [cells for _, cells in rows[: full + MAX_DEPTH + BODY]]
    for start in range(max(0, full - MAX_DEPTH + 1), full + 1):
        for end in range(min(start + MAX_DEPTH, len(grid) - 1), max(start + 1, full), -1):
            is_above_gap = start < full and rows[start + 1][0] > rows[start][0] + 1 + grid[start][0].count("\n")
            if not is_above_gap and (header := _stacked_names(grid[start:end], grid[end:])):
                return Heading(_title(grid[:start]), start, end, header)
    return Heading(_title(grid[:full]), full, full + 1, grid[full])


def is_data(heading: Heading, rows: list[Row]) -> bool:
    """Whether what stands in the header's place is the first row of a table that has none, as banks export them."""
    body = [cells for _, cells in rows[heading.end : heading.end + BODY]]
    if not body or heading.end - heading.start > 1 or not heading.header[0]:
        return False
    figures = []
    for column in filled(heading.header):
        cell, values = heading.header[column], column_values(body, column)
        if not values or is_missing(cell):
            continue
        if is_figure(cell) != are_figures(values):
            return False
        if is_figure(cell):
            if _pattern(cell) not in map(_pattern, values) or is_period(cell) and not all(map(is_period, values)):
                return False
            figures.append(cell)
    if any(is_period(cell) and not cell.isdecimal() for cell in figures):  # a date over dates
        return True
    return bool(figures) and not _could_head_columns(figures, heading.header)


def _pattern(figure: str) -> str:
    """What is left of it without its sign, its digits and their grouping: a currency, a unit, a date's marks."""
    return re.sub(r"-?\d+(?:,\d{3})*(?:[.,]\d+)?", "0", figure)


def _could_head_columns(figures: list[str], header: list[str]) -> bool:
    """Years, rounds and sizes do. So does 0, which is what pandas calls a column with no name."""
    if is_figure(header[0]) and not is_figure(header[extent(header) - 1]):
        return False
    if len(figures) == 1:
        return figures[0] == "0" or is_period(figures[0]) and not is_figure(header[0])
    are_counted = all(map(str.isdecimal, figures)) and all(float(b) == float(a) + 1 for a, b in pairwise(figures))
    return are_counted or is_figure(header[extent(header) - 1]) and not is_figure(header[0])


def _title(above: list[list[str]]) -> str:
    texts = [first_text(cells) for cells in above if is_lone(cells)]
    titles = [text for text in texts if not is_note(text) and not text.startswith("(")]
    return one_line(titles[-1].rstrip(":")) if titles else ""


def _stacked_names(levels: list[list[str]], body: list[list[str]]) -> list[str] | None:
    """The columns' names, if these rows are all one header."""
    width = max(map(len, levels))
    levels = [cells + [""] * (width - len(cells)) for cells in levels]
    body = [cells for cells in body if cells not in levels]
    if len(levels) > 2 and _names_the_stub(levels):
        levels = [*levels[:-2], [upper or lower for upper, lower in zip(*levels[-2:])]]
    if not body or not _could_be_labels(levels[-1], body):
        return None
    labels: Labels = [(cell,) if cell else () for cell in levels[-1]]
    for depth in range(len(levels) - 2, -1, -1):
        upper = levels[depth]
        borders = {column for higher in levels[:depth] for column in _group_starts(higher)}
        spread = _spread(upper, labels, borders)
        if not _is_above(upper, spread, labels, body):
            return None
        labels = [(top, *own) if top and (top,) != own[:1] else own for top, own in zip(spread, labels)]
    return [" ".join(label for label in own if label not in _NO_UNIT) for own in labels]


def _names_the_stub(levels: list[list[str]]) -> bool:
    """pandas gives the name of the first column a row of its own, under the others."""
    return filled(levels[-1]) == [0] and not levels[-2][0] and not levels[-3][0]


def _could_be_labels(cells: list[str], body: list[list[str]]) -> bool:
    """Unlike data, a label is no figure and does not come again in its column. Years and 1, 2, 3 may be labels."""
    figures = [cell for cell in cells if is_figure(cell)]
    counted = len(figures) > 1 and all(
        cell == "1" or before.isdecimal() and len(before) < 4 and cell == str(int(before) + 1)
        for before, cell in zip(["", *figures], figures)
    )
    if not counted and not all(map(is_period, figures)):
        return False
    for column in filled(cells):
        cell, values = cells[column], column_values(body, column)
        if is_period(cell) and 2 * sum(map(is_period, values)) > len(values):
            return False
        is_tick = not cells[0] and set(values) == {cell}  # a survey repeats a choice's label wherever it was ticked
        if cell in values and not counted and not is_tick:
            return False
    return True


def _group_starts(cells: list[str]) -> list[int]:
    return [column for column in filled(cells) if column == 0 or cells[column] != cells[column - 1]]


def _spread(upper: list[str], labels: Labels, borders: set[int]) -> list[str]:
    """Each label of the upper row, in every column that it stands over."""
    is_merged = any(cell is JOINED for cell in upper) or len(_group_starts(upper)) < len(filled(upper))
    spread = list(upper)
    previous: Labels = []  # under the group before
    current: Labels = []
    for column, cell in enumerate(upper):
        if cell:
            previous, current = current, []
        elif is_merged:
            spread[column] = spread[column - 1] if cell is JOINED and column else ""
        elif current and labels[column] and column not in borders:
            # A group that has repeated the one before it is complete, and a label over nothing is no group.
            is_complete = current == previous or not current[0] or current[0] == (spread[column - 1],)
            spread[column] = "" if is_complete else spread[column - 1]
        if spread[column]:
            current.append(labels[column])
    return spread


def _is_above(upper: list[str], spread: list[str], labels: Labels, body: list[list[str]]) -> bool:
    """Whether a row heads the labels under it, and is neither their title nor the header of a row of data."""
    lower = [" ".join(own) for own in labels]
    split = [column for column, top in enumerate(spread) if top and lower[column] and lower[column] != top]
    grouped = [column for column in split if _shares_label(column, spread, lower)]
    first = min(filled(upper) + filled(lower) + filled(body[0]))
    if not split or _is_title(upper, first, split, body):
        return False
    # The first column has one name for both rows, where a row of data would have a name of its own.
    one_stub = first not in split and 2 * len(column_values(body, first)) > len(body)
    over_figures = [lower[column] for column in split if are_figures(column_values(body, column))]
    if not grouped:
        are_units = any(is_word(cell) or is_period(cell) or _SIGN.fullmatch(cell) for cell in over_figures)
        return are_units and one_stub and bool(upper[first] or not lower[first])
    if one_stub:
        return True
    is_marked = any(upper[column] is JOINED or upper[column] == at(upper, column + 1) != "" for column in grouped)
    if any(len(own) > 1 for own in labels) or not is_marked and grouped != split:
        return False
    are_repeated = 2 * len({lower[column] for column in grouped}) <= len(grouped)
    are_merged = grouped == split and any(cell is JOINED for cell in upper)
    return are_repeated or are_merged or any(is_word(cell) or is_period(cell) for cell in over_figures)


def _shares_label(column: int, spread: list[str], lower: list[str]) -> bool:
    beside = (other for other in (column - 1, column + 1) if 0 <= other < len(spread))
    return any(spread[other] == spread[column] and lower[other] not in ("", lower[column]) for other in beside)


def _is_title(upper: list[str], first: int, split: list[int], body: list[list[str]]) -> bool:
    """One text from the first column on, or centred over words, or a setting such as "Period:"."""
    if first_text(upper).endswith(":"):
        return True
    if len(set(filter(None, upper))) > 1:
        return False
    if upper[first]:
        return True
    is_merged = len(filled(upper)) > 1 or at(upper, extent(upper)) is JOINED
    return not is_merged and not all(are_figures(column_values(body, column)) for column in split)
