"""N-Triples and Turtle to facts, one for each statement."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from kvmemnet.errors import InputError
from kvmemnet.readers.facts.graphs.rdf_graph import RDF, Graph, Statement, language_rank
from kvmemnet.readers.facts.graphs.rdf_names import (
    Names,
    naming_predicates,
    predicate_names,
    stated_labels,
    thing_names,
)
from kvmemnet.readers.facts.tables.triples import triple_fact
from kvmemnet.readers.files import clean
from kvmemnet.records import Fact

_MAX_TERM_MB = 16  # the parser's own limit
_FIRST_LINE = re.compile(r"(?m)^[^\S\n]*+[^#\s]")
_DIRECTIVE = re.compile(r"(?i)\s*+(?:@?prefix\s++[\w.-]*+:|@?base)\s*+<[^<>\s]*+>")
_IRI = r"<[^<>\s]*+>"
_NODE = rf"(?:{_IRI}|_:\S++)"
_LITERAL = r'"(?:[^"\\\n]|\\.)*+"(?:@[\w-]++|\^\^<[^<>]*+>)?'
_STATEMENT = re.compile(rf"\s*+{_NODE}\s*+(?:{_IRI}|a\s)\s*+(?:{_NODE}|{_LITERAL}|-?\d+(?:\.\d+)?)\s*+[.;,]")
_PUNCTUATION = re.compile(r"[\s;,.\])]*+(?:#.*+\n?)?")  # and any comment after it


def is_rdf(head: str) -> bool:
    return _opens_with(_DIRECTIVE, head) or _opens_with(_STATEMENT, head)


def _opens_with(pattern: re.Pattern[str], head: str) -> bool:
    first = _FIRST_LINE.search(head)
    return bool(first and pattern.match(head, first.start()))


def read_rdf(blocks: Iterable[str], source: str) -> Iterator[Fact]:
    """The whole graph is parsed before the first fact, as a thing's label may come last."""
    graph = _parsed(blocks, source)
    labels = stated_labels(graph)
    predicates = predicate_names(graph, labels)
    things = thing_names(graph, labels, predicates)
    naming = naming_predicates(graph)
    parts = _parts(graph, labels)
    best_languages = _best_languages(graph)

    mentioned: set[int] = set()
    mere_names: dict[int, tuple[int, str]] = {}
    for line, subject, predicate, value in _with_lists_spread(graph):
        relation = predicates[predicate]
        text, language = (things[value], None) if value >= 0 else graph.literal(value)
        if predicate in naming and text == things[subject]:
            mere_names[subject] = line, min(relation, mere_names.get(subject, (line, relation))[1])
            continue
        if language and best_languages and language_rank(language) > best_languages[subject, predicate]:
            relation = f"{relation} ({language})"
        if subject in parts:
            subject, link = parts[subject]
            relation = f"{predicates[link]} {relation}"
        if text:
            mentioned.update((subject, value) if value >= 0 else (subject,))
            yield triple_fact((things[subject], relation, text), source, line)

    # "Ana | name | Ana" would make Ana an answer to questions about her. It is kept only if nothing else names her.
    relations = set(predicates.values())
    for thing, (line, relation) in mere_names.items():
        if thing not in mentioned and things[thing] not in relations:
            yield triple_fact((things[thing], relation, things[thing]), source, line)


def _parsed(blocks: Iterable[str], source: str) -> Graph:
    import pyoxigraph as ox  # needed for no other format

    graph, feed = Graph(), _LineFeed(blocks)
    try:
        # N-Triples is a subset of Turtle. Leniency lets through relative IRIs, and those with spaces.
        for quad in ox.parse(feed, ox.RdfFormat.TURTLE, lenient=True):  # type: ignore[arg-type]
            term = quad.object
            if type(term) is ox.Literal:
                value = graph.add_literal(clean(term.value).strip(), term.language)
            elif type(term) is ox.Triple:
                value = graph.add_literal(str(term), None)
            else:
                value = graph.nodes[str(term)]
            graph.add(feed.line, str(quad.subject), str(quad.predicate), value)
    except SyntaxError as error:
        problem = re.sub(r"^Parser error [^:]*: ", "", error.msg)
        line = min(error.lineno or feed.line, feed.line)  # an unexpected end is reported below the last line
        raise InputError(f"is not valid N-Triples or Turtle, at or just above here: {problem}", source, line) from None
    except MemoryError:
        limit = f"a value or an IRI may have {_MAX_TERM_MB} MB at most"
        raise InputError(f"{limit}; check that quotes come in pairs", source, feed.line) from None
    return graph


class _LineFeed:
    """Gives the parser, which tells no positions, a line at a time. `line` is where its latest statement ended."""

    def __init__(self, blocks: Iterable[str]) -> None:
        self.line = 1
        self._pieces = self._divided(blocks)
        self._piece = io.BytesIO()

    def read(self, size: int) -> bytes:
        if rest := self._piece.read(size):
            return rest
        self._piece = io.BytesIO(next(self._pieces, "").encode())
        return self._piece.read(size)

    def _divided(self, blocks: Iterable[str]) -> Iterator[str]:
        lines = (line for block in blocks for line in io.StringIO(block))
        for number, content in enumerate(lines, 1):
            # The parser holds a literal back until it has seen the next mark, which may open a later line.
            if content[0] != "<" and (marks := _PUNCTUATION.match(content)) and marks[0]:
                yield marks[0]
                content = content[marks.end() :]
            if content:
                self.line = number
                yield content


def _with_lists_spread(graph: Graph) -> Iterable[Statement]:
    """The statements, with one for each member of a list in place of the list's cells."""
    first, rest, nil = (graph.nodes.get(f"<{RDF}{name}>") for name in ("first", "rest", "nil"))
    if nil is None:
        return graph
    members = {subject: value for _, subject, predicate, value in graph if predicate == first}
    links = {subject: (line, value) for line, subject, predicate, value in graph if predicate == rest}
    uses = Counter(value for *_, value in graph if value in members)
    parts = Counter(subject for _, subject, predicate, _ in graph if predicate in (first, rest))
    # A cell that is shared or forked stays as it is written, so that no list is walked twice.
    plain = {cell for cell in members if cell in links and uses[cell] == 1 and parts[cell] == 2}

    spread: dict[int, list[tuple[int, int]]] = {nil: []}  # by a list's first cell, each member's line and value
    cells: set[int] = set()
    for line, _, predicate, head in graph:
        if head in plain and predicate not in (first, rest):
            walked, cell = {}, head
            while cell in plain:
                walked[cell] = line, members[cell]
                line, cell = links[cell]
            if cell == nil:
                spread[head] = list(walked.values())
                cells.update(walked)

    def statements() -> Iterator[Statement]:
        for line, subject, predicate, value in graph:
            if subject not in cells or predicate not in (first, rest):
                for member_line, member in spread.get(value, [(line, value)]):
                    yield member_line, subject, predicate, member

    return statements()


def _parts(graph: Graph, labels: Names) -> dict[int, tuple[int, int]]:
    """The owner and the predicate of each blank node that only groups some of its owner's values, as an address does.

    Its values become the owner's, named by their path as in JSON. That would mix them if any owner had two such nodes.
    """
    blanks = {node for term, node in graph.nodes.items() if term.startswith("_:") and node not in labels}
    if not blanks:
        return {}
    links = [(subject, predicate, value) for _, subject, predicate, value in graph if value in blanks]
    owners = Counter(value for _, _, value in links)
    siblings = Counter((subject, predicate) for subject, predicate, _ in links)
    repeated = {predicate for (_, predicate), count in siblings.items() if count > 1}
    return {
        value: (subject, predicate)
        for subject, predicate, value in links
        if owners[value] == 1 and predicate not in repeated and subject not in blanks
    }


def _best_languages(graph: Graph) -> dict[tuple[int, int], tuple[int, str]]:
    """For each subject and predicate, the rank of the language that is preferred. Empty if the graph has only one."""
    best: dict[tuple[int, int], tuple[int, str]] = {}
    if len(set(graph.languages) - {None}) > 1:
        for _, subject, predicate, value in graph:
            if value < 0 and (language := graph.literal(value)[1]):
                rank = language_rank(language)
                best[subject, predicate] = min(rank, best.get((subject, predicate), rank))
    return best
