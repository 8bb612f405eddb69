"""A workbook (xlsx, xls or ods) to the rows of its sheets, and those to facts."""

import re
from collections.abc import Iterator
from zipfile import ZipFile

from kvmemnet.readers.containers import COMPOUND
from kvmemnet.readers.delimited import Row
from kvmemnet.readers.facts.tables.grids import read_grid
from kvmemnet.readers.facts.workbooks.worksheet import Worksheet
from kvmemnet.readers.files import File, listed, notice, refusing
from kvmemnet.records import Fact

_UNNAMED = re.compile(r"[^\W\d]+ ?\d{1,2}|Sheet")  # Sheet1, Tabelle2, Лист1


def read_workbook(file: File, stem: str, format: str | None) -> Iterator[Fact]:
    homes: dict[str | None, str] = {}  # the sheet on which each table's title was first met
    for name, sheet in _visible_sheets(file, stem):
        for fact in read_grid(sheet.rows(), file.source, name, format, padded=True):
            title = fact.title
            if title not in (None, name) and homes.setdefault(title, sheet.name) != sheet.name:
                title = f"{sheet.name} {title}"
            yield fact._replace(title=title, sheet=sheet.name)


def read_sheets(file: File, stem: str) -> Iterator[tuple[str, Iterator[Row]]]:
    """Each visible sheet's rows, with a name for its table."""
    return ((name, sheet.rows()) for name, sheet in _visible_sheets(file, stem))


def _visible_sheets(file: File, stem: str) -> Iterator[tuple[str, Worksheet]]:
    hidden, is_first = [], True
    for sheet in _sheets(file):
        if sheet.hidden:
            hidden.append(sheet.name)
            continue
        if sheet.unsaved:
            remedy = "open the workbook in a spreadsheet program and save it"
            notice(file.source, f"left out formulas with no saved value, {_places(sheet, sheet.unsaved)}; {remedy}")
        if sheet.errors:
            notice(file.source, f"left out cells that show an error, {_places(sheet, sheet.errors)}")
        unnamed = stem if is_first else f"{stem} {sheet.name}"
        yield unnamed if _UNNAMED.fullmatch(sheet.name) else sheet.name, sheet
        is_first = False
    if hidden:
        notice(file.source, f"left out hidden sheets: {listed(hidden)}; unhide one to have it read")


def _sheets(file: File) -> Iterator[Worksheet]:
    """The format is told from the content. Its library is imported only then, as each is slow to import."""
    if file.starts_with(COMPOUND):
        from kvmemnet.readers.facts.workbooks.xls import xls_sheets

        with refusing(file.source, "cannot be read as an xls workbook"):
            yield from xls_sheets(file)
        return
    with refusing(file.source, "cannot be read as an ods or xlsx workbook"):
        archive = ZipFile(file.data)
    file.check_unpacked(sum(member.file_size for member in archive.infolist()))
    if "content.xml" in archive.namelist():
        from kvmemnet.readers.facts.workbooks.ods import ods_sheets

        with refusing(file.source, "cannot be read as an ods workbook"):
            yield from ods_sheets(file)
    else:
        from kvmemnet.readers.facts.workbooks.xlsx import xlsx_sheets

        with refusing(file.source, "cannot be read as an xlsx workbook"):
            yield from xlsx_sheets(file)


def _places(sheet: Worksheet, cells: list[tuple[int, int]]) -> str:
    return f"in {sheet.name} at {listed(f'{_letters(column)}{line}' for line, column in cells)}"


def _letters(column: int) -> str:
    """A for 0, AA for 26."""
    before, last = divmod(column, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)
