"""A source of facts, whose kind is told from its suffix and content."""

import logging
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import get_args

from kvmemnet.errors import InputError
from kvmemnet.readers import documents, triples
from kvmemnet.readers.babi import is_babi, read_babi
from kvmemnet.readers.files import Lines, files_under, in_bulk, is_json, numbered, read_text, unpacked
from kvmemnet.readers.prose import located, sentences
from kvmemnet.records import Fact, Kind

FORMATS: tuple[str, ...] = get_args(Kind)
_MARKDOWN = {".md", ".markdown"}
_DELIMITED = {".csv", ".tsv", ".psv"}
_JSON = {".jsonl", ".ndjson"}
_SUFFIXES = {".txt", ".nt"} | _MARKDOWN | _DELIMITED | _JSON


@in_bulk()
def read_facts(source: str | Path, format: str | None = None) -> list[Fact]:
    return list(stream_facts(source, format))


def stream_facts(source: str | Path, format: str | None = None) -> Iterator[Fact]:
    """The facts of a file, a folder or standard input ("-"), in order."""
    if format not in (None, *FORMATS):
        raise InputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    paths = folder_files(source) if source != "-" and Path(source).is_dir() else [source]
    facts = chain.from_iterable(_read_file(str(path), format) for path in paths)
    if (first := next(facts, None)) is None:
        raise InputError("holds no facts", source)
    return chain([first], facts)


def folder_files(folder: str | Path) -> list[Path]:
    """The files that can be read, at any depth and in natural order. A notice lists the others."""
    files, skipped = [], []
    for path in files_under(Path(folder)):
        wanted = unpacked(path).suffix.lower() in _SUFFIXES and not re.match("LICEN[CS]E|COPYING", path.name)
        if wanted and path.is_file() and path.stat().st_size:
            files.append(path)
        else:
            skipped.append(str(path.relative_to(folder)))
    if skipped:
        logging.getLogger("kvmemnet").warning("%s: skipped %s", folder, ", ".join(skipped))
    return files


def _read_file(source: str, format: str | None) -> list[Fact]:
    text = read_text(source)
    suffix, title = unpacked(source).suffix.lower(), "" if source == "-" else unpacked(source).stem
    lines = numbered(text)
    if format != "triples" and (suffix in _MARKDOWN or suffix in _JSON or is_json(text)):
        read = documents.read_markdown if suffix in _MARKDOWN else documents.read_json_documents
        facts = read(text, source, title)
        return [fact._replace(title=None) for fact in facts] if format == "story" else facts
    if format == "document":
        return [Fact(sentence, source, line, None, title) for line, sentence in located(text)]
    declared = format == "triples" or (format is None and suffix in _DELIMITED)
    if not declared and is_babi(lines) and "|" not in lines[0][1] and (len(lines) > 1 or "\t" not in text):
        statements = read_babi(lines, source)[0]
        return [fact._replace(text=sentence) for fact in statements for sentence in sentences(fact.text)]
    if format != "story":
        if suffix == ".nt" or triples.is_n_triples(lines):
            return triples.read_n_triples(lines, source)
        if mark := triples.delimiter(lines, "|\t;," if declared or _unspaced(lines) else "|\t"):
            return triples.read_delimited(text, mark, source, forced=format == "triples")
        if declared:
            raise InputError(
                "expected triples with |, a tab, a comma or a semicolon between fields", source, lines[0][0]
            )
    return [Fact(sentence, source, line) for line, sentence in located(text)]


def _unspaced(lines: Lines) -> bool:
    """Whether the first line has commas or semicolons as CSV has them, and not as prose does."""
    return len(re.findall(r"[,;](?! |\d{3}\b)", lines[0][1])) >= 2 and not lines[0][1].rstrip().endswith(".")
