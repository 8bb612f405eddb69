import os
import shutil
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

import numpy as np
import pytest

from kvmemnet import readers
from kvmemnet.errors import InputError
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.graph.loaded import Graph
from kvmemnet.memory.graph.stored import StoredGraph
from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.sources import add_to_store, forget_in_store, open_memory
from kvmemnet.readers.words import fold
from kvmemnet.records import Fact, Relation
from tasks.triples_data import write_triples
from tests.stores import created, read_into

ATTIC, SHED, CELLAR = (f"Ana went to the {place}." for place in ("attic", "shed", "cellar"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("days").mkdir()
    Path("days/1.txt").write_text(ATTIC)
    Path("days/2.txt").write_text(SHED)


@pytest.fixture(params=[[], ["a.kvm"]], ids=["unsaved", "saved"])
def memory(request):
    memory = created(*request.param)
    yield memory
    if request.param:
        saved = open_memory(memory.store.path if Path("a.kvm").exists() else "../a.kvm")
        assert (saved.ids, saved.facts) == (memory.ids, memory.facts)


def texts(memory):
    return [fact.text for fact in memory.facts]


def test_facts_keep_their_order_fields_and_repeats(memory):
    facts = [Fact(ATTIC), Fact("007 by 1.10", "kb", 3, ("007", "by", "1.10")), Fact("é", "d", 1, title=""), Fact(ATTIC)]
    memory.add(facts)
    memory.add(facts, "-")
    memory.add(facts, "-")
    assert memory.facts == facts * 3
    assert memory.ids == list(range(1, 13))


def test_a_file_added_again_is_replaced_in_place_however_it_is_spelt(memory, tmp_path, monkeypatch):
    read_into(memory, "days")
    Path("days/1.txt").write_text(CELLAR)
    Path("link").symlink_to("days")
    monkeypatch.chdir("days")
    for spelling in ("1.txt", tmp_path / "days/1.txt", "../link/1.txt", ".", "../days/"):
        read_into(memory, spelling)
        assert texts(memory) == [CELLAR, SHED]


def test_a_folder_added_again_drops_files_that_vanished(memory):
    Path("days2.txt").write_text(CELLAR)
    read_into(memory, "days2.txt")
    read_into(memory, "days")
    Path("days/1.txt").unlink()
    read_into(memory, "days")
    assert texts(memory) == [CELLAR, SHED]


@pytest.mark.parametrize(("source", "left"), [("days", []), ("./days/1.txt", [SHED])])
def test_a_deleted_source_can_be_forgotten(memory, source, left):
    read_into(memory, "days")
    shutil.rmtree("days")
    assert memory.forget(source=source)[0].text == ATTIC
    assert texts(memory) == left


def test_every_change_has_a_new_version_and_ids_are_never_reused(memory):
    versions = [memory.version]
    for change in (lambda: memory.add([Fact(ATTIC), Fact(SHED)]), lambda: memory.forget(2), memory.clear):
        change()
        versions.append(memory.version)
    memory.refresh()
    assert len(set(versions)) == 4 and memory.version == versions[-1]
    memory.add([Fact(CELLAR)])
    assert memory.ids == [3]


@pytest.mark.parametrize("what", [{"id": 9}, {"id": 10**30}, {"source": "day"}, {"source": ""}, {}])
def test_forgetting_nothing_is_an_error(memory, what):
    read_into(memory, "days")
    memory.add([Fact(CELLAR)])
    with pytest.raises(InputError, match="no fact"):
        memory.forget(**what)
    assert len(memory.facts) == 3


@pytest.mark.parametrize("change", [lambda m: m.forget(source="diary"), lambda m: m.add([], "diary"), Memory.clear])
def test_forgotten_text_leaves_the_bytes(change):
    memory = created("a.kvm")
    memory.add([Fact("secret " * n, "diary") for n in range(1, 900, 7)], "diary")
    assert b"secret" in Path("a.kvm").read_bytes()
    change(memory)
    left = b"".join(path.read_bytes() for path in Path().glob("a.kvm*"))
    assert b"secret" not in left and b"diary" not in left


def test_only_the_first_store_is_written():
    add_to_store("b.kvm", ["days/2.txt"])
    memory = created("days/1.txt", "a.kvm", "b.kvm")
    memory.add([Fact(CELLAR)])
    assert texts(memory) == [ATTIC, SHED, CELLAR]
    assert len(set(memory.ids)) == 3
    memory.forget(memory.ids[1])
    open_memory("b.kvm").add([Fact(ATTIC)])
    memory.refresh()
    assert texts(memory) == [ATTIC, ATTIC, CELLAR]
    assert texts(open_memory("a.kvm")) == [CELLAR]
    assert texts(open_memory("b.kvm")) == [SHED, ATTIC]


def test_a_running_memory_follows_other_writers():
    add_to_store("a.kvm", ["days"])
    memory = open_memory("a.kvm")
    version = memory.version
    forget_in_store("a.kvm", [2])
    memory.refresh()
    assert texts(memory) == [ATTIC] and memory.version != version


def test_a_bad_source_changes_and_creates_nothing():
    add_to_store("a.kvm", ["days/1.txt"])
    before = Path("a.kvm").read_bytes()
    Path("bad.jsonl").write_text('{"title": "A", "text": "Fine."}\n{"title": \n')
    for store in ("a.kvm", "new.kvm"):
        with pytest.raises(InputError, match="bad.jsonl:2"):
            add_to_store(store, ["days/2.txt", "bad.jsonl"])
    assert Path("a.kvm").read_bytes() == before and not Path("new.kvm").exists()


def test_a_failed_write_is_rolled_back():
    add_to_store("a.kvm", ["days"])
    memory = open_memory("a.kvm")
    with pytest.raises(InputError, match="Unicode"):
        memory.add([Fact(CELLAR), Fact("\ud800")], "days")
    assert texts(memory) == texts(open_memory("a.kvm")) == [ATTIC, SHED]


def test_a_store_is_a_source_for_other_stores_only():
    add_to_store("a.kvm", ["days"])
    add_to_store("b.kvm", ["a.kvm", "./a.kvm"])
    assert open_memory("b.kvm").facts == open_memory(["a.kvm", "./a.kvm"]).facts
    with pytest.raises(InputError, match="itself"):
        add_to_store("a.kvm", ["./a.kvm"])


def test_a_missing_store_is_not_created_by_reading():
    with pytest.raises(InputError, match="no such store"):
        open_memory("a.kvm")
    assert not Path("a.kvm").exists()


def test_reading_a_folder_again_parses_only_what_changed(memory, monkeypatch):
    parsed, member_facts = [], readers.member_facts
    monkeypatch.setattr(readers, "member_facts", lambda f, *how: parsed.append(Path(f).name) or member_facts(f, *how))

    def read(format=None):
        parsed.clear()
        assert len(read_into(memory, "days", format)) == 2
        return parsed

    assert read() == ["1.txt", "2.txt"]
    version, old = memory.version, Path("days/1.txt").stat()
    assert read() == [] and memory.version == version
    Path("days/1.txt").write_text(ATTIC.replace("attic", "porch"))  # of the same size and time
    os.utime("days/1.txt", ns=(old.st_atime_ns, old.st_mtime_ns))
    assert read() == ["1.txt"] and memory.ids == [3, 2] and "porch" in memory.facts[0].text
    assert read("document") == ["1.txt", "2.txt"] and memory.facts[0].kind == "document"


def test_sentences_stay_one_list_while_they_only_grow(memory):
    held = memory.sentences
    memory.add([Fact(ATTIC)])
    read_into(memory, "days")
    memory.add([triple("Alien", "year", "1979")], "kb")
    memory.forget(source="kb")
    memory.add([Fact(CELLAR, "typed", 7)])
    assert memory.sentences is held and [fact.text for fact in held] == [ATTIC, ATTIC, SHED, CELLAR]
    assert (memory.last_line("typed"), memory.last_line("other")) == (7, 0)
    memory.forget(2)
    assert memory.sentences is not held and len(held) == 4 and memory.sentences == memory.facts


def test_a_file_beside_a_store_stands_in_for_its_saved_facts_until_it_is_saved():
    Path("kb.txt").write_text("Alien|directed_by|Scott\nAlien|release_year|1979\n")
    add_to_store("a.kvm", ["kb.txt"])
    Path("kb.txt").write_text("Alien|directed_by|Fincher\nSeven|directed_by|Fincher\n")
    memory = open_memory(["a.kvm", "kb.txt"])
    assert memory.relations() == {Relation(None, "directed_by"): 2} and not memory.keys(["scott", "1979"])
    assert len(open_memory("a.kvm").relations()) == 2
    read_into(memory, "kb.txt")
    assert memory.ids == [3, 4] and memory.facts == open_memory("a.kvm").facts


def triple(subject, relation, object, title=None):
    return Fact(f"{subject} | {relation} | {object}", "kb", 1, (subject, relation, object), title)


def random_triples(random, size):
    names = [spell(f"{start} {n}") for n in range(12) for start in ("Émile", "up") for spell in (str, str.upper)]
    relations = ["made", "saw", "hasMet", f"rare {random.random()}"]
    return [
        triple(random.choice(names), random.choice(relations), random.choice(names), random.choice([None, "films"]))
        for _ in range(size)
    ]


def test_hashing_finds_what_a_full_scan_finds_after_any_changes():
    random = Random(0)
    created("b.kvm").add(random_triples(random, 60), "0")
    memory = created("a.kvm", "b.kvm")
    for _ in range(25):
        memory.add(
            random_triples(random, random.choice([1, 9, 150])), random.choice([None, *"0123"]), random.random() < 0.6
        )
        id = random.choice(memory.ids)
        assert [dict(memory.numbered())[id]] == memory.forget(id) and id not in memory.ids
        slots = defaultdict(list)
        for fact in memory.facts:
            for reverse in False, True:
                slots[fold(fact.triple[2 * reverse]), Relation(fact.title, fact.triple[1]), reverse].append(fact)
        assert memory.relations() == Counter(Relation(fact.title, fact.triple[1]) for fact in memory.facts)
        keys = memory.keys(["nobody", *(f"{start} {n}" for n in range(12) for start in ("emile", "up"))])
        assert {(name, *key) for name, found in keys.items() for key in found} == slots.keys()
        for (name, relation, reverse), facts in random.sample(list(slots.items()), 9):
            assert Counter(memory.follow([name, name, "nobody"], relation, reverse)) == Counter(facts)
            assert len(memory.sample(relation, 3)) == min(3, memory.relations()[relation])


def test_relations_follow_the_columns_of_a_table_that_is_read_again(memory):
    for columns in ["title", "year"], ["name", "year", "title"]:
        memory.add([triple("Alien", column, "x", "films") for column in columns], "films")
        memory.add([triple("Alien", "made", "x")], "kb")
        assert [relation.name for relation in memory.relations()] == [*columns, "made"]


def test_facts_are_listed_in_pages_and_no_lock_is_held_between_them(memory):
    for name in "abca":
        memory.add([Fact(f"{name} {number}") for number in range(4)], name)
    for page in 1, 3, 4, 12:
        assert list(memory.numbered(page=page)) == list(zip(memory.ids, memory.facts))
    for id, _ in memory.numbered(page=3):
        memory.forget(id)
    assert memory.facts == []


def test_a_hub_is_not_scanned():
    memory, steps = Memory(triple(f"Film {n}", "genre", "Drama") for n in range(5000)), []
    memory.relations(), memory.sentences
    memory._unsaved._db._db.set_progress_handler(lambda: steps.append(1), 10)
    memory.add([Fact(ATTIC), triple("Alien", "genre", "Drama")])
    assert memory.keys(["drama"]) == {"drama": {(genre := Relation(None, "genre"), True)}}
    assert memory.relations() == {genre: 5001} and len(memory.sentences) == 1
    assert memory.follow(["film 7"], genre, False) == memory.sample(genre, 8)[7:]
    assert len(steps) < 200


def test_a_graph_read_as_it_is_walked_equals_one_loaded_whole():
    facts = [*random_triples(Random(1), 150), triple("Hush", "made", "up 1"), triple("hush", "saw", "HUSH!", "films")]
    facts = [fact._replace(title=None) for fact in facts]
    graphs = Graph([facts], Lexicon(), "triples"), StoredGraph(Memory(facts), Lexicon())

    def read(graph, name):
        entity = graph.names[0].resolve(graph.names[0].number(name), name)
        slots, _ = graph.slots(graph.keys(np.array([entity])).values)
        returns = (graph.value[slots] == entity).tolist()
        return sorted(zip(map(graph.key_text, slots), graph.value_texts(slots), returns))

    for name in dict.fromkeys(name for fact in facts for name in fact.triple[::2]):
        assert read(graphs[0], name) == read(graphs[1], name) != []
    spans = [[span[:2] for span in graph.names[0].in_question("did Emile 3 hush up 11?")[1]] for graph in graphs]
    assert spans == [[(1, 3), (3, 4), (4, 6)]] * 2


def test_the_sample_questions_of_the_catalogue_have_their_answers():
    questions = write_triples(Path("kb.txt"), 1003, questions=18)
    memory = open_memory("kb.txt")
    assert len(set(texts(memory))) == 1003 and questions == write_triples(Path("kb.txt"), 1003, questions=18)
    for question in questions[1::9]:
        cast = memory.follow(
            [fold(question.text.removeprefix("who acted in "))], Relation(None, "starred_actors"), False
        )
        assert tuple(fact.triple[2] for fact in cast) == question.answers
