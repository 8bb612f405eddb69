"""Finds the names that memory holds among the words of a text."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from kvmemnet.readers.words import fold, words

BRACKETS = re.compile(r"\[((?:[^][]|\[[^][]*\])+)\]")  # a name may hold a pair of its own
NO_ENTITY = -1


class Run(Protocol):
    """Some words of a text, the end excluded."""

    @property
    def start(self) -> int: ...

    @property
    def end(self) -> int: ...


class Mention(NamedTuple):
    start: int  # words of the text, the end excluded
    end: int
    entity: int  # NO_ENTITY for a bracketed name that memory lacks


def phrases(said: Sequence[str], longest: Callable[[str], int]) -> dict[tuple[int, int], str]:
    """Every run of words that might be a name, by its start and end: from the left, and the longest first.

    `longest` gives the most words in a name that starts with a word.
    """
    return {
        (start, end): " ".join(said[start:end])
        for start, word in enumerate(said)
        for end in range(min(len(said), start + longest(word)), start, -1)
    }


def is_inside(run: Run, others: Iterable[Run]) -> bool:
    """Whether a longer name holds this one, as "Salt Road" holds "Road"."""
    length = run.end - run.start
    return any(
        other.start <= run.start and run.end <= other.end and other.end - other.start > length for other in others
    )


def twins_among(subjects: Iterable[tuple[str, Hashable]]) -> list[str]:
    """Of the spellings of one name, each with a relation whose subject it is, those that name different things.

    "Up" and "Up!" are twins if each is the subject of the same relation. A spelling in lower case is only careless.
    """
    pairs = [(spelling, relation) for spelling, relation in subjects if not spelling.islower()]
    rivals = defaultdict(set)
    for spelling, relation in pairs:
        rivals[relation].add(spelling)
    return list(dict.fromkeys(spelling for spelling, relation in pairs if len(rivals[relation]) > 1))


def twin_meant(twins: Sequence[str], text: str) -> str:
    """The longest that the text spells exactly, or else the first."""
    return max((twin for twin in twins if twin in text), key=len, default=twins[0])


class NameFinder(ABC):
    """Gives one number to all the spellings of a name. Subclasses say where the names are kept."""

    @abstractmethod
    def numbers(self, folded: Sequence[str]) -> Sequence[int]:
        """The entity of each of these folded names, or NO_ENTITY."""

    @abstractmethod
    def longest(self, first_word: str) -> int:
        """No name that starts so has more words than this."""

    def number(self, name: str) -> int:
        return self.numbers([fold(name)])[0]

    def mentions(self, said: Sequence[str]) -> Iterator[Mention]:
        """Every run of these words that is a name: from the left, and the longest first."""
        runs = phrases(said, self.longest)
        entities = self.numbers([*runs.values()])
        return (Mention(*run, entity) for run, entity in zip(runs, entities) if entity != NO_ENTITY)

    def in_question(self, text: str) -> tuple[list[str], list[Mention]]:
        """The question's words, and what it may be about: the names in brackets, or else every name in it."""
        said: list[str] = []
        marked = []
        for place, piece in enumerate(BRACKETS.split(text)):
            is_bracketed = place % 2 == 1
            if is_bracketed:
                name = words(piece) or [piece]  # it may be a sign, such as "$"
                marked.append(Mention(len(said), len(said) + len(name), self.number(piece)))
                said += name
            else:
                said += words(piece)
        return said, marked or list(self.mentions(said))


class Entities(NameFinder):
    """Names held in a list. `names` has the first spelling of each."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names: list[str] = []
        self._numbers: dict[str, int] = {}
        self._longest: dict[str, int] = {}
        for name in names:
            self.add(name)

    def __len__(self) -> int:
        return len(self.names)

    def add(self, name: str) -> int:
        folded = fold(name)
        number = self._numbers.setdefault(folded, len(self.names))
        if number == len(self.names):
            self.names.append(name)
            first_word = folded.partition(" ")[0]
            self._longest[first_word] = max(self.longest(first_word), folded.count(" ") + 1)
        return number

    def numbers(self, folded: Sequence[str]) -> Sequence[int]:
        return [self._numbers.get(name, NO_ENTITY) for name in folded]

    def longest(self, first_word: str) -> int:
        return self._longest.get(first_word, 0)
