"""The table that records with named, perhaps nested, fields make."""

from collections.abc import Callable, Iterator
from typing import Any

from kvmemnet.errors import InputError
from kvmemnet.readers.delimited import Row
from kvmemnet.readers.facts.tables.lists import MEMBER_GAP
from kvmemnet.readers.facts.tables.rows import check_width
from kvmemnet.readers.objects import MAX_DEPTH, TOO_DEEP, Record, Records, shown

_WRAPPERS = {"data", "rows", "items", "records", "results"}


def inner_tables(record: Record, title: str) -> dict[str, list[Record]]:
    """The tables that a file's only object wraps: {"films": [{...}]} or {"Alien": {...}, "Up": {...}}."""
    if len(record) > 1 and all(isinstance(value, dict) for value in record.values()):
        return {title: [{"name" if "name" not in row else "id": key} | row for key, row in record.items()]}
    lists = {key: value for key, value in record.items() if isinstance(value, list) and value}
    tables = {key: rows for key, rows in lists.items() if all(isinstance(row, dict) for row in rows)}
    others = {key: value for key, value in record.items() if key not in tables}
    if len(tables) == 1 and not others and tables.keys() <= _WRAPPERS:
        return {title: tables.popitem()[1]}
    return tables | {f"{title} file": [others]} if tables else {}


def as_rows(read: Callable[[], Records], source: str) -> tuple[list[str], Iterator[Row]]:
    """The header and the rows of the records' table. They are read twice, as any of them may add a column."""
    columns: dict[str, None] = {}
    for line, record in read():
        columns |= dict.fromkeys(fields(record, source, line))
        check_width(len(columns), source)
    return list(columns), _rows(read(), list(columns), source)


def _rows(records: Records, columns: list[str], source: str) -> Iterator[Row]:
    last = 0
    for line, record in records:
        last = max(line, last + 1)  # rows that share a line are told apart by their position
        if cells := fields(record, source, line):
            yield last, [MEMBER_GAP.join(cells.get(column, ())) for column in columns]


def fields(record: Record, source: str, line: int) -> dict[str, list[str]]:
    """The texts of each filled field. A nested field is named by its path, as in "address city"."""
    cells: dict[str, list[str]] = {}

    def visit(name: str, value: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise InputError(TOO_DEEP, source, line)
        if isinstance(value, dict):
            for key, item in value.items():
                visit(f"{name} {key}".strip(), item, depth + 1)
        elif isinstance(value, list | tuple):
            for item in value:
                visit(name, item, depth + 1)
        elif text := shown(value):
            cells.setdefault(name, []).append(text)

    visit("", record, 0)
    return cells
