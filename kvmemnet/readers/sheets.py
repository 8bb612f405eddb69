"""The sheets of an xlsx workbook, as rows of text."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import islice
from typing import Any

from kvmemnet.readers.delimited import Row
from kvmemnet.readers.files import File, refusing
from kvmemnet.readers.objects import shown

_MAX_ROWS = 1 << 20  # Excel's own limit
_PROBLEM = "cannot be read as an xlsx workbook"
_UNNAMED = re.compile(r"[^\W\d]+ ?\d{1,2}|Sheet")  # Sheet1, Tabelle2, Лист1
_NUMBER_FORMAT = re.compile(r"([^#0?]*)([#,]*)(0*)(?:\.(0*)(#*))?([^#0?]*)")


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
    size = 0
    with refusing(file.source, _PROBLEM):
        sheet.reset_dimensions()  # some programs record them wrongly
        for line, row in enumerate(islice(sheet.iter_rows(), _MAX_ROWS), 1):
            cells = ["" if cell.value is None or cell.data_type == "e" else _text(cell) for cell in row]
            file.check_unpacked(size := size + sum(map(len, cells)) + 8 * len(cells))  # cells may share one string
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield line, cells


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
