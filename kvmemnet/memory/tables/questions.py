"""Finds the names in a question about tables, and lists the ways of interpreting it."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np

from kvmemnet.memory.names import BRACKETS, is_inside, phrases
from kvmemnet.memory.steps import backwards, forwards, is_backwards, relation_of
from kvmemnet.memory.tables.schema import Schema
from kvmemnet.readers.words import WORD, marks, words

MOST_RELATIONS = 24  # that one question considers
MOST_MENTIONS, MOST_WORDS = 4, 64  # of a question
LONGEST_NAME, LONGEST_INEXACT = 24, 4  # words
CAPITAL, DIGITS, IN_NAME, IN_SUBJECT = FLAGS = range(4)  # of a word
NAMED_MERIT = 0.3  # added to the cosine of a relation that can be read from one of the question's names
_PLURALS = ("s", ""), ("es", ""), ("ies", "y")  # the store is hashed by whole names, so a stem would find nothing


class TableMention(NamedTuple):
    start: int  # words of the question, the end excluded
    end: int
    name: str  # folded
    marks: str
    steps: set[int]  # that can be taken from it
    via: int | None = None  # the column of ids through which it names a row

    @property
    def is_subject(self) -> bool:
        return not all(map(is_backwards, self.steps))

    def overlaps(self, other: "TableMention") -> bool:
        return self.start < other.end and other.start < self.end


# The topic, and perhaps a second name that narrows or tests the answer. Empty for a question about a whole table.
Interpretation = tuple[TableMention, ...]


class TableQuestion(NamedTuple):
    schema: Schema
    words: list[str]
    flags: np.ndarray  # words, FLAGS
    mentions: list[TableMention]  # the likeliest first
    relations: list[int]  # those considered

    def interpretations(self) -> list[Interpretation]:
        mentions = self.mentions[:MOST_MENTIONS]
        pairs = [(topic, second) for topic, second in permutations(mentions, 2) if not topic.overlaps(second)]
        return [(), *((topic,) for topic in mentions), *pairs]


def parse_question(schema: Schema, text: str) -> TableQuestion:
    """A question of more than MOST_WORDS is read as having none."""
    said = words(text)
    if len(said) > MOST_WORDS:
        said = []
    places = [match.start() for match in WORD.finditer(text)]  # of the words, in characters
    mentions = list(_mentions(schema, text, said, places))
    for bracket in BRACKETS.finditer(text):  # brackets hold a whole name, and nothing less
        start, end = np.searchsorted(places, bracket.span())
        mentions = [m for m in mentions if (m.start, m.end) == (start, end) or m.end <= start or end <= m.start]
    flags = _flags(text, said, places, mentions)

    def likelihood(mention: TableMention) -> float:
        """A long name with a capital or a digit is likely to be meant, and one inside another is not."""
        length = mention.end - mention.start + len(mention.name) / 8
        stands_out = flags[mention.start, CAPITAL] or flags[mention.start, DIGITS]
        return length + 3 * stands_out - 9 * is_inside(mention, mentions)

    likeliest = sorted(mentions, key=likelihood, reverse=True)
    return TableQuestion(schema, said, flags, likeliest, _relations(schema, said, likeliest))


def _mentions(schema: Schema, text: str, said: list[str], places: list[int]) -> Iterator[TableMention]:
    runs = dict(sorted(phrases(said, lambda _: LONGEST_NAME).items()))
    keys = schema.memory.keys(runs.values())
    inexact = {
        (start, end): _meant(schema, phrase)
        for (start, end), phrase in runs.items()
        if phrase not in keys and end - start <= LONGEST_INEXACT
    }
    keys |= schema.memory.keys(name for names in inexact.values() for name in names)
    for (start, end), phrase in runs.items():
        if name := next((name for name in inexact.get((start, end), [phrase]) if name in keys), None):
            # With the signs around it, up to the next spaces.
            typed = text[text.rfind(" ", 0, places[start]) + 1 : f"{text} ".find(" ", places[end - 1])]
            mention = TableMention(start, end, name, marks(typed), schema.steps(keys[name]))
            yield mention
            for column in schema.ids:
                if backwards(column) in mention.steps:  # it is an id, and so may stand for its row
                    yield mention._replace(steps={forwards(column)}, via=column)


def _meant(schema: Schema, phrase: str) -> list[str]:
    """What a phrase that memory lacks may stand for: its singular, or a longer name."""
    forms = [phrase.removesuffix(end) + stem for end, stem in _PLURALS if phrase.endswith(end) and len(phrase) > 3]
    return [*forms, schema.short_names[phrase]] if phrase in schema.short_names else forms


def _flags(text: str, said: list[str], places: list[int], mentions: list[TableMention]) -> np.ndarray:
    flags = np.zeros((len(said), len(FLAGS)), np.float32)
    for at, word in enumerate(said):
        flags[at, CAPITAL] = at > 0 and text[places[at]].isupper()
        flags[at, DIGITS] = word[0].isdigit()
    for mention in mentions:
        flags[mention.start : mention.end, IN_NAME] = 1
        if mention.is_subject:
            flags[mention.start : mention.end, IN_SUBJECT] = 1
    return flags


def _relations(schema: Schema, said: list[str], mentions: list[TableMention]) -> list[int]:
    """Of too many relations, those whose names are most like a word of the question."""
    if len(schema.relations) <= MOST_RELATIONS or not said:
        return list(range(len(schema.relations)))[:MOST_RELATIONS]
    merit = (schema.embed(said) @ schema.names.T).max(0)
    merit[[relation_of(step) for mention in mentions[:MOST_MENTIONS] for step in mention.steps]] += NAMED_MERIT
    return sorted(np.argsort(-merit, kind="stable")[:MOST_RELATIONS].tolist())
