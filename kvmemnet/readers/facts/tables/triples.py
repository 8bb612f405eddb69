"""Triples, from rows of cells."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from kvmemnet.errors import InputError
from kvmemnet.readers.cells import are_figures, is_figure
from kvmemnet.readers.delimited import Row
from kvmemnet.records import Fact

_ROLES = [
    re.compile(r"subject|subj|head|source|from|entity ?1?|s|h"),
    re.compile(r"relation(ship)?|rel|predicate|property|attribute|edge|p|r"),
    re.compile(r"object|obj|tail|target|to|value|entity ?2|o|t"),
]
_RELATION_LIKE = re.compile(r"[a-z][_A-Z]|^/| (?:in|of|by|to|at|for|on|with)$")
_ID = re.compile(r"(^|[ _])id$")


def header_order(cells: list[str]) -> list[int] | None:
    """The columns of subject, relation and object, if the cells are a header that names just those."""
    names = {cell.lower().replace("_", " "): column for column, cell in enumerate(cells) if cell}
    order = [column for role in _ROLES for name, column in names.items() if role.fullmatch(name)]
    roles = all(any(map(role.fullmatch, names)) for role in _ROLES)
    return order if roles and len(names) == 3 else None


def are_triples(sample: list[Row], by_default: bool) -> bool:
    """Triples have three columns, a few repeated names in the middle, and a first row like the others."""
    rows = [_trimmed(cells) for _, cells in sample]
    if header_order(rows[0]):
        return True
    triples = [row for row in rows if len(row) == 3]
    if len(rows[0]) == len(rows[-1]) < 3 or 2 * len(triples) < len(rows):
        return False
    first, others = triples[0], [row for row in triples if row != triples[0]]
    relations = Counter(row[1].lower() for row in [first, *others])
    # A first row that is too wide is a header over sparse rows, unless it holds a relation and a stray delimiter.
    if len(rows[0]) > 3 and (len(rows[-1]) > 3 or not any(cell.lower() in relations for cell in rows[0][1:-1])):
        return False
    if not others:
        return by_default or not _is_bare_header(first)
    if not first[1] and not by_default and not _RELATION_LIKE.search(others[0][1]):  # labels over groups of columns
        return False
    if not is_figure(first[1]) and are_figures([row[1] for row in others]):
        return False
    few = len(triples) <= 20  # too few for a name to have to recur
    if not few and len(relations) > 0.9 * len(triples):
        return False
    if relations[first[1].lower()] > 1 or any(name in first[::2] for row in others for name in row[::2] if name):
        return True
    if all(_RELATION_LIKE.search(row[1]) for row in [first, others[0]]) and not _RELATION_LIKE.search(first[0]):
        return True
    shapes = [[_shape(cell) for cell in row] for row in [first, *others]]
    if any(shape[1] != shapes[0][1] or shape[1] == "digit" for shape in shapes):
        return False
    if len({_shape(cell) for cell in first if cell[:1].isalnum()}) > 1:  # a header's names are written alike
        return True
    alike = few and shapes[0][1] != "upper" and all(column[0] in column[1:] for column in zip(*shapes))
    return alike and by_default


def _is_bare_header(cells: list[str]) -> bool:
    """Whether a file's only row is the header of an empty table."""
    shapes = set(map(_shape, cells))
    return shapes == {"upper"} or shapes == {"lower"} and any(map(_ID.search, cells))


def _shape(cell: str) -> str:
    return "digit" if cell[:1].isdigit() else "upper" if cell[:1].isupper() else "lower"


def _trimmed(cells: list[str]) -> list[str]:
    filled = [column for column, cell in enumerate(cells) if cell]
    return cells[filled[0] : filled[-1] + 1]


def read_triples(sample: list[Row], rest: Iterable[Row], source: str) -> Iterator[Fact]:
    header = _trimmed(sample[0][1])
    order = header_order(header) if len(header) == 3 else None
    s, r, o = order or range(3)
    for line, cells in chain(sample, rest):
        if (len(cells) != 3 or "" in cells) and (len(cells := _trimmed(cells)) != 3 or "" in cells):
            hint = "; quote a value that holds the delimiter" if len(cells) > 3 else ", none of them empty"
            raise InputError(f"expected subject, relation and object{hint}, or use --format table", source, line)
        if not order or cells != header:
            yield triple_fact((cells[s], cells[r], cells[o]), source, line)


def triple_fact(triple: tuple[str, str, str], source: str, line: int) -> Fact:
    fact = " | ".join(triple), source, line, triple, None, None, 0, None
    return tuple.__new__(Fact, fact)  # twice as fast as calling Fact
