"""A program that prints the text, ruled cells and form fields of each page of the PDF on its standard input, as JSON.

PDFium sets no bounds on what a file unpacks to, so it runs in a process of its own, with a cap on memory.
A box is left, top, right and bottom, in points from the top left of the page as it is shown.
"""

import ctypes
import json
import re
import sys
from collections.abc import Callable, Iterator
from enum import Enum
from itertools import chain, pairwise
from math import hypot
from typing import Any

MAX_MEMORY = 1 << 30
_PROSE_WORDS = 7  # of a line that may be taken for prose
_WATCHED = 4  # lines after a very wide gap that never are
_PROSE_PITCH = 0.66  # of the type's size, that a line of prose takes for each character at most
_GAP = 0.45  # of a line's height; words further apart may be in different cells
_THIN = 3  # points; a filled shape thinner than this is a rule
_MOST_RULES = 300  # a page with more, once those that touch are joined, holds a drawing
_MOST_SEGMENTS = 5000  # the same, before they are joined
HYPHENS = "\ufffe\x02"  # PDFium joins a line that ends in a hyphen to the next, and marks the hyphen so
_WORD = re.compile(rf"[^\s{HYPHENS}]+[{HYPHENS}]?")
_LINE = re.compile(rf"[^\s{HYPHENS}](?:[^\r\n{HYPHENS}]*[^\s{HYPHENS}])?[{HYPHENS}]?")
_BOLD = re.compile(rb"(?i)bold|black|heavy|demi|cmbx|sfbx")  # in a font's name; the last two are TeX's
_ASCENT = 0.8  # of the type's size, above the baseline
Box = tuple[float, float, float, float]
Piece = tuple[str, Box, bool]  # text, and whether it is bold
Place = Callable[[float, float, float, float], Box]  # from PDF's left, bottom, right and top


class _Gap(Enum):
    """What lies between two words."""

    SPACE = 1
    COLUMN = 2
    LINE = 3


def main() -> None:
    import pypdfium2

    data = sys.stdin.buffer.read()
    _cap_memory(MAX_MEMORY + len(data))
    pages = []
    try:
        document = pypdfium2.PdfDocument(data)
        document.init_forms()
        for page in document:
            pages.append(_page(page, document.formenv))
            page.close()
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        print(json.dumps("is encrypted; save a copy without a password" if locked else "is a damaged PDF"))
    else:
        print(json.dumps(pages))


def _cap_memory(cap: int) -> None:
    if sys.platform == "linux":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (cap if hard == resource.RLIM_INFINITY else min(cap, hard), hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _page(page: Any, form: Any) -> dict[str, Any]:
    place = _placing(page)
    tables = _ruled_tables(page, place)
    fields = list(_fields(page, form, place)) if form else []
    walls = [box for table in tables for box in table] + [field["box"] for field in fields]
    lines = list(_Text(page, place).lines(walls))
    return {"height": page.get_height(), "lines": lines, "tables": tables, "fields": fields}


def _placing(page: Any) -> Place:
    west, south, east, north = page.get_bbox()
    turns: dict[int, Place] = {
        0: lambda left, bottom, right, top: (left - west, north - top, right - west, north - bottom),
        90: lambda left, bottom, right, top: (bottom - south, left - west, top - south, right - west),
        180: lambda left, bottom, right, top: (east - right, bottom - south, east - left, top - south),
        270: lambda left, bottom, right, top: (north - top, east - right, north - bottom, east - left),
    }
    return turns[page.get_rotation()]


class _Text:
    """A page's characters, each with its place."""

    def __init__(self, page: Any, place: Place) -> None:
        from pypdfium2 import raw

        self.raw, self.place, self._text_page = raw, place, page.get_textpage()
        self.handle = self._text_page.raw
        self.text, count = self._text_page.get_text_range(), self._text_page.count_chars()
        if len(self.text) != count:  # some were left out or paired, so positions in the text are not the page's
            units = (raw.FPDFText_GetUnicode(self.handle, index) for index in range(count))
            self.text = "".join(chr(unit) if 0 < unit <= sys.maxunicode else " " for unit in units)
        self._rectangle, self._matrix = raw.FS_RECTF(), raw.FS_MATRIX()
        self._watched = 0  # lines still to be measured word by word, since a table may have begun
        self._boxes: dict[int, Box] = {}
        self._levels: dict[int, tuple[float, float]] = {}
        self._font = ctypes.create_string_buffer(128)

    def lines(self, walls: list[Box]) -> Iterator[list[Piece]]:
        """Each line in reading order, as pieces of text that wide gaps, rules or fields divide."""
        pieces: list[Piece] = []
        start = -1  # of the piece so far
        for (first, end), (following, _) in pairwise(chain(self._words(bool(walls)), [(len(self.text), 0)])):
            start = first if start < 0 else start
            gap = self._gap(end - 1, following, walls) if following < len(self.text) else _Gap.LINE
            if gap != _Gap.SPACE:
                pieces.append(self._piece(start, end))
                start = -1
            if gap == _Gap.LINE:
                yield pieces
                pieces = []

    def _words(self, every: bool) -> Iterator[tuple[int, int]]:
        """Where each word starts and ends. Measuring is slow, so a line of plain prose is taken as one word."""
        for line in _LINE.finditer(self.text):
            start, end = line.span()
            self._watched -= 1
            if not every and self._watched < 0 and self._is_prose(start, end):
                yield start, end
            else:
                yield from (word.span() for word in _WORD.finditer(self.text, start, end))

    def _is_prose(self, start: int, end: int) -> bool:
        words = self.text[start:end].split()
        if len(words) < _PROSE_WORDS or 2 * sum(map(str.islower, words)) < len(words):
            return False
        top, bottom = self._level(start, end)
        return self._box(end - 1)[2] - self._box(start)[0] < _PROSE_PITCH * (bottom - top) * (end - start)

    def _gap(self, last: int, following: int, walls: list[Box]) -> _Gap:
        before, after = self._box(last), self._box(following)
        height = max(before[3] - before[1], after[3] - after[1])
        level = after[1] < before[3] - height / 4 and before[1] < after[3] - height / 4
        broken = "\n" in self.text[last:following] or self.text[last] in HYPHENS
        if broken and not (level and after[0] >= before[2] - 1):  # PDFium also breaks a line at a superscript
            return _Gap.LINE
        width = max(after[0] - before[2], before[0] - after[2])
        typewritten = all(abs(box[2] - box[0] - width) < 0.02 * height for box in (before, after))  # a single space
        wide = width > _GAP * height and not typewritten and width > _GAP * self._size(following)
        if wide and level and width > height:
            self._watched = _WATCHED
        if wide or (walls and _is_walled(before, after, walls)):
            return _Gap.COLUMN if level else _Gap.LINE
        return _Gap.SPACE

    def _box(self, index: int) -> Box:
        if index not in self._boxes:
            self.raw.FPDFText_GetLooseCharBox(self.handle, index, box := self._rectangle)
            self._boxes[index] = self.place(box.left, box.bottom, box.right, box.top)
        return self._boxes[index]

    def _size(self, index: int) -> float:
        _, top, _, bottom = self._type_box(index)
        return bottom - top

    def _type_box(self, index: int) -> Box:
        """A character's box, as high as its type's size. A font's own heights differ from letter to letter."""
        left, top, right, bottom = self._box(index)
        x, y = ctypes.c_double(), ctypes.c_double()
        self.raw.FPDFText_GetCharOrigin(self.handle, index, x, y)
        self.raw.FPDFText_GetMatrix(self.handle, index, self._matrix)
        size = self.raw.FPDFText_GetFontSize(self.handle, index) * hypot(self._matrix.c, self._matrix.d)
        if not 0.4 * size < bottom - top < 2.5 * size:  # a font of bitmaps has no true size
            return left, top, right, bottom
        baseline = self.place(x.value, y.value, x.value, y.value)[1]
        return left, baseline - _ASCENT * size, right, baseline + (1 - _ASCENT) * size

    def _level(self, start: int, end: int) -> tuple[float, float]:
        """The top and bottom of some text, by a letter in its middle, since an end may be a note's mark."""
        middle = start + len(self.text[start : (start + end + 1) // 2].rstrip()) - 1
        if middle not in self._levels:
            self._levels[middle] = self._type_box(middle)[1::2]
        return self._levels[middle]

    def _piece(self, start: int, end: int) -> Piece:
        first, last = self._box(start), self._box(end - 1)
        top, bottom = self._level(start, end)
        paired = self.text[start:end].replace("\r\n", "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        self.raw.FPDFText_GetFontInfo(self.handle, end - 1, self._font, len(self._font), None)
        return (
            paired,
            (min(first[0], last[0]), top, max(first[2], last[2]), bottom),
            bool(_BOLD.search(self._font.value)),
        )


def _is_walled(before: Box, after: Box, walls: list[Box]) -> bool:
    middle, start, end = (before[1] + before[3]) / 2, before[2] - 1, after[0] + 1
    return any(
        top <= middle <= bottom and (start <= left <= end or start <= right <= end)
        for left, top, right, bottom in walls
    )


def _ruled_tables(page: Any, place: Place) -> list[list[Box]]:
    """The cells of each grid of rules."""
    edges: list[dict[str, Any]] = []
    for left, top, right, bottom in _segments(page, place):
        width, height = right - left, bottom - top
        if min(width, height) < _THIN <= max(width, height):
            edge = {"x0": left, "x1": right, "top": top, "bottom": bottom, "width": width, "height": height}
            flat = {"orientation": "h", "bottom": top} if width > height else {"orientation": "v", "x1": left}
            edges.append(edge | flat | {"doctop": top, "object_type": "line"})
        if len(edges) > _MOST_SEGMENTS:
            return []
    upright = {round(edge["x0"]) for edge in edges if edge["orientation"] == "v"}
    level = {round(edge["top"]) for edge in edges if edge["orientation"] == "h"}
    if len(upright) < 3 or len(level) < 3:
        return []
    # Only pdfplumber's geometry is used, as its own parser is many times slower than PDFium.
    from pdfplumber import table

    edges = table.merge_edges(edges, _THIN, _THIN, _THIN, _THIN)
    if len(edges) > _MOST_RULES:
        return []
    return table.cells_to_tables(table.intersections_to_cells(table.edges_to_intersections(edges, _THIN, _THIN)))


def _segments(page: Any, place: Place) -> Iterator[Box]:
    """The box of each filled shape, and of each straight stroke."""
    from pypdfium2 import PdfMatrix, raw

    filled, stroked, matrix = ctypes.c_int(), ctypes.c_int(), raw.FS_MATRIX()
    x, y = ctypes.c_float(), ctypes.c_float()
    for index in range(raw.FPDFPage_CountObjects(page.raw)):
        shape = raw.FPDFPage_GetObject(page.raw, index)
        if not raw.FPDFPath_GetDrawMode(shape, filled, stroked):  # it is no path
            continue
        raw.FPDFPageObj_GetMatrix(shape, matrix)
        on_page = PdfMatrix.from_raw(matrix).on_point
        outlines: list[list[tuple[float, float]]] = []
        for number in range(raw.FPDFPath_CountSegments(shape)):
            segment = raw.FPDFPath_GetPathSegment(shape, number)
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            if not outlines or raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_LINETO:
                outlines.append([])
            outlines[-1].append(on_page(x.value, y.value))
        for outline in outlines:
            for points in pairwise(outline) if stroked.value else [outline]:
                across, up = zip(*points)
                yield place(min(across), min(up), max(across), max(up))


def _fields(page: Any, form: Any, place: Place) -> Iterator[dict[str, Any]]:
    """The fields of a form that are shown. A password is never read."""
    from pypdfium2 import raw

    kinds = {
        raw.FPDF_FORMFIELD_TEXTFIELD: "text",
        raw.FPDF_FORMFIELD_COMBOBOX: "choice",
        raw.FPDF_FORMFIELD_LISTBOX: "choice",
        raw.FPDF_FORMFIELD_CHECKBOX: "check",
        raw.FPDF_FORMFIELD_RADIOBUTTON: "radio",
    }
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        widget, rectangle = raw.FPDFPage_GetAnnot(page, index), raw.FS_RECTF()
        kind = kinds.get(raw.FPDFAnnot_GetFormFieldType(form, widget))
        hidden = raw.FPDFAnnot_GetFlags(widget) & raw.FPDF_ANNOT_FLAG_HIDDEN
        secret = kind == "text" and raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
        if kind and not hidden and not secret and raw.FPDFAnnot_GetRect(widget, rectangle):
            left, right = sorted([rectangle.left, rectangle.right])
            bottom, top = sorted([rectangle.bottom, rectangle.top])
            yield {
                "kind": kind,
                "name": _string(raw.FPDFAnnot_GetFormFieldName, form, widget),
                "tip": _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget),
                "value": _value(kind, form, widget),
                "box": place(left, bottom, right, top),
            }
        raw.FPDFPage_CloseAnnot(widget)


def _value(kind: str, form: Any, widget: Any) -> str:
    """Empty for a box that is not ticked. A choice is given as it is shown, and not by its code."""
    from pypdfium2 import raw

    if kind in ("check", "radio"):
        ticked = raw.FPDFAnnot_IsChecked(form, widget)
        return (_string(raw.FPDFAnnot_GetFormFieldExportValue, form, widget) or "yes") if ticked else ""
    options = range(raw.FPDFAnnot_GetOptionCount(form, widget)) if kind == "choice" else ()
    chosen = [option for option in options if raw.FPDFAnnot_IsOptionSelected(form, widget, option)]
    labels = [_string(raw.FPDFAnnot_GetOptionLabel, form, widget, option) for option in chosen]
    return ", ".join(labels) or _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)


def _string(getter: Any, *arguments: Any) -> str:
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")


if __name__ == "__main__":
    main()
