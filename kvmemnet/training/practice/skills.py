"""The skills: which events each one's stories hold, and which questions follow."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from kvmemnet.training.practice import questions as q
from kvmemnet.training.practice import reasoning
from kvmemnet.training.practice.story import Name, Story
from kvmemnet.training.practice.world import World

UNANSWERABLE = 0.085
OFF_TOPIC = 0.04
_TRIES = 10
_ASIDES = ("aside?",) * 8 + ("age?", "lives?", "likes?", "born?", "works?")
_MIXED = "move move move move take take take drop put lie carry give receive pair deny"


def _ask(story: Story, names: list[Name], draw: Callable[[], q.Query | None], asked: set[str]) -> None:
    form = story.random()
    if form < OFF_TOPIC and names:
        story.ask(story.loose(story.pick(_ASIDES) if "attributes" not in asked else "aside?", story.pick(names)))
        return
    answerable = form > OFF_TOPIC + UNANSWERABLE
    for _ in range(_TRIES if answerable else 2 * _TRIES):
        query = draw()
        if query and bool(query.answer) == answerable:
            key = f"{query.rule}{query.answer}{query.lines}"
            if key not in asked:
                asked.add(key)
                story.ask(story.phrase(query.rule, False, **query.slots), query.answer, query.lines)
            return


@dataclass(frozen=True)
class WorldSkill:
    events: str
    askers: tuple[q.Asker, ...]
    things: tuple[int, ...] = (1, 2, 2, 3)
    people: tuple[int, ...] = (1, 2, 2, 3, 3, 4)
    lengths: tuple[int, ...] = (1, 2, 2, 3, 3, 4, 5, 6, 8, 12)
    pronouns: float = 0.22

    def __call__(self, story: Story) -> None:
        world = World(story, story.pick(self.people), story.pick(self.things), self.pronouns)
        events = (self.events if story.random() < 0.6 else f"{self.events} {self.events} {_MIXED}").split()
        length, asked = story.pick(self.lengths), set[str]()
        for _ in range(story.pick((2, 3, 4, 5))):
            for _ in range(length):
                world.step(events)
            _ask(story, list(world.seen), lambda: story.pick(self.askers)(world), asked)
            length = story.pick((0, 1, 1, 2))


def _reason(tell: Callable[[Story], reasoning.Told], story: Story) -> None:
    names, draw = tell(story)
    asked = {tell.__name__}
    for _ in range(story.pick((2, 3, 4))):
        _ask(story, names, draw, asked)


_HANDLING = "move move move take take take drop drop put carry give"
_LONG = (3, 4, 5, 6, 7, 8, 10, 14)
_PEOPLE = (q.where_person, q.where_person, q.where_person, q.person_at)
SKILLS: dict[str, Callable[[Story], None]] = {
    "people": WorldSkill("move", (q.where_person,) * 5 + (q.who_at,)),
    "things": WorldSkill(_HANDLING, (q.where_thing,), lengths=(2, 2, *_LONG)),
    "placing": WorldSkill("move put put lie lie take", (q.where_thing,) * 4 + (q.what_at, q.thing_at)),
    "history": WorldSkill(
        "move move move move take take drop carry",
        (q.thing_before,) * 3 + (q.person_before,),
        people=(1, 1, 2, 2, 3),
        lengths=_LONG,
    ),
    "giving": WorldSkill("move take give give give receive", (q.gift,) * 3 + (q.who_has,), people=(2, 2, 3, 4)),
    "holding": WorldSkill(_HANDLING, (q.who_has, q.who_has, q.has, q.has, q.handled)),
    "yes_no": WorldSkill("move move move take drop", (q.person_at, q.person_at, q.thing_at)),
    "counting": WorldSkill(
        "move take take take drop give", (q.count_carried,) * 9 + (q.count_at,), (2, 3, 4, 6), (1, 2, 2, 3)
    ),
    "lists": WorldSkill("move take take take drop give", (q.carried,), (2, 3, 4, 6), (1, 2, 2, 3)),
    "negation": WorldSkill("move move deny deny", (q.person_at,) * 5 + (q.where_person,)),
    "either_or": WorldSkill("move move either either either deny", (q.person_at,) * 9 + (q.where_person,)),
    "pronouns": WorldSkill("move move move take drop", (*_PEOPLE, q.where_thing), pronouns=0.6),
    "pairs": WorldSkill("pair pair move", (*_PEOPLE, q.who_at), people=(2, 3, 4, 5), pronouns=0.1),
    "pair_pronouns": WorldSkill("pair pair pair move", _PEOPLE, people=(2, 3, 4, 5), pronouns=0.55),
} | {
    tell.__name__: partial(_reason, tell)
    for tell in (
        reasoning.times,
        reasoning.directions,
        reasoning.paths,
        reasoning.positions,
        reasoning.comparisons,
        reasoning.deduction,
        reasoning.induction,
        reasoning.motivation,
        reasoning.attributes,
    )
}
