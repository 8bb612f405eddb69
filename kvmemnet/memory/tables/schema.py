"""What the relations of a memory look like, judged from a sample of each, and how its tables join."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, lru_cache
from itertools import islice
from math import ceil
from os.path import commonprefix
from statistics import fmean
from typing import NamedTuple

import numpy as np

from kvmemnet.memory.facts import Memory
from kvmemnet.memory.steps import backwards, forwards, is_backwards, opposite, relation_of, step_of, steps_of
from kvmemnet.readers.words import fold, relation_words
from kvmemnet.records import Relation

Embed = Callable[[Sequence[str]], np.ndarray]  # texts to unit vectors
SAMPLE = 1000  # facts of each relation
PROBES, SHOWN = 60, 8  # of its names: those whose keys are looked up, and those that are embedded
NAME_WORDS = 3
WHOLE_SENSES = 4  # embeddings of a relation: its name, values, subjects and what a row is called. NAME_WORDS follow
RARE = 0.1  # a share of a sample that may be chance
SPARSEST = 0.25  # no onward share counts beside a best of less than this
JOINED = 0.7  # share of a column's values that must be ids of the table that it points at
_CODE = re.compile(r"\d+|[A-Z]{2,6}|[^\W\d][\w-]*\d[\w-]*")
_ENDING = re.compile(r"(?<=...)(?:e[dr]?|or|ing)?s?$")  # own, owned, owners


class Sample(NamedTuple):
    subjects: list[str]
    values: list[str]
    naming: bool  # this column holds the names of the rows
    unique: bool  # no two rows share a value


class Traits(NamedTuple):
    """What a relation's sample looks like."""

    in_table: bool
    naming: bool
    digits: float  # share of the values' characters
    years: float  # share of the values that hold one
    several: bool  # values for one subject
    coherence: float  # how far the values are all of a kind
    nouns: float  # how much more often the values are in lower case than the subjects


TRAITS = len(Traits._fields)


class Schema:
    def __init__(self, memory: Memory, embed: Embed) -> None:
        self.memory, self.embed, self.counts = memory, embed, memory.relations()
        self.relations = list(self.counts)
        self.numbers = {relation: number for number, relation in enumerate(self.relations)}
        self.words = [relation_words(relation.name) for relation in self.relations]
        self.sample, self.describe, self.onward = cache(self._sample), cache(self._describe), cache(self._onward)
        self.view, self.spelt = lru_cache(8)(self._view), lru_cache(10_000)(self._spelt)
        self.tables: dict[str, list[int]] = defaultdict(list)
        for number, relation in enumerate(self.relations):
            if relation.table is not None:
                self.tables[relation.table].append(number)

    @cached_property
    def names(self) -> np.ndarray:
        return self.embed([" ".join(said) for said in self.words])

    def _sample(self, number: int) -> Sample:
        relation = self.relations[number]
        triples = [fact.triple for fact in self.memory.sample(relation, SAMPLE) if fact.triple]
        subjects, values = [triple[0] for triple in triples], [triple[2] for triple in triples]
        tabled = relation.table is not None
        return Sample(subjects, values, tabled and subjects == values, tabled and len(set(values)) == len(values))

    def steps(self, keys: Iterable[tuple[Relation, bool]]) -> set[int]:
        """The steps that can be taken from a name with these keys."""
        own = {step_of(self.numbers[relation], reverse) for relation, reverse in keys}
        return own | {backwards(column) for column, key in self.joins.items() if forwards(key) in own}

    def reached(self, step: int, most: int) -> list[str]:
        """Some of the names that a step arrives at."""
        number, reverse = relation_of(step), is_backwards(step)
        sample = self.sample(number if reverse else self.joins.get(number, number))
        names = list(dict.fromkeys(sample.subjects if reverse or number in self.joins else sample.values))
        return names[:: ceil(len(names) / most)]

    def _onward(self, step: int) -> dict[int, float]:
        """For each step, the share of the names reached by this one from which it can be taken."""
        found = self.memory.keys([fold(name) for name in self.reached(step, PROBES)])
        counts = Counter(onward for keys in found.values() for onward in self.steps(keys))
        return {onward: count / len(found) for onward, count in counts.items()}

    def _describe(self, number: int) -> tuple[np.ndarray, Traits]:
        """The relation's senses and traits."""
        table, sample = self.relations[number].table, self.sample(number)
        values, subjects = self.reached(forwards(number), SHOWN), self.reached(backwards(number), SHOWN)
        row = [" ".join(relation_words(table)), " ".join(self.words[self.tables[table][0]])] if table else subjects
        longest = sorted(self.words[number], key=len)[-NAME_WORDS:]
        means = np.stack([self.embed(texts).mean(0) for texts in (values, subjects, row)])
        coherence = np.linalg.norm(means, axis=1, keepdims=True)  # near 1 where the names are all of a kind
        means /= coherence
        senses = np.concatenate(
            [self.names[number : number + 1], means, self.embed((longest * NAME_WORDS)[:NAME_WORDS])]
        )
        digits = fmean([sum(map(str.isdigit, value)) / len(value) for value in values])
        years = fmean([any(len(word) == 4 and "1" < word < "21" for word in fold(value).split()) for value in values])
        several = len(set(sample.subjects)) < 0.8 * len(sample.subjects)
        common = max(0, fmean(map(str.islower, values)) - fmean(map(str.islower, subjects)))  # nouns, and not names
        return senses, Traits(bool(table), sample.naming, digits, years, several, 4 * coherence[0, 0] - 2.5, common)

    def _view(self, numbers: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The senses, traits and onward shares of these relations."""
        senses, traits = zip(*map(self.describe, numbers))
        steps = steps_of(numbers)
        onward = np.array([[shares.get(step, 0) for step in steps] for shares in map(self.onward, steps)], np.float32)
        # In a sparse memory every share is small, so each counts beside the best that does not just turn back.
        goes_on = np.array(steps)[:, None] != opposite(np.array(steps))
        best = (onward * goes_on).max(1, initial=SPARSEST, keepdims=True)
        return np.stack(senses), np.array(traits, np.float32), (onward / best).clip(max=1)

    def _spelt(self, word: str) -> np.ndarray:
        """For each relation, how far this word is spelt as a word of its name is."""
        return np.array([max(_alike(word, other) for other in said) for said in self.words], np.float32)

    @cached_property
    def ids(self) -> list[int]:
        """Each table's first column beside the names, if it tells the rows apart by a number or a code."""
        beside_names = ((n for n in columns if not self.sample(n).naming) for columns in self.tables.values())
        firsts = [first for columns in beside_names for first in islice(columns, 1)]
        return [n for n in firsts if self.sample(n).unique and all(map(_CODE.fullmatch, self.sample(n).values))]

    @cached_property
    def joins(self) -> dict[int, int]:
        """Columns that point at rows by id, each with the column of those ids. Rows' names need no join."""
        merits = {
            column: max((self._joining(column, key), key) for key in self.ids)
            for numbers in (self.tables.values() if self.ids else ())
            for column in numbers
            if not self.sample(column).naming
        }
        return {column: key for column, (merit, key) in merits.items() if merit > 0}

    def _joining(self, column: int, key: int) -> float:
        """Above 0 if the column points at the key. Small numbers agree by chance, so then the names must too."""
        own, theirs = self.relations[column].table, self.relations[key].table or ""
        said, known, values = self.words[column], self.words[key], {*map(fold, self.sample(column).values)}
        # "team_id" names the table of teams. "manager_id" only extends the name of its key, "id".
        names_table = own != theirs and any(word[:4] == name[:4] for word in said for name in relation_words(theirs))
        extends_key = said[-1] == known[-1] and (len(said) > len(known) or said == known and len(said) > 1)
        is_own_id = column in self.ids and len(said) <= len(known)
        if not names_table and (is_own_id or not extends_key and all(map(str.isdigit, values))):
            return 0
        found = self.memory.keys(values)
        share = sum((self.relations[key], True) in keys for keys in found.values()) / len(values)
        role, rows = self.embed([" ".join(said[:-1] or said), " ".join(relation_words(theirs))])  # manager, staff
        return share + names_table + 0.5 * (said == known) + max(0, float(role @ rows)) if share >= JOINED else 0

    @cached_property
    def short_names(self) -> dict[str, str]:
        """In a small table, "lopez" for the one name that starts or ends so, and a name without its first word."""
        longer = defaultdict(set)
        for number in (number for numbers in self.tables.values() for number in numbers):
            for value in self.sample(number).values if self.counts[self.relations[number]] <= SAMPLE else ():
                said = fold(value).split()
                if 1 < len(said) < 6 and value[0].isupper():
                    for part in said[:1], said[-1:], said[1:], said[:-1]:
                        longer[" ".join(part)].add(" ".join(said))
        return {part: min(names) for part, names in longer.items() if len(names) == 1 and len(part) > 2}


def _alike(one: str, other: str) -> float:
    """From 0 to 1. Two words may begin alike, or one may hold the other's stem, as a compound does."""
    if _ENDING.sub("", one) == _ENDING.sub("", other):
        return 1
    held = any(len(stem) > 3 and stem[:4] in word[3:] for word, stem in ((one, other), (other, one)))
    return max(0.7 * held, (len(commonprefix([one, other])) / max(4, min(len(one), len(other)))) ** 2)
