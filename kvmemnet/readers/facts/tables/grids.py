"""A grid of cells, from any format, to the facts of its tables or triples."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import NamedTuple

from kvmemnet.readers.cells import extent, first_text
from kvmemnet.readers.delimited import SAMPLE, Row, notice_title, title_height
from kvmemnet.readers.facts.tables import triples
from kvmemnet.readers.facts.tables.bodies import data_rows
from kvmemnet.readers.facts.tables.headers import BODY, Heading, find_heading, is_data
from kvmemnet.readers.facts.tables.naming import UniqueNames
from kvmemnet.readers.facts.tables.rows import check_width, read_table
from kvmemnet.readers.facts.tables.sections import SECTION, has_sections, with_sections
from kvmemnet.readers.facts.tables.sides import side_starts, split_sides
from kvmemnet.readers.facts.tables.stacks import after_blanks, stacked_parts
from kvmemnet.readers.files import notice, one_line
from kvmemnet.records import Fact

BATCH = 1000  # rows of a delimited file that are looked at together


class _Table(NamedTuple):
    batches: Iterator[list[Row]]  # of its rows, from its title on
    is_alone: bool  # in its grid


def read_grid(
    rows: Iterable[Row],
    source: str,
    title: str,
    format: str | None,
    piped: bool = False,
    padded: bool = False,
) -> Iterable[Fact]:
    """`piped` rows are triples when in doubt. `padded` rows may run past their header, as a sheet's do."""
    rows = iter(rows)
    first = list(rows if padded else islice(rows, SAMPLE))
    if not first:
        return ()
    check_width(max(extent(cells) for _, cells in first), source)
    start = title_height(first[:SAMPLE])
    if format == "triples" or (format != "table" and _are_triples(first[start:SAMPLE], piped)):
        notice_title(first, start, source)
        return triples.read_triples(first[start:], rows, source)
    names = UniqueNames()
    tables = _tables(chain(first, rows), None if padded else BATCH)
    return chain.from_iterable(_read(table, source, title, names, padded, format) for table in tables)


def _are_triples(sample: list[Row], piped: bool) -> bool:
    """Tables of three columns repeat words in their headers, so they must look like triples one by one too."""
    if not triples.are_triples(sample, piped):
        return False
    parts = [part.rows for part in stacked_parts([sample])]
    return len(parts) == 1 or any(triples.are_triples(part[title_height(part) :], piped) for part in parts)


def _tables(rows: Iterator[Row], size: int | None) -> Iterator[_Table]:
    """Cuts between columns, then between rows, then between columns again. A `size` of None takes all at once."""
    for side in _sides(_Table(_batches(rows, size), is_alone=True), size):
        for stacked in _stacked(side):
            if stacked.is_alone:
                yield stacked
            else:
                yield from _sides(stacked, size)


def _batches(rows: Iterator[Row], size: int | None) -> Iterator[list[Row]]:
    """No batch but the only one is short, and none starts just after a blank row, so each can be judged alone."""
    batch = list(islice(rows, size))
    while following := list(islice(rows, size)):
        if len(following) < len(batch) // 2:
            batch += following
            continue
        gaps = after_blanks(batch[-BODY:] + following[:1])
        cut = len(batch) - BODY + gaps[0] - 1 if gaps else len(batch)
        yield batch[:cut]
        batch = batch[cut:] + following
    if batch:
        yield batch


def _sides(table: _Table, size: int | None) -> Iterator[_Table]:
    first = next(table.batches)
    batches = chain([first], table.batches)
    if starts := side_starts(first):
        for rows in split_sides(chain.from_iterable(batches), starts):
            yield _Table(_batches(rows, size), is_alone=False)
    else:
        yield _Table(batches, table.is_alone)


def _stacked(table: _Table) -> Iterator[_Table]:
    for number, parts in groupby(stacked_parts(table.batches), key=lambda part: part.table):
        first = next(parts)
        is_alone = table.is_alone and number == 0 and not first.is_followed
        yield _Table((part.rows for part in chain([first], parts)), is_alone)  # noqa: B031


def _read(
    table: _Table, source: str, title: str, names: UniqueNames, padded: bool, format: str | None
) -> Iterator[Fact]:
    first = next(table.batches)
    heading = find_heading(first)
    if format != "table" and table.is_alone and is_data(heading, first):
        line = first[heading.start][0]
        notice(source, f"found no header, so the columns are numbered; if line {line} is one, give --format table")
        heading = heading._replace(end=heading.start, header=[""] * max(len(cells) for _, cells in first))
    if table.is_alone or not heading.title or heading.start > 1:
        notice_title(first, heading.start, source)
    name = names.add(title if table.is_alone else _name_among_others(heading, title, is_first=not names.last_number))
    header = heading.header
    batches: Iterable[list[Row]] = chain([first[heading.end :]], table.batches)
    if padded:
        header = header + [""] * (max(len(cells) for _, cells in first) - len(header))
    if heading.end - heading.start > 1:
        levels = [cells for _, cells in first[heading.start : heading.end]]
        batches = ([row for row in batch if row[1] not in levels] for batch in batches)
    rows = chain.from_iterable(data_rows(batches, source, name))
    sample = list(islice(rows, SAMPLE - 1))
    if not has_sections(sample):
        return read_table(header, sample, rows, source, name)
    notice(source, f'read the headings among the rows as a column, "{SECTION}"')
    sectioned = with_sections(chain(sample, rows), header)
    sample = list(islice(sectioned, SAMPLE - 1))
    return read_table([*header, SECTION], sample, sectioned, source, name, own=len(header))


def _name_among_others(heading: Heading, title: str, is_first: bool) -> str:
    """Its own title. Without one, the first table is named as if alone, and a later one by its first column."""
    return heading.title or (title if is_first else one_line(first_text(heading.header)))
