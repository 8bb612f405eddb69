"""The sieve and key hashing: stories among prose, and prose that is no story."""

from random import Random

import pytest

import kvmemnet
from kvmemnet import Fact, Question
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.story.hashing import Passages
from kvmemnet.networks.model import Model
from kvmemnet.networks.story import StoryNetwork
from kvmemnet.readers import read_questions, sentences
from kvmemnet.training.practice.stories import generate
from kvmemnet.training.sieve import with_sieve
from tasks.long_stories import hidden

PROSE = [
    "The harbour board was founded in 1871 by a group of merchants who had grown tired of the tolls.",
    "Its first chairman, Bo Lindqvist, is remembered chiefly for a long quarrel with the railway company.",
    "Ana looked at him in silence.",
    "The lamp, which had been her grandmother's, was said to be worth more than the house.",
    '"I do not know what you mean by that," said Bo, "and I am not sure that I wish to."',
    "He went to the door.",
    "Dredging costs about $40,000 a year.",
    "Nobody could have foreseen that the attic would one day be let to students.",
]
NOTES = {
    "The invoice is due on 3 March.": "When is the invoice due?",
    "The wifi password is hunter2.": "What is the wifi password?",
    "The meeting was moved to Friday at 10:30.": "Where is the meeting?",
    "Rent is $1,200 a month.": "How much is rent?",
}


@pytest.fixture(scope="module")
def model():
    return Model.open("stories")


def facts(text):
    return tuple(map(Fact, sentences(text)))


def among_prose(*parts):
    return tuple(fact for part in parts for fact in (*map(Fact, PROSE * 300), *facts(part)))


@pytest.mark.parametrize("shared", [True, False])
def test_facts_are_found_among_prose(shared):
    story = among_prose("Bo went to the yard.", "Ana took the lamp.", "Ana went to the cellar.", "")
    qa = kvmemnet.load("stories")
    qa.memory.add(story if shared else [])
    lamp, bo, kwame = qa.answer(
        [Question(f"Where is {x}?", None if shared else story) for x in ("the lamp", "Bo", "Kwame")]
    )
    assert (lamp.answers, bo.answers, kwame.answers) == (["cellar"], ["yard"], [])
    assert [fact.text for fact in lamp.evidence] == ["Ana took the lamp.", "Ana went to the cellar."]


def test_a_pronoun_leans_only_on_the_sentence_before_it():
    qa = kvmemnet.load("stories")
    qa.memory.add(among_prose("Bo took the kite. He went to the pier.", "He went to the barn with the kite.", ""))
    assert qa.ask("Where is Bo?").answers == ["pier"]


def test_a_fact_joined_to_an_abbreviation_is_found():
    qa = kvmemnet.load("stories")
    qa.memory.add(among_prose("The rights were later sold, after a long dispute, to Acme Inc. Zofia went to the mill."))
    assert qa.ask("Where is Zofia?").answers == ["mill"]


def test_a_long_story_follows_what_is_told_and_forgotten():
    qa = kvmemnet.load("stories")
    qa.memory.add(among_prose("Zofia went to the mill."))
    assert qa.ask("Where is Zofia?").answers == ["mill"]
    judged = sum(qa.network.sieve.judge.cache_info()[:2])
    qa.tell("Zofia went to the pier.")
    assert qa.ask("Where is Zofia?").answers == ["pier"]
    assert sum(qa.network.sieve.judge.cache_info()[:2]) == judged + 1
    qa.memory.forget(id=qa.memory.ids[-1])
    assert qa.ask("Where is Zofia?").answers == ["mill"]


def test_hashing_keeps_all_that_is_linked_to_the_question_and_no_more(model):
    linked = facts("Ana took the lamp. Ana went to the attic. She went to the shed. Bo went to the shed.")
    others = facts("Cyd went to the barn. Dev went to the mill.") * 200
    story = Passages(StoryNetwork(model, Memory()).sieve, linked[:3] + others + linked[3:])
    assert story.read("Where is the lamp?") == linked


@pytest.mark.parametrize(("note", "question"), NOTES.items())
def test_a_note_is_left_to_another_reader(model, note, question):
    network = StoryNetwork(model, Memory(facts(f"Ana went to the attic. {note} Bo took the lamp.")), alone=False)
    assert not network.reads(note)
    assert network.unread(Question(question))
    assert not network.unread(Question("Where is Kwame?"))
    assert not next(network.guesses([Question(question)], cite=False)).answers


@pytest.mark.parametrize("question", ["Where is Kwame?", "How old is John?", "What is John's phone number?"])
def test_a_story_needs_no_other_reader(model, question):
    story = facts("John went to the kitchen. He smiled. It was raining. Mary picked up a mug.")
    assert not StoryNetwork(model, Memory(), alone=False).unread(Question(question, story))


def test_other_kinds_of_fact_are_refused_or_passed_over(model):
    triple, titled = Fact("a | b | c", triple=("a", "b", "c")), Fact("Ana went to the barn.", title="Diary")
    memory = Memory([*facts("Ana went to the attic."), triple, titled])
    assert next(StoryNetwork(model, memory, alone=False).guesses([Question("Where is Ana?")], False)).answers == [
        "attic"
    ]
    with pytest.raises(kvmemnet.InputError, match="holds triples"):
        StoryNetwork(model, memory)


def test_a_sieve_is_learned_from_stories(tmp_path):
    fresh = Model.open("stories")
    fresh.lexicon = with_sieve(fresh, [q for path in generate(tmp_path, 100) for q in read_questions(path)], steps=150)
    network = StoryNetwork(fresh, Memory())
    assert [network.reads(text) for text in ("Zofia went to the observatory.", PROSE[0])] == [True, False]


def test_the_benchmark_scatters_every_fact_in_order():
    question = Question("Where is Ana?", facts("Zofia went to the attic. Kwame went to the shed."))
    story = hidden(question, facts(" ".join(PROSE)), 50, Random(0)).context
    assert len(story) == 52
    assert tuple(fact for fact in story if fact in question.context) == question.context
