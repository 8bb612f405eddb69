"""What cells and rows look like, which is all that shows how a grid is laid out."""

import re
from collections.abc import Iterable

_FIGURE = re.compile(
    r"""(?: [A-Z]{1,2}\$ | [A-Z]{3}[ ](?!.*%) | [Kk]r\.?[ ]? )?  # a currency in letters, but not VAT 20%
        \W*+ \d [\W\d]*+ (?: T [\W\d]++ )?                  # a number, a date or a time
        (?! st | nd | rd | th ) [^\W\d]{0,3} \.?            # a unit""",
    re.VERBOSE,
)
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[-/–]\d\d(?:\d\d)?){0,2}|\d\d?[./]\d\d?[./]\d{4}")
_MISSING = re.compile(r"\W*|n\.?/?[ad]\.?|nan|null|none|nil|unknown|missing|pending|tb[acd]|k\.a\.", re.IGNORECASE)
_MAX_MISSING = 7  # characters
_NOTE_MARK = re.compile(r"[*†‡§※¹²³⁴⁵⁶⁷⁸⁹]|# |\(?(?:\d\d?|[a-z])\)(?: |$)|\[\w{1,2}\]")
_NOTE_WORD = re.compile(
    r"(?:(?:data )?sources?|(?:foot)?notes?|n\.?b\.?|quellen?|anmerkung(?:en)?|hinweis|fuentes?|font[ei]s?|notas?|bron"
    r"|källa|kilde|lähde|źródło|uwag[ai]|zdroj"
    r"|источник|примечание|出典|出所|資料|注|備考|备注|(?:资料|数据)?来源) ?\d? ?[:：]",
    re.IGNORECASE,
)


class _Joined(str):
    __slots__ = ()


JOINED = _Joined()  # an empty cell that is merged with the one on its left; `is` tells it from other empty ones


def at(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def filled(cells: list[str]) -> list[int]:
    return [column for column, cell in enumerate(cells) if cell]


def extent(cells: list[str]) -> int:
    """The width of a row, less the empty cells at its end."""
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return end


def is_lone(cells: list[str]) -> bool:
    """Whether a row holds just one text, as a title or a note does. It may be repeated across the row."""
    return sum(map(bool, cells)) == 1 or len(cells) > 2 and len(set(cells)) == 1 and not is_figure(cells[0])


def first_text(cells: list[str]) -> str:
    return next(filter(None, cells))


def is_figure(cell: str) -> bool:
    """A number, an amount, a date or a time."""
    return bool(_FIGURE.fullmatch(cell))


def is_period(cell: str) -> bool:
    """A year or a date: the figures that may head a column."""
    return bool(_PERIOD.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Empty, or what people type for a value that they do not have."""
    return not cell or len(cell) <= _MAX_MISSING and bool(_MISSING.fullmatch(cell))


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_figure(cell)


def is_note(cell: str) -> bool:
    """Whether it opens as a footnote does."""
    return bool(_NOTE_MARK.match(cell) or _NOTE_WORD.match(cell))


def column_values(rows: Iterable[list[str]], column: int) -> list[str]:
    return [cells[column] for cells in rows if column < len(cells) and not is_missing(cells[column])]


def are_figures(values: list[str]) -> bool:
    """Whether most are."""
    return 2 * sum(map(is_figure, values)) > len(values)
