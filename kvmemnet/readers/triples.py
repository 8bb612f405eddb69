"""Triples, from delimited text and from N-Triples."""

import csv
import re
from collections import Counter
from typing import Literal
from urllib.parse import unquote

from kvmemnet.errors import InputError
from kvmemnet.readers.files import Lines
from kvmemnet.records import Fact

_SAMPLE = 1000  # rows that decide the delimiter, and whether this is a table
_HEADER = re.compile(
    r"(subject|subj|head|source|from|entity ?1?|s|h)\|(relation(ship)?|rel|predicate|property|attribute|edge|p|r)"
    r"\|(object|obj|tail|target|to|value|entity ?2|o|t)"
)
_NODE = r"<[^<>\s]*>|_:\S+"
_N_TRIPLE = re.compile(
    rf'\s*({_NODE})\s*({_NODE})\s*({_NODE}|"(?:[^"\\]|\\.)*+")(?:@[\w-]+|\^\^<[^<>]*>)?\s*\.\s*(?:#.*)?'
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|U(00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|(.))")
TABLE = "looks like a table, and only triples (subject, relation, object) are read"


def delimiter(lines: Lines, candidates: str) -> str | None:
    """The first candidate that most lines hold twice, or failing that, once."""
    sample = [content.strip() for _, content in lines[:_SAMPLE]]
    for least in (2, 1):
        for mark in candidates:
            if 2 * sum(content.count(mark) >= least for content in sample) >= len(sample) + (least == 1):
                return mark
    return None


def read_delimited(text: str, mark: str, source: str, forced: bool) -> list[Fact]:
    rows = _rows(text, mark, source)
    if rows and _HEADER.fullmatch("|".join(rows[0][1]).lower().replace("_", " ")):
        del rows[0]
    elif rows and not forced and _is_table([cells for _, cells in rows[:_SAMPLE]]):
        raise InputError(f"{TABLE}; if these are triples, use --format triples", source)
    for line, cells in rows:
        if len(cells) != 3 or not all(cells):
            hint = f"; quote a value that holds {mark!r}" if len(cells) > 3 and mark in ",;" else ""
            message = f"expected subject, relation and object with {mark!r} between them{hint}"
            raise InputError(message, source, line)
    return [_fact(cells, source, line) for line, cells in rows]


def _rows(text: str, mark: str, source: str) -> list[tuple[int, list[str]]]:
    # Outside CSV a quote belongs to the name, as in "Crocodile" Dundee, unless every field has them.
    quoted = mark in ",;" or re.match(rf'"[^"\n]*"(?:[{mark}]"[^"\n]*"){{2}}', text)
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    lines = (f"{content.rstrip(' ')}\n" for content in text.split("\n"))
    reader = csv.reader(lines, delimiter=mark, quoting=quoting, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not (line == 1 and cells == ["sep="]):
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"cannot be read: {error}", source, line) from None
    return rows


def _is_table(rows: list[list[str]]) -> bool:
    """Triples have three columns, a few repeated names in the middle, and a first row like the others."""
    triples = [row for row in rows if len(row) == 3]
    if 2 * len(triples) < len(rows) or (len(rows[0]) > 3 and len(rows[-1]) > 3):
        return True
    first, *others = triples
    relations = Counter(row[1].lower() for row in triples)
    few = len(triples) <= 20  # too few for a name to have to recur
    if not few and len(relations) > 0.9 * len(triples):
        return True
    if relations[first[1].lower()] > 1 or any(name in (first[0], first[2]) for row in others for name in row[::2]):
        return False
    shapes = [[_shape(cell) for cell in row] for row in triples]
    if any(shape[1] != shapes[0][1] or shape[1] == "digit" for shape in shapes):
        return True
    if len(set(shapes[0])) > 1 or not others:  # a header's names are written alike
        return False
    return not few or shapes[0][1] == "upper" or any(column[0] not in column[1:] for column in zip(*shapes))


def _shape(cell: str) -> str:
    return "digit" if cell[:1].isdigit() else "upper" if cell[:1].isupper() else "lower"


def is_n_triples(lines: Lines) -> bool:
    first = next((content for _, content in lines if not content.lstrip().startswith("#")), "")
    return bool(_N_TRIPLE.fullmatch(first))


def read_n_triples(lines: Lines, source: str) -> list[Fact]:
    facts = []
    for line, content in lines:
        if found := _N_TRIPLE.fullmatch(content):
            facts.append(_fact([_term(term) for term in found.groups()], source, line))
        elif not content.lstrip().startswith("#"):
            raise InputError('expected <subject> <relation> <object> or "text", and a full stop', source, line)
    return facts


def _term(term: str) -> str:
    if term.startswith("_:"):
        return term
    text = _ESCAPE.sub(_character, term[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text if term.startswith('"') else unquote(re.split("[/#]", text.rstrip("/#"))[-1])


def _character(escape: re.Match[str]) -> str:
    if letter := escape[3]:
        return dict(zip("tbnrf", "\t\b\n\r\f")).get(letter, letter)
    return chr(int(escape[1] or escape[2], 16))


def _fact(cells: list[str], source: str, line: int) -> Fact:
    return Fact(" | ".join(cells), source, line, (cells[0], cells[1], cells[2]))
