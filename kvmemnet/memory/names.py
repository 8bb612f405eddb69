"""Entities: their numbers, and where questions and documents mention them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from kvmemnet.readers.words import WORD, excerpt, fold, words
from kvmemnet.records import Fact

BRACKETS = re.compile(r"\[((?:[^][]|\[[^][]*\])+)\]")  # a name may hold a pair of its own
JOINTS = {" ", "-", "'", "’", ".", ". "}  # what may stand between the words of one name
OFTEN = 10  # sightings of a word from which its habits are trusted


class Mention(NamedTuple):
    start: int  # words of the text, the end excluded
    end: int
    entity: int  # -1 for a bracketed name that memory lacks


class Entities:
    """One number for all the spellings of a name. `names` has the first spelling of each."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names: list[str] = []
        self._numbers: dict[str, int] = {}
        self._longest: dict[str, int] = {}  # first word -> most words in a name that starts with it
        for name in names:
            self.add(name)

    def __len__(self) -> int:
        return len(self.names)

    def add(self, name: str) -> int:
        folded = fold(name)
        number = self._numbers.setdefault(folded, len(self.names))
        if number == len(self.names):
            self.names.append(name)
            first = folded.partition(" ")[0]
            self._longest[first] = max(self._longest.get(first, 0), folded.count(" ") + 1)
        return number

    def number(self, name: str) -> int:
        """-1 if there is no such entity."""
        return self._numbers.get(fold(name), -1)

    def spans(self, said: Sequence[str]) -> Iterator[Mention]:
        """Every run of these words that is a name: from the left, and the longest first."""
        for start, word in enumerate(said):
            for end in range(min(len(said), start + self._longest.get(word, 0)), start, -1):
                if (number := self._numbers.get(" ".join(said[start:end]))) is not None:
                    yield Mention(start, end, number)

    def in_question(self, text: str) -> tuple[list[str], list[Mention]]:
        """The question's words, and what it may be about: the names in brackets, or else every name in it."""
        said: list[str] = []
        mentions = []
        for place, part in enumerate(BRACKETS.split(text)):
            start = len(said)
            said += words(part) or [part] * (place % 2)
            if place % 2:
                mentions.append(Mention(start, len(said), self.number(part)))
        return said, mentions or list(self.spans(said))


class Sentence(NamedTuple):
    text: str
    words: list[str]
    places: list[tuple[int, int]]  # of each word in the text
    mentions: list[Mention]  # in order, and never overlapping

    def spelling(self, start: int, end: int) -> str:
        return excerpt(self.text, self.places[start][0], self.places[end - 1][1])

    def capital(self, word: int) -> bool:
        return self.text[self.places[word][0]].isupper()

    def joined(self, word: int) -> bool:
        """Whether this word and the one before it can be parts of one name."""
        return self.text[self.places[word - 1][1] : self.places[word][0]] in JOINTS


def read_documents(
    facts: Sequence[Fact], entities: Entities, phrases: Iterable[str] = (), ordinary: Iterable[str] = ()
) -> list[Sentence]:
    """Each fact with its mentions, which are added to `entities`: titles, capitalised runs, numbers and `phrases`.

    `ordinary` words start no name at the head of a sentence, even if these facts never have them in lower case.
    """
    titles = Entities(dict.fromkeys(fact.title for fact in facts if fact.title))
    for title in titles.names:
        entities.add(title)
    known = Entities(phrases)
    sentences = [Sentence(f.text, words(f.text), [m.span() for m in WORD.finditer(f.text)], []) for f in facts]
    habits = _habits(sentences, ordinary)
    for fact, sentence in zip(facts, sentences):
        own = titles.number(fact.title or "")
        found = [(start, end, "") for start, end in _runs(sentence, habits)]
        found += [(start, end, "") for start, end, _ in known.spans(sentence.words)]
        found += [(at, at + 1, "") for at, word in enumerate(sentence.words) if word.isdigit()]
        for start, end, number in titles.spans(sentence.words):
            name, spelt = titles.names[number], sentence.spelling(start, end)
            # Ordinary words are titles too, so a title must be written as one.
            if spelt in name and (start or end > 1 or number == own) or number == own and end - start > 1:
                found.append((start, end, name))
        free = [True] * len(sentence.words)
        for start, end, name in sorted(found, key=lambda span: (span[0] - span[1], not span[2])):
            if all(free[start:end]):
                free[start:end] = [False] * (end - start)
                sentence.mentions.append(Mention(start, end, entities.add(name or sentence.spelling(start, end))))
        sentence.mentions.sort()
    return sentences


class Habits(NamedTuple):
    lower: set[str]  # words that are also written in lower case
    lone: set[str]  # words that seldom belong to a longer name, such as "French"
    particles: set[str]  # rare words that stand mostly inside names, such as "von"


def _habits(sentences: Sequence[Sentence], ordinary: Iterable[str]) -> Habits:
    seen, lower, lone, inner = (Counter[str]() for _ in range(4))
    for sentence in sentences:
        said, text = sentence.words, sentence.text
        capital = [False, *(text[start].isupper() for start, _ in sentence.places), False]
        seen.update(said)
        lower.update(word for word, up in zip(said, capital[1:]) if not up)
        for word, left, up, right in zip(said, capital, capital[1:], capital[2:]):
            if up and not left and not right:
                lone[word] += 1
            elif left and right and not up:
                inner[word] += 1
    # A word such as "It" may open sentence after sentence and never be seen in lower case.
    openers = Counter(sentence.words[0] for sentence in sentences if sentence.words)
    pronouns = {word for word, count in openers.items() if seen[word] == count > max(20, len(sentences) / 8)}
    return Habits(
        {word for word, count in lower.items() if 20 * count >= seen[word]} | {*ordinary, *pronouns},
        {word for word, count in (lone + lower).items() if count >= OFTEN and count > 0.6 * seen[word]},
        {word for word, count in inner.items() if len(word) <= 3 and 0.7 * lower[word] < count < len(sentences) / 20},
    )


def _runs(sentence: Sentence, habits: Habits) -> Iterator[tuple[int, int]]:
    said = sentence.words
    named = [sentence.capital(at) or word in habits.particles for at, word in enumerate(said)]
    if said and said[0] in habits.lower and (said[0] in habits.lone or not any(named[1:2]) or all(named[1:3])):
        named[0] = False
    for inside, group in groupby(range(len(said)), named.__getitem__):
        run = list(group) if inside else []
        cuts = [at for at in run if at == run[0] or not sentence.joined(at)]
        for start, end in zip(cuts, cuts[1:] + [at + 1 for at in run[-1:]]):
            capitals = [at for at in range(start, end) if sentence.capital(at)]
            if habits.lone.issuperset(said[start:end]):
                yield from ((at, at + 1) for at in capitals)
            elif capitals:
                yield capitals[0], capitals[-1] + 1
