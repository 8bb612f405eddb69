"""The paper's ways of laying facts out as key-value slots (Miller et al. 2016, section 3.2)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from kvmemnet.memory.names import Entities
from kvmemnet.memory.new_names import Sentence, read_documents
from kvmemnet.memory.steps import BACKWARDS, key_text
from kvmemnet.readers.words import fold, words
from kvmemnet.records import Fact
from kvmemnet.settings import Layout

REACH = 3  # words on each side of a window's centre
CENTRE = "*"  # like BACKWARDS, a prefix that moves a token to a second dictionary
WINDOW, TITLE = "<window>", "<title>"  # whether a slot's value is the window's centre or its document's title


class Slot(NamedTuple):
    key: tuple[str, ...]  # folded words; an entity is one token, its folded name
    value: str  # as the source spells it: an entity, or a whole sentence
    fact: int  # position among the facts


def lay_out(facts: Sequence[Fact], layout: Layout = "sentence", phrases: Iterable[str] = ()) -> Iterator[Slot]:
    """Triples are stored both ways, whatever the layout. `phrases` are entities that no capital gives away."""
    entities = Entities()
    prose = [fact for fact in facts if not fact.triple]
    sentences = iter(read_documents(prose, entities, phrases) if layout != "selection" else ())
    for number, fact in enumerate(facts):
        if fact.triple:
            subject, relation, value = fact.triple
            yield Slot((fold(subject), relation), value, number)
            yield Slot((fold(value), BACKWARDS + relation), subject, number)
        elif layout == "selection":
            said = words(fact.text)
            for start in range(max(1, len(said) - 2 * REACH)):
                yield Slot(tuple(said[start : start + 2 * REACH + 1]), fact.text, number)
        elif layout == "sentence":
            yield Slot(tuple(tokens(next(sentences))[0]), fact.text, number)
        else:
            yield from _windows(next(sentences), fact.title or "", layout, number)


def tokens(sentence: Sentence) -> tuple[list[str], list[int]]:
    """The words with each mention made one token, and the places of those tokens."""
    said: list[str] = []
    centres, done = [], 0
    for start, end, _ in sentence.mentions:
        said += sentence.words[done:start]
        centres.append(len(said))
        said.append(" ".join(sentence.words[start:end]))
        done = end
    return said + sentence.words[done:], centres


def _windows(sentence: Sentence, title: str, layout: Layout, number: int) -> Iterator[Slot]:
    said, centres = tokens(sentence)
    for at, (start, end, _) in zip(centres, sentence.mentions):
        centre = CENTRE + said[at] if "centre" in layout else said[at]
        key = (*said[max(0, at - REACH) : at], centre, *said[at + 1 : at + 1 + REACH])
        if "title" in layout and title:
            yield Slot((WINDOW, fold(title), *key), sentence.spelling(start, end), number)
            yield Slot((TITLE, *key), title, number)
        else:
            yield Slot(key, sentence.spelling(start, end), number)


def shown(facts: Sequence[Fact], layout: Layout | None) -> Iterator[tuple[int, str, str]]:
    """Each slot's fact, key and value, to be read.

    Without a layout, only documents are cut into windows, and a sentence that has none is shown whole.
    """
    kinds = groupby(range(len(facts)), lambda number: facts[number].kind)
    for kind, group in kinds:
        numbers = list(group)
        chosen = layout or ("window-centre-title" if kind == "document" else "sentence")
        if kind == "triples":
            for number in numbers:
                subject, relation, value = facts[number].triple or ("", "", "")
                yield number, key_text(subject, relation, False), value
                yield number, key_text(value, relation, True), subject
        elif chosen == "sentence":
            yield from ((number, facts[number].text, facts[number].text) for number in numbers)
        else:
            windows = defaultdict(list)
            for key, value, place in lay_out(facts[numbers[0] : numbers[-1] + 1], chosen):
                windows[numbers[place]].append((" ".join(key), value))
            for number in numbers:
                whole = [] if layout else [(facts[number].text, facts[number].text)]
                yield from ((number, key, value) for key, value in windows[number] or whole)
