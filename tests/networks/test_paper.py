"""The paper's network, on tiny invented data."""

import json
from random import Random

import numpy as np
import pytest
import torch

import kvmemnet
from kvmemnet import Fact, Question, QuestionSet
from kvmemnet.memory.index import Index
from kvmemnet.memory.paper import slots
from kvmemnet.training.start import new_model

PEOPLE, PLACES = ["Ana", "Ben", "Cleo"], ["attic", "shed", "porch", "cellar"]
WINDOWS = ["window", "window-centre", "window-title", "window-centre-title"]


def stories(count, seed=0):
    random, questions = Random(seed), []
    for number in range(count):
        moves = [(name, random.choice(PLACES)) for name in random.sample(PEOPLE, random.randint(2, 3))]
        context = tuple(Fact(f"{name} went to the {place}.", "story", number) for name, place in moves)
        at = random.randrange(len(moves))
        questions.append(Question(f"Where is {moves[at][0]}?", context, (moves[at][1],), supporting=(at,)))
    return questions


def films(numbers, kind):
    facts, questions = [], []
    for n in numbers:
        film, director, cast = f"Film{n}", f"Dora{n}", [f"Abe{n}", f"Bea{n}"]
        if kind == "triples":
            triples = [(film, "director", director), *((film, "actor", actor) for actor in cast)]
            facts += [Fact(" | ".join(triple), triple=triple) for triple in triples]
        else:
            texts = [f"{film} was directed by {director}.", f"{film} stars {cast[0]} and {cast[1]}."]
            facts += [Fact(text, title=film) for text in texts]
        questions += [
            Question(f"who directed [{film}]", answers=(director,)),
            Question(f"who acted in {film}", answers=tuple(cast)),
            Question(f"what did {director} direct", answers=(film,)),
        ]
    return facts, questions


def selections(numbers):
    questions = []
    for n in numbers:
        context = tuple(Fact(f"the thing{n}x{i} is kept in a box", title="") for i in range(3))
        questions.append(Question(f"where is thing{n}x{n % 3}", context, (context[n % 3].text,), "any"))
    return questions


def data(kind, settings):
    if kind == "story":
        return [], stories(40)
    return ([], selections(range(20))) if settings.get("slots") == "selection" else films(range(12), kind)


def train(questions, out, memory=(), **settings):
    kvmemnet.train(QuestionSet("train", questions), out, memory, network="paper", threads=1, batch=32, **settings)
    return kvmemnet.load(out, memory)


def right(qa, questions):
    return np.mean([sorted(a.answers) == sorted(q.answers) for q, a in zip(questions, qa.answer(questions))])


VARIANTS = [
    ("story", {}),
    ("story", {"attention": "hard"}),
    ("story", {"attention": "hard", "supporting": True}),
    ("story", {"score": "dot", "heads": 1}),
    ("story", {"score": "scaled", "heads": 4}),
    *(("story", {"slots": layout}) for layout in WINDOWS[:2]),
    ("triples", {}),
    *(("document", {"slots": layout}) for layout in ["sentence", *WINDOWS, "selection"]),
]


@pytest.mark.parametrize(("kind", "settings"), VARIANTS, ids=str)
def test_every_variant_learns_with_all_its_parameters_and_ignores_the_batch(kind, settings):
    memory, questions = data(kind, settings)
    model = new_model(questions, memory, None, {"network": "paper", "width": 32} | settings, {})
    slots = model.slots(memory)
    examples, optimiser, losses = slots(questions), torch.optim.Adam(model.parameters(), 0.01), []
    for step in range(30):
        model.zero_grad()
        losses.append(model.loss(examples.batch(np.arange(len(questions)), np.random.default_rng(step))).mean())
        losses[-1].backward()
        assert step or [name for name, weight in model.named_parameters() if not weight.grad.any()] == []
        optimiser.step()
    assert losses[-1] < 0.7 * losses[0]
    for question, together in zip(questions[:6], model.guesses(examples)):
        (alone,) = model.guesses(slots([question]))
        assert (alone.answers, alone.confidence) == (together.answers, pytest.approx(together.confidence, abs=1e-4))
        assert settings.get("attention") != "hard" or all(
            sum(read.weight for read in hop) == pytest.approx(1) and len(hop) <= 2 for hop in alone.trace().hops
        )


def test_a_reloaded_model_is_equal(tmp_path):
    memory, questions = films(range(5), "triples")
    model = new_model(questions, memory, None, {"network": "paper"}, {})
    model.save(tmp_path / "model")
    before, after = (
        [g[:2] for g in m.guesses(m.slots(memory)(questions))] for m in (model, model.open(tmp_path / "model"))
    )
    assert before == after


def test_stories(tmp_path):
    qa = train(stories(300), tmp_path / "model", steps=200, width=32)
    assert right(qa, stories(50, seed=1)) > 0.95
    assert qa.ask("Where is Ana?").answers == []
    qa.tell("Ana went to the attic. " + "Ben went to the shed. " * 100 + "Zofia skied to Tromsø.")
    answer = qa.ask("Where is Ana?", explain=True)
    assert len(answer.hops) == 3 and all(answer.hops)
    assert qa.model.slots(qa.memory.facts)([Question("Where is Ana?")]).sizes.tolist() == [102]
    assert qa.ask("Where is Cleo?").answers == qa.ask("Where is Kwame?").answers == []


@pytest.mark.parametrize("kind", ["triples", "document"])
def test_sets_of_entities_that_training_never_saw(kind, tmp_path):
    def source(name, facts):
        lines = [f.text if f.triple else json.dumps({"title": f.title, "text": f.text}) for f in facts]
        (path := tmp_path / (name + (".txt" if kind == "triples" else ".jsonl"))).write_text("\n".join(lines))
        return path

    (old, taught), (new, asked) = films(range(150), kind), films(range(200, 220), kind)
    qa = train(taught, tmp_path / "model", source("old", old), steps=250)
    assert qa.ask("who directed Film200").answers == qa.ask("who directed [Film200]").answers == []
    qa.read(source("new", new))
    assert right(qa, asked) > 0.9
    answer = qa.ask("who directed film200", explain=True)
    assert answer.answers == ["Dora200"] and "Dora200" in answer.evidence[0].text
    assert "Dora200" in [read.value for hop in answer.hops for read in hop]


def test_selection_ranks_every_sentence(tmp_path):
    qa = train(selections(range(100)), tmp_path / "model", slots="selection", steps=60, width=32)
    questions = selections(range(200, 220))
    assert right(qa, questions) > 0.9
    (answer,) = qa.answer(questions[:1], explain=True)
    assert answer.hops[-1][0].value == answer.answers[0] == answer.evidence[0].text
    assert sorted(read.value for read in answer.hops[-1]) == [fact.text for fact in questions[0].context]


def test_hashing_equals_a_full_scan(monkeypatch):
    monkeypatch.setattr(slots, "FREQUENT", 20)
    random, words = Random(0), [f"w{n}" for n in range(60)]
    keys = [random.choices(words, [1 / (n + 1) for n in range(60)], k=4) for _ in range(200)]
    index = Index(keys)
    counts = {word: sum(word in key for key in keys) for word in words}
    for _ in range(100):
        asked = [word for word in random.sample(words, 2) if counts[word]]
        rare = [word for word in asked if counts[word] < 20] or sorted(asked, key=counts.get)[:1]
        assert slots.hashed(index, [*asked, "absent"]) == [n for n, key in enumerate(keys) if set(rare) & set(key)]
