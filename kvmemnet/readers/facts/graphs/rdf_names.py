"""What a person would call each node of an RDF graph. No name depends on the order of the statements."""

import re
from collections import Counter, defaultdict
from urllib.parse import unquote

from kvmemnet.readers.facts.graphs.namesakes import told_apart
from kvmemnet.readers.facts.graphs.rdf_graph import Graph, language_rank
from kvmemnet.readers.files import clean
from kvmemnet.readers.words import fold

# The last segments of predicates that name their subject, in any vocabulary, best first.
_NAMING = "preflabel", "label", "name", "type.object.name", "fullname", "fn", "title", "headline"
_GIVEN_NAMES = "givenname", "firstname"
_FAMILY_NAMES = "familyname", "lastname", "surname"
_PERSONAL_TITLE = re.compile(r"/foaf/|/vcard")  # there, a title is "Dr" or a job
_LINKING = re.compile(r"(?i).*(?:homepage|website|url)|page|weblog|seealso|sameas|image|depiction|thumbnail")
_ARTICLE = re.compile(r"//[^/]++/(?:resource|wiki)/([^a-z].*)")  # as in DBpedia and Wikipedia
_VERSION = re.compile(r"v?[\d.]+")
_DESCRIBING_VALUES, _DESCRIBING_LENGTH = 3, 60  # how many values describe a blank node, and their most characters
Names = dict[int, str]


def predicate_names(graph: Graph, labels: Names) -> Names:
    terms = list(graph.nodes)
    names = {node: _last_segment(terms[node]) for node in sorted(set(graph.predicates), key=terms.__getitem__)}
    # Wikibase states facts with prop/direct/P19, and gives the label to entity/P19.
    codes = {name for name in names.values() if re.fullmatch(r"[^\W\d]+\d+", name)}
    twins = defaultdict(set)
    for node, label in labels.items() if codes else ():
        if (code := _last_segment(terms[node])) in codes:
            twins[_host(terms[node]), code].add(label)
    for node, name in names.items():
        if node in labels:
            names[node] = labels[node]
        elif len(found := twins[_host(terms[node]), name]) == 1:
            names[node] = min(found)

    def by_vocabulary(group: list[int]) -> Names:
        return {node: f"{names[node]} ({part})" for node, part in _differences(group, terms, names).items()}

    return told_apart(names, by_vocabulary)


def thing_names(graph: Graph, labels: Names, predicates: Names) -> Names:
    """The names of subjects and objects."""
    terms = list(graph.nodes)
    described = set(graph.subjects)
    things = sorted(described.union(value for value in graph.values if value >= 0), key=terms.__getitem__)
    folders = Counter(_folder(terms[node]) for node in things)
    linking = {node for node, name in predicates.items() if _LINKING.fullmatch(name)}
    pages = {value for _, _, predicate, value in graph if predicate in linking} - described if linking else set()

    names, blanks = {}, set()
    for node in things:
        if node in labels:
            names[node] = labels[node]
        elif terms[node].startswith("_:"):
            blanks.add(node)
        else:
            names[node] = terms[node][1:-1] if node in pages else _name_in_iri(terms[node], folders)
    names |= _descriptions(graph, blanks, names, predicates)

    def by_iri(group: list[int]) -> Names:
        # The only one with a label, or else the only one with facts of its own, keeps the plain name.
        foremost = [node for node in group if node in labels] or [node for node in group if node in described]
        parts = _differences([node for node in group if terms[node].startswith("<")], terms, names)
        return {node: f"{names[node]} ({part})" for node, part in parts.items() if [node] != foremost}

    return told_apart(names, by_iri)


def naming_predicates(graph: Graph) -> dict[int, str]:
    """The predicates that give a name or a part of one, each with its role."""
    terms = list(graph.nodes)
    roles = {node: _last_segment(terms[node]).lower().replace("_", "") for node in set(graph.predicates)}
    return {node: role for node, role in roles.items() if role in _NAMING + _GIVEN_NAMES + _FAMILY_NAMES}


def stated_labels(graph: Graph) -> Names:
    """The best label or name that the graph states for each node."""
    terms, roles = list(graph.nodes), naming_predicates(graph)
    best: dict[int, tuple[tuple[int, str], int, str]] = {}
    given: Names = {}
    family: Names = {}
    for _, subject, predicate, value in graph:
        if value >= 0 or predicate not in roles:
            continue
        role, (text, language) = roles[predicate], graph.literal(value)
        if not text or role == "title" and not _is_title_a_name(terms[subject], terms[predicate]):
            continue
        if role in _NAMING:
            ranked = language_rank(language), _NAMING.index(role), text
            best[subject] = min(ranked, best.get(subject, ranked))
        else:
            part = given if role in _GIVEN_NAMES else family
            part[subject] = min(text, part.get(subject, text))
    full_names = {node: f"{given[node]} {family[node]}" for node in given.keys() & family.keys()}
    stated = {
        node: text for node, (_, rank, text) in best.items() if node not in full_names or _NAMING[rank] != "title"
    }
    return full_names | stated


def _is_title_a_name(subject: str, predicate: str) -> bool:
    """Outside Dublin Core a title may be a job's, so it replaces only an id that says nothing."""
    if "//purl.org/dc/" in predicate:
        return True
    opaque = subject.startswith("_:") or any(map(str.isdigit, _last_segment(subject)))
    return opaque and not _PERSONAL_TITLE.search(predicate)


def _name_in_iri(term: str, folders: Counter[str]) -> str:
    """The last segment, with those before it that belong to the name. `folders` counts the things in each."""
    iri = term[1:-1].rstrip("/#")
    if iri.startswith(("mailto:", "tel:")):
        return _decoded(iri.partition(":")[2])
    if "#" not in iri and (article := _ARTICLE.search(iri)):
        return _decoded(article[1])
    name, folder = _last_segment(term), _folder(term)
    if "#" in iri or folder.count("/") < 3:  # nothing but the host stands before it
        return name
    parent, _, segment = folder.rpartition("/")
    # Folders are in lower case, or hold more than their parent does. AC in AC/DC is neither.
    begins_name = segment.isupper() and folders[folder] == 1
    begins_name |= not segment[:1].islower() and "." not in segment and folders[folder] < folders[parent]
    # A bare number would be taken for every other 1, be it a person, a book or a price.
    return f"{_decoded(segment)}/{name}" if begins_name or name.isdigit() else name


def _descriptions(graph: Graph, blanks: set[int], names: Names, predicates: Names) -> Names:
    """A blank node is called by what it is to its owner and by its first values: address (Leeds, 4 Mill Lane)."""
    owners: dict[int, list[tuple[str, str]]] = defaultdict(list)
    values: dict[int, list[tuple[str, str]]] = defaultdict(list)
    for _, subject, predicate, value in graph if blanks else ():
        if value in blanks:
            owners[value].append((predicates[predicate], names.get(subject, "")))
        elif subject in blanks:
            values[subject].append((predicates[predicate], names[value] if value >= 0 else graph.literal(value)[0]))
    descriptions = {}
    # Those that come out alike are numbered in this order.
    for node in sorted(blanks, key=lambda node: (sorted(owners[node]), sorted(values[node]), node)):
        role, _ = min(owners[node], default=("item", ""))
        if role in ("first", "rest"):  # these link the cells of a list
            role = "item"
        short = [text for _, text in sorted(values[node]) if 0 < len(text) <= _DESCRIBING_LENGTH]
        descriptions[node] = f"{role} ({', '.join(short[:_DESCRIBING_VALUES]) or 'unnamed'})"
    return descriptions


def _differences(group: list[int], terms: list[str], names: Names) -> Names:
    """For each IRI, the last of its segments that no other has. Failing that, all of it."""
    segments = {node: _segments(terms[node]) for node in group}
    holders = Counter(segment for found in segments.values() for segment in set(map(fold, found)))
    differences = {}
    for node, (*path, last) in segments.items():
        candidates = [last, *(segment for segment in reversed(path) if not _VERSION.fullmatch(segment))]
        own = (segment for segment in candidates if holders[fold(segment)] == 1 and segment != names[node])
        differences[node] = next(own, terms[node][1:-1])
    return differences


def _segments(term: str) -> list[str]:
    return [_decoded(segment) for segment in re.split("[/#]", term[1:-1]) if segment] or [term]


def _last_segment(term: str) -> str:
    return _decoded(term[1:-1].rstrip("/#").rpartition("/")[2].rpartition("#")[2]) or term


def _folder(term: str) -> str:
    return term[1:-1].rstrip("/#").rpartition("/")[0]


def _host(term: str) -> str:
    return term.partition("//")[2].partition("/")[0]


def _decoded(segment: str) -> str:
    return clean(unquote(segment))
