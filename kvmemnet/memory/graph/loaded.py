"""A graph held whole in arrays. A key is an entity, a pattern and a direction; a value is an entity.

Two sorted indexes do the paper's key hashing: an entity leads to its keys, and a key to its slots.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from kvmemnet.memory.graph.links import LEFT, RIGHT, document_links, pattern_ids, triple_links
from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.names import NO_ENTITY, Entities, twin_meant, twins_among
from kvmemnet.memory.ragged import Numbering, Ragged
from kvmemnet.memory.steps import backwards, forwards, is_backwards, key_text, relation_of
from kvmemnet.records import Fact, Kind

MOST_KEYS, MOST_SLOTS = 48, 32  # that training reads of one entity, and of one key


class GraphEntities(Entities):
    """The entities of one memory, which the graph numbers from `first`."""

    def __init__(self, first: int) -> None:
        super().__init__()
        self.first = first
        self.twins: dict[int, dict[str, int]] = {}  # entity -> those that differ from it only in spelling

    def resolve(self, entity: int, text: str) -> int:
        """The graph's number for an entity, or for that twin of it which the text spells exactly."""
        if twins := self.twins.get(entity):
            entity = twins[twin_meant([*twins], text)]
        return NO_ENTITY if entity == NO_ENTITY else self.first + entity

    def add_all(self, spellings: Sequence[str], subject: np.ndarray, pattern: np.ndarray) -> np.ndarray:
        """The graph's number for each spelling. `subject` and `pattern` are those of the links."""
        entity = np.array([self.add(name) for name in spellings], np.int64)
        subjects = np.unique(subject)
        spelt_several_ways = subjects[np.bincount(entity[subjects])[entity[subjects]] > 1]
        uses, place = defaultdict(list), {spellings[number]: number for number in spelt_several_ways}
        for link in np.flatnonzero(np.isin(subject, spelt_several_ways)):
            uses[int(entity[subject[link]])].append((spellings[subject[link]], pattern[link]))
        for shared, pairs in uses.items():
            if twins := twins_among(pairs):
                self.twins[shared] = {twins[0]: shared}
                for twin in twins[1:]:  # each becomes an entity of its own
                    entity[place[twin]] = self.twins[shared][twin] = len(self.names)
                    self.names.append(twin)
        return self.first + entity


class Graph:
    """Several memories side by side, sharing no entity, so that one batch can ask of them all.

    `pattern` and `reverse` have a row for each key. `key`, `value` and `fact` have one for each slot.
    """

    def __init__(self, memories: Sequence[Sequence[Fact]], lexicon: Lexicon, kind: Kind) -> None:
        self.kind, self.size = kind, 0  # the size counts entities
        self.names: list[GraphEntities] = []  # of each memory
        self.facts: list[Fact] = []
        self.spellings: list[str] = []
        patterns = Numbering()
        links, entities = zip(*(self._add(facts, lexicon, patterns) for facts in memories))
        self.patterns = list(patterns)
        self.words = pattern_ids(self.patterns, lexicon)
        self._index(np.concatenate(links), np.concatenate(entities))

    def _add(self, facts: Sequence[Fact], lexicon: Lexicon, patterns: Numbering) -> tuple[np.ndarray, np.ndarray]:
        """A row of subject, pattern, value and fact for each link of one memory, and the entity of each spelling."""
        found = triple_links(facts) if self.kind == "triples" else document_links(facts, lexicon.labels, lexicon.ids)
        spelt, names = Numbering(), GraphEntities(self.size)
        rows = [(spelt[subject], patterns[pattern], spelt[value], fact) for subject, pattern, value, fact in found]
        links = np.array(rows, np.int64).reshape(-1, 4)
        entity = names.add_all(list(spelt), links[:, 0], links[:, 1])
        links += [len(self.spellings), 0, len(self.spellings), len(self.facts)]  # after those of earlier memories
        self.names.append(names)
        self.size += len(names)
        self.facts += facts
        self.spellings += spelt
        return links, entity

    def _index(self, links: np.ndarray, entity: np.ndarray) -> None:
        # Each link becomes two slots, one for each direction.
        subject, pattern, value, fact = links.T
        source, target = np.append(subject, value), np.append(value, subject)
        step, step_count = np.append(forwards(pattern), backwards(pattern)), 2 * len(self.patterns) + 2
        # The keys are the distinct pairs of an entity and a step.
        keys, key = np.unique(entity[source] * step_count + step, return_inverse=True)
        key_entity, key_step = np.divmod(keys, step_count)
        self.pattern, self.reverse = relation_of(key_step), is_backwards(key_step).astype(np.int64)
        # Slots are sorted by key and then by value, so that one can be found by bisection.
        key_and_value = key * self.size + entity[target]
        order = np.argsort(key_and_value, kind="stable")
        self._key_and_value, self._source, self._target = key_and_value[order], source[order], target[order]
        self.key, self.value, self.fact = key[order], entity[self._target], np.tile(fact, 2)[order]
        self._keys = Ragged.inverted(key_entity, self.size)
        self._slots = Ragged.inverted(self.key, len(keys))
        self.degree = self._keys.sizes

    def keys(self, entities: np.ndarray, rng: np.random.Generator | None = None) -> Ragged:
        """The keys of each entity, or in training a sample of them."""
        return self._keys.sample(entities, MOST_KEYS, rng) if rng else self._keys.take(entities)

    def slots(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slots of these keys, and for each the position of its key."""
        found = self._slots.take(keys)
        return found.values, found.owners

    def some_slots(
        self, keys: np.ndarray, wanted: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `slots`, but a hub gives only a sample, and the slots that hold the values wanted of it."""
        found = self._slots.sample(keys, MOST_SLOTS, rng)
        hubs = np.flatnonzero(found.sizes == MOST_SLOTS)
        sought = np.where(wanted[hubs] == NO_ENTITY, -1, keys[hubs, None] * self.size + wanted[hubs])
        nearest = np.searchsorted(self._key_and_value, sought).clip(max=len(self.key) - 1)
        hub, column = np.nonzero(self._key_and_value[nearest] == sought)
        return np.append(found.values, nearest[hub, column]), np.append(found.owners, hubs[hub])

    def key_text(self, slot: int) -> str:
        key = self.key[slot]
        pattern = self.patterns[self.pattern[key]]
        if self.kind == "document":
            pattern = (*pattern[:LEFT], "_", *pattern[LEFT : LEFT + RIGHT])
        return key_text(self.spellings[self._source[slot]], " ".join(filter(None, pattern)), self.reverse[key])

    def value_texts(self, slots: np.ndarray) -> list[str]:
        return [self.spellings[number] for number in self._target[slots].tolist()]
