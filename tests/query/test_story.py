from random import Random

import numpy as np
import torch

from kvmemnet import Fact, Question
from kvmemnet.memory.counting import learn_lexicon
from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.story.slots import StorySlots
from kvmemnet.query.story.roles import Roles
from kvmemnet.settings import Settings
from tests.tiny import PEOPLE, THINGS, stories


def test_names_are_told_from_other_words_by_counting():
    lexicon = learn_lexicon(stories(300).questions, [], Lexicon())
    assert {*map(str.lower, PEOPLE), *THINGS, "attic"} <= set(lexicon.names)
    assert {"went", "took", "the", "to", "where"} <= lexicon.common
    assert lexicon.needs("Where is the quill?") == [["quill"]]
    assert lexicon.lemmas == {}


def test_an_inflected_noun_shares_the_symbol_of_its_plain_form():
    def inflect(fact):
        return Fact(fact.text.replace("to the ", "").replace(".", "ba" if "went" in fact.text else ""), fact.source)

    questions = [q._replace(context=tuple(map(inflect, q.context))) for q in stories(300).questions]
    lexicon = learn_lexicon(questions, [], Lexicon())
    assert lexicon.symbols("Ana went atticba") == ["ana", "went", "attic"]
    assert (lexicon.spellings["music roomba"], lexicon.labels) == ("music room", [""])


def test_a_form_seen_only_beside_its_plain_form_is_spelt_as_the_label():
    places = "attic", "shed", "porch"
    told = [(Fact(f"{place} is south of {place}nak", line=line), place) for place in places for line in range(5)]
    questions = [Question("what is south", (fact,), (place,)) for fact, place in told]
    assert learn_lexicon(questions, [], Lexicon()).spellings == {f"{place}nak": place for place in places}


def test_the_sparse_link_equals_a_plain_loop_in_value_and_gradient():
    torch.manual_seed(0)
    batch = StorySlots(Lexicon(), Settings(), [])(stories(2).questions).batch(np.arange(2))
    role = torch.rand(len(batch.told.token), 3, requires_grad=True)
    inherit = torch.rand(len(batch.slot), 3) * (torch.arange(len(batch.slot)) % 8 > 0)[:, None]
    state = torch.randn(len(batch.symbol_owner), 5, requires_grad=True)
    values = torch.randn(len(batch.slot), 3, 5)
    rows = [torch.zeros(3, 5)]
    for slot, share in enumerate(inherit[..., None]):
        own = role[batch.told.holder == slot].T @ state[batch.told.symbol[batch.told.holder == slot]]
        rows.append((1 - share) * own + share * rows[-1])
    plain = (torch.stack(rows[1:]) * values).sum()
    expected = torch.autograd.grad(plain, (role, state))
    read = (Roles(batch, role, inherit).read(state) * values).sum()
    written = (Roles(batch, role, inherit).write(values) * state).sum()
    for found in read, written:
        torch.testing.assert_close(found, plain, atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(torch.autograd.grad(found, (role, state)), expected, atol=1e-4, rtol=1e-4)


def test_words_that_look_alike_by_chance_stay_apart():
    """Rare answers, such as invented names, say nothing about endings."""
    rare = [
        q._replace(answers=(word + "osh",)) for q, word in zip(stories(3, seed=1).questions, ["went", "took", "the"])
    ]
    assert learn_lexicon(stories(100).questions + rare, [], Lexicon()).lemmas == {}


def test_irregular_plurals_share_the_symbol_of_their_singular():
    random, plural = Random(0), {"mouse": "mice", "wolf": "wolves", "goose": "geese", "ox": "oxen"}
    questions = []
    for number in range(300):
        fears = {kind: random.choice(list(plural)) for kind in plural}
        kind = random.choice(list(plural))
        told = [*(f"Many {plural[one]} fear {plural[other]}." for one, other in fears.items()), f"Rex is one {kind}."]
        questions.append(
            Question("What might Rex fear?", tuple(Fact(text, line=number) for text in told), (fears[kind],))
        )
    assert learn_lexicon(questions, [], Lexicon()).lemmas == {many: one for one, many in plural.items()}


def test_a_few_flawed_stories_do_not_hide_which_words_are_names():
    questions = stories(600).questions[::2]
    flawed = [q._replace(text="Where is Ana?", context=(Fact("Bo went to the shed."),)) for q in questions[:2]]
    assert set(map(str.lower, PEOPLE)) <= set(learn_lexicon(questions + flawed, [], Lexicon()).names)
