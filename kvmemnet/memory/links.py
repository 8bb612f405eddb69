"""Triples and documents as links: a subject, a pattern of words and a value."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache

import regex

from kvmemnet.errors import InputError
from kvmemnet.memory.entities import Entities, Mention, Sentence, read_documents
from kvmemnet.readers.words import words
from kvmemnet.records import Fact

Pattern = tuple[str, ...]  # what a word means depends on its place; "" fills an empty one
Link = tuple[str, Pattern, str, int]  # subject, pattern, value, and the fact's position

LEFT, RIGHT, MARKS = 9, 3, 4  # a mention's pattern: the words on each side, and four marks that describe it
PLACES = LEFT + RIGHT + MARKS
NAME, SUBJECT = "<name>", "<subject>"


@cache
def relation_words(relation: str) -> Pattern:
    return tuple(words(regex.sub(r"(?<=\p{Ll})(?=\p{Lu})", " ", relation)) or [relation])[-PLACES:]


def triple_links(facts: Sequence[Fact]) -> Iterator[Link]:
    for number, fact in enumerate(facts):
        parts = fact.triple or [part.strip() for part in fact.text.split("|")]
        if len(parts) != 3:
            raise InputError("this model reads triples; write a fact as subject | relation | object", fact.source)
        yield parts[0], relation_words(parts[1]), parts[2], number


def document_links(facts: Sequence[Fact], phrases: Sequence[str], known: Collection[str] | None) -> Iterator[Link]:
    """Links each mention to its document's title, and to the name that opens its sentence.

    A name of one word stays itself if it is `known`, as "French" would be. None keeps all of them.
    """
    entities, inner = Entities(), Entities(phrases)
    titles = {entities.add(fact.title) for fact in facts if fact.title}
    subject, document, order = -1, None, 0
    surnames: dict[str, int] = {}
    for number, sentence in enumerate(read_documents(facts, entities, phrases, known or ())):
        fact = facts[number]
        first = next((m for m in sentence.mentions[:1] if not m.start and not sentence.text[0].islower()), None)
        order += 1
        if fact.title and (fact.source, fact.title) != document:
            subject, order, surnames = entities.add(fact.title), 0, {}
        elif not fact.title and (fact.source, None) != document:
            subject, order, surnames = -1, 0, {}
        document = fact.source, fact.title or None
        opener = (
            -1 if first is None else surnames.get(sentence.words[0], first.entity) if first.end == 1 else first.entity
        )
        if opener >= 0 and not fact.title and opener != subject:
            subject, order = opener, 0  # untitled text is about the last name that opened a sentence

        said: list[str] = []
        found = []  # value, its kind, its place in a list, and its tokens
        done = listed = 0
        for mention in sentence.mentions:
            start, end, value = mention
            said += sentence.words[done:start]
            listed, done = listed + 1 if start - done <= 1 else 0, end
            token = _token(sentence, mention, known)
            if value == subject:
                said.append(SUBJECT)
            elif sentence.text[sentence.places[start][0]].islower():
                # "romantic comedy" mentions "comedy" too, and its words may be cues for what follows.
                phrase = sentence.words[start:end]
                for i, j, name in inner.spans(phrase):
                    kind = phrase[i] if j - i == 1 else "<phrase>"
                    found.append((entities.add(inner.names[name]), kind, listed, len(said) + i, len(said) + j))
                said += phrase
            else:
                kind = "<title>" if value in titles else f"<name{min(end - start, 4)}>"
                if end - start > 1:
                    surnames[sentence.words[end - 1]] = value
                elif token == NAME and sentence.words[start] in surnames:
                    value, kind = surnames[sentence.words[start]], "<again>"
                found.append((value, kind if token == NAME else token, listed, len(said), len(said) + 1))
                said.append(token)
        said += sentence.words[done:]

        for value, kind, listed, start, end in found:
            left, right = _shortened(said[:start][::-1], LEFT), _shortened(said[end:], RIGHT)
            for key, mark in {opener: "<opener>", subject: SUBJECT}.items():
                if key not in (-1, value):
                    marks = kind, mark, f"<sentence{min(order, 4)}>", f"<listed{min(listed, 6)}>"
                    yield entities.names[key], (*left[::-1], *right, *marks), entities.names[value], number


def _token(sentence: Sentence, mention: Mention, known: Collection[str] | None) -> str:
    word = sentence.words[mention.start]
    if mention.end - mention.start > 1:
        return NAME
    return f"<digits{min(len(word), 5)}>" if word.isdigit() else word if known is None or word in known else NAME


def _shortened(said: Sequence[str], size: int) -> list[str]:
    """The first words, with a list of names cut short, so that the cue before a long list stays in view."""
    kept: list[str] = []
    for word in said:
        if word == NAME and kept[-1:] == [NAME]:
            continue
        kept.append(word)
        if word == NAME and len(kept) >= 4 and kept[-4:-2] == kept[-2:]:
            del kept[-2:]
        if len(kept) == size:
            break
    return kept + [""] * (size - len(kept))
