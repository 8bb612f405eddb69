"""A source of facts, whose kind is told from its content and its suffix."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from kvmemnet.errors import InputError
from kvmemnet.readers import babi, delimited, foreign, objects
from kvmemnet.readers.containers import container
from kvmemnet.readers.facts.databases import read_database
from kvmemnet.readers.facts.documents.html import is_html, read_html
from kvmemnet.readers.facts.documents.pdf.document import read_pdf
from kvmemnet.readers.facts.documents.plain import read_markdown, read_plain
from kvmemnet.readers.facts.documents.rst import read_rst
from kvmemnet.readers.facts.documents.word import read_docx
from kvmemnet.readers.facts.graphs import rdf
from kvmemnet.readers.facts.structured import read_records
from kvmemnet.readers.facts.tables.grids import read_grid
from kvmemnet.readers.facts.workbooks.sheets import read_workbook
from kvmemnet.readers.files import File, NoFacts, check_encoding, in_bulk, numbered, opened, unpacked
from kvmemnet.readers.folders import Test, files_under
from kvmemnet.records import Fact
from kvmemnet.system.outputs import is_own_page

FORMATS = "story", "triples", "table", "document"
_PLAIN = {".txt", ".text"}
_MARKDOWN = {".md", ".markdown"}
_RST = {".rst", ".rest"}
_HTML = {".html", ".htm", ".xhtml"}
_DELIMITED = {".csv", ".tsv", ".psv", ".tab"}
_JSON = {".json", ".jsonl", ".ndjson"}
_RDF = {".nt", ".ttl"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
_BINARY = {".pdf", ".docx", ".parquet", ".db", ".sqlite", ".sqlite3"}
_SUFFIXES = _PLAIN | _MARKDOWN | _RST | _HTML | _DELIMITED | _JSON | _RDF | _WORKBOOKS | _BINARY
_OPENING = 1 << 16  # characters that tell a story from a table
# Web applications export a bare table, or a page less its first tags, and call it .xls or .doc.
_HTML_FRAGMENT = re.compile(r"(?is)\s*+(?:<!--.*?-->\s*+)*+<(?:html|head|meta|style|body|table|div|p|h1)[\s>]")


@in_bulk()
def read_facts(source: str | Path, format: str | None = None, encoding: str | None = None) -> list[Fact]:
    return list(stream_facts(source, format, encoding))


def stream_facts(source: str | Path, format: str | None = None, encoding: str | None = None) -> Iterator[Fact]:
    """The facts of a file, a folder or standard input ("-"), in order. A broken line raises when it is reached."""
    if format not in (None, *FORMATS):
        raise InputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    check_encoding(encoding)
    if source != "-" and Path(source).is_dir():
        members = (member_facts(path, format, encoding) for path in folder_files(source))
        return _some(chain.from_iterable(members), source)
    return _some(_read_file(str(source), format, encoding), source)


def folder_files(folder: str | Path, also: Test | None = None) -> list[Path]:
    """The files that can be read, at any depth and in natural order. A notice lists the others."""

    def wanted(path: Path) -> bool:
        known = unpacked(path).suffix.lower() in _SUFFIXES
        return known and not re.match("LICEN[CS]E|COPYING", path.name) and path.stat().st_size > 0

    return files_under(Path(folder), wanted, also)


def member_facts(path: Path, format: str | None = None, encoding: str | None = None) -> Iterator[Fact]:
    """The facts of one of a folder's files. If it has none, a notice says so."""
    try:
        return stream_facts(path, format, encoding)
    except NoFacts as error:
        logging.getLogger("kvmemnet").warning("skipped %s", error)
        return iter(())


def _some(facts: Iterator[Fact], source: str | Path) -> Iterator[Fact]:
    if (first := next(facts, None)) is None:
        raise NoFacts("holds no facts", source)
    return chain([first], facts)


def _read_file(source: str, format: str | None, encoding: str | None) -> Iterator[Fact]:
    with opened(source, encoding) as file:
        facts = _read(file, format)
        if format == "story":
            facts = (Fact(fact.text, source, fact.line, sheet=fact.sheet) for fact in facts)
        yield from facts


def _read(file: File, format: str | None) -> Iterable[Fact]:
    title = "" if file.source == "-" else unpacked(file.source).stem
    match container(file):
        case "pdf":
            return read_pdf(file, title, format)
        case "docx":
            return read_docx(file, title, format)
        case "workbook":
            return read_workbook(file, title, format)
        case "sqlite":
            return read_database(file)
        case "parquet":
            objects.note_binary_columns(file)
            return read_records(lambda: objects.parquet_records(file), file.source, title, format)
    return _read_text(file, title, format)


def _read_text(file: File, title: str, format: str | None) -> Iterable[Fact]:
    source = file.source
    blocks = file.blocks()
    head = next(blocks)
    blocks = chain([head], blocks)
    syntax = _syntax(file, head, format)

    # These two may be of any size, so their text is never held whole.
    if syntax == "rdf":
        return rdf.read_rdf(blocks, source)
    if syntax == "delimited":
        mark = delimited.delimiter(head)
        return read_grid(delimited.read_rows(blocks, mark, source), source, title, format, piped=mark == "|")

    file.check_whole()
    text = "".join(blocks)
    match syntax:
        case "json":
            return read_records(lambda: objects.json_records(text, source), source, title, format)
        case "markdown":
            return read_markdown(text, source, title, format)
        case "rst":
            return read_rst(text, source, title, format)
        case "html":
            return read_html(text, source, title, format)
        case "numbered":
            return babi.read_numbered(text, source)
    return read_plain(text, source, title, format)


def _syntax(file: File, head: str, format: str | None) -> str:
    """How a text is written. The order matters: what is surer comes first."""
    suffix = file.suffix
    tabular = format in ("triples", "table")
    as_prose = format in ("story", "document")
    if is_own_page(head):  # whatever name it was saved under
        return "html"
    if not tabular and suffix in _MARKDOWN:
        return "markdown"
    if not tabular and suffix in _RST:
        return "rst"
    if format in (None, "triples") and (suffix in _RDF or rdf.is_rdf(head)):
        return "rdf"
    if is_html(head) or _HTML_FRAGMENT.match(head) or (suffix in _HTML and not tabular):
        return "html"
    if not as_prose and (problem := foreign.markup_problem(head, suffix)):
        raise NoFacts(problem, file.source)
    if suffix in _JSON or objects.is_json(head):
        return "json"
    if tabular or (format is None and suffix in _DELIMITED | _WORKBOOKS):
        return "delimited"
    lines = numbered(head[:_OPENING]) or [(1, "")]
    if format != "document" and babi.is_numbered_story(lines):
        return "numbered"
    return "delimited" if format is None and delimited.is_delimited(lines) else "prose"
