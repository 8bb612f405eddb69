"""A table to facts: one for each cell, or for each member of a list in a cell."""

from collections.abc import Iterable, Iterator
from itertools import chain

from kvmemnet.errors import InputError
from kvmemnet.readers.delimited import Row
from kvmemnet.readers.facts.tables.lists import MEMBER_GAP, list_gap, list_members
from kvmemnet.readers.facts.tables.naming import UniqueNames, naming_columns
from kvmemnet.readers.files import one_line
from kvmemnet.records import Fact

MAX_COLUMNS = 2000


def read_table(
    header: list[str], sample: list[Row], rest: Iterable[Row], source: str, title: str, own: int | None = None
) -> Iterator[Fact]:
    """The sample shows which column names the rows, and which hold lists. Only the first `own` may name them."""
    check_width(len(header), source)
    columns, width = _named(header), len(header)
    values = [[cells[i] for _, cells in sample if i < len(cells) and cells[i]] for i in range(width)]
    gaps = [list_gap(column) for column in values]
    single_values = [[] if gap else column for column, gap in zip(values, gaps)]
    naming = naming_columns(header[:own], single_values[:own], len(sample), title)
    first, key = naming[0], columns[naming[0]] if len(naming) == 1 else _named([*columns, "name"])[-1]
    others = [(i, columns[i], f" | {columns[i]} | ", gaps[i]) for i in range(width) if [i] != naming]
    is_joined, key_middle = len(naming) > 1, f" | {key} | "
    new = tuple.__new__  # twice as fast as calling Fact
    for line, cells in chain(sample, rest):
        if len(cells) != width:
            if any(cells[width:]):
                message = f"has more cells than the header's {width}; quote a value that holds the delimiter"
                raise InputError(message, source, line)
            cells = (cells + [""] * width)[:width]
        if cells == header:  # repeated, as when exports are joined
            continue
        name = cells[first]
        if is_joined or not name or "  " in name or not name.isprintable():  # testing is quicker than tidying
            name = one_line(" ".join([cells[i] for i in naming])) or f"row {line}"
        yield new(Fact, (f"{name}{key_middle}{name}", source, line, (name, key, name), title, None, 0, None))
        for i, column, middle, gap in others:
            if not (value := cells[i]):
                continue
            if gap or MEMBER_GAP in value or "\n" in value:
                for member in list_members(value, gap):
                    yield new(
                        Fact, (f"{name}{middle}{member}", source, line, (name, column, member), title, None, 0, None)
                    )
            else:
                yield new(Fact, (f"{name}{middle}{value}", source, line, (name, column, value), title, None, 0, None))


def check_width(columns: int, source: str) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"a table may have {MAX_COLUMNS:,} columns at most", source)


def _named(header: list[str]) -> list[str]:
    """A name of its own for every column. One that we make up never takes the place of one that the header has."""
    typed = [one_line(cell) for cell in header]
    reserved, given = UniqueNames(filter(None, typed)), set[str]()
    names = []
    for position, name in enumerate(typed, 1):
        names.append(name if name and name not in given else reserved.add(name or f"column {position}"))
        given.add(name)
    return names
