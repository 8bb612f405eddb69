"""Practice questions, each with the paths that answer it and some that do not."""

from collections.abc import Iterable
from random import Random
from typing import NamedTuple

from kvmemnet.memory.facts import Memory
from kvmemnet.memory.steps import opposite, step_of
from kvmemnet.memory.tables.questions import Interpretation, TableQuestion, parse_question
from kvmemnet.memory.tables.schema import Embed, Schema
from kvmemnet.query.tables.hops import TEST
from kvmemnet.query.tables.paths import Path
from kvmemnet.readers.words import fold, words
from kvmemnet.records import Fact, Relation
from kvmemnet.training.practice.tables.grammar import Step
from kvmemnet.training.practice.tables.meanings import Meaning, Meanings
from kvmemnet.training.practice.tables.worlds import Kind, World, columns_of, phrases, specs

RIVALS = 2  # wrong interpretations beside the right ones


class SmallMemory(Memory):
    """Looks every key up once, since a world is asked about many times."""

    def __init__(self, facts: list[Fact]) -> None:
        super().__init__(facts)
        self.known = super().keys({fold(name) for fact in facts for name in fact.triple or ()})

    def keys(self, names: Iterable[str]) -> dict[str, set[tuple[Relation, bool]]]:
        return {name: self.known[name] for name in names if name in self.known}


class Example(NamedTuple):
    asked: TableQuestion
    interpretations: list[Interpretation]
    right: list[Path]  # none if the question is to be declined


class Practice:
    def __init__(self, random: Random, embed: Embed) -> None:
        self.random, self.world = random, World(random)
        self.schema, self.grammar = Schema(SmallMemory(self.world.facts), embed), Meanings(self.world, random)

    def number(self, step: Step) -> int | None:
        relation = self.schema.numbers.get(step.column.relation)
        return None if relation is None else step_of(relation, step.reverse)

    def name(self, kind: Kind, step: Step | None) -> tuple[str, bool]:
        """A name for a mention, mostly one that the step can start from, and whether it is a row's id."""
        random, keys = self.random, self.schema.memory.keys(map(fold, kind.names))
        fitting = [
            name for name in kind.names if step and (step.column.relation, step.reverse) in keys.get(fold(name), ())
        ]
        name, luck = random.choice(fitting if fitting and random.random() < 0.95 else kind.names), random.random()
        if luck < 0.15 and kind in self.world.ids and self.schema.ids and step and not step.reverse:
            return random.choice(self.world.ids[kind]), True
        short = [part for part, whole in self.schema.short_names.items() if whole == fold(name)] if luck > 0.9 else []
        return random.choice(short).title() if short else name + "s" * (kind.sort == "category" and luck > 0.8), False

    def stranger(self, name: str, kind: Kind) -> str:
        """A name that memory probably lacks, perhaps one that holds a known name."""
        random, other = self.random, self.random.choice(list(specs()))
        alike = [column for column in columns_of(specs()[other]) if column["kind"] == kind.sort]
        stranger = random.choice(random.choice(alike or [specs()[other]])["values"])
        kin = f"{name.split()[0]} {stranger.split()[-1]}"
        return random.choice([stranger, stranger, stranger, kin, random.choice(phrases(other))])

    def example(self) -> Example:
        random, meaning = self.random, self.grammar.meaning()
        starts = [*meaning.steps[:1], meaning.condition, *[None] * len(meaning.kinds)]
        names = [self.name(kind, step) for kind, step in zip(meaning.kinds, starts)]
        if names and random.random() < 0.06:
            place = random.randrange(len(names))
            names[place] = self.stranger(names[place][0], meaning.kinds[place]), False
            meaning = meaning._replace(steps=[])
        said, spans = list[str](), dict[int, tuple[int, int]]()
        for word in self.grammar.roughened(meaning.text):
            if word[0] == "@":
                before, (name, _) = len(words(" ".join(said))), names[int(word[1])]
                spans[int(word[1])], word = (before, before + len(words(name))), name + word[2:]
            said.append(word)
        text = " ".join(said)
        asked = parse_question(self.schema, text.lower() if random.random() < 0.35 else text)
        mentions = tuple(
            next((m for m in asked.mentions if m[:2] == spans.get(place) and (m.via is not None) == by_id), None)
            for place, (_, by_id) in enumerate(names)
        )
        right = self.routes(meaning, mentions)  # type: ignore[arg-type]
        rivals = [rival for rival in asked.interpretations() if rival not in [found for found, _ in right]]
        rivals.sort(key=lambda rival: random.random() + 0.3 * len(rival) - 0.5 * any(m in mentions for m in rival))
        interpretations = [found for found, _ in right] + rivals[: RIVALS + (not right)]
        return Example(
            asked, interpretations, [route._replace(interpretation=number) for number, (_, route) in enumerate(right)]
        )

    def routes(self, meaning: Meaning, mentions: Interpretation) -> list[tuple[Interpretation, Path]]:
        """Each way of reading the question that gives its answer."""
        steps = [self.number(step) for step in [*meaning.steps, *filter(None, [meaning.condition])]]
        known = tuple(step for step in steps if step is not None)
        if not meaning.steps or len(known) < len(steps) or None in mentions:
            return []
        condition = known[-1] if meaning.condition else None
        routes = [(mentions, Path(0, known[: len(meaning.steps)], meaning.ending, condition))]
        if meaning.ending == TEST:
            routes.append((mentions[::-1], Path(0, tuple(map(opposite, known[::-1])), TEST)))
        elif condition is not None and meaning.steps[0].reverse:
            routes.append((mentions[::-1], Path(0, (condition, *known[1:-1]), meaning.ending, known[0])))
        return routes
