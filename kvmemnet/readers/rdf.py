"""RDF graphs."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from urllib.parse import unquote

from kvmemnet.errors import InputError
from kvmemnet.readers.files import clean
from kvmemnet.records import Fact

_NODE = r"<[^<>\s]*+>|_:\S+"
_N_TRIPLE = re.compile(
    rf'\s*+({_NODE})\s*+({_NODE})\s*+({_NODE}|"(?:[^"\\]|\\.)*+")(?:@[\w-]+|\^\^<[^<>]*>)?\s*+\.\s*+(?:#.*)?'
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|U(00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|(.))")


def is_n_triples(head: str) -> bool:
    first = re.search(r"(?m)^[^\S\n]*+[^#\s].*", head)
    return bool(first and _N_TRIPLE.fullmatch(first[0]))


def read_n_triples(blocks: Iterable[str], source: str) -> Iterator[Fact]:
    new, match, term = tuple.__new__, _N_TRIPLE.fullmatch, lru_cache(1 << 12)(_term)
    for line, content in enumerate(chain.from_iterable(block.removesuffix("\n").split("\n") for block in blocks), 1):
        if found := match(content):
            triple = term(found[1]), term(found[2]), _term(found[3])
            if triple[2]:
                yield new(Fact, (" | ".join(triple), source, line, triple, None, None, 0, None))
        elif content.strip() and not content.lstrip().startswith("#"):
            raise InputError('expected <subject> <relation> <object> or "text", and a full stop', source, line)


def _term(term: str) -> str:
    if term[0] == "_":
        return term
    text = term[1:-1]
    if "\\" in text:
        text = clean(_ESCAPE.sub(_character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    if term[0] == '"':
        return text.strip()
    name = text.rstrip("/#").rpartition("/")[2].rpartition("#")[2] or term
    return clean(unquote(name)) if "%" in name else name


def _character(escape: re.Match[str]) -> str:
    if letter := escape[3]:
        return dict(zip("tbnrf", "\t\b\n\r\f")).get(letter, letter)
    return chr(int(escape[1] or escape[2], 16))
