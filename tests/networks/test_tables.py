"""Tables and triples with no training questions, as a user meets them."""

import shutil
from random import Random

import pytest
import torch

import kvmemnet
from kvmemnet import Question
from kvmemnet.memory.sources import add_to_store, open_memory
from kvmemnet.memory.tables.batches import table_batch
from kvmemnet.memory.tables.questions import parse_question
from kvmemnet.memory.tables.schema import Schema
from kvmemnet.networks.pretrained import Vectors
from kvmemnet.networks.tables import FOLDER, TableNetwork
from kvmemnet.query.tables.hops import TableHops
from kvmemnet.query.tables.paths import likeliest, log_totals, path_scores
from kvmemnet.training import tables as teaching
from tests.paths import ROOT

EXAMPLES = ROOT / "examples"
FILMS = EXAMPLES / "films.csv"
STAFF = """id,name,team_id,city,language,manager_id
1,Ana Ruiz,2,"Portland, Maine",C++,3
2,Bo Chen,1,Lyon,C#,3
3,Ivo Marsh,2,Oslo,C,
4,Bo Chen,2,Lima,Python,1
5,Zoë Adler,1,Lyon,C++,1
"""
TEAMS = "id,team,floor\n1,Design,007\n2,Payments,1.10\n3,Legal,4\n"


@pytest.fixture(scope="module")
def films():
    return kvmemnet.load(memory=FILMS)


@pytest.fixture
def office(tmp_path):
    (tmp_path / "staff.csv").write_text(STAFF, "utf-8")
    (tmp_path / "teams.csv").write_text(TEAMS, "utf-8")
    return tmp_path


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ("who directed blade runner", ["Ridley Scott"]),
        ("When did Amelie come out?", ["2001"]),
        ("Which films did Steven Spielberg make?", ["Jaws", "Raiders of the Lost Ark"]),
        ("what did spielberg direct", ["Jaws", "Raiders of the Lost Ark"]),
        ("which films share a director with Alien?", ["Blade Runner", "Gladiator"]),
        ("Who directed the films starring Harrison Ford?", ["Ridley Scott", "Steven Spielberg"]),
        ("When were the films by the director of Jaws released?", ["1981"]),
        ("Which drama films did James Cameron direct?", ["Titanic"]),
        ("How many films did Ridley Scott direct?", ["3"]),
        ("How many films are there?", ["12"]),
        ("Did Ang Lee direct Crouching Tiger, Hidden Dragon?", ["yes"]),
        ("Was Jaws directed by Ang Lee?", ["no"]),
        ("Who directed Casablanca?", []),
        ("What is the average year of the films by Ridley Scott?", []),
        ("Which films came out after 1997?", []),
        ("Which films were not directed by Ridley Scott?", []),
        ("Why is Alien so popular?", []),
        ("?", []),
        ("who directed Alien " * 30, []),
    ],
)
def test_answers(films, question, answers):
    assert sorted(films.ask(question).answers) == answers


def test_evidence_is_the_chain_of_rows_and_each_hop_can_be_shown(films):
    answer = films.ask("which films share a director with Alien?", explain=True)
    assert [(fact.source, fact.line) for fact in answer.evidence] == [(str(FILMS), line) for line in (2, 3, 4)]
    assert [hop[0][:2] for hop in answer.hops] == [
        ("Alien director", "Ridley Scott"),
        ("Ridley Scott !director", "Blade Runner"),
    ]


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ("Which city is Ana Ruiz in?", ["Portland, Maine"]),
        ("Which team is Zoe Adler in?", ["Design"]),
        ("What floor is Ana Ruiz's team on?", ["1.10"]),
        ("Who is the manager of Ana Ruiz?", ["Ivo Marsh"]),
        ("Whose language is C++?", ["Ana Ruiz", "Zoë Adler"]),
        ("What is the language of the staff in Lima?", ["Python"]),
        ("Which city is Bo Chen in?", ["Lima", "Lyon"]),
    ],
)
def test_files_join_by_id_and_rows_of_one_name_stay_apart(office, question, answers):
    assert sorted(kvmemnet.load(memory=office).ask(question).answers) == answers


def test_arithmetic_is_declined_unless_a_column_states_it(tmp_path):
    (tmp_path / "orders.csv").write_text("order,customer,items,total\nA7,Bo Chen,2,40\nA8,Bo Chen,3,15\nA9,Ivo,1,9\n")
    qa = kvmemnet.load(memory=tmp_path)
    assert qa.ask("What is the sum of the items of the orders of Bo Chen?").answers == []
    assert qa.ask("What is the total of order A7?").answers == ["40"]
    assert qa.ask("How many orders does Bo Chen have in total?").answers == ["2"]


def test_a_column_of_small_numbers_is_not_taken_for_ids(office):
    (office / "pets.csv").write_text("pet,age,owner_id\nRex,1,2\nTom,2,3\nKit,3,3\n")
    schema = Schema(open_memory(office), Vectors())
    joins = {schema.relations[column].name: schema.relations[key].table for column, key in schema.joins.items()}
    assert joins == {"team_id": "teams", "manager_id": "staff", "owner_id": "staff"}


def test_an_edited_row_gives_the_new_value_and_a_forgotten_one_none(office, tmp_path_factory):
    store = tmp_path_factory.mktemp("store") / "office.kvm"
    add_to_store(store, [office])
    qa = kvmemnet.load(memory=store)
    assert qa.ask("Which city is Ivo Marsh in?").answers == ["Oslo"]
    (office / "staff.csv").write_text(STAFF.replace("Oslo", "Quito"), "utf-8")
    add_to_store(store, [office])
    answer = qa.ask("Which city is Ivo Marsh in?")
    assert (answer.answers, [fact.text for fact in answer.evidence]) == (["Quito"], ["Ivo Marsh | city | Quito"])
    qa.memory.forget(id=qa.memory.ids[qa.memory.facts.index(answer.evidence[0])])
    assert qa.ask("Which city is Ivo Marsh in?").answers == []


def test_a_list_has_all_three_hundred_members():
    qa, titles = kvmemnet.load(), [f"Reel {number}" for number in range(300)]
    qa.tell("\n".join(f"{title} | directed_by | Ivo Marsh" for title in titles) + "\nDust | directed_by | Bo Chen")
    assert qa.ask("Which films did Ivo Marsh direct?").answers == titles


def test_an_answer_does_not_depend_on_its_batch(films):
    questions = [Question("Who directed Jaws?"), Question("Who are the stars of the films by the director of Aliens?")]
    alone, together = films.ask(questions[0].text), next(films.answer(questions))
    assert (alone.answers, alone.confidence) == (together.answers, pytest.approx(together.confidence, abs=1e-3))


def test_one_memory_mixes_stories_tables_and_prose():
    qa = kvmemnet.load(memory=FILMS)
    qa.tell("Ana took the lamp. Ana went to the attic. The invoice is due on 3 March.")
    asked = "Where is the lamp?", "Who directed Jaws?", "When is the invoice due?", "Where is Kwame?"
    assert [qa.ask(question).answers for question in asked] == [["attic"], ["Steven Spielberg"], ["3 March"], []]


def test_the_search_finds_the_paths_that_training_scores():
    torch.manual_seed(0)
    asked = parse_question(Schema(open_memory(FILMS), Vectors()), "Which drama films did James Cameron direct?")
    interpretations = asked.interpretations()
    batch = table_batch([asked], [interpretations])
    with torch.no_grad():
        scores = TableHops().eval()(batch)
    total = log_totals(scores, batch.owner, 1)
    chances, paths = zip(*likeliest(scores, interpretations, float(total)))
    assert chances == pytest.approx((path_scores(scores, paths) - total).exp().tolist(), rel=1e-3)


def test_teaching_reaches_every_parameter_and_saves_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(teaching, "WORLDS", 4)
    monkeypatch.setattr(teaching, "ROUND", 1)
    hops = TableHops()
    teaching.loss(hops, next(teaching.batches(Random(0), 64))).sum().backward()
    assert [name for name, weight in hops.named_parameters() if not weight.grad.any()] == []
    teaching.teach(tmp_path, teaching.SETTINGS.changed(steps=1, batch=16))
    assert (tmp_path / "weights.safetensors").stat().st_size < 2_000_000
    assert TableNetwork(open_memory(FILMS), tmp_path).reweighing == (1, 1)


def test_a_question_past_the_limit_is_told_the_limit(caplog):
    assert kvmemnet.load(memory=FILMS).ask("Who directed Jaws" + ", please" * 62 + "?").answers == []
    assert "64 words at most" in caplog.text


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("weights.safetensors", b"gate.bias", b"gate.bIas", "damaged.*altered"),
        ("config.json", b'"onward"', b'"onward" ', "damaged.*altered"),
        ("config.json", b'"format": ', b'"format": 9', "upgrade"),
    ],
)
def test_the_bundled_weights_are_checked_like_a_model(tmp_path, name, old, new, message):
    file = shutil.copytree(FOLDER, tmp_path / "copy") / name
    file.write_bytes(file.read_bytes().replace(old, new))
    with pytest.raises(kvmemnet.InputError, match=message):
        TableNetwork(open_memory(FILMS), file.parent)
