"""Chains of any length: the links, and a model that follows them further than it was taught to."""

from random import Random

import numpy as np
import pytest
import torch

import kvmemnet
from kvmemnet import Fact, Question
from kvmemnet.memory.lexicon import UNKNOWN, Lexicon
from kvmemnet.memory.story.slots import StorySlots
from kvmemnet.query.story.links import ANY_ORDER, BACKWARDS, FORWARDS, NOWHERE, REACH, SCENE, links_of
from kvmemnet.settings import Settings
from tasks import invented
from tasks.chains import generated

SMALL = {"hops": 1, "width": 32, "batch": 64, "threads": 1}


def linked(*stories):
    """Every word is a name."""
    questions = [Question(asked, tuple(map(Fact, told))) for asked, told in stories]
    batch = StorySlots(Lexicon(), Settings(), [])(questions).batch(np.arange(len(questions)))
    return links_of(batch, torch.arange(2) == UNKNOWN, torch.ones(len(questions), dtype=torch.bool))


def test_links_equal_those_of_a_plain_loop():
    random = Random(0)
    stories = [("a b", [" ".join(random.choices("abcd", k=random.randint(1, 3))) for _ in range(5)]) for _ in range(3)]
    links = linked(*stories)
    symbol, holder, is_scene = links.told.symbol.tolist(), links.told.holder.tolist(), links.told.mention == SCENE
    mentions, pairs = range(len(symbol)), [*zip(links.source.tolist(), links.target.tolist())]
    assert pairs == [
        (i, j) for i in mentions for j in mentions if holder[i] == holder[j] and is_scene[i] >= is_scene[j]
    ]

    place = {source: leaves.tolist() for (source, _), leaves in zip(pairs, links.leaves)}
    for (source, target), arrives in zip(pairs, links.arrives.tolist()):
        later = [place[m][FORWARDS] for m in mentions if m > target and symbol[m] == symbol[target]]
        earlier = [place[m][BACKWARDS] for m in mentions if m < target and symbol[m] == symbol[target]]
        assert arrives[ANY_ORDER] == (NOWHERE if symbol[source] == symbol[target] else place[target][ANY_ORDER])
        assert (arrives[FORWARDS], arrives[BACKWARDS]) == ([*later, NOWHERE][0], [NOWHERE, *earlier][-1])


def test_a_long_sentence_has_links_in_proportion_to_its_length():
    assert len(linked(("w1", [" ".join(f"w{n}" for n in range(500))])).source) <= 501 * (2 * REACH + 2)


@pytest.fixture(scope="module")
def bosses(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bosses")
    kvmemnet.train(generated(invented.bosses, (1, 2, 3), 1000, Random(0)), folder, steps=250, **SMALL)
    return folder


def test_a_chain_in_any_order_may_be_longer_than_training_had(bosses):
    assert kvmemnet.evaluate(generated(invented.bosses, (12,), 50, Random(1)), bosses).accuracy >= 0.95


def test_a_run_of_events_may_be_longer_than_training_had(tmp_path):
    kvmemnet.train(generated(invented.turns, (1, 2, 3, 4), 1000, Random(0)), tmp_path, steps=500, **SMALL)
    assert kvmemnet.evaluate(generated(invented.turns, (8,), 100, Random(1)), tmp_path).accuracy >= 0.9


def test_each_link_is_a_hop_and_the_chain_is_the_evidence(bosses):
    chain = [f"Clerk{n} reports to Clerk{n + 1}." for n in range(40)]
    qa = kvmemnet.load(bosses)
    qa.tell(" ".join(Random(0).sample([*chain, "Ana reports to Bo.", "Clerk0 manages Cyd."], 42)))
    answer = qa.ask("Who is at the top above Clerk30?", explain=True)
    assert answer.answers == ["Clerk40"]
    assert [[read.key for read in hop] for hop in answer.hops] == [[link] for link in chain[30:]]
    assert {fact.text for fact in answer.evidence} == set(chain[30:])


def test_a_circle_ends_the_hops(bosses):
    qa = kvmemnet.load(bosses, min_confidence=0)
    qa.tell("Ana reports to Bo. Bo reports to Cyd. Cyd reports to Ana.")
    assert len(qa.ask("Who is at the top above Ana?", explain=True).hops) <= 4


def test_a_chain_does_not_depend_on_its_batch(bosses):
    questions, qa = generated(invented.bosses, (2, 9), 8, Random(2)).questions, kvmemnet.load(bosses)
    for question, together in zip(questions, qa.answer(questions)):
        (alone,) = qa.answer([question])
        assert (alone.answers, alone.evidence) == (together.answers, together.evidence)
        assert alone.confidence == pytest.approx(together.confidence, abs=1e-3)


@pytest.mark.parametrize("story", [(), ("...",), ("Nothing happened.",)])
def test_a_story_with_no_chain_gets_no_answer(bosses, story):
    (answer,) = kvmemnet.load(bosses).answer([Question("Who is at the top above Ana?", tuple(map(Fact, story)))])
    assert answer.answers == []
