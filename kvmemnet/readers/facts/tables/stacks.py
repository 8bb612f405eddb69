"""Where one table of a grid ends and the next begins below it. A blank row alone does not say so."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from kvmemnet.readers.cells import (
    are_figures,
    at,
    column_values,
    extent,
    filled,
    first_text,
    is_figure,
    is_lone,
    is_note,
    is_period,
    is_word,
)
from kvmemnet.readers.delimited import Row
from kvmemnet.readers.facts.tables.headers import BODY, MAX_DEPTH, find_heading
from kvmemnet.readers.facts.tables.totals import is_total_label

_MAX_TITLE = 5  # rows
_MIN_SPACED = 4  # rows, all set apart, that show a file to be double-spaced
_MAX_BLANKS = 200  # inside one table, after which it is no longer worth the time to weigh each
_LABELS_FOR_ONE_RECURRING = 5
_TOP = 2 * BODY  # rows that show what a table is like


class Part(NamedTuple):
    table: int  # counted from 0
    rows: list[Row]
    is_followed: bool  # by another table in the same batch


def after_blanks(rows: list[Row]) -> list[int]:
    """The positions of the rows that follow a blank one."""
    if not rows or rows[-1][0] - rows[0][0] < len(rows):
        return []
    steps = [following - line for (line, _), (following, _) in pairwise(rows)]
    usual = max(1, min(steps)) if len(rows) >= _MIN_SPACED else 1
    return [position for position, step in enumerate(steps, 1) if step > usual]


def stacked_parts(batches: Iterable[list[Row]]) -> Iterator[Part]:
    """The batches, cut wherever a new table starts."""
    table, blanks = 0, 0  # and the blank rows that it has had inside it
    top: list[Row] = []  # the first rows of the table that the last batch ended in
    for number, rows in enumerate(batches):
        gaps = set(after_blanks(rows) if blanks < _MAX_BLANKS else [])
        breaks = sorted(gaps.union(_breaks_in_amounts(rows) if number == 0 else []))
        start, doubts = 0, 0
        for gap, next_gap in pairwise([*breaks, len(rows)]):
            blanks += 1
            if doubts >= _MAX_BLANKS or not (head := _possible_head(rows, gap, next_gap)):
                continue
            above = _Table(top or rows[start : min(gap, start + _TOP)])
            if above.is_whole() and _is_another(above, _Table(head), is_apart=gap in gaps):
                yield Part(table, rows[start:gap], is_followed=True)
                table, start, top = table + 1, gap, []
                blanks = doubts = 0
            else:
                doubts += 1
        yield Part(table, rows[start:], is_followed=False)
        top = top or rows[start : start + _TOP]


def _breaks_in_amounts(rows: list[Row]) -> Iterator[int]:
    """Where a row of words, with or without a title, stands between rows of amounts and no blank row marks it."""
    has_amount = [any(map(_is_amount, cells)) for _, cells in rows]
    for position in range(1, len(rows) - 1):
        if has_amount[position - 1] and not has_amount[position]:
            header = position + is_lone(rows[position][1])
            is_close = header + 1 < len(rows) and rows[header][0] - rows[position][0] <= header - position
            if is_close and has_amount[header + 1]:
                yield position


def _possible_head(rows: list[Row], gap: int, next_gap: int) -> list[Row]:
    """The first rows after a blank one, if they could open a table: any title, a row without amounts, and more."""
    head = rows[gap : gap + _MAX_TITLE + MAX_DEPTH + BODY]
    titles = next((position for position, (_, cells) in enumerate(head) if not is_lone(cells)), len(head))
    if titles > _MAX_TITLE or titles >= len(head) - 1 or any(map(_is_amount, head[titles][1])):
        return []
    if titles and _is_footnote(first_text(head[0][1])) or is_total_label(first_text(head[titles][1]), exactly=True):
        return []
    if titles and next_gap < gap + titles:  # these are notes, and the title comes after the next blank row
        return []
    ends = [end for end in after_blanks(head) if end > titles + 1]
    return head[: min(ends, default=len(head))]


def _is_amount(cell: str) -> bool:
    return is_figure(cell) and not is_period(cell)


def _is_footnote(text: str) -> bool:
    return is_note(text) or text.endswith((".", "。"))


class _Table:
    """The first rows of what may be a table."""

    def __init__(self, rows: list[Row]) -> None:
        heading = find_heading(rows)
        self.title, self.header = heading.title, heading.header
        below = [cells for _, cells in rows[heading.end :]]
        self.body = [cells for cells in below if not is_lone(cells)]
        self.has_sections = bool(below) and is_lone(below[0])
        self.columns = sorted({column for cells in [self.header, *self.body] for column in filled(cells)})

    def values(self, column: int) -> list[str]:
        return column_values(self.body, column)

    def is_whole(self) -> bool:
        """Unlike a title, or settings such as "Account: 1234" above a table."""
        is_setting = any(cell.endswith(":") or _is_amount(cell) for cell in self.header)
        return bool(self.body) and not (is_setting and len(filled(self.header)) <= 2)


def _is_another(above: _Table, below: _Table, is_apart: bool) -> bool:
    """Whether the first row below is a header, and not one more row of the table above."""
    header = below.header
    if not below.is_whole() or not _is_header(below):
        return False
    if header[: extent(header)] == above.header[: extent(above.header)]:
        return bool(below.title)  # without one, the header is merely repeated
    if not is_apart:
        figures = [column for column in filled(header) if are_figures(above.values(column))]
        is_full = len(filled(header)) == len(below.columns) == len(set(header) - {""})
        return bool(figures) and is_full and (bool(below.title) or _likeness(above, below) > 0)
    if _kinds_change(above, below) or set(filled(header)) - set(above.columns):
        return True
    if any(header[column] in above.values(column) for column in filled(header)):
        return False
    if _is_narrower(above, below) or set(filter(None, header)) & set(above.header):
        return True
    style = _likeness(above, below)
    has_titles = bool(above.title and below.title and not above.has_sections)
    figures = [column for column in filled(header) if are_figures(above.values(column))]
    if figures:  # and words stand where they should be
        return style >= 0 or has_titles
    return style > 0 or has_titles or _refers_back(above, below)


def _is_header(table: _Table) -> bool:
    """Its cells are labels that mostly differ. One in a long header may come again below, as OT does under OT."""
    cells = [(table.header[column], table.values(column)) for column in filled(table.header)]
    recurring = sum(cell in values for cell, values in cells)
    are_distinct = 2 * len({cell for cell, _ in cells}) >= len(cells)
    are_labels = all(_is_label(cell, values) for cell, values in cells)
    return are_labels and are_distinct and recurring <= len(cells) // _LABELS_FOR_ONE_RECURRING


def _is_label(cell: str, values: list[str]) -> bool:
    if is_period(cell):
        return not any(map(is_period, values))
    return is_word(cell) or cell in ("#", "%")


def _kinds_change(above: _Table, below: _Table) -> bool:
    """Whether a column of figures turns into one of words, or the other way."""
    for column in filled(below.header):
        upper, lower = above.values(column), below.values(column)
        if not upper or not lower:
            continue
        if not any(map(is_figure, upper)) and are_figures(lower) and (len(lower) > 1 or len(upper) > 1):
            return True
        if all(map(is_figure, upper)) and not any(map(is_figure, lower)) and (len(lower) > 1 or below.title):
            return True
    return False


def _is_narrower(above: _Table, below: _Table) -> bool:
    """Whether the rows below all lack a column that is always filled above."""
    dropped = set(above.columns) - set(below.columns)
    is_enough = len(above.body) > 1 and (len(below.body) > 1 or bool(below.title))
    is_solid = below.columns == above.columns[: len(below.columns)]
    return is_enough and is_solid and any(all(at(cells, column) for cells in above.body) for column in dropped)


def _refers_back(above: _Table, below: _Table) -> bool:
    """Whether a column below holds the names of the rows above, which the same column above never does."""
    names = set(above.values(above.columns[0]))
    for column in below.columns[1:]:
        values = below.values(column)
        if len(values) > 1 and names.issuperset(values) and names.isdisjoint(above.values(column)):
            return at(below.header, column) not in names
    return False


def _likeness(above: _Table, below: _Table) -> int:
    """1 if the first row below is written as the header above is and not as the data, -1 if the reverse, else 0."""
    cells = [(column, below.header[column]) for column in filled(below.header)]
    header_styles = {_style(cell) for cell in above.header if is_word(cell)}
    like_header = all(_style(cell) in header_styles for _, cell in cells if is_word(cell))
    like_data = True
    for column, cell in cells:
        values = above.values(column)
        if values and not are_figures(values):
            like_data = like_data and _style(cell) in map(_style, values + below.values(column))
    return like_header - like_data


def _style(cell: str) -> tuple[bool, bool, bool]:
    is_code = "@" in cell or any(map(str.isdigit, cell))
    return cell[0].islower(), cell.isupper(), is_code
