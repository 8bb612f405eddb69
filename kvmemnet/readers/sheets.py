"""The sheets of an xlsx workbook, as rows of text."""

import datetime
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import islice
from typing import Any

from kvmemnet.readers.delimited import Row
from kvmemnet.readers.files import File, refusing
from kvmemnet.readers.grids import read_grid
from kvmemnet.readers.objects import shown
from kvmemnet.records import Fact

_MAX_ROWS = 1 << 20  # Excel's own limit
_PROBLEM = "cannot be read as an xlsx workbook"
_UNNAMED = re.compile(r"[^\W\d]+ ?\d{1,2}|Sheet")  # Sheet1, Tabelle2, Лист1
_NUMBER_FORMAT = re.compile(r"([^#0?]*)([#,]*)(0*)(?:\.(0*)(#*))?([^#0?]*)")
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell\s+ref="([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)"')


def read_workbook(file: File, stem: str, format: str | None) -> Iterator[Fact]:
    for name, rows in read_sheets(file, stem):
        yield from read_grid(rows, file.source, name, format, padded=True)


def read_sheets(file: File, stem: str) -> Iterator[tuple[str, Iterator[Row]]]:
    """Each sheet's rows, with a name for its table."""
    import openpyxl  # slow to import

    with refusing(file.source, _PROBLEM), warnings.catch_warnings(action="ignore"):  # of styles that it drops
        file.check_unpacked(sum(member.file_size for member in zipfile.ZipFile(file.data).infolist()))
        sheets = openpyxl.load_workbook(file.data, read_only=True, data_only=True, keep_links=False).worksheets
    for position, sheet in enumerate(sheets):
        unnamed = f"{stem} {sheet.title}" if position else stem
        yield unnamed if _UNNAMED.fullmatch(sheet.title) else sheet.title, _rows(sheet, file)


def _rows(sheet: Any, file: File) -> Iterator[Row]:
    """A merged cell's value goes in its first column, in each of its rows that holds anything else."""
    size, above = 0, dict[int, tuple[int, str]]()  # column -> the last line and the value of a merged cell
    with refusing(file.source, _PROBLEM):
        sheet.reset_dimensions()  # some programs record them wrongly
        merged = _merged(sheet)
        for line, row in enumerate(islice(sheet.iter_rows(), _MAX_ROWS), 1):
            cells = ["" if cell.value is None or cell.data_type == "e" else _text(cell) for cell in row]
            if any(cells):
                above = {column: held for column, held in above.items() if held[0] >= line}
                for column, (_, value) in above.items():
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = value
                above |= {column: (last, cells[column]) for column, last in merged[line] if column < len(cells)}
            file.check_unpacked(size := size + sum(map(len, cells)) + 8 * len(cells))  # cells may share one string
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield line, cells


def _merged(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By the line on which they start, the column from 0 and the last line of the merged cells."""
    from openpyxl.utils import column_index_from_string

    merged = defaultdict(list)
    with sheet._get_source() as xml:  # openpyxl reports them only if it builds an object for every cell
        for column, first, last in _MERGED.findall(xml.read()):
            merged[int(first)].append((column_index_from_string(column.decode()) - 1, int(last)))
    return merged


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _formatted(Decimal(f"{value:.15g}"), cell.number_format)
    return shown(value.replace("_x000D_", "") if isinstance(value, str) else value)


def _formatted(number: Decimal, format: str) -> str:
    """Follows a format's zeros, decimals, thousands, per cent sign and unit. Others show the plain number."""
    section = re.sub(r'\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|[_*].|["\\]', r"\1", format.split(";")[0])
    if not (found := _NUMBER_FORMAT.fullmatch(section)) or not (found[2] or found[3]) or not number.is_finite():
        return f"{number:f}"
    before, grouping, zeros, decimals, optional, after = found.groups("")
    step = Decimal(1).scaleb(-len((decimals + optional)[:30]))
    number = (number * 100 if "%" in section else number).quantize(step, ROUND_HALF_UP, Context(prec=400))
    whole, _, fraction = f"{number.copy_abs():{',' if ',' in grouping else ''}f}".partition(".")
    fraction = fraction.rstrip("0").ljust(len(decimals), "0")
    return f"{'-' * (number < 0)}{before}{whole.zfill(len(zeros))}{'.' * bool(fraction)}{fraction}{after}".strip()
