"""The sheets of an xlsx workbook, through openpyxl."""

import datetime
import re
import warnings
from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

import openpyxl
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from kvmemnet.readers.facts.workbooks.number_formats import DATE, GENERAL, LOCAL_DATE_FORMATS, number_text
from kvmemnet.readers.facts.workbooks.worksheet import Budget, Merge, Worksheet
from kvmemnet.readers.files import File
from kvmemnet.readers.objects import shown

_WORKBOOK_PART = "xl/workbook.xml"
_ESCAPE = re.compile("_x00[01][0-9A-Fa-f]_")  # of a control character


class _Parser(WorkSheetParser):
    """openpyxl's worksheets give a formula or its value but not both, and merges only if every cell is an object."""

    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell = super().parse_cell(element)
        cell["formula"] = element.find(FORMULA_TAG) is not None
        return cell


def xlsx_sheets(file: File) -> Iterator[Worksheet]:
    uncalculated = _asks_to_be_calculated(ZipFile(file.data))
    with warnings.catch_warnings(action="ignore"):  # of styles that it drops
        book = openpyxl.load_workbook(file.data, read_only=True, data_only=True, keep_links=False)
    codes = _format_codes(book)
    budget = Budget(file)
    for saved in book.worksheets:
        sheet = Worksheet(saved.title, saved.sheet_state != "visible", budget)
        if not sheet.hidden:
            with saved._get_source() as xml, warnings.catch_warnings(action="ignore"):
                parser = _Parser(xml, saved._shared_strings, data_only=True)
                _fill(sheet, parser, codes, book.epoch, uncalculated)
        yield sheet


def _asks_to_be_calculated(archive: ZipFile) -> bool:
    """openpyxl reports this flag as set when it is absent."""
    if _WORKBOOK_PART not in archive.namelist():
        return False
    return bool(re.search(rb'fullCalcOnLoad="(1|true)"', archive.read(_WORKBOOK_PART)))


def _format_codes(book: Any) -> dict[int, str]:
    """The number format of each cell style."""
    own = dict(enumerate(book._number_formats, BUILTIN_FORMATS_MAX_SIZE))
    codes = BUILTIN_FORMATS | dict.fromkeys(LOCAL_DATE_FORMATS, DATE) | own
    return {number: codes.get(style.numFmtId, GENERAL) for number, style in enumerate(book._cell_styles)}


def _fill(
    sheet: Worksheet, parser: _Parser, codes: dict[int, str], epoch: datetime.datetime, uncalculated: bool
) -> None:
    zeros = []  # programs that cannot calculate save 0 for every formula
    for line, cells in parser.parse():
        for cell in cells:
            value, column = cell["value"], cell["column"] - 1
            if cell["data_type"] == "e":
                sheet.errors.append((line, column))
            elif value is not None:
                text = _text(value, codes.get(cell["style_id"], GENERAL), epoch)
                if cell["formula"] and uncalculated and value == 0:
                    zeros.append((line, column, text))
                else:
                    sheet.put(line, column, text)
                    uncalculated = uncalculated and not cell["formula"]
            elif cell["formula"] and cell["data_type"] != "str":  # which is a saved, empty text
                sheet.unsaved.append((line, column))
    for line, column, text in zeros:
        if uncalculated:
            sheet.unsaved.append((line, column))
        else:
            sheet.put(line, column, text)
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():
        sheet.merges.append(Merge(merged.min_row, merged.max_row, merged.min_col - 1, merged.max_col - 1))


def _text(value: Any, code: str, epoch: datetime.datetime) -> str:
    if isinstance(value, str):
        return _ESCAPE.sub(_unescaped, value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return number_text(value, code, epoch)
    return shown(value)  # a date that was saved as ISO 8601


def _unescaped(escape: re.Match[str]) -> str:
    character = unescape(escape[0])
    return character if character in "\t\n" else ""
