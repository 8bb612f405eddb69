"""The symbolic network on triples and documents, with a small invented catalogue."""

import json
from itertools import product
from random import Random

import numpy as np
import pytest
import torch

import kvmemnet
from kvmemnet import Fact, InputError, Question, QuestionSet
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.graph.loaded import MOST_SLOTS, Graph
from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.sources import add_to_store
from kvmemnet.readers.words import relation_words

random = Random(0)
NAMES = [
    f"{a}{b} {c}{a.lower()}" for a, b, c in product(["Ka", "Lo", "Mi", "Ru", "Ze"], ["n", "la", "rt", "s"], "BDGT")
]
random.shuffle(NAMES)
FILMS, MAKERS, PLAYERS = NAMES[:40], NAMES[40:52], NAMES[52:]
CITIES = ["Portland, Maine", "Oslo", "Lima", "Accra"]
MAKER = {film: MAKERS[number % len(MAKERS)] for number, film in enumerate(FILMS)}
CAST = {film: random.sample(PLAYERS, random.randint(2, 8)) for film in FILMS}
YEAR = {film: str(random.randrange(1950, 2000)) for film in FILMS}
HOME = {maker: CITIES[number % len(CITIES)] for number, maker in enumerate(MAKERS)}
TRIPLES = [
    *((film, "directed_by", MAKER[film]) for film in FILMS),
    *((film, "released_in", YEAR[film]) for film in FILMS),
    *((film, "features", player) for film in FILMS for player in CAST[film]),
    *((maker, "born_in", HOME[maker]) for maker in MAKERS),
]


def siblings(film):
    return [other for other in FILMS if MAKER[other] == MAKER[film] and other != film]


def asked(films, homes=True):
    for film in films:
        pairs = {
            f"who directed [{film}]": [MAKER[film]],
            f"who acted in [{film}]": CAST[film],
            f"when was [{film}] released": [YEAR[film]],
            f"what did [{MAKER[film]}] direct": [film, *siblings(film)],
            f"which films share a director with [{film}]": siblings(film),
            f"who acted in other films by the director of [{film}]": [p for f in siblings(film) for p in CAST[f]],
        }
        if homes:
            pairs[f"where was the director of [{film}] born"] = [HOME[MAKER[film]]]
        yield from (Question(text, None, tuple(answers)) for text, answers in pairs.items())


def unmarked(questions):
    return [q._replace(text=q.text.replace("[", "").replace("]", "")) for q in questions]


def write(path, triples):
    path.write_text("".join("|".join(triple) + "\n" for triple in triples))
    return path


def learn(folder, memory, questions):
    kvmemnet.train(QuestionSet("train", questions), folder / "model", memory, steps=200, batch=32, threads=1)
    return folder / "model", memory


@pytest.fixture(scope="module")
def triples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("triples")
    return learn(folder, write(folder / "kb.txt", TRIPLES), list(asked(FILMS[:30])))


def article(film):
    cast = f"{', '.join(CAST[film][:-1])} and {CAST[film][-1]}"
    return f"{film} is a {YEAR[film]} film directed by {MAKER[film]}.", f"It stars {cast}."


def about_documents():
    """Some read untitled text, since a model trusts no kind of slot that training never showed it."""
    untitled = [
        Question(text, tuple(Fact(sentence, title="") for sentence in article(film)), answers)
        for film in FILMS[:10]
        for text, answers in [(f"who acted in {film}", tuple(CAST[film])), (f"what did {MAKER[film]} direct", (film,))]
    ]
    return unmarked(asked(FILMS[:30], homes=False)) + untitled


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents")
    records = ({"title": film, "text": " ".join(article(film))} for film in FILMS)
    (folder / "films.jsonl").write_text("\n".join(map(json.dumps, records)))
    return learn(folder, folder / "films.jsonl", about_documents())


@pytest.fixture
def qa(triples):
    return kvmemnet.load(*triples)


def graph_of(triples):
    return Graph([[Fact("", triple=triple) for triple in triples]], Lexicon(), "triples")


def test_hashing_finds_what_a_full_scan_finds():
    graph = graph_of(TRIPLES)
    for entity, name in enumerate(graph.names[0].names):
        slots, _ = graph.slots(graph.keys(np.array([entity])).values)
        scan = [(f"{s} {' '.join(relation_words(r))}", v) for s, r, v in TRIPLES if s == name]
        scan += [(f"{v} !{' '.join(relation_words(r))}", s) for s, r, v in TRIPLES if v == name]
        assert sorted(zip(map(graph.key_text, slots), graph.value_texts(slots))) == sorted(scan)


def test_training_samples_a_hub_but_keeps_the_way_to_an_answer():
    graph = graph_of([("hub", "holds", f"item {number}") for number in range(500)])
    wanted = np.array([[graph.names[0].number("item 321"), -1]])
    slots, _ = graph.some_slots(graph.keys(np.array([0])).values, wanted, np.random.default_rng(0))
    assert len(slots) == MOST_SLOTS + 1 and "item 321" in graph.value_texts(slots)


@pytest.mark.parametrize("kind", ["triples", "documents"])
def test_new_topics_with_and_without_brackets(kind, request):
    test = list(asked(FILMS[30:], homes=kind == "triples"))
    sets = [QuestionSet("marked", test), QuestionSet("plain", unmarked(test))]
    assert kvmemnet.evaluate(sets, *request.getfixturevalue(kind)).accuracy == 1


@pytest.mark.parametrize("kind", ["triples", "documents"])
def test_a_batch_equals_one_at_a_time_after_a_reload(kind, request):
    first, second = (kvmemnet.load(*request.getfixturevalue(kind)) for _ in range(2))
    questions = unmarked(asked(FILMS[30:33]))
    for together in first.answer(questions):
        alone = second.ask(together.question)
        assert alone.answers == together.answers and alone.evidence == together.evidence
        assert alone.confidence == pytest.approx(together.confidence, abs=1e-4)


def test_every_parameter_gets_a_gradient(qa):
    examples = qa.model.slots(qa.memory.facts)(list(asked(FILMS[:3])))
    qa.model.loss(examples.batch(np.arange(21), np.random.default_rng(0))).sum().backward()
    for name, weight in qa.model.named_parameters():
        assert weight.grad.any() and torch.isfinite(weight.grad).all(), name


def test_an_answer_has_its_chain_of_facts(qa):
    film = next(film for film in FILMS if HOME[MAKER[film]] == "Portland, Maine")
    answer = qa.ask(f"where was the director of {film.lower()} born", explain=True)
    assert answer.answers == ["Portland, Maine"] and answer.confidence > 0.5
    chain = [(film, "directed_by", MAKER[film]), (MAKER[film], "born_in", "Portland, Maine")]
    assert [fact.triple for fact in answer.evidence] == chain
    assert [hop[0][:2] for hop in answer.hops] == [(f"{s} {r.replace('_', ' ')}", v) for s, r, v in chain]


def test_the_whole_set_from_facts_added_after_training(qa):
    films = [f"Saga {number}" for number in range(300)]
    qa.tell("\n".join(f"{film} | directed_by | Zoë Brandt" for film in films))
    answer = qa.ask("What did zoe_brandt direct?")
    assert answer.answers == films and len(answer.evidence) == 300
    assert qa.ask("who directed Saga 12").answers == ["Zoë Brandt"]


def test_a_relation_added_after_training_stays_out_of_other_answers(qa):
    qa.tell(f"{FILMS[0]} | scored_by | Ivo Marsh\n{FILMS[0]} | budget | 12")
    assert qa.ask(f"who directed {FILMS[0]}").answers == [MAKER[FILMS[0]]]


@pytest.mark.parametrize(
    "question",
    ["who directed [Dust]", "who directed Dust", "who directed Lone Reel", f"who directed Old {FILMS[0]}", "?", "[ ]"],
)
def test_what_memory_lacks_is_declined(qa, question):
    qa.tell("Lone Reel | features | Ivo Marsh\nLone Reel | released_in | 1960")
    answer = qa.ask(question, explain=True)
    assert answer.answers == [] and answer.evidence == []


@pytest.mark.parametrize("kind", ["triples", "documents"])
def test_empty_memory_answers_nothing(kind, request):
    assert kvmemnet.load(request.getfixturevalue(kind)[0]).ask(f"who directed {FILMS[0]}").answers == []


def test_names_that_differ_only_in_spelling(qa):
    qa.tell("Hush | directed_by | Ivo Marsh\nHush! | directed_by | Eva Lund\nHUSH | released_in | 1960")
    assert qa.ask("who directed Hush!").answers == ["Eva Lund"]
    assert qa.ask("who directed Hush").answers == ["Ivo Marsh"]
    assert qa.ask("when was hush released").answers == ["1960"]


def test_an_edited_or_forgotten_fact_is_never_cited(qa, tmp_path):
    source = tmp_path / "new.txt"
    for maker in "Ivo Marsh", "Eva Lund":
        qa.read(write(source, [("Dust", "directed_by", maker)]))
        answer = qa.ask("who directed Dust")
        assert answer.answers == [maker] and [fact.triple[2] for fact in answer.evidence] == [maker]
    qa.memory.forget(source=source)
    assert qa.ask("who directed Dust").evidence == []


def test_a_table_in_a_store_is_read_only_as_far_as_the_hops_reach(triples, tmp_path, monkeypatch):
    table, store = tmp_path / "films.csv", tmp_path / "films.kvm"
    monkeypatch.setattr(Memory, "facts", property(lambda _: pytest.fail("the whole store was loaded")))
    for maker in "Ivo Marsh", "Eva Lund":
        table.write_text(f"title,directed_by,released_in,genre\nDust,{maker},1960,war\nHush,Bo Li,1971,noir\n")
        add_to_store(store, [table])
        answer = kvmemnet.load(triples[0], store).ask("who directed Dust")
        assert answer.answers == [maker]
        assert [(fact.text, fact.line) for fact in answer.evidence] == [(f"Dust | directed_by | {maker}", 2)]


def test_stored_and_loaded_triples_give_answers_in_one_order(qa):
    questions = list(asked(FILMS[30:]))
    loaded = qa.model.guesses(qa.model.slots(qa.memory.facts)(questions))
    assert [answer.answers for answer in qa.answer(questions)] == [guess.answers for guess in loaded]


def test_a_source_of_the_wrong_kind_is_refused_on_loading(triples, documents):
    with pytest.raises(InputError, match="films.jsonl: this source holds sentences, but the model reads triples"):
        kvmemnet.load(triples[0], [triples[1], documents[1]])
    for model in documents[0], "stories":
        with pytest.raises(InputError, match="kb.txt: this source holds triples, but the model reads sentences"):
            kvmemnet.load(model, [documents[1], triples[1]])


def test_a_question_reads_its_own_context(qa):
    questions = [
        Question("who directed Dust", (Fact(f"Dust | directed_by | {maker}"),)) for maker in ("Ivo Marsh", "Eva Lund")
    ]
    answers = qa.answer([*questions, Question(f"who directed {FILMS[0]}")])
    assert [answer.answers for answer in answers] == [["Ivo Marsh"], ["Eva Lund"], [MAKER[FILMS[0]]]]
    with pytest.raises(InputError, match="reads triples"):
        next(qa.answer([Question("who directed Dust", (Fact("Ivo made it."),))]))


def test_untitled_text_with_a_long_cast(documents):
    qa = kvmemnet.load(*documents)
    cast = [f"Ivo Marsh{letter}" for letter in "abcdefghijkl"]
    qa.tell(f"Dry Well is a 1961 film directed by Eva Lund. It stars {', '.join(cast[:-1])} and {cast[-1]}.")
    assert sorted(qa.ask("who acted in dry well").answers) == cast
    answer = qa.ask("what did Eva Lund direct")
    assert answer.answers == ["Dry Well"]
    assert [fact.text for fact in answer.evidence] == ["Dry Well is a 1961 film directed by Eva Lund."]


def test_fifty_questions_are_enough(tmp_path):
    model = learn(tmp_path, write(tmp_path / "kb.txt", TRIPLES), unmarked(asked(FILMS[:7])))
    assert kvmemnet.evaluate(QuestionSet("test", unmarked(asked(FILMS[30:]))), *model).accuracy > 0.95


def test_questions_about_another_memory_are_refused(tmp_path):
    with pytest.raises(InputError, match="names anything in memory"):
        learn(tmp_path, write(tmp_path / "kb.txt", [("Oslo", "lies_in", "Norway")]), list(asked(FILMS[:2])))
