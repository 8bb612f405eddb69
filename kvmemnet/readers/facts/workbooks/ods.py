"""The sheets of an OpenDocument spreadsheet, through odfdo."""

import datetime
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from odfdo import Document, Element

from kvmemnet.readers.facts.workbooks.number_formats import GENERAL, TIME, moment_text, number_text
from kvmemnet.readers.facts.workbooks.ods_formats import attribute, format_codes
from kvmemnet.readers.facts.workbooks.worksheet import MAX_COLUMNS, Budget, Merge, Worksheet
from kvmemnet.readers.files import File, clean

_HIDDEN_STYLES = "/*/*/style:style[style:table-properties/@table:display='false']"
# Rows and columns may lie in groups, at any depth. A table in a drawing is no part of the sheet.
_OWN = "descendant::table:table-{}[count(ancestor::table:table) = 1]"
# odfdo takes 23.45 seconds for 2,345.
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_SPACES = {"text:s": " ", "text:tab": "\t", "text:line-break": "\n"}
_MAX_SPACES = 20  # in a run, which a few bytes can make as long as they like


class _Styles(NamedTuple):
    codes: dict[str, str]  # by the name of a cell style
    columns: list[str]  # the style of each column's cells, unless they or their row have another


def ods_sheets(file: File) -> Iterator[Worksheet]:
    file.check_whole()
    file.data.seek(0)
    document = Document(io.BytesIO(file.data.read()))
    codes, budget = format_codes(document), Budget(file)
    hidden = {attribute(style, "style:name") for style in document.content.get_elements(_HIDDEN_STYLES)}
    for table in document.body.get_elements("table:table"):
        sheet = Worksheet(attribute(table, "table:name"), attribute(table, "table:style-name") in hidden, budget)
        if not sheet.hidden:
            _fill(sheet, table, _Styles(codes, _column_styles(table)))
        yield sheet


def _count(attributes: dict[str, str], what: str) -> int:
    return max(1, int(attributes.get(f"table:number-{what}", 1)))


def _column_styles(table: Element) -> list[str]:
    styles: list[str] = []
    for column in table.get_elements(_OWN.format("column")):
        repeats = min(_count(column.attributes, "columns-repeated"), MAX_COLUMNS - len(styles))
        styles += [attribute(column, "table:default-cell-style-name")] * repeats
    return styles


def _fill(sheet: Worksheet, table: Element, styles: _Styles) -> None:
    """Empty rows and cells are repeated to the edges of the sheet, so only the filled ones are spelt out."""
    line = 1
    for row in Element.get_elements(table, _OWN.format("row")):
        lines = range(line, line + _count(row.attributes, "rows-repeated"))
        row_style, column = attribute(row, "table:default-cell-style-name"), 0
        for cell in row.children:
            attributes = cell.attributes
            columns = range(column, column + _count(attributes, "columns-repeated"))
            if cell.tag == "table:table-cell":
                column_style = styles.columns[column] if column < len(styles.columns) else ""
                style = attributes.get("table:style-name") or row_style or column_style
                _put(sheet, cell, attributes, styles.codes.get(style, GENERAL), lines, columns)
            column = columns.stop
        line = lines.stop


def _put(sheet: Worksheet, cell: Element, attributes: dict[str, str], code: str, lines: range, columns: range) -> None:
    line, column = lines.start, columns.start
    if any(name.endswith("value-type") and kind == "error" for name, kind in attributes.items()):
        sheet.errors.append((line, column))
    elif text := clean(_text(cell, attributes, code)).strip():
        for each_line in lines:
            for each_column in columns:
                sheet.put(each_line, each_column, text)
        height, width = _count(attributes, "rows-spanned"), _count(attributes, "columns-spanned")
        if height * width > 1:
            sheet.merges.append(Merge(line, line + height - 1, column, column + width - 1))
    elif "table:formula" in attributes and "office:value-type" not in attributes and not cell.children:
        sheet.unsaved.append((line, column))


def _text(cell: Element, attributes: dict[str, str], code: str) -> str:
    if "office:boolean-value" in attributes:
        return attributes["office:boolean-value"].upper()
    if "office:date-value" in attributes:
        return _date(attributes["office:date-value"])
    if duration := _DURATION.fullmatch(attributes.get("office:time-value", "")):
        days, hours, minutes, seconds = (float(part or 0) for part in duration.groups()[1:])
        days += (hours + (minutes + seconds / 60) / 60) / 24
        return number_text(-days if duration[1] else days, TIME if code == GENERAL else code)
    if "office:value" not in attributes:
        return attributes.get("office:string-value") or _shown(cell)
    if "table:formula" in attributes and (shown := _shown(cell)) in ("TRUE", "FALSE"):
        return shown  # LibreOffice saves a formula's truth value as a number
    if code == GENERAL and attributes.get("office:value-type") == "percentage":
        code = "0%"
    return number_text(float(attributes["office:value"]), code)


def _date(saved: str) -> str:
    try:
        moment = datetime.datetime.fromisoformat(saved).replace(tzinfo=None)
    except ValueError:  # before the year 1 or after 9999
        return saved
    return moment_text(moment)


def _shown(cell: Element) -> str:
    return "\n".join(_words(child) for child in cell.children if child.tag in ("text:p", "text:h"))


def _words(element: Element) -> str:
    """odfdo's own text has a link's address in it, as Markdown."""
    if element.tag in _SPACES:
        return _SPACES[element.tag] * min(int(attribute(element, "text:c") or 1), _MAX_SPACES)
    return element.text + "".join(_words(child) + (child.tail or "") for child in element.children)
