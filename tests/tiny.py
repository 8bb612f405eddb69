"""Tiny stories of our own, which a network learns in seconds."""

import json
from random import Random

from kvmemnet import Fact, Question, QuestionSet

PEOPLE = ["Ana", "Bo", "Cyd", "Dev", "Eli"]
PLACES = ["attic", "shed", "porch", "yard", "music room", "boiler room"]
THINGS = ["lamp", "rake", "kite"]


def stories(count, seed=0):
    """Where is a person (one hop), and where is the thing that a person took (two hops)?"""
    random, questions = Random(seed), []
    for number in range(count):
        people = random.sample(PEOPLE, 3)
        moves = [(person, random.choice(PLACES)) for person in [*people, *random.choices(people, k=2)]]
        holders = dict(zip(THINGS, people))
        lines = [f"{person} took the {thing}." for thing, person in random.sample(list(holders.items()), 3)]
        lines += [f"{person} went to the {place}." for person, place in random.sample(moves[:3], 3) + moves[3:]]
        thing = random.choice(THINGS)
        asked = f"the {thing}" if number % 2 else holders[thing]
        context = tuple(Fact(line, f"story {seed}.{number}", n) for n, line in enumerate(lines, 1))
        questions.append(Question(f"Where is {asked}?", context, (dict(moves)[holders[thing]],)))
    return QuestionSet("tiny", questions)


def write(path, questions):
    rows = [{"question": q.text, "context": [f.text for f in q.context], "answers": q.answers} for q in questions]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
