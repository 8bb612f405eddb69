"""Documents in JSON, Markdown and plain text."""

import heapq
from collections.abc import Iterator
from operator import attrgetter

from kvmemnet.errors import InputError
from kvmemnet.readers.facts.documents.markdown import markdown_blocks
from kvmemnet.readers.facts.documents.outline import read_blocks
from kvmemnet.readers.facts.documents.text_tables import take_tables
from kvmemnet.readers.files import listed, notice
from kvmemnet.readers.objects import Record, Records, lowered
from kvmemnet.readers.splitting import located, sentences
from kvmemnet.records import Fact

_BODIES = "text", "context", "content", "contents", "body", "page_content"
_LABELS = {"title", "id", "_id", "url", "source", "meta", "metadata"}


def are_documents(sample: list[Record]) -> bool:
    """Whether a field of text is the substance of the records: it is long, or they hold little else."""
    records = [lowered(record) for record in sample] or [{}]
    bodies = [body for record in records if isinstance(body := _body(record), str)]
    others = {name for record in records for name in record}.difference(_BODIES, _LABELS)
    written = "title" in records[0] and 2 * sum(body.rstrip().endswith(".") for body in bodies) > len(bodies)
    bare = len(others) <= (2 if written else 0)
    return 2 * len(bodies) >= len(records) and (bare or sum(map(len, bodies)) >= 200 * len(bodies))


def read_documents(records: Records, source: str, title: str) -> Iterator[Fact]:
    unread: dict[str, None] = {}
    previous, last = None, -1
    for line, record in records:
        record = lowered(record)
        body, heading = _body(record), record.get("title") or title
        if not isinstance(heading, str) or not isinstance(body, str | None) or record.keys().isdisjoint(_BODIES):
            raise InputError('expected a document, such as {"title": "Alien", "text": "It is a film."}', source, line)
        unread |= {name: None for name in record if name not in _BODIES and name not in _LABELS}
        if body and (heading, body) != previous:  # rows of questions repeat their paragraph
            previous, last = (heading, body), line if line > last else last + 2
            yield from (Fact(sentence, source, last, None, heading.strip()) for sentence in sentences(body))
    if unread:
        notice(source, f"read as documents, without the fields {listed(unread)}; --format table keeps them")


def _body(record: Record) -> object:
    return next((record[name] for name in _BODIES if name in record), None)


def squad_paragraphs(record: Record) -> list[tuple[str, Record]] | None:
    """Each paragraph with its article's title, if the record is a whole file in SQuAD's nested JSON."""
    try:
        paragraphs = [(article, paragraph) for article in record["data"] for paragraph in article["paragraphs"]]
    except (KeyError, TypeError):
        return None
    return [(str(article.get("title") or "").replace("_", " "), paragraph) for article, paragraph in paragraphs]


def read_squad(paragraphs: list[tuple[str, Record]], source: str, title: str) -> Iterator[Fact]:
    """Paragraphs get the lines 1, 3, 5, as in a text with a blank line after each."""
    for position, (_, paragraph) in enumerate(paragraphs, 1):
        if not isinstance(paragraph, dict) or not isinstance(paragraph.get("context"), str):
            raise InputError(f'expected SQuAD\'s layout, but paragraph {position} has no text as its "context"', source)
    distinct = dict.fromkeys((heading or title, paragraph["context"]) for heading, paragraph in paragraphs)
    for position, (heading, body) in enumerate(distinct):
        yield from (Fact(sentence, source, 2 * position + 1, None, heading) for sentence in sentences(body))


def read_plain(text: str, source: str, title: str, format: str | None = None) -> Iterator[Fact]:
    """Its sentences are a story, with no title, unless it is read as a document."""
    text, tables = take_tables(text)
    heading = title if format == "document" else None
    told = (Fact(sentence, source, line, None, heading) for line, sentence in located(text))
    if not tables:
        return told
    return iter(heapq.merge(told, read_blocks(tables, source, title, format), key=attrgetter("line")))


def read_markdown(text: str, source: str, title: str, format: str | None = None) -> Iterator[Fact]:
    return read_blocks(markdown_blocks(text, source), source, title, format)
