"""Records from JSON or Parquet to facts:, a graph, triples or tables."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, islice

from kvmemnet.errors import InputError
from kvmemnet.readers import delimited
from kvmemnet.readers.facts.documents import plain
from kvmemnet.readers.facts.graphs import json_graphs
from kvmemnet.readers.facts.tables import triples
from kvmemnet.readers.facts.tables.nested import as_rows, inner_tables
from kvmemnet.readers.facts.tables.rows import read_table
from kvmemnet.readers.files import NoFacts, listed, notice
from kvmemnet.readers.objects import Record, Records
from kvmemnet.records import Fact
from kvmemnet.system.outputs import is_own_answer

_SAMPLE = 100  # records that tell documents from rows

_SHAPE_FIELDS = "type", "kind"
_MAX_SHAPES = 20  # the file is read again for each
Read = Callable[[], Records]  # records are read several times, and not held


def read_records(read: Read, source: str, title: str, format: str | None) -> Iterable[Fact]:
    first = [record for _, record in islice(read(), 2)]
    if first and is_own_answer(first[0]):
        raise NoFacts("holds kvmemnet's own answers, which are not taken for facts", source)
    if len(first) != 1:
        return _read_rows(read, source, title, format)
    if paragraphs := plain.squad_paragraphs(first[0]):
        return plain.read_squad(paragraphs, source, title)
    if format != "table" and (graph := json_graphs.node_link(first[0])):
        if unread := [name for name, value in graph.others.items() if value and value is not True]:
            notice(source, f"read as a graph, without the fields {listed(unread)}; --format table keeps them")
        return json_graphs.read_graph(_by_position(graph.records), graph.layout, source)
    if tables := inner_tables(first[0], title):
        return chain.from_iterable(
            _read_rows(_by_position(rows), source, name, format) for name, rows in tables.items()
        )
    return _read_rows(read, source, title, format)


def _by_position(records: list[Record]) -> Read:
    return lambda: enumerate(records, 1)


def _read_rows(read: Read, source: str, title: str, format: str | None) -> Iterable[Fact]:
    sample = [record for _, record in islice(read(), _SAMPLE)]
    if format in ("story", "document") or (format is None and plain.are_documents(sample)):
        return plain.read_documents(read(), source, title)
    header, rows = as_rows(read, source)
    if format != "table":
        if triples.header_order(header):
            return triples.read_triples([(0, header)], rows, source)
        if layout := json_graphs.edge_layout(read, header):
            return json_graphs.read_graph(read, layout, source)
    if format == "triples":
        raise InputError('expected the fields "subject", "relation" and "object"', source)
    field = next((name for name in _SHAPE_FIELDS if name in header), None)
    if field and (shapes := _unrelated_shapes(read(), field)):
        tables = (_read_rows(partial(_of_shape, read, field, shape), source, shape, "table") for shape in shapes)
        return chain.from_iterable(tables)
    return read_table(header, list(islice(rows, delimited.SAMPLE)), rows, source, title) if header else ()


def _unrelated_shapes(records: Records, field: str) -> list[str]:
    """The values of the field, if they divide the records into kinds that share no other field but an id."""
    owners: dict[str, str] = {}
    for _, record in records:
        shape, names = record.get(field), record.keys() - {field, "id"}
        if not isinstance(shape, str) or not names:
            return []
        if any(owners.setdefault(name, shape) != shape for name in names):
            return []
    shapes = list(dict.fromkeys(owners.values()))
    return shapes if 1 < len(shapes) <= _MAX_SHAPES else []


def _of_shape(read: Read, field: str, shape: str) -> Records:
    return ((line, record) for line, record in read() if record[field] == shape)
