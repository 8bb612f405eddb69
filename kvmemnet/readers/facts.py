"""A source of facts, whose kind is told from its suffix and content."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from kvmemnet.errors import InputError
from kvmemnet.readers import delimited, documents, objects, rdf, triples
from kvmemnet.readers.babi import is_babi, read_babi
from kvmemnet.readers.files import File, NoFacts, in_bulk, numbered, opened, unpacked
from kvmemnet.readers.folders import files_under
from kvmemnet.readers.grids import read_grid
from kvmemnet.readers.html import is_html, read_html
from kvmemnet.readers.pdf import read_pdf
from kvmemnet.readers.prose import located, sentences
from kvmemnet.readers.sheets import read_workbook
from kvmemnet.readers.tables import read_table
from kvmemnet.records import Fact

FORMATS = "story", "triples", "table", "document"
_MARKDOWN = {".md", ".markdown"}
_HTML = {".html", ".htm", ".xhtml"}
_DELIMITED = {".csv", ".tsv", ".psv", ".tab"}
_JSON = {".json", ".jsonl", ".ndjson"}
_SUFFIXES = _MARKDOWN | _HTML | _DELIMITED | _JSON | set(".txt .text .rst .nt .xlsx .xlsm .parquet .pdf".split())


@in_bulk()
def read_facts(source: str | Path, format: str | None = None, encoding: str | None = None) -> list[Fact]:
    return list(stream_facts(source, format, encoding))


def stream_facts(source: str | Path, format: str | None = None, encoding: str | None = None) -> Iterator[Fact]:
    """The facts of a file, a folder or standard input ("-"), in order. A broken line raises when it is reached."""
    if format not in (None, *FORMATS):
        raise InputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    if source != "-" and Path(source).is_dir():
        members = (member_facts(path, format, encoding) for path in folder_files(source))
        return _some(chain.from_iterable(members), source)
    return _some(_read_file(str(source), format, encoding), source)


def folder_files(folder: str | Path) -> list[Path]:
    """The files that can be read, at any depth and in natural order. A notice lists the others."""

    def wanted(path: Path) -> bool:
        known = unpacked(path).suffix.lower() in _SUFFIXES
        return known and not re.match("LICEN[CS]E|COPYING", path.name) and path.stat().st_size > 0

    return files_under(Path(folder), wanted)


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
            facts = (Fact(fact.text, source, fact.line) for fact in facts)
        yield from facts


def _read(file: File, format: str | None) -> Iterable[Fact]:
    source, suffix = file.source, unpacked(file.source).suffix.lower()
    title = "" if source == "-" else unpacked(source).stem
    if file.starts_with(b"%PDF-") or suffix == ".pdf":
        return read_pdf(file, title)
    if file.starts_with(b"PK\3\4") and suffix not in (".docx", ".pptx", ".odt", ".ods", ".zip"):
        return read_workbook(file, title, format)
    if file.starts_with(b"PAR1\x15") or suffix == ".parquet":
        return _read_records(lambda: objects.parquet_records(file), source, title, format)
    blocks: Iterator[str] = file.blocks()
    head = next(blocks)
    blocks = chain([head], blocks)

    def text() -> str:
        file.check_whole()
        return "".join(blocks)

    if suffix in _JSON or objects.is_json(head):
        whole = text()
        return _read_records(lambda: objects.json_records(whole, source), source, title, format)
    tabular = format in ("triples", "table") or (format is None and suffix in _DELIMITED)
    if not tabular and suffix in _MARKDOWN:
        return documents.read_markdown(text(), source, title)
    if not tabular and (suffix in _HTML or is_html(head)):
        return read_html(text(), source, title)
    if format == "document":
        return (Fact(sentence, source, line, None, title) for line, sentence in located(text()))
    lines = numbered(head[: 1 << 16]) or [(1, "")]
    if not tabular and is_babi(lines) and "|" not in lines[0][1] and (len(lines) > 1 or "\t" not in head):
        statements = read_babi(numbered(text()), source)[0]
        return (fact._replace(text=sentence) for fact in statements for sentence in sentences(fact.text))
    if format in (None, "triples") and (suffix == ".nt" or rdf.is_n_triples(head)):
        return rdf.read_n_triples(blocks, source)
    if tabular or (format is None and delimited.is_delimited(lines)):
        mark = delimited.delimiter(head)
        return read_grid(delimited.read_rows(blocks, mark, source), source, title, format, piped=mark == "|")
    return (Fact(sentence, source, line) for line, sentence in located(text()))


def _read_records(
    read: Callable[[], objects.Records], source: str, title: str, format: str | None, outer: bool = True
) -> Iterable[Fact]:
    records = [record for _, record in islice(read(), 100)]
    if outer and len(records) == 1:
        if paragraphs := documents.squad_paragraphs(records[0]):
            return documents.read_squad(paragraphs, source, title)
        if tables := objects.inner_tables(records[0], title):
            return chain.from_iterable(_read_listed(rows, source, name, format) for name, rows in tables.items())
    if format in ("story", "document") or (format is None and documents.are_documents(records)):
        return documents.read_documents(read(), source, title)
    header, rows = objects.as_rows(read, source)
    if format != "table" and triples.header_order(header):
        return triples.read_triples([(0, header)], rows, source)
    if format == "triples":
        raise InputError('expected the fields "subject", "relation" and "object"', source)
    return read_table(header, list(islice(rows, delimited.SAMPLE)), rows, source, title) if header else ()


def _read_listed(records: list[objects.Record], source: str, title: str, format: str | None) -> Iterable[Fact]:
    return _read_records(lambda: enumerate(records, 1), source, title, format, outer=False)
