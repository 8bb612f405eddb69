"""Records that make a graph: nodes, and edges that refer to them."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from kvmemnet.readers.facts.graphs.namesakes import told_apart
from kvmemnet.readers.facts.tables.nested import fields
from kvmemnet.readers.facts.tables.triples import triple_fact
from kvmemnet.readers.objects import Record, Records, shown
from kvmemnet.records import Fact

# Fields are compared in lower case and without underscores. In each list, the first that a record has is taken.
_LAYOUTS = [
    ("from", "to"),
    ("source", "target"),
    ("start", "end"),
    ("src", "dst"),
    ("head", "tail"),
    ("subject", "object"),
    ("fromid", "toid"),
    ("sourceid", "targetid"),
]
_SURE_RELATIONS = "relationtype", "relation", "relationshiptype", "relationship", "predicate", "rel", "edgetype"
_RELATIONS = *_SURE_RELATIONS, "label", "name", "type", "kind", "interaction"
_IDS = "id", "key"
_NAMES = "name", "title", "label"
_WRAPPERS = "data", "properties", "attributes", "metadata"  # of a node's or an edge's own fields
_NODE_LISTS, _EDGE_LISTS = ("nodes", "entities", "vertices"), ("edges", "links", "relations", "relationships")
_SHAPES = {"node", "entity", "vertex", "edge", "link", "relation", "relationship"}  # a type that only tells the shape
_UNNAMED_RELATION = "linked to"
Layout = tuple[str, str]  # the fields that hold the two ends of an edge


class NodeLink(NamedTuple):
    """A graph saved as one object."""

    records: list[Record]  # the nodes, and then the edges
    layout: Layout
    others: Record  # the object's other fields


class _Nodes(NamedTuple):
    names: dict[int, str]  # by the position of the record
    references: dict[str, int]  # the position that each id or name stands for
    linked: set[str]  # the names of those that have an edge

    def called(self, reference: str) -> str:
        return self.names[self.references[reference]] if reference in self.references else reference


def node_link(record: Record) -> NodeLink | None:
    for wrapper in "graph", "elements":  # as JSON Graph Format and Cytoscape have it
        if isinstance(inner := record.get(wrapper), dict) and _field(inner, _NODE_LISTS):
            record = {name: value for name, value in record.items() if name != wrapper} | inner
    node_list, edge_list = _field(record, _NODE_LISTS), _field(record, _EDGE_LISTS)
    if not (node_list and edge_list):
        return None
    nodes, edges = record[node_list], record[edge_list]
    if isinstance(nodes, dict) and _are_records(list(nodes.values())):
        nodes = [{"id": key} | node for key, node in nodes.items()]
    if not (_are_records(nodes) and _are_records(edges)):
        return None
    others = {name: value for name, value in record.items() if name not in (node_list, edge_list)}
    for layout in _LAYOUTS:
        if all(_ends(_unwrapped(edge), layout) for edge in edges):
            return NodeLink(nodes + edges, layout, others)
    return None


def edge_layout(read: Callable[[], Records], columns: Collection[str]) -> Layout | None:
    """How the records' edges name their ends, if they make a graph. `columns` are those of their table."""
    names = {_plain(word) for column in columns for word in column.split()}
    return next((layout for layout in _LAYOUTS if names.issuperset(layout) and _is_graph(read(), layout)), None)


def _is_graph(records: Records, layout: Layout) -> bool:
    """Whether the edges refer to the other records, or state their relation if they are alone.

    A table of flights has a "from" and a "to" as well.
    """
    known: set[str] = set()
    ends: list[str] = []
    only_triples = True
    for _, record in records:
        record = _unwrapped(record)
        if pair := _ends(record, layout):
            ends += (_reference(record[end]) for end in pair)
        else:
            known.update(_references(record))
        only_triples = only_triples and bool(pair and len(record) == 3 and _field(record, _SURE_RELATIONS))
    return only_triples or 2 * sum(end in known for end in ends) >= len(ends) > 0


def read_graph(read: Callable[[], Records], layout: Layout, source: str) -> Iterator[Fact]:
    """A triple for each edge, and for each field of a node or an edge."""
    nodes = _nodes(read(), layout)
    for position, (line, record) in enumerate(read()):
        record = _unwrapped(record)
        triples = []
        if ends := _ends(record, layout):
            start, end = (nodes.called(_reference(record.pop(end))) for end in ends)
            field = _field(record, _RELATIONS)
            relation = shown(record.pop(field)) if field and isinstance(record[field], str) else ""
            triples.append((start, relation or _UNNAMED_RELATION, end))
            subject = " ".join(triples[0])
        else:
            subject = nodes.names[position]
            # "Ana | name | Ana" would make Ana an answer to questions about her. It is kept only if it is all there is.
            naming = [field for names in (_IDS, _NAMES) if (field := _field(record, names))]
            others = {name: value for name, value in record.items() if name not in naming or shown(value) != subject}
            if subject in nodes.linked or fields(others, source, line):
                record = others
        for name, values in fields(record, source, line).items():
            triples += ((subject, name, value) for value in values)
        yield from (triple_fact(triple, source, line) for triple in triples)


def _nodes(records: Records, layout: Layout) -> _Nodes:
    ids, names, ends = {}, {}, set[str]()
    for position, (_, record) in enumerate(records):
        record = _unwrapped(record)
        if pair := _ends(record, layout):
            ends.update(_reference(record[end]) for end in pair)
        else:
            stated = _references(record) or [str(position)]
            ids[position], names[position] = stated[0], stated[-1]

    # An edge refers to a node by its id, else by its name, else by its position if it has no id, as in D3.
    by_id = {id: position for position, id in reversed(ids.items())}  # a node may have several records
    by_name = {name: by_id[ids[position]] for position, name in reversed(names.items())}
    by_position = {str(position): position for position, name in names.items() if ids[position] == name}

    def with_ids(group: list[int]) -> dict[int, str]:
        return {node: f"{names[node]} ({ids[node]})" for node in group if ids[node] != names[node]}

    called = {}
    for node in sorted(by_id.values()):
        nameless = names[node] == ids[node] and names[node].isdigit()  # would be taken for any other 1, as a weight
        called[node] = f"node {names[node]}" if nameless else names[node]
    called = told_apart(called, with_ids)
    nodes = _Nodes({position: called[by_id[id]] for position, id in ids.items()}, by_position | by_name | by_id, set())
    return nodes._replace(linked=set(map(nodes.called, ends)))


def _unwrapped(record: Record) -> Record:
    """A copy with the fields of any wrapper at the top, and without a type that only says "node" or "edge"."""
    flat = {name: value for name, value in record.items() if name != "type" or shown(value).lower() not in _SHAPES}
    for wrapper in _WRAPPERS:
        if isinstance(inner := flat.get(wrapper), dict) and flat.keys().isdisjoint(inner):
            del flat[wrapper]
            flat |= inner
    return flat


def _ends(record: Record, layout: Layout) -> list[str]:
    """The two fields that hold an edge's ends, as the record spells them. Empty for a node."""
    ends = [field for name in layout if (field := _field(record, (name,))) and _reference(record[field])]
    return ends if len(ends) == 2 else []


def _references(node: Record) -> list[str]:
    """Its id and its name, or the one that it has."""
    values = (node[field] for names in (_IDS, _NAMES) if (field := _field(node, names)))
    return [text for value in values if not isinstance(value, dict | list) and (text := shown(value))]


def _reference(end: Any) -> str:
    if isinstance(end, dict):
        return next(iter(_references(end)), "")
    return "" if isinstance(end, list) else shown(end)


def _field(record: Record, wanted: tuple[str, ...]) -> str | None:
    names = {_plain(name): name for name, value in record.items() if value is not None}
    return next((names[name] for name in wanted if name in names), None)


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
