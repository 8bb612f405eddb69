"""Knowledge as slots. A key is an entity, a pattern and a direction; a value is an entity.

Two sorted indexes do the paper's key hashing: an entity leads to its keys, and a key to its slots.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from kvmemnet.memory.graph.links import LEFT, RIGHT, document_links, pattern_ids, triple_links
from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.names import Entities
from kvmemnet.memory.ragged import Numbering, Ragged
from kvmemnet.records import Fact, Kind

MOST_KEYS, MOST_SLOTS = 48, 32  # that training reads of one entity, and of one key


class Names(Entities):
    """The entities of one memory, which the graph numbers from `first`."""

    def __init__(self, first: int) -> None:
        super().__init__()
        self.first = first
        self.twins: dict[int, dict[str, int]] = {}  # entity -> those that differ from it only in spelling

    def resolve(self, entity: int, text: str) -> int:
        """The graph's number for an entity, or for that twin of it which the text spells exactly."""
        if twins := self.twins.get(entity):
            entity = twins.get(max((name for name in twins if name in text), key=len, default=""), entity)
        return entity if entity < 0 else self.first + entity

    def of(self, spellings: Sequence[str], subject: np.ndarray, pattern: np.ndarray) -> np.ndarray:
        """Numbers each spelling. "Up" and "Up!" stay apart if each is the subject of the same relation."""
        entity = np.array([self.add(name) for name in spellings], np.int64)
        subjects = np.array([n for n in np.unique(subject) if not spellings[n].islower()], np.int64)
        shared = subjects[np.bincount(entity[subjects])[entity[subjects]] > 1]
        rivals = defaultdict(set)
        for link in np.flatnonzero(np.isin(subject, shared)):
            rivals[int(entity[subject[link]]), pattern[link]].add(subject[link])
        for (first, _), spelt in rivals.items():
            for n in sorted(spelt) if len(spelt) > 1 else ():
                twins = self.twins.setdefault(first, {})
                if spellings[n] not in twins:
                    entity[n] = len(self.names) if twins else first
                    self.names += [spellings[n]] * bool(twins)
                    twins[spellings[n]] = int(entity[n])
        return self.first + entity


class Graph:
    """Several memories side by side, sharing no entity, so that one batch can ask of them all."""

    def __init__(self, memories: Sequence[Sequence[Fact]], lexicon: Lexicon, kind: Kind) -> None:
        self.kind, self.size = kind, 0
        self.names: list[Names] = []
        self.facts: list[Fact] = []
        self.spellings: list[str] = []
        patterns, tables, numbered = Numbering(), [], []
        for facts in memories:
            links = triple_links(facts) if kind == "triples" else document_links(facts, lexicon.labels, lexicon.ids)
            spelt, names = Numbering(), Names(self.size)
            table = np.array([(spelt[s], patterns[p], spelt[v], n) for s, p, v, n in links], np.int64).reshape(-1, 4)
            numbered.append(names.of(list(spelt), table[:, 0], table[:, 1]))
            tables.append(table + [len(self.spellings), 0, len(self.spellings), len(self.facts)])
            self.names.append(names)
            self.size += len(names)
            self.facts += facts
            self.spellings += spelt
        self.patterns = list(patterns)
        self.words = pattern_ids(self.patterns, lexicon)

        subject, pattern, value, fact = np.concatenate(tables).T
        entity, ways = np.concatenate(numbered), 2 * len(patterns) + 2
        ends = np.stack([np.append(subject, value), np.append(value, subject)])  # each link is stored both ways
        code = entity[ends[0]] * ways + np.append(2 * pattern, 2 * pattern + 1)
        codes, key = np.unique(code, return_inverse=True)
        order = np.argsort(key * self.size + entity[ends[1]], kind="stable")
        self.key, self.ends, self.fact = key[order], ends[:, order], np.tile(fact, 2)[order]
        self.value = entity[self.ends[1]]
        self.pattern, self.reverse = np.divmod(codes % ways, 2)
        self._keys = Ragged.inverted(codes // ways, self.size)
        self._slots = Ragged.inverted(self.key, len(codes))
        self.degree = self._keys.sizes
        self._pairs = self.key * self.size + self.value

    def keys(self, entities: np.ndarray, rng: np.random.Generator | None = None) -> Ragged:
        """The keys of each entity, or in training a sample of them."""
        return _sample(self._keys, entities, MOST_KEYS, rng) if rng else self._keys.take(entities)

    def slots(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slots of these keys, and for each the position of its key."""
        found = self._slots.take(keys)
        return found.values, found.owners

    def some_slots(
        self, keys: np.ndarray, wanted: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `slots`, but a hub gives only a sample, and the slots that hold the values wanted of it."""
        found = _sample(self._slots, keys, MOST_SLOTS, rng)
        hubs = np.flatnonzero(found.sizes == MOST_SLOTS)
        pairs = np.where(wanted[hubs] < 0, -1, keys[hubs, None] * self.size + wanted[hubs])
        slots = np.searchsorted(self._pairs, pairs).clip(max=len(self._pairs) - 1)
        hub, column = np.nonzero(self._pairs[slots] == pairs)
        return np.append(found.values, slots[hub, column]), np.append(found.owners, hubs[hub])

    def key_text(self, slot: int) -> str:
        key = self.key[slot]
        pattern = self.patterns[self.pattern[key]]
        if self.kind == "document":
            pattern = (*pattern[:LEFT], "_", *pattern[LEFT : LEFT + RIGHT])
        return f"{self.spellings[self.ends[0, slot]]} {'!' * self.reverse[key]}{' '.join(filter(None, pattern))}"

    def value_texts(self, slots: np.ndarray) -> list[str]:
        return [self.spellings[number] for number in self.ends[1, slots].tolist()]


def _sample(index: Ragged, rows: np.ndarray, most: int, rng: np.random.Generator) -> Ragged:
    """At most so many values of each row, evenly spaced from a random start."""
    sizes = index.starts[rows + 1] - index.starts[rows]
    kept = np.minimum(sizes, most)
    starts, owner = np.append(0, kept.cumsum()), np.repeat(np.arange(len(rows)), kept)
    place = ((np.arange(len(owner)) - starts[owner]) * sizes[owner] + rng.integers(sizes.clip(1))[owner]) // kept[owner]
    return Ragged(index.values[index.starts[rows][owner] + place], starts)
