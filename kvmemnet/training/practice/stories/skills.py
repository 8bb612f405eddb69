"""The skills: which events each one's stories hold, and which questions follow."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from kvmemnet.training.practice.stories import questions as q
from kvmemnet.training.practice.stories import reasoning
from kvmemnet.training.practice.stories.story import Name, Story
from kvmemnet.training.practice.stories.world import World

UNANSWERABLE = 0.075
OFF_TOPIC = 0.07
LONG_STORIES = 0.03
_TRIES = 10
# Kinds of question, each with the kinds of story that may bear on it. In any other story it has no answer.
_TOPICS = (
    ("where? where? where? where_person? is_at? before?", "world times directions paths positions motivation"),
    ("where? where? is_at? timed?", "world times directions paths positions motivation"),
    ("list? count? who_has? receiver? gift? took?", "world motivation"),
    ("colour?", "induction attributes"),
    ("will_go?", "motivation"),
    ("fears? fears? eats? hates?", "deduction"),
    ("compare? compare? fits? which?", "comparisons"),
    ("beside? beside_what? is_beside? path?", "directions paths positions"),
    ("lives? born? works?", "attributes"),
    ("aside? aside? aside? age? likes?", "trivia attributes deduction"),
    ("aside?", "trivia"),
)
_MIXED = "move move move move take take take drop put lie carry give receive pair deny lose"


def _off_topic(story: Story, names: list[Name], kinds: set[str]) -> None:
    rules, bearing = story.pick(_TOPICS)
    while kinds.intersection(bearing.split()) or (story.trivia and "trivia" in bearing):
        rules, bearing = story.pick(_TOPICS)
    rule, name, other = story.pick(rules.split()), story.pick(names), story.pick(names)
    if rule == "colour?" and name.text.split()[0] in (*story.wording.words["colours"], "gold"):
        return
    words = story.wording.words
    slots = {
        "q": other if other != name else story.person() if name.human else story.thing(),
        "t": name if name.article and not name.human else story.thing(),
        "l": story.place(),
        "d": story.pick(words["directions"][story.pick("nsew")]),
        "r": story.pick(story.pick(words["scales"]["size"][:2] + words["scales"]["height"][:2])),
        "w": story.word("hours"),
    }
    story.ask(story.loose(rule, name, **slots))


def _ask(story: Story, names: list[Name], draw: Callable[[], q.Query | None], asked: set[str]) -> None:
    form = story.random()
    if form < OFF_TOPIC and names:
        _off_topic(story, names, asked)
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
    alike: bool = False

    def __call__(self, story: Story) -> None:
        story.alike |= self.alike
        world = World(story, story.pick(self.people), story.pick(self.things), self.pronouns)
        events = (self.events if story.random() < 0.6 else f"{self.events} {self.events} {_MIXED}").split()
        length, asked = story.pick(self.lengths), {"world"}
        if story.random() < LONG_STORIES:
            world.people += [story.person() for _ in range(3)]
            for _ in range(length):
                world.step(events)
            cast, target = world.people, story.pick(range(40, 75))
            world.people, story.subject = cast[story.pick((0, 1, 1, 2)) :], ()
            while len(story.lines) < target:
                world.step(["move"] * 3 * len(events) + events)
            world.people, length = cast, 0
        for _ in range(story.pick((2, 3, 4, 5))):
            for _ in range(length):
                world.step(events)
            _ask(story, list(world.seen), lambda: story.pick(self.askers)(world), asked)
            length = story.pick((0, 1, 1, 2))


def _reason(tell: Callable[[Story], reasoning.Told], story: Story) -> None:
    story.trivia &= tell not in (reasoning.attributes, reasoning.deduction, reasoning.comparisons)
    names, draw = tell(story)
    asked = {tell.__name__}
    for _ in range(story.pick((2, 3, 4))):
        _ask(story, names, draw, asked)


_HANDLING = "move move move take take take drop drop put carry give"
_GATHERING = "move take take take drop give " * 2 + "lose"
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
    "yes_no": WorldSkill("move move move take drop", (q.person_at, q.person_at, q.thing_at) * 2 + (q.visited,)),
    "counting": WorldSkill(_GATHERING, (q.count_carried,) * 9 + (q.count_at,), (2, 3, 4, 6), (1, 2, 2, 3)),
    "lists": WorldSkill(_GATHERING, (q.carried,) * 6 + (q.handled,), (2, 3, 4, 6), (1, 2, 2, 3)),
    "namesakes": WorldSkill(
        _GATHERING, (q.carried,) * 4 + (q.count_carried, q.who_has, q.where_thing), (2, 3, 4, 5), (1, 2), alike=True
    ),
    "negation": WorldSkill("move move deny deny", (q.person_at,) * 5 + (q.where_person,)),
    "either_or": WorldSkill("move move either either either deny", (q.person_at,) * 9 + (q.where_person,)),
    "pronouns": WorldSkill("move move move take drop", (*_PEOPLE, q.where_thing), pronouns=0.6),
    "pairs": WorldSkill("pair pair move", (*_PEOPLE, q.who_at, q.where_both), people=(2, 3, 4, 5), pronouns=0.1),
    "pair_pronouns": WorldSkill("pair pair pair move", (*_PEOPLE, q.where_both), people=(2, 3, 4, 5), pronouns=0.55),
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
