"""Records with named fields, from JSON and Parquet."""

import datetime
import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from kvmemnet.errors import InputError
from kvmemnet.readers.files import File, clean, listed, notice, refusing

MAX_DEPTH = 20
TOO_DEEP = f"is nested too deeply: lists and fields may be nested {MAX_DEPTH} deep at most"
_MAX_ZEROS = 30  # a number that needs more is written with an exponent
Record = dict[str, Any]
Records = Iterable[tuple[int, Record]]  # each with its line


def is_json(text: str) -> bool:
    return bool(re.match(r"\s*+(\[\s*+)?\{\s*+[\"'“}]", text))


def json_records(text: str, source: str) -> Iterator[tuple[int, Record]]:
    """The objects of JSON Lines or of a JSON array, each with its first line. Numbers stay as typed."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
    gap = re.compile(r"[\s,\[\]]*" if re.match(r"\s*\[", text) else r"[\s,]*")
    escape = re.compile(r"\\u(?:00[aA]0|0[3-9a-fA-F]|[13dDfF])")  # of what `clean` may change, or of a surrogate
    if re.match(rf"(?:\s*+\[){{{MAX_DEPTH + 1}}}", text):
        raise InputError(TOO_DEEP, source, 1)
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
            raise InputError(TOO_DEEP, source, line) from None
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
            for line, record in enumerate(_with_short_floats(batch).to_pylist(), line + 1):  # noqa: B020
                yield line, _cleaned(record)


def _with_short_floats(batch: Any) -> Any:
    """Widened as it is, a 32-bit 0.1 would read 0.10000000149011612. By way of text it stays 0.1."""
    import pyarrow as pa

    def retyped(kind: Any, new: Any) -> Any:
        if pa.types.is_struct(kind):
            return pa.struct([field.with_type(retyped(field.type, new)) for field in kind])
        if pa.types.is_list(kind):
            return pa.list_(kind.value_field.with_type(retyped(kind.value_type, new)))
        return new if pa.types.is_float32(kind) else kind

    for position, field in enumerate(batch.schema):
        as_text, widened = retyped(field.type, pa.string()), retyped(field.type, pa.float64())
        if widened != field.type:
            batch = batch.set_column(position, field.name, batch.column(position).cast(as_text).cast(widened))
    return batch


def note_binary_columns(file: File) -> None:
    """Names the columns of a Parquet file that hold raw bytes, which give no facts."""
    from pyarrow import parquet

    with refusing(file.source, "cannot be loaded as Parquet"):
        columns = parquet.ParquetFile(file.data).schema
        raw = [c.path for c in columns if c.physical_type.endswith("BYTE_ARRAY") and c.logical_type.type == "NONE"]
    if raw:
        notice(file.source, f"left out the binary values of {listed(raw)}")


def shown(value: Any) -> str:
    """A typed value as a person would write it. Missing values and raw bytes give no text."""
    if isinstance(value, str):
        return clean(value).strip()
    if value is None or value != value or isinstance(value, bytes):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        value = Decimal(repr(value).removesuffix(".0"))  # the fewest digits that give this very number
    if isinstance(value, Decimal):
        return f"{value:f}" if abs(value.adjusted()) <= _MAX_ZEROS else f"{value:g}"
    if isinstance(value, datetime.timedelta) and value.days < 0:
        return f"-{-value}"
    if isinstance(value, datetime.datetime | datetime.time):
        return re.sub(r" 00:00:00$|(?<=\d\d:\d\d):00$", "", str(value))
    return str(value)
