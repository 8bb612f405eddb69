"""Questions about tables and triples. A case is a question read with a topic, and perhaps a second mention.

B questions, T words, R relations, S = 2R steps, C cases, E the pretrained embedder's width.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
from torch import Tensor, as_tensor

from kvmemnet.memory.names import BRACKETS
from kvmemnet.memory.tables.schema import SENSES, TRAITS, Schema
from kvmemnet.readers.words import WORD, marks, words

MOST_RELATIONS = 24  # that one question considers
MOST_MENTIONS, LONGEST_NAME, MOST_WORDS = 4, 24, 64
FLAGS, MENTION_TRAITS = 4, 7
WORD_ROLE, TOPIC, SECOND = 1, 2, 3
_PLURALS = ("s", ""), ("es", ""), ("ies", "y")


class Mention(NamedTuple):
    start: int  # words of the question, the end excluded
    end: int
    name: str  # folded
    marks: str
    steps: set[int]  # that can be taken from it
    via: int | None = None  # the column of ids through which it names a row

    def overlaps(self, other: "Mention") -> bool:
        return self.start < other.end and other.start < self.end


class Asked(NamedTuple):
    schema: Schema
    words: list[str]
    flags: np.ndarray  # T, FLAGS: a capital, digits, and being part of a name or of a subject's name
    mentions: list[Mention]  # the likeliest first
    relations: list[int]  # those considered


Case = tuple[Mention, ...]  # empty if the question is about a whole table


class CaseBatch(NamedTuple):
    words: Tensor  # B, T, E
    flags: Tensor  # B, T, FLAGS
    senses: Tensor  # B, R, SENSES, E
    traits: Tensor  # B, R, TRAITS
    spelt: Tensor  # B, T, R: how much of a word begins a word of the relation's name
    real: Tensor  # B, R
    onward: Tensor  # B, S, S: the share of what one step reaches from which another can be taken
    owner: Tensor  # C -> B
    places: Tensor  # C, T: where each word goes once a mention is one token
    roles: Tensor  # C, T: of each such token; 0 is padding
    mentions: Tensor  # C, 2, MENTION_TRAITS
    starts: Tensor  # C, 2, S: the share of names like the mention from which each step can be taken


def ask_of(schema: Schema, text: str) -> Asked:
    """A question of more than MOST_WORDS is read as having none."""
    said = words(text)
    said, places = said * (len(said) <= MOST_WORDS), [match.start() for match in WORD.finditer(text)]
    mentions = list(_mentions(schema, text, said, places))
    for bracket in BRACKETS.finditer(text):  # brackets hold a whole name, and nothing less
        start, end = np.searchsorted(places, bracket.span())
        mentions = [m for m in mentions if m[:2] == (start, end) or m.end <= start or end <= m.start]
    flags = np.zeros((len(said), FLAGS), np.float32)
    for at, word in enumerate(said):
        flags[at, :2] = at > 0 and text[places[at]].isupper(), word[0].isdigit()
    for mention in mentions:
        flags[mention.start : mention.end, 2] = 1
        flags[mention.start : mention.end, 3] += _is_subject(mention)

    def doubt(mention: Mention) -> float:
        size = mention.end - mention.start + len(mention.name) / 8
        return 9 * _inside(mention, mentions) - 3 * flags[mention.start, :2].max() - size

    likeliest = sorted(mentions, key=doubt)
    return Asked(schema, said, flags.clip(max=1), likeliest, _relations(schema, said, likeliest))


def _mentions(schema: Schema, text: str, said: list[str], places: list[int]) -> Iterator[Mention]:
    spans = [(a, b) for a in range(len(said)) for b in range(a + 1, min(len(said), a + LONGEST_NAME) + 1)]
    names = {(a, b): " ".join(said[a:b]) for a, b in spans}
    found = schema.memory.keys(names.values())
    loose = {(a, b): _meant(schema, name) for (a, b), name in names.items() if name not in found and b - a < 5}
    found |= schema.memory.keys(name for forms in loose.values() for name in forms)
    for start, end in spans:
        if name := next((name for name in loose.get((start, end), [names[start, end]]) if name in found), None):
            typed = text[text.rfind(" ", 0, places[start]) + 1 : f"{text} ".find(" ", places[end - 1])]
            mention = Mention(start, end, name, marks(typed), schema.steps(found[name]))
            yield mention
            yield from (
                mention._replace(steps={2 * key}, via=key) for key in schema.ids if 2 * key + 1 in mention.steps
            )


def _meant(schema: Schema, name: str) -> list[str]:
    """What a phrase that memory lacks may stand for: its singular, or a longer name."""
    forms = [name.removesuffix(end) + stem for end, stem in _PLURALS if name.endswith(end) and len(name) > 3]
    return [*forms, schema.short_names[name]] if name in schema.short_names else forms


def _is_subject(mention: Mention) -> bool:
    return any(step % 2 == 0 for step in mention.steps)


def _inside(mention: Mention, others: Sequence[Mention]) -> bool:
    return any(m.start <= mention.start and mention.end <= m.end and m[:2] != mention[:2] for m in others)


def _relations(schema: Schema, said: list[str], mentions: list[Mention]) -> list[int]:
    if len(schema.relations) <= MOST_RELATIONS or not said:
        return list(range(len(schema.relations)))[:MOST_RELATIONS]
    merit = (schema.embed(said) @ schema.names.T).max(0)
    merit[[step // 2 for mention in mentions[:MOST_MENTIONS] for step in mention.steps]] += 0.3
    return sorted(np.argsort(-merit, kind="stable")[:MOST_RELATIONS].tolist())


def cases_of(asked: Asked) -> list[Case]:
    mentions = asked.mentions[:MOST_MENTIONS]
    pairs = [(a, b) for a, b in permutations(mentions, 2) if not a.overlaps(b)]
    return [(), *((mention,) for mention in mentions), *pairs]


def batch_of(questions: Sequence[Asked], cases: Sequence[Sequence[Case]]) -> CaseBatch:
    size, longest, widest = (
        len(questions),
        max(len(q.words) for q in questions),
        max(len(q.relations) for q in questions),
    )
    width = questions[0].schema.names.shape[1]

    def zeros(*shape: int) -> np.ndarray:
        return np.zeros(shape, np.float32)

    vectors, flags, spelt = zeros(size, longest, width), zeros(size, longest, FLAGS), zeros(size, longest, widest)
    senses, traits = zeros(size, widest, SENSES, width), zeros(size, widest, TRAITS)
    real, onward = np.zeros((size, widest), bool), zeros(size, 2 * widest, 2 * widest)
    owner = np.repeat(np.arange(size), [len(own) for own in cases])
    places, roles = np.full((len(owner), longest), longest), np.zeros((len(owner), longest), np.int64)
    mentions, starts = zeros(len(owner), 2, MENTION_TRAITS), zeros(len(owner), 2, 2 * widest)
    number = 0
    for row, (asked, own) in enumerate(zip(questions, cases)):
        schema, said, count = asked.schema, asked.words, len(asked.relations)
        vectors[row, : len(said)], flags[row, : len(said)], real[row, :count] = schema.embed(said), asked.flags, True
        senses[row, :count], traits[row, :count], onward[row, : 2 * count, : 2 * count] = schema.view(
            tuple(asked.relations)
        )
        spelt[row, : len(said), :count] = np.stack([schema.spelt(word) for word in said])[:, asked.relations]
        steps = {2 * r + way: 2 * place + way for place, r in enumerate(asked.relations) for way in (0, 1)}
        for case in own:
            opens = np.ones(len(said), np.int64)
            for mention in case:
                opens[mention.start + 1 : mention.end] = 0
            places[number, : len(said)] = opens.cumsum() - 1
            roles[number, : opens.sum()] = WORD_ROLE
            for order, mention in enumerate(case):
                roles[number, places[number, mention.start]] = TOPIC + order
                mentions[number, order] = _traits(asked, mention)
                arrivals = [steps[step] ^ 1 for step in mention.steps if step in steps]
                starts[number, order] = onward[row, arrivals].max(0, initial=0)
            number += 1
    arrays = vectors, flags, senses, traits, spelt, real, onward, owner, places, roles, mentions, starts
    return CaseBatch(*map(as_tensor, arrays))


def _traits(asked: Asked, mention: Mention) -> list[float]:
    said = " ".join(asked.words[mention.start : mention.end])
    changed = [said != mention.name and said in mention.name, said not in mention.name]
    size = min(mention.end - mention.start, 4) / 2
    return [1, size, _inside(mention, asked.mentions), _is_subject(mention), mention.via is not None, *changed]
