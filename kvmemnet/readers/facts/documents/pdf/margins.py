"""Page numbers, and the heads and feet that run from page to page."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain
from statistics import median

from kvmemnet.readers.facts.documents.pdf.pages import Line, Page
from kvmemnet.readers.wrapping import has_stop

_DEPTH = 3  # rows of text that a head or foot may have
_MARGIN = 0.15  # of the page's height
_APART = 0.7  # of a line's height, between a head or foot and the body
_HEADING = 1.15  # times the size of the body's type
_DRIFT = 3  # points by which a running line may move
_NEAR = 4  # pages, within which a running line comes again
_ROMAN = r"(?=[ivxl])(?:xl|l?x{0,3})(?:ix|iv|v?i{0,3})"
_NUMERAL = re.compile(rf"(?i)\d+|\b{_ROMAN}\b")
_PAGE = r"(?:p\W*a\W*g\W*e|p[aá]g(?:ina)?|pg|p|seite|s|sida|side|sivu|strona|strana|str|sayfa|blz|стр|страница|第)\.?"
_COUNT = r"\d{1,4}\W{0,3}(?:of|/|von|de|di|sur|van|av|af|z|из|页\W*共)\W{0,3}\d{1,4}"
_PAGE_NUMBER = re.compile(rf"(?i)[^\w$€£]*(?:{_PAGE}\W*)?(?:{_COUNT}|\d{{1,4}}|{_ROMAN})[^\w%$€£°]*(?:{_PAGE}|页|頁)?")
_STATED_PAGE = re.compile(rf"(?i)\b{_PAGE} ?(?:{_COUNT}|\d{{1,4}}$)")
Row = list[Line]  # side by side


def drop_margins(pages: list[Page]) -> list[str]:
    """Removes them from the pages. Returns the wording of each running line, once."""
    edges = [(page, rows) for page in pages for rows in _edges(page)]
    seen: dict[str, list[Line]] = defaultdict(list)
    numbered: dict[int, list[Line]] = defaultdict(list)  # by how far a number at the line's end is from its page's
    for page, rows in edges:
        body = median(line.box.height for line in page.lines) if page.lines else 0
        for line in chain.from_iterable(rows):
            seen[_pattern(line)].append(line)
            if line.box.height <= _HEADING * body:  # a heading's number may keep step with the pages by chance
                for offset in _offsets(line):
                    numbered[offset].append(line)
    running = {id(line) for lines in seen.values() for line in _recurring(lines, _same_wording)}
    running |= {id(line) for lines in numbered.values() for line in _recurring(lines, _any_wording)}
    dropped: dict[int, Line] = {}
    for page, rows in edges:
        found = [line for row in _marginal(page, rows, running) for line in row]
        dropped |= {id(line): line for line in found}
    for page in pages:
        page.lines = [line for line in page.lines if id(line) not in dropped]
    wordings = {
        _pattern(line): line.text for line in reversed(dropped.values()) if not _PAGE_NUMBER.fullmatch(line.text)
    }
    return list(reversed(wordings.values()))


def _edges(page: Page) -> Iterator[list[Row]]:
    """The rows of text from the top of the page inwards, and those from its foot."""
    for from_foot in False, True:
        rows: list[Row] = []
        for line in sorted(page.lines, key=lambda line: line.box.middle, reverse=from_foot):
            if rows and line.box.beside(rows[-1][0].box):
                rows[-1].append(line)
            elif len(rows) > _DEPTH:
                break
            else:
                rows.append([line])
        yield rows


def _marginal(page: Page, rows: list[Row], running: set[int]) -> list[Row]:
    """The outermost rows that are not part of the body."""
    count = 0
    for depth, row in enumerate(rows[:_DEPTH]):
        box = row[0].box
        inner = rows[depth + 1][0].box if depth + 1 < len(rows) else None
        apart = inner is None or max(inner.top - box.bottom, box.top - inner.bottom) > _APART * box.height
        outside = min(box.middle, page.height - box.middle) < _MARGIN * page.height
        recurs = all(id(line) in running for line in row)
        if any(cell.holds(box) for grid in page.grids for cell in grid) or _is_table_header(row, rows[depth + 1 :]):
            break
        numbers = [line for line in row if _PAGE_NUMBER.fullmatch(line.text)]
        stated = any(_STATED_PAGE.search(line.text) for line in row)
        # Further in, a lone number may be a value, unless it is this very page's.
        own_number = len(row) == 1 and not depth and numbers and str(page.number) in _NUMERAL.findall(row[0].text)
        if (numbers and recurs) or own_number or (outside and apart and (numbers or recurs or stated)):
            count = depth + 1
        elif outside and recurs and not depth and not has_stop(row[0].text):
            count = 1
        elif not (outside and recurs):
            break
    return rows[:count]


def _is_table_header(row: Row, inner: list[Row]) -> bool:
    """A table's header comes again on each page too, but its columns go on right below it."""
    if not inner or len(row[0].pieces) < 2:
        return False
    line, below = row[0], inner[0][0]
    close = abs(below.box.middle - line.box.middle) < 2.5 * line.box.height
    aligned = all(one.box.shares_column(other.box) for one, other in zip(line.pieces, below.pieces))
    return close and len(below.pieces) > 1 and (aligned or len(below.pieces) > 2) and not _STATED_PAGE.search(line.text)


def _pattern(line: Line) -> str:
    return " ".join(sorted(_NUMERAL.sub("0", line.text).split()))  # left and right pages mirror each other


def _offsets(line: Line) -> set[int]:
    words = line.text.split()
    ends = [word for word in words[:1] + words[-1:] if word.isdecimal() and len(word) <= 4]
    return {int(word) - line.page for word in ends}


def _recurring(lines: list[Line], alike: Callable[[Line, Line, bool], bool]) -> Iterator[Line]:
    """The lines that come again at the same height on a page nearby."""
    for position, line in enumerate(lines):
        for other in lines[position + 1 : position + 1 + 2 * _NEAR]:
            level = abs(line.box.middle - other.box.middle) <= _DRIFT
            if 0 < other.page - line.page <= _NEAR and alike(line, other, level):
                yield from (line, other)


def _same_wording(line: Line, other: Line, level: bool) -> bool:
    """Only the page's number may differ: "Total 40" and "Total 75" are not one line."""
    if _PAGE_NUMBER.fullmatch(line.text) and not line.text.isdecimal():
        return level
    one, two = ([int(digits) for digits in re.findall(r"\d{1,9}", each.text)] for each in (line, other))
    stepped = [number + other.page - line.page for number in set(one) - set(two)]
    return level and set(stepped) <= set(two) and (set(one) == set(two) or not has_stop(line.text))


def _any_wording(line: Line, other: Line, level: bool) -> bool:
    """A bare number may stand anywhere. With a section's name, it keeps its height and stands off from the words."""
    if line.text.isdecimal() and other.text.isdecimal():
        return True
    return level and all(len(each.pieces) > 1 or "|" in each.text or each.text.isdecimal() for each in (line, other))
