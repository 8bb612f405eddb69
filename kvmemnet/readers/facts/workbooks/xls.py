"""The sheets of an Excel 97-2003 workbook, through xlrd."""

import io
from collections.abc import Iterator
from typing import Any

import xlrd

from kvmemnet.errors import InputError
from kvmemnet.readers.facts.workbooks.number_formats import (
    DATE,
    EPOCH_1900,
    EPOCH_1904,
    GENERAL,
    LOCAL_DATE_FORMATS,
    number_text,
)
from kvmemnet.readers.facts.workbooks.worksheet import Budget, Merge, Worksheet
from kvmemnet.readers.files import File
from kvmemnet.readers.foreign import ENCRYPTED


def xls_sheets(file: File) -> Iterator[Worksheet]:
    file.check_whole()
    book, budget = _opened(file), Budget(file)
    for position in range(book.nsheets):
        saved = book.sheet_by_index(position)
        sheet = Worksheet(saved.name, bool(saved.visibility), budget)
        if not sheet.hidden:
            _fill(sheet, saved, book)
        book.unload_sheet(position)
        yield sheet


def _opened(file: File) -> Any:
    data = file.data.read()
    try:  # without a log file of its own, xlrd warns on standard output
        return xlrd.open_workbook(
            file_contents=data, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):  # unlike that of other workbooks, its container does not show this
            raise InputError(ENCRYPTED, file.source) from None
        raise


def _fill(sheet: Worksheet, saved: Any, book: Any) -> None:
    epoch = EPOCH_1904 if book.datemode else EPOCH_1900
    for index in range(saved.nrows):
        line = index + 1
        for column, cell in enumerate(saved.row(index)):
            if cell.ctype == xlrd.XL_CELL_TEXT:
                sheet.put(line, column, cell.value)
            elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
                sheet.put(line, column, str(bool(cell.value)).upper())
            elif cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                sheet.put(line, column, number_text(cell.value, _format_code(cell, book), epoch))
            elif cell.ctype == xlrd.XL_CELL_ERROR:
                sheet.errors.append((line, column))
    for top, below, left, beyond in saved.merged_cells:
        sheet.merges.append(Merge(top + 1, below, left, beyond - 1))


def _format_code(cell: Any, book: Any) -> str:
    number = book.xf_list[cell.xf_index].format_key
    saved = book.format_map.get(number)
    return saved and saved.format_str or (DATE if number in LOCAL_DATE_FORMATS else GENERAL)
