"""The bundled story model, as a user meets it."""

import os
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

import kvmemnet
from kvmemnet.networks.weights import BUNDLED
from tests.paths import ROOT


@pytest.fixture
def qa():
    return kvmemnet.load("stories")


@pytest.mark.parametrize(
    ("story", "question", "answers"),
    [
        ("Ana took the lamp. Ana went to the attic.", "Where is the lamp?", ["attic"]),
        ("Zofia went to the observatory. Kwame went to the cellar.", "Where is Zofia?", ["observatory"]),
        ("Ana went to the dining room.", "Where is Ana?", ["dining room"]),
        ("Ana went to Portland, Maine.", "Where is Ana?", ["Portland, Maine"]),
        ("josé walked into the café", "wheres jose", ["café"]),
        ("Ana grabbed a mug. Then she went to the porch.", "Where's the mug?", ["porch"]),
        ("Ana Ruiz went to the shed. Ana Lopez went to the barn.", "Where is Ana Ruiz?", ["shed"]),
        ("Andreas went to the shed. Andrea went to the barn.", "Where is Andreas?", ["shed"]),
        (
            "The barn is north of the mill. The well is north of the barn.",
            "How do you go from the mill to the well?",
            ["n", "n"],
        ),
        ("The chest fits inside the chocolate.", "Is the chocolate bigger than the chest?", ["yes"]),
        ("The chocolate fits inside the chest.", "Is the chocolate bigger than the chest?", ["no"]),
        ("Ana went to the kitchen. Ana went outside.", "Where is Ana?", ["outside"]),
        ("Ana went to the kitchen. Ana wants to go to the beach.", "Where is Ana?", ["kitchen"]),
        ("Ana went to the kitchen. Ana left.", "Is Ana in the kitchen?", ["no"]),
        ("Ana took the apple. Ana ate the apple.", "What is Ana carrying?", ["nothing"]),
        ("", "Where is Mary?", []),
        ("John went to the kitchen.", "Where is Mary?", []),
        ("John went to the kitchen.", "Is Mary in the kitchen?", []),
        ("John took the apple.", "Where is John?", []),
        ("John went to the kitchen.", "How old is John?", []),
    ],
)
def test_answers(qa, story, question, answers):
    qa.tell(story)
    assert qa.ask(question).answers == answers


def test_a_set_has_every_member(qa):
    qa.tell("Bo took the red key. Bo got a pen. Bo picked up the blue key. Bo dropped the pen. Bo took the map.")
    assert sorted(qa.ask("What is Bo carrying?").answers) == ["blue key", "map", "red key"]


def test_a_list_needs_no_articles(qa):
    qa.tell("Ana bought milk, eggs and bread.")
    assert sorted(qa.ask("What does Ana have?").answers) == ["bread", "eggs", "milk"]


def test_a_later_fact_wins_however_long_the_story(qa):
    random = Random(0)
    people, places = ["Bo", "Cyd", "Dev", "Eli"], ["yard", "porch", "hall", "attic", "shed"]
    moves = [f"{random.choice(people)} went to the {random.choice(places)}." for _ in range(500)]
    qa.tell(" ".join(["Ana went to the attic.", *moves]))
    assert qa.ask("Where is Ana?").answers == ["attic"]
    qa.tell("Ana went to the shed.")
    answer = qa.ask("Where is Ana?")
    assert (answer.answers, [fact.line for fact in answer.evidence]) == (["shed"], [502])


def test_evidence_names_the_lines_used_and_explaining_shows_each_hop():
    house = ROOT / "examples" / "house.txt"
    qa = kvmemnet.load("stories", memory=[house])
    answer = qa.ask("Where is the lamp?", explain=True)
    assert [(fact.source, fact.line) for fact in answer.evidence] == [(str(house), 1), (str(house), 3)]
    assert len(answer.hops) == qa.model.settings.hops
    assert {fact.text for fact in answer.evidence} <= {read.key for hop in answer.hops for read in hop}


def test_a_forgotten_fact_no_longer_counts(qa):
    qa.tell("Ana went to the attic. Ana went to the shed.")
    assert qa.ask("Where is Ana?").answers == ["shed"]
    qa.memory.forget(id=2)
    assert qa.ask("Where is Ana?").answers == ["attic"]


def test_confidence_matches_how_often_answers_are_right():
    questions = kvmemnet.readers.read_questions(ROOT / "tasks" / "data" / "everyday_valid.jsonl")
    answers = kvmemnet.load("stories", min_confidence=0).answer(questions, cite=False)
    right = [sorted(a.answers) == sorted(q.answers) for q, a in zip(questions, answers) if a.confidence >= 0.9]
    assert len(right) > 80
    assert sum(right) / len(right) >= 0.9


def test_it_works_with_an_empty_home_folder(tmp_path):
    home = {**os.environ, "HOME": str(tmp_path), "NLTK_DATA": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "kvmemnet", "ask", "Where is Bo?", "--memory", "-"]
    done = subprocess.run(command, input="Dr. Ana left. Bo went to the shed.", env=home, capture_output=True, text=True)
    assert (done.stdout.split()[0], done.stderr) == ("shed", "")


def test_the_model_is_under_five_megabytes():
    assert sum(path.stat().st_size for path in (BUNDLED / "stories").iterdir()) < 5_000_000


@pytest.mark.babi
@pytest.mark.skipif("KVMEMNET_DATA" not in os.environ, reason="needs the bAbI files")
def test_the_bundled_model_passes_every_babi_task():
    report = kvmemnet.evaluate(Path(os.environ["KVMEMNET_DATA"], "babi", "en"), "stories")
    assert len(report.sets) == 20
    assert min(part.accuracy for part in report.sets) >= 0.95
