"""Tables typed in plain text, whose columns are marked by a line of dashes under each."""

import re
from itertools import pairwise

from kvmemnet.readers.facts.documents.blocks import Cell, Table, TableRow, passage
from kvmemnet.readers.splitting import unwrapped

_RULER = re.compile(r" *+[-=]{2,}+(?: ++[-=]{2,}+)++ *+")
_BORDER = re.compile(r" *+[-=]{3}[-= ]*+")


def take_tables(text: str, kept: frozenset[int] = frozenset()) -> tuple[str, list[Table]]:
    """The text with blank lines in place of its tables, and the tables. The lines `kept`, from 0, hold none."""
    if not any(mark in text for mark in ("-- ", "== ")):
        return text, []
    lines, tables = text.split("\n"), []
    for ruler in range(len(lines)):
        if ruler not in kept and _RULER.fullmatch(lines[ruler]) and (found := _table_at(lines, ruler)):
            table, taken = found
            tables.append(table)
            lines[taken.start : taken.stop] = [""] * len(taken)
    return "\n".join(lines), tables


def _table_at(lines: list[str], ruler: int) -> tuple[Table, range] | None:
    """The table that a ruler marks out, and its lines."""
    starts = [dashes.start() for dashes in re.finditer(r"\S+", lines[ruler])]
    starts[0] = 0
    headed = ruler > 0 and bool(lines[ruler - 1].strip())
    bordered = ruler > 1 and headed and bool(_BORDER.fullmatch(lines[ruler - 2]))
    rows, end = _body(lines, ruler + 1, starts, bordered)
    closed = end < len(lines) and bool(_BORDER.fullmatch(lines[end]))
    if headed:
        rows.insert(0, [ruler - 1])
    # Lines to sign on have labels above or below them, but not both.
    if len(rows) < 2 or not (headed or closed) or not _fits(lines[rows[0][0]], starts):
        return None
    table = Table([_row(lines, row, starts, header=row[0] < ruler) for row in rows])
    if headed and not all(cell.blocks for cell in table.rows[0].cells[1:]):
        return None
    return table, range(ruler - headed - bordered, end + closed)


def _body(lines: list[str], first: int, starts: list[int], bordered: bool) -> tuple[list[list[int]], int]:
    """The lines of each row, and the line after them. Between borders, blank lines may divide rows of several lines."""
    groups: list[list[int]] = [[]]
    end = first
    while end < len(lines) and not _BORDER.fullmatch(lines[end]) and _fits(lines[end], starts):
        if lines[end].strip():
            groups[-1].append(end)
        elif bordered and groups[-1]:
            groups.append([])
        else:
            break
        end += 1
    if len(groups) > 1 and end < len(lines) and _BORDER.fullmatch(lines[end]):
        return [group for group in groups if group], end
    return [[number] for number in groups[0]], first + len(groups[0])


def _fits(line: str, starts: list[int]) -> bool:
    """Whether no word runs from one column into the next."""
    return "\t" not in line and all(line[start - 1 : start] in ("", " ") for start in starts[1:])


def _row(lines: list[str], numbers: list[int], starts: list[int], header: bool) -> TableRow:
    line, cells = numbers[0] + 1, []
    for left, right in pairwise([*starts, None]):
        text = unwrapped("\n".join(lines[number][left:right] for number in numbers))
        cells.append(Cell([passage(line, text)] if text else [], header=header))
    return TableRow(line, cells)
