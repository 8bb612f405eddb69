"""Tables with no rules, whose columns merely line up."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from kvmemnet.readers.facts.documents.blocks import Table, TableRow
from kvmemnet.readers.facts.documents.pdf.cells import PlacedTable, cell_of
from kvmemnet.readers.facts.documents.pdf.pages import MARKER, Box, Line, Piece, around, line_of
from kvmemnet.readers.facts.documents.tables import is_number

_ROW_GAP = 3  # line heights between two rows, at most
_PROSE_WORDS = 5  # a column whose pieces have this many words is running text
_WRAP_GAP = 0.42  # line heights between two lines of one cell, at most
_LONGEST_CELL = 12  # lines


def with_aligned(lines: list[Line]) -> Iterator[Line | PlacedTable]:
    lines = [_with_marker_joined(line) for line in lines]
    done = position = 0
    while position < len(lines):
        if not _is_row(lines[position]):
            position += 1
            continue
        start, end = _extent(lines, position, done)
        if placed := _aligned_table(lines[start:end]):
            yield from lines[done:start]
            yield placed
            done = end
        position = end
    yield from lines[done:]


def _with_marker_joined(line: Line) -> Line:
    """The gap after a bullet divides no columns."""
    if len(line.pieces) == 2 and MARKER.fullmatch(line.pieces[0].text):
        return line_of(line.page, [Piece(line.text, line.box)])
    return line


def _is_row(line: Line) -> bool:
    return len(line.pieces) > 1


def _extent(lines: list[Line], seed: int, earliest: int) -> tuple[int, int]:
    """The lines around a row that may belong to its table."""
    start, size = seed, lines[seed].pieces[0].box.height or 1
    body = lines[seed].box
    while start > earliest and _is_earlier_cell(lines[start - 1], lines[start], body, size):
        start -= 1
        body = around([body, lines[start].box])
    widest, end = lines[seed], seed + 1
    spacing: float | None = None  # the widest gap between rows so far
    for position in range(seed + 1, len(lines)):
        line = lines[position]
        gap = (line.box.top - body.bottom) / size
        bridged = any(sum(p.box.shares_column(q.box) for q in widest.pieces) > 1 for p in line.pieces)
        if gap > _ROW_GAP or line.box.bottom < body.top - size or position - end > _LONGEST_CELL:
            break
        resized = line.pieces[0].box.height > 1.1 * size or line.pieces[0].box.height < 0.7 * size
        if resized or (bridged and gap > 0 and not _is_row(line)):
            break
        titled = position > end and gap > 0
        spaced = spacing is not None and gap > max(1.2, spacing + 0.7)
        if _is_row(line) and spacing is not None and (titled or spaced) and _starts_another(line, widest):
            break
        wrapped = gap < 1.5 * _WRAP_GAP and (line.box.left > widest.pieces[0].box.right or line.text[0].islower())
        if _is_row(line) or gap < -0.25 or wrapped:
            end = position + 1
        if _is_row(line) and gap > -0.25:
            spacing = max(spacing or 0, gap)
        if _is_row(line) and len(line.pieces) >= len(widest.pieces):
            widest = line
        body = around([body, line.box])
    return start, end


def _is_earlier_cell(line: Line, following: Line, row: Box, size: float) -> bool:
    """A cell that is wrapped has lines of its own, before the first line that shows several columns."""
    if line.box.top > row.bottom + _LONGEST_CELL * size:  # the foot of the page's previous column
        return False
    level = line.box.bottom > row.top + size / 4
    to_the_left = line.box.right < following.box.left and line.box.bottom > row.top - size / 4
    stacked = 0 <= following.pieces[0].box.top - line.box.bottom < _WRAP_GAP * size and line.box.right < row.right
    return to_the_left or (level and stacked)


def _starts_another(line: Line, row: Line) -> bool:
    """A header where an earlier row had numbers, or other columns altogether."""
    numbers, had = (sum(is_number(piece.text) for piece in each.pieces) for each in (line, row))
    wordy = not numbers and (had > 1 or all(piece.bold for piece in line.pieces))
    header = wordy and line.box.left <= row.pieces[0].box.right
    strange = sum(sum(piece.box.shares_column(other.box) for other in row.pieces) != 1 for piece in line.pieces)
    other_columns = 2 * strange >= len(line.pieces) and len(line.pieces) != len(row.pieces)
    return header or (other_columns and not all(piece.bold for piece in row.pieces))


def _aligned_table(lines: list[Line]) -> PlacedTable | None:
    divided = [line for line in lines if _is_row(line)]
    if len(divided) < 2:
        return None
    columns, spans = _placed(lines)
    if len(columns) < 2 or not _is_tabular(divided, spans, len(columns)):
        return None
    page, rows = lines[0].page, _rows(lines, spans)
    well_filled = sum(2 * len({spans[piece].start for piece in row}) > len(columns) for row in rows)
    # Sums under the last columns, as on an invoice, are sparse in any table.
    sums = sum(len(row) == 2 and spans[row[0]].start == len(columns) - 2 > 1 and is_number(row[1].text) for row in rows)
    if len(rows) < 2 or 2 * well_filled <= len(rows) - sums:
        return None
    table = Table([_aligned_row(row, spans, len(columns), page) for row in rows])
    if len(rows) > 2 and (groups := _group_header(rows[0], rows[1], columns, page)):
        table.rows[0] = groups
    return PlacedTable(table, columns, divided[0].pieces[0].box.height)


def _placed(lines: list[Line]) -> tuple[list[Box], dict[Piece, range]]:
    """The columns, and those in which each piece lies."""
    first = next(filter(_is_row, lines))
    upper = [line for line in lines if line is first or line.box.top < first.box.bottom]
    header, columns = _columns(upper), _columns([line for line in lines[len(upper) :] if _is_row(line)] or lines)
    # A centred header may not overlap its column at all, so one with a cell for each column is taken in order.
    in_order = len(header) == len(columns) and not any(
        box.shares_column(other) for box, own in zip(header, columns) for other in columns if other is not own
    )
    if not in_order:
        header = columns = _columns(list(filter(_is_row, lines)))
    spans = {piece: _span(piece, columns) for line in lines for piece in line.pieces}
    return columns, spans | {piece: _span(piece, header) for line in upper for piece in line.pieces}


def _columns(lines: list[Line]) -> list[Box]:
    """Where the pieces lie. The fullest lines come first, so a piece across two columns does not merge them."""
    counts = Counter(len(line.pieces) for line in lines)
    usual = max(counts, key=lambda count: (counts[count] * count, count))
    columns: list[Box] = []
    for line in sorted(lines, key=lambda line: (len(line.pieces) != usual, -len(line.pieces))):
        for piece in line.pieces:
            shared = [position for position, column in enumerate(columns) if column.shares_column(piece.box)]
            if len(shared) == 1:
                columns[shared[0]] = around([columns[shared[0]], piece.box])
            elif not shared:
                columns.append(piece.box)
    return sorted(columns)


def _span(piece: Piece, columns: list[Box]) -> range:
    shared = [position for position, column in enumerate(columns) if column.shares_column(piece.box)]
    shared = shared or [_nearest(piece.box, columns)]
    return range(shared[0], shared[-1] + 1)


def _nearest(box: Box, others: list[Box]) -> int:
    return min(range(len(others)), key=lambda i: abs(others[i].left + others[i].right - box.left - box.right))


def _is_tabular(lines: list[Line], spans: dict[Piece, range], width: int) -> bool:
    """Justified text has wide gaps too, but they do not line up, and a page in columns has prose in each."""
    words: list[list[int]] = [[] for _ in range(width)]
    crossing = 0
    for line in lines:
        starts = {spans[piece].start for piece in line.pieces}
        crossing += len(starts) < len(line.pieces) or any(len(spans[piece]) > 1 for piece in line.pieces)
        for piece in line.pieces:
            words[spans[piece].start].append(len(piece.text.split()))
    filled = [column for column in words if len(column) > 1]
    enough = len(lines) > 2 or (len(filled) == width and (width > 2 or not lines[1].text[0].islower()))
    terse = any(median(column) < _PROSE_WORDS for column in filled)
    return enough and terse and len(filled) > 1 and 3 * crossing <= len(lines) and not _is_justified(lines)


def _is_justified(lines: list[Line]) -> bool:
    """Whether the gaps are only stretched spaces: they are narrow, or the lines are many words that run on."""
    gaps = [(b.box.left - a.box.right) / max(line.box.height, 1) for line in lines for a, b in pairwise(line.pieces)]
    wordy = median(len(line.text.split()) for line in lines) >= _PROSE_WORDS
    runs_on = wordy and median(gaps) < 1.5 and any(line.text[0].islower() for line in lines)
    return runs_on or median(gaps) < (1 if len(lines) < 4 else 0.6)


def _rows(lines: list[Line], spans: dict[Piece, range]) -> list[list[Piece]]:
    """Each row's pieces, with the lines of wrapped cells together."""
    rows: list[list[Piece]] = []
    for line in lines:
        if not rows or _starts_row(line, rows[-1], spans, len(rows) == 1):
            rows.append([])
        rows[-1] += line.pieces
    return rows


def _starts_row(line: Line, row: list[Piece], spans: dict[Piece, range], first_row: bool) -> bool:
    above = around(piece.box for piece in row)
    if line.box.top < above.bottom - line.pieces[0].box.height / 4:
        return False
    # Lower case goes on from the cell above, but not from a header that is repeated in the middle of a row.
    runs_on = len(line.pieces) == 1 and line.text[0].islower() and not first_row
    if line.box.top - above.bottom > _WRAP_GAP * line.box.height and not runs_on:
        return True
    numbered = {spans[piece].start for piece in row if is_number(piece.text)}
    if any(is_number(piece.text) and spans[piece].start in numbered for piece in line.pieces):
        return True
    first = min(line.pieces, key=lambda piece: piece.box.left)
    if spans[first].start > 0:
        return len(line.pieces) > len(row) > 1  # the lower row of a header
    goes_on = first.text[0].islower() and not row[0].text[0].islower() and len(line.pieces) < len(row)
    return not goes_on and (len(line.pieces) > 1 or any(spans[piece].start for piece in row))


def _aligned_row(pieces: list[Piece], spans: dict[Piece, range], width: int, page: int) -> TableRow:
    held: list[list[Piece]] = [[] for _ in range(width)]
    for piece in pieces:
        held[spans[piece].start].append(piece)
    return TableRow(page, [cell_of(cell, page) for cell in held])


def _group_header(upper: list[Piece], lower: list[Piece], columns: list[Box], page: int) -> TableRow | None:
    """The upper row of a header in two rows, whose few pieces each stand over several columns."""
    groups = [piece for piece in upper if not piece.box.shares_column(columns[0])]
    if not groups or 2 * len(groups) > len(columns) - 1 or any(is_number(piece.text) for piece in lower):
        return None
    owners = [_nearest(column, [piece.box for piece in groups]) for column in columns[1:]]
    if (len(columns) - 1) % len(groups) == 0:
        owners = [position * len(groups) // len(owners) for position in range(len(owners))]
    corner = cell_of([piece for piece in upper if piece not in groups], page)
    cells = [cell_of([groups[owner]], page, count) for owner, count in Counter(owners).items()]
    for cell in corner, *cells:
        cell.header = True
    return TableRow(page, [corner, *cells])
