"""Delimited text to rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise

from kvmemnet.errors import InputError
from kvmemnet.readers.cells import extent, filled, is_lone, is_word
from kvmemnet.readers.files import Lines, notice

SAMPLE = 1000  # rows that decide how a file is read
Row = tuple[int, list[str]]  # a line's number and its cells, of which at least one is filled
_MAX_TITLE = 20  # rows
_UNSPACED = re.compile(r"[,;](?! |$|(?<=\d,)\d{3}\b)")
_DECLARED = re.compile(r'\A"?sep=(.)"?$', re.MULTILINE)  # Excel's way to name the delimiter


def is_delimited(lines: Lines) -> bool:
    """Whether most lines have bars or tabs inside, or commas or semicolons as CSV has them and prose does not."""
    sample = [content.strip() for _, content in lines[:SAMPLE]]
    least = 1 if len(sample) > 2 else 2
    marked = sum(
        "|" in content or "\t" in content or (len(_UNSPACED.findall(content)) >= least and not content.endswith("."))
        for content in sample
    )
    return 2 * marked > len(sample) or (2 * marked == len(sample) and sample[-1].count("|") == 2)


def delimiter(head: str, candidates: str = "|\t;,") -> str:
    """The candidate that divides the first lines most evenly, and the first such."""

    def evenness(mark: str) -> tuple[int, int]:
        lines = islice(io.StringIO(head[: 1 << 16]), SAMPLE)
        rows = csv.reader(lines, delimiter=mark, skipinitialspace=True)
        widths = Counter(len(row) for row in rows if len(row) > 1 and any(row))
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        return widths.total() + count, min(width, 3)

    if declared := _DECLARED.match(head):
        candidates = declared[1] if declared[1] in candidates else candidates
    best = max(candidates, key=evenness)
    # In a single column, only a few cells hold the mark.
    return best if 2 * evenness(best)[0] > len(head[: 1 << 16].strip().split("\n")[:SAMPLE]) else candidates[-1]


def read_rows(blocks: Iterable[str], mark: str, source: str) -> Iterator[Row]:
    blocks = iter(blocks)
    head = _DECLARED.sub("", next(blocks))
    blocks = chain([head], blocks)
    if quoted := mark in ",;" or is_quoted(head, mark):
        padding = re.compile(rf'"(?<!"") ++(?=[{mark}\n]|\Z)')
        blocks = (padding.sub('"', block) for block in blocks)
    lines = chain.from_iterable(map(io.StringIO, blocks))
    reader = csv.reader(lines, delimiter=mark, quotechar='"' if quoted else None, skipinitialspace=True, strict=True)
    line, strip = 1, str.strip
    try:
        for row in reader:
            cells = [*map(strip, row)]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        problem = f"a cell may have {csv.field_size_limit():,} characters at most" if "limit" in str(error) else error
        raise InputError(f"cannot be read: {problem}; check that quotes come in pairs", source, line) from None


def is_quoted(head: str, mark: str) -> bool:
    """Outside CSV a quote may belong to the name, as in "Crocodile" Dundee."""
    openings = list(re.finditer(rf'(?m)(?:^|[{mark}]) *+"((?:[^"]|"")*+" *+(?=[{mark}]|$))?', head))
    return bool(openings) and all(opening[1] for opening in openings[:SAMPLE])


def below_title(rows: Iterable[Row], source: str) -> tuple[list[Row], Iterator[Row]]:
    """The first rows and the remaining ones, less any title or notes at the top."""
    rows = iter(rows)
    sample = list(islice(rows, SAMPLE))
    start = title_height(sample)
    notice_title(sample, start, source)
    return sample[start:], rows


def title_height(sample: list[Row]) -> int:
    """How many of the first rows are too narrow or too sparse to belong to the others."""
    extents = Counter(extent(cells) for _, cells in sample)
    width = max(extents, key=lambda width: (extents[width] * min(width, 3), width), default=0)
    top = sample[: _MAX_TITLE + 1]
    start = 0
    while start < len(top) - 1 and _is_title_row(top[start:], width):
        start += 1
    return start


def _is_title_row(rows: list[Row], width: int) -> bool:
    """Whether the first of these rows is no part of a table of this width."""
    (line, cells), (following, below) = rows[:2]
    count = 1 if is_lone(cells) else len(filled(cells))
    is_sparse = 2 * count <= width
    if extent(cells) >= width and (count > 1 or width < 3):  # such as a title on the left and a date on the right
        return is_sparse and width > 3 and bool(cells[0]) and sum(map(is_word, below)) == width
    is_marked = cells[0].startswith("# ") or cells[0].endswith(":")
    return is_sparse or is_marked or following > line + 1 or _are_settings(rows)


def _are_settings(rows: list[Row]) -> bool:
    """Whether the rows hold a name and a value at most, down to a blank row."""
    for (line, cells), (following, below) in pairwise(rows):
        if extent(cells) > 2:
            break
        if following > line + 1:
            return extent(below) > 2 or is_lone(below)
    return False


def notice_title(rows: list[Row], height: int, source: str) -> None:
    if height:
        notice(source, f"took what is above line {rows[height][0]} for a title")
