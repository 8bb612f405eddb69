"""The rows under a header, less the totals and footnotes that are no data."""

from collections.abc import Iterable, Iterator

from kvmemnet.readers.cells import at, column_values, filled, first_text, is_figure, is_lone, is_note
from kvmemnet.readers.delimited import Row
from kvmemnet.readers.facts.tables.stacks import after_blanks
from kvmemnet.readers.facts.tables.totals import find_totals, is_total_label
from kvmemnet.readers.files import listed, notice, one_line

_MAX_NOTES = 50  # rows
_NEARBY = 200  # rows above the notes that show what data looks like
_SENTENCE_WORDS = 5
_LONG_NAME = 40  # characters
_QUOTED = 30  # characters of a row, in a notice


def data_rows(batches: Iterable[list[Row]], source: str, title: str) -> Iterator[list[Row]]:
    """Each batch's data. In a long table only the ends are searched, unless the first batch has subtotals."""
    totals: list[Row] = []
    notes: list[Row] = []
    earlier: list[Row] = []  # of the batch before, the rows since its last total
    for number, (batch, is_end) in enumerate(_with_whole_end(batches)):
        if is_end:
            batch, notes = _split_notes(batch)
        if number == 0 or is_end or totals:
            rows = earlier + batch
            found = find_totals([cells for _, cells in rows], is_end, is_start=number == 0)
            own = sorted(position for position in found if position >= len(earlier))
            totals += [rows[position] for position in own]
            batch = [row for position, row in enumerate(batch, len(earlier)) if position not in found]
            earlier = rows[own[-1] + 1 :] if own else batch
        else:
            earlier = batch
        yield batch
    for what, left_out in ("totals", totals), ("notes", notes):
        if left_out:
            table = f'the table "{title}"' if title else "the table"
            notice(source, f"left out the {what} of {table}: {listed(map(_described, left_out))}")


def _with_whole_end(batches: Iterable[list[Row]]) -> Iterator[tuple[list[Row], bool]]:
    """Each batch, and whether it is the last. That one is long enough to hold the total and all the notes."""
    held: list[Row] = []
    for batch in batches:
        if held and len(batch) > _MAX_NOTES:
            yield held, False
            held = batch
        else:
            held = held + batch
    yield held, True


def _described(row: Row) -> str:
    line, cells = row
    text = one_line(first_text(cells))
    return f'line {line} ("{text[:_QUOTED]}{"…" if len(text) > _QUOTED else ""}")'


def _split_notes(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """The data and the notes under it. A last row that merely lacks values is data."""
    end = len(rows)
    while end > max(1, len(rows) - _MAX_NOTES) and _could_be_note(rows[end - 1][1]):
        end -= 1
    data = [cells for _, cells in rows[max(0, end - _NEARBY) : end]]
    if end == len(rows) or 2 * sum(map(is_lone, data)) > len(data):
        return rows, []
    gaps = set(after_blanks(rows))
    is_apart = is_total_label(first_text(data[-1]))
    for position in range(end, len(rows)):
        is_apart = is_apart or position in gaps
        if _is_note_row(rows[position][1], data, is_apart):
            return rows[:position], rows[position:]
    return rows, []


def _could_be_note(cells: list[str]) -> bool:
    """One text, or a mark or a word such as "Source:" and then text, which a comma may have cut."""
    if is_lone(cells):
        return True
    first = first_text(cells)
    is_key = first.endswith(":") and len(filled(cells)) == 2 and not is_total_label(first)
    return is_key or is_note(first) and len(filled(cells)) <= 3 and not any(map(_is_number, cells))


def _is_number(cell: str) -> bool:
    return is_figure(cell) and not is_note(cell)


def _is_note_row(cells: list[str], data: list[list[str]], is_apart: bool) -> bool:
    """Whether the text is unlike the values above it. `is_apart` if a blank row or a total lies between."""
    column = filled(cells)[0]
    text, values = cells[column], column_values(data, column)
    if not is_lone(cells) and not is_apart and len(filled(cells)) >= len(filled(data[-1])):
        return False
    if is_note(text) or text.endswith(":"):
        return not any(is_note(value) or value.endswith(":") for value in values)
    if not any(map(str.isalnum, text)):  # a rule, such as -----
        return True
    if is_total_label(at(data[-1], column)):
        return True
    longest, words = max(map(len, values), default=0), text.split()
    is_phrase = len(text) > longest and len(words) > 2 and any(word.islower() for word in words)
    is_unspaced = len(words) == 1 and not text.isascii() and text.upper() == text.lower()  # as Chinese is
    is_long = len(text) > 2 * longest and (len(words) >= _SENTENCE_WORDS or is_unspaced)
    if not is_apart:
        has_stop = text.endswith((".", "。")) and not any(value.endswith((".", "。")) for value in values)
        return (is_phrase or is_long) if has_stop else (is_phrase and is_long and len(text) > _LONG_NAME)
    has_colon = any(colon in text and not any(colon in value for value in values) for colon in (": ", "："))
    under_figures = bool(values) and all(map(is_figure, values)) and not is_figure(text)
    return has_colon or under_figures or is_phrase or is_long
