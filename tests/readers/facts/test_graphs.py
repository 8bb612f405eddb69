"""RDF, and graphs in JSON."""

import gzip
import json

import pytest

from kvmemnet.errors import InputError
from kvmemnet.readers import read_facts
from kvmemnet.readers.words import fold

PREFIXES = (
    "@prefix : <http://zoo.test/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . "
    "@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> . @prefix foaf: <http://xmlns.com/foaf/0.1/> . "
    "@base <http://zoo.test/> .\n"
)


@pytest.fixture
def read(tmp_path):
    def read(text, name):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_facts(tmp_path / name)

    return read


@pytest.fixture
def turtle(read):
    return lambda text: [fact.text for fact in read(PREFIXES + text, "zoo.ttl")]


def test_things_are_called_by_labels_that_come_later(turtle):
    texts = turtle('<pen/1> :keeper <staff/1> . <staff/1> foaf:name "Uma" . <pen/1> rdfs:label "Otter pool" .')
    assert texts == ["Otter pool | keeper | Uma"]


def test_a_name_is_a_fact_only_if_it_is_all_there_is(turtle):
    texts = turtle(':x :name "Uma" . :y :name "Monaco"; :capital "Monaco" .')
    assert texts == ["Monaco | capital | Monaco", "Uma | name | Uma"]


def test_a_single_blank_node_gives_its_values_to_its_owner(turtle):
    assert turtle(':Uma :home [ :town "Hull" ] .') == ["Uma | home | home (Hull)", "Uma | home town | Hull"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (':a :p7 :b . :p7 rdfs:label "eats" .', "a | eats | b"),
        (':a <direct/P7> :b . <entity/P7> rdfs:label "eats" .', "a | eats | b"),
        ("<pen/1> :keeper <staff/1> .", "pen/1 | keeper | staff/1"),
        ("<animal/Max> :keeper <staff/Max> .", "Max | keeper | Max (staff)"),
        (':x1 :near :x2 . :x1 :name "Pond" . :x2 :name "POND" .', "Pond (x1) | near | POND (x2)"),
        (':x1 :near <wiki/Pond> . :x1 :name "Pond" .', "Pond | near | Pond (wiki)"),
        ("<lang/C%2B%2B> :beats <lang/C> .", "C++ | beats | C"),
        ("<topic/TCP/IP> :in <topic/Networks> .", "TCP/IP | in | Networks"),
        ("<film/Face/Off> :after <film/Heat>, <film/Up> .", "Face/Off | after | Heat"),
        ("<resource/Frost/Nixon> :by <staff/Uma> .", "Frost/Nixon | by | Uma"),
        ("<Staff/Uma> :knows <Staff/Ivo> .", "Uma | knows | Ivo"),
        (":Uma a foaf:Person .", "Uma | type | Person"),
        (":Uma foaf:homepage <https://uma.test/a/b> .", "Uma | homepage | https://uma.test/a/b"),
        (":Uma foaf:mbox <mailto:uma@zoo.test> .", "Uma | mbox | uma@zoo.test"),
        (':Uma :title "Keeper" .', "Uma | title | Keeper"),
        (':b7 :title "Otters" .', "Otters | title | Otters"),
        (':p1 foaf:title "Dr"; foaf:givenName "Uma"; foaf:familyName "Roy" .', "Uma Roy | title | Dr"),
        (':Uma foaf:title "Dr"; :title "Keeper" .', "Uma | title (foaf) | Dr"),
        (':a :size 1.10, 007, "1e3"^^:number .', "a | size | 1.10"),
    ],
)
def test_names(turtle, text, expected):
    assert turtle(text)[0] == expected


def test_iris_that_differ_only_in_case_stay_apart(read):
    subject, _, value = read(PREFIXES + ":Red_Fox :unlike :Red_fox .", "zoo.ttl")[0].triple
    assert fold(subject) != fold(value)


def test_english_is_preferred_and_other_languages_are_marked(turtle):
    texts = turtle(':x rdfs:label "Loutre"@fr, "Otter"@en-GB; :call "cri"@fr . :y rdfs:label "Ours"@fr, "Bär"@de .')
    assert texts == [
        "Otter | label (fr) | Loutre",
        "Otter | call | cri",
        "Bär | label (fr) | Ours",
    ]


def test_blank_nodes_are_described_and_stay_apart(turtle):
    texts = turtle(':Uma :shift [ :day "Mon"; :hours 4 ] . :Ivo :shift [ :day "Mon"; :hours 4 ], [ :day "Tue" ] .')
    assert {text for text in texts if " | shift | " in text} == {
        "Ivo | shift | shift (Mon, 4) (1)",
        "Uma | shift | shift (Mon, 4) (2)",
        "Ivo | shift | shift (Tue)",
    }
    assert "shift (Tue) | day | Tue" in texts


def test_a_list_that_never_ends_is_kept_as_written(turtle):
    assert len(turtle(":a :p _:x . _:x rdf:first 1; rdf:rest _:x . :b :p () .")) == 3


LAID_OUT = """# the keepers
:Uma :feeds "otters"

  # and more
  ; :age 41
  ; :keys ( "gate"
     "shed"
     :Office ) ;
  :shift [ :day "Mon" ] ;
  :motto "a # b"
.
"""


def test_each_fact_cites_its_line(read):
    facts = read(PREFIXES + LAID_OUT, "zoo.ttl")
    assert {fact.triple[2]: fact.line for fact in facts} == {
        "otters": 3,
        "41": 6,
        "gate": 7,
        "shed": 8,
        "Office": 9,
        "shift (Mon)": 10,
        "Mon": 10,
        "a # b": 11,
    }


@pytest.mark.parametrize("name", ["zoo.nt", "zoo.txt", "zoo.nt.gz"])
def test_n_triples_in_any_order_give_the_facts_of_turtle(read, name):
    import pyoxigraph as ox

    text = PREFIXES + LAID_OUT + ':Ivo :shift [ :day "Mon" ]; rdfs:label "Ivo B", "Ivo A" .'
    lines = [f"{quad} .\n" for quad in ox.parse(text, ox.RdfFormat.TURTLE)]
    saved = "".join(reversed(lines)).encode()
    facts = read(gzip.compress(saved) if name.endswith("gz") else saved, name)
    assert sorted(fact.text for fact in facts) == sorted(fact.text for fact in read(text, "turtle.txt"))


@pytest.mark.parametrize(("text", "line"), [(":a :b :c .\nx:a :b :c .\n", 3), (':a :b "c .\n', 2), (":a :b\n\n", 2)])
def test_broken_turtle_is_refused_with_its_line(turtle, text, line):
    with pytest.raises(InputError, match=f"zoo.ttl:{line}: is not valid"):
        turtle(text)


def lines(*records):
    return "\n".join(map(json.dumps, records))


def test_entities_and_edges_in_json_lines(read):
    others = [{"type": "entity", "name": f"Pen {n}"} for n in range(150)]
    uma = {"type": "entity", "name": "Uma", "notes": ["Starts early", "Drives"]}
    edge = {"type": "relation", "from": "Uma", "to": "Pen 149", "relationType": "cleans"}
    facts = read(lines(uma, *others, edge), "zoo.jsonl")
    assert [fact.text for fact in facts[:3]] == [
        "Uma | notes | Starts early",
        "Uma | notes | Drives",
        "Pen 0 | name | Pen 0",
    ]
    assert (facts[-1].text, facts[-1].line) == ("Uma | cleans | Pen 149", 152)


UMA, POOL = {"id": 7, "name": "Uma"}, {"id": 0, "name": "Pool"}
CLEANS = {"source": 7, "target": 0, "label": "cleans"}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"directed": True, "graph": {}, "nodes": [UMA, POOL], "links": [CLEANS]}),
        json.dumps({"nodes": [{"name": "Pool"}, {"name": "Uma"}], "links": [CLEANS | {"source": 1}]}),
        json.dumps({"elements": {"nodes": [{"data": UMA}, {"data": POOL}], "edges": [{"data": CLEANS}]}}),
        json.dumps({"graph": {"nodes": {"7": {"label": "Uma"}, "0": {"label": "Pool"}}, "edges": [CLEANS]}}),
        json.dumps([CLEANS, UMA, POOL], indent=1),
        lines(
            {"type": "node", "id": "7", "properties": {"name": "Uma"}},
            {"type": "node", "id": "0", "properties": {"name": "Pool"}},
            {"type": "relationship", "label": "cleans", "start": {"id": "7"}, "end": {"id": "0"}},
        ),
        lines({"type": "relation", "from": "Uma", "to": "Pool", "relationType": "cleans"}),
    ],
)
def test_layouts_of_graphs(read, text):
    assert "Uma | cleans | Pool" in [fact.text for fact in read(text, "zoo.json")]


def test_nodes_of_one_name_stay_apart_and_edges_keep_their_fields(read):
    graph = {"nodes": [UMA, POOL | {"name": "Uma"}], "edges": [CLEANS | {"since": 2020}]}
    assert [fact.text for fact in read(json.dumps(graph), "zoo.json")[-2:]] == [
        "Uma (7) | cleans | Uma (0)",
        "Uma (7) cleans Uma (0) | since | 2020",
    ]


def test_a_node_may_lack_a_name_or_have_a_start_and_an_end(read):
    shift = {"id": 0, "name": "Late shift", "start": "14:00", "end": "22:00"}
    texts = [fact.text for fact in read(lines(UMA, shift, {"note": "spare"}, CLEANS), "zoo.jsonl")]
    assert {"Late shift | start | 14:00", "node 2 | note | spare", "Uma | cleans | Late shift"} <= set(texts)


def test_flights_are_a_table(read):
    flights = [{"name": "Red eye", "from": "Oslo", "to": "Rome"}, {"name": "Hopper", "from": "Rome", "to": None}]
    assert {fact.title for fact in read(lines(*flights), "flights.jsonl")} == {"flights"}


def test_records_that_share_no_field_are_separate_tables(read):
    facts = read(lines({"type": "keeper", "name": "Uma"}, {"type": "pen", "title": "Otter pool"}), "zoo.jsonl")
    assert {(fact.title, fact.triple[0], fact.line) for fact in facts} == {
        ("keeper", "Uma", 1),
        ("pen", "Otter pool", 2),
    }
