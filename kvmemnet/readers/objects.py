"""Records with named fields, from JSON and Parquet, and the table that they make."""

import datetime
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from kvmemnet.errors import InputError
from kvmemnet.readers.delimited import Row
from kvmemnet.readers.files import File, clean, refusing
from kvmemnet.readers.lists import MEMBER_GAP
from kvmemnet.readers.tables import check_width

MAX_DEPTH = 20
_WRAPPERS = {"data", "rows", "items", "records", "results"}
Record = dict[str, Any]
Records = Iterable[tuple[int, Record]]  # each with its line


def is_json(text: str) -> bool:
    return bool(re.match(r"\s*+(\[\s*+)?\{\s*+[\"'“}]", text))


def json_records(text: str, source: str) -> Iterator[tuple[int, Record]]:
    """The objects of JSON Lines or of a JSON array, each with its first line. Numbers stay as typed."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
    gap = re.compile(r"[\s,\[\]]*" if re.match(r"\s*\[", text) else r"[\s,]*")
    escape = re.compile(r"\\u(?:00[aA]0|0[3-9a-fA-F]|[13dDfF])")  # of what `clean` may change, or of a surrogate
    line, start, end = 1, 0, 0
    while (found := gap.match(text, end)) and found.end() < len(text):
        line += text.count("\n", start, found.end())
        start = found.end()
        try:
            record, end = decoder.raw_decode(text, start)
            if escape.search(text, start, end):
                record = _cleaned(record)
        except json.JSONDecodeError as error:
            place = line if error.pos >= len(text.rstrip()) or text.startswith("{", error.pos) else error.lineno
            raise InputError(f"is not valid JSON ({error.msg}: column {error.colno})", source, place) from None
        except UnicodeError:
            raise InputError("is not valid JSON (half of a surrogate pair)", source, line) from None
        except RecursionError:
            raise InputError("the JSON is nested too deeply", source, line) from None
        if not isinstance(record, dict):
            raise InputError("expected a JSON object, in braces", source, line)
        yield line, record


def _cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        return {_cleaned(key): _cleaned(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_cleaned(item) for item in value]
    return clean(value).encode().decode() if isinstance(value, str) and not value.isascii() else value


def lowered(record: Record) -> Record:
    return {name.strip().lower(): value for name, value in record.items()}


def parquet_records(file: File) -> Iterator[tuple[int, Record]]:
    """The rows, numbered from 1."""
    from pyarrow import parquet  # slow to import

    with refusing(file.source, "cannot be loaded as Parquet"):
        table = parquet.ParquetFile(file.data)
        groups = [table.metadata.row_group(i) for i in range(table.num_row_groups)]
        chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
        file.check_unpacked(sum(chunk.total_uncompressed_size + 4 * chunk.num_values for chunk in chunks))
        # Every row may repeat one value as large as its group, so a batch must be small enough for that.
        batch_size = min(1024, file.allowance // max([1, *(group.total_byte_size for group in groups)]) or 1)
        columns = [name for name in table.schema_arrow.names if not name.startswith("__index_level_")]  # of pandas
        size, line = 0, 0
        for batch in table.iter_batches(batch_size, columns=columns, use_threads=False):
            file.check_unpacked(size := size + batch.nbytes)
            for line, record in enumerate(batch.to_pylist(), line + 1):  # noqa: B020
                yield line, _cleaned(record)


def inner_tables(record: Record, title: str) -> dict[str, list[Record]]:
    """The tables that a file's only object wraps: {"films": [{...}]} or {"Alien": {...}, "Up": {...}}."""
    if len(record) > 1 and all(isinstance(value, dict) for value in record.values()):
        return {title: [{"name" if "name" not in fields else "id": key} | fields for key, fields in record.items()]}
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
        columns |= dict.fromkeys(_cells(record, source, line))
        check_width(len(columns), source)
    return list(columns), _rows(read(), list(columns), source)


def _rows(records: Records, columns: list[str], source: str) -> Iterator[Row]:
    last = 0
    for line, record in records:
        last = max(line, last + 1)  # rows that share a line are told apart by their position
        if any((cells := _cells(record, source, line)).values()):
            yield last, [cells.get(column, "") for column in columns]


def _cells(record: Record, source: str, line: int) -> dict[str, str]:
    """A nested field is named by its path, as in "address city"."""
    cells: dict[str, list[str]] = {}

    def visit(name: str, value: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise InputError(f"a table's fields may be nested {MAX_DEPTH} deep at most", source, line)
        if isinstance(value, dict):
            for key, item in value.items():
                visit(f"{name} {key}".strip(), item, depth + 1)
        elif isinstance(value, list | tuple):
            for item in value:
                visit(name, item, depth + 1)
        elif text := shown(value):
            cells.setdefault(name, []).append(text)

    visit("", record, 0)
    return {name: MEMBER_GAP.join(texts) for name, texts in cells.items()}


def shown(value: Any) -> str:
    """A typed value as a person would write it. Missing values and raw bytes give no text."""
    if isinstance(value, str):
        return clean(value).strip()
    if value is None or value != value or isinstance(value, bytes):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime.datetime | datetime.time):
        return re.sub(r" 00:00:00$|(?<=\d\d:\d\d):00$", "", str(value))
    return str(value)
