"""Triples and documents as links: a subject, a pattern of words and a value."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from kvmemnet.errors import InputError
from kvmemnet.memory.lexicon import GAP, UNKNOWN, Lexicon
from kvmemnet.memory.names import NO_ENTITY, Entities
from kvmemnet.memory.new_names import Sentence, read_documents
from kvmemnet.readers.words import relation_words
from kvmemnet.records import Fact

Pattern = tuple[str, ...]  # what a word means depends on its place; "" fills an empty one


LEFT, RIGHT, MARKS = 9, 3, 6  # a mention's pattern: the words on each side, and marks that describe it
PLACES = LEFT + RIGHT + MARKS  # room for RELATION_WORDS too
NAME, SUBJECT = "<name>", "<subject>"


class Link(NamedTuple):
    subject: str
    pattern: Pattern
    value: str
    fact: int  # its position


def pattern_ids(patterns: Sequence[Pattern], lexicon: Lexicon) -> np.ndarray:
    """A row of PLACES vocabulary ids for each pattern."""
    ids = lexicon.ids | {"": GAP}
    known = [[ids.get(word, UNKNOWN) for word in pattern] + [GAP] * (PLACES - len(pattern)) for pattern in patterns]
    return np.array(known, np.int32).reshape(-1, PLACES)


def triple_links(facts: Sequence[Fact]) -> Iterator[Link]:
    for number, fact in enumerate(facts):
        parts = fact.triple or [part.strip() for part in fact.text.split("|")]
        if len(parts) != 3:
            raise InputError("this model reads triples; write a fact as subject | relation | object", fact.source)
        yield Link(parts[0], relation_words(parts[1]), parts[2], number)


class Named(NamedTuple):
    entity: int
    kind: str  # the word itself if it is a known one, such as "French"; otherwise what sort of name it is
    listed: int  # place in a list of names
    start: int  # among the tokens of the sentence
    end: int


def document_links(facts: Sequence[Fact], phrases: Sequence[str], known: Collection[str] | None) -> Iterator[Link]:
    """Links each mention to its document's title, and to the name that opens its sentence.

    `known` is the vocabulary. While that is being counted it is None, and every word is kept.
    """
    tokeniser = _Tokeniser(facts, phrases, known)
    names = tokeniser.entities.names
    seen = Counter(mention.entity for sentence in tokeniser.sentences for mention in sentence.mentions)
    lengths = Counter(fact.title for fact in facts if fact.title)
    for (_, title), document in groupby(range(len(facts)), lambda n: (facts[n].source, facts[n].title)):
        subject, surnames = tokeniser.entities.add(title) if title else NO_ENTITY, dict[str, int]()
        length = lengths[title] if title else 1
        for number, order in _in_paragraphs(facts, document):
            sentence = tokeniser.sentences[number]
            if not title and sentence.mentions and sentence.mentions[0].start == 0:
                subject = sentence.mentions[0].entity  # untitled text is about the last name to open a sentence
            said, found = tokeniser.tokens(sentence, subject, surnames)
            opener = found[0].entity if found and found[0].start == 0 else NO_ENTITY
            for named in found:
                before, after = _shortened(said[: named.start][::-1], LEFT)[::-1], _shortened(said[named.end :], RIGHT)
                marks = _marks(order, named.listed, seen[named.entity], length)
                for key, key_mark in {opener: "<opener>", subject: SUBJECT}.items():
                    if key not in (NO_ENTITY, named.entity):
                        pattern = (*before, *after, named.kind, key_mark, *marks)
                        yield Link(names[key], pattern, names[named.entity], number)


def _in_paragraphs(facts: Sequence[Fact], numbers: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Each fact's number with its place in its paragraph. In untitled text, each sentence stands alone."""
    for _, paragraph in groupby(numbers, lambda number: facts[number].line if facts[number].title else number):
        yield from ((number, order) for order, number in enumerate(paragraph))


def _marks(order: int, listed: int, sightings: int, length: int) -> Pattern:
    """The sentence's place in its paragraph, the name's in its list, how often it is seen, and the document's size."""
    return (
        f"<sentence{min(order, 4)}>",
        f"<listed{min(listed, 6)}>",
        f"<seen{min(sightings.bit_length(), 7)}>",
        f"<length{min(length, 8)}>",
    )


class _Tokeniser:
    def __init__(self, facts: Sequence[Fact], phrases: Sequence[str], known: Collection[str] | None) -> None:
        self.entities, self.phrases, self.known = Entities(), Entities(phrases), known
        self.titles = {self.entities.add(fact.title) for fact in facts if fact.title}
        self.sentences = read_documents(facts, self.entities, phrases, known or ())

    def tokens(self, sentence: Sentence, subject: int, surnames: dict[str, int]) -> tuple[list[str], list[Named]]:
        """The words with each name made one token, and what they mention. `surnames` follows the document."""
        said: list[str] = []
        found: list[Named] = []
        done = listed = 0
        for start, end, entity in sentence.mentions:
            said += sentence.words[done:start]
            follows_a_name = start - done <= 1  # with at most an "and" between
            listed, done = listed + 1 if follows_a_name else 0, end
            name, at = sentence.words[start:end], len(said)
            common = self.known is None or all(word in self.known for word in name)
            if entity == subject:
                said.append(SUBJECT)
            elif sentence.text[sentence.places[start][0]].islower():
                found += self._inside(name, listed, at)
                said += name  # its words may be cues for what follows
            else:
                token, kind = NAME, "<title>" if entity in self.titles else f"<name{min(len(name), 4)}>"
                if len(name) > 1:
                    surnames[name[-1]] = entity
                    if common and entity not in self.titles:
                        inside = self._inside(name, listed, at)
                        found += [n._replace(start=at, end=at + 1) for n in inside if n.entity != entity]
                elif name[0].isdigit():
                    token = kind = f"<digits{min(len(name[0]), 5)}>"
                elif name[0] in surnames and self.phrases.number(name[0]) == NO_ENTITY:
                    entity, kind = surnames[name[0]], "<again>"
                elif common:
                    token = kind = name[0]
                found.append(Named(entity, kind, listed, at, at + 1))
                said.append(token)
        return said + sentence.words[done:], found

    def _inside(self, name: list[str], listed: int, at: int) -> Iterator[Named]:
        """The known phrases within one: "romantic comedy" mentions "comedy" too."""
        for start, end, phrase in self.phrases.mentions(name):
            kind = name[start] if end - start == 1 else "<phrase>"
            yield Named(self.entities.add(self.phrases.names[phrase]), kind, listed, at + start, at + end)


def _shortened(said: Sequence[str], size: int) -> list[str]:
    """The first words, with a list of names cut short, so that the cue before a long list stays in view."""
    kept: list[str] = []
    for word in said:
        if word == NAME and kept[-1:] == [NAME]:
            continue
        kept.append(word)
        if word == NAME and len(kept) >= 4 and kept[-4:-2] == kept[-2:]:  # "and <name> and <name>"
            del kept[-2:]
        if len(kept) == size:
            break
    return kept + [""] * (size - len(kept))
