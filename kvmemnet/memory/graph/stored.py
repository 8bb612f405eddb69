"""A graph that reads a memory's triples only as the hops reach them, so that its size costs nothing.

It answers as `Graph` does, but cannot be trained on. Keys and slots are numbered as they are read. An entity's number
is a hash of its name, so that no answer depends on what was asked before.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from kvmemnet.memory.facts import Memory
from kvmemnet.memory.graph.links import pattern_ids
from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.names import NO_ENTITY, NameFinder, twin_meant, twins_among
from kvmemnet.memory.ragged import Ragged
from kvmemnet.memory.steps import key_text
from kvmemnet.memory.store.writing import key_of
from kvmemnet.readers.words import fold, relation_words
from kvmemnet.records import Fact, Relation

SIZE = 1 << 44  # entity numbers, leaving room for a batch's candidates in 63 bits
LONGEST = 32  # words of a name that is found without brackets
SPELLINGS = 1000  # facts of a subject in which its twins are looked for
UNREAD = -1  # as the first slot of a key
MOST_HELD = 500_000  # names and slots, after which the graph is begun afresh


class StoredEntities(NameFinder):
    """Names that are looked up in the store when they are met."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.folded: dict[int, str] = {}
        self.keys: dict[str, set[tuple[Relation, bool]]] = {}  # none, if memory lacks the name
        self._taken: dict[int, str] = {}
        self._entities: dict[str, int] = {}  # by spelling
        self._first: dict[str, str] = {}  # the spelling in which a name was first met
        self._twins: dict[str, list[str]] = {}

    def look_up(self, names: Iterable[str]) -> None:
        if new := [name for name in names if name not in self.keys]:
            self.keys |= dict.fromkeys(new, set()) | self.memory.keys(new)

    def numbers(self, folded: Sequence[str]) -> Sequence[int]:
        self.look_up(folded)
        return [self._numbered(name) if self.keys[name] else NO_ENTITY for name in folded]

    def longest(self, first_word: str) -> int:
        return LONGEST

    def resolve(self, entity: int, text: str) -> int:
        """The entity, or that twin of it which the text spells exactly."""
        if entity == NO_ENTITY or not (twins := self._twins_of(self.folded[entity])):
            return entity
        return self.entity(twin_meant(twins, text))

    def entity(self, spelling: str) -> int:
        """Twins are looked for only once a second spelling is met. The first keeps the plain name's number."""
        if spelling not in self._entities:
            name = fold(spelling)
            first = self._first.setdefault(name, spelling)
            twins = self._twins_of(name) if first != spelling else []
            # A spelling that is no twin means the first twin.
            own, plain = (spelt if spelt in twins else twins[0] for spelt in (spelling, first)) if twins else ("", "")
            self._entities[spelling] = self._numbered(name, "" if own == plain else own)
        return self._entities[spelling]

    def _twins_of(self, name: str) -> list[str]:
        if name not in self._twins:
            self._twins[name] = twins_among(self.memory.subjects(name, SPELLINGS))
        return self._twins[name]

    def _numbered(self, name: str, twin: str = "") -> int:
        whole = f"{name}\0{twin}" if twin else name
        number = key_of(whole) % SIZE
        while self._taken.setdefault(number, whole) != whole:
            number = (number + 1) % SIZE
        self.folded[number] = name
        return number


class StoredGraph:
    size = SIZE

    def __init__(self, memory: Memory, lexicon: Lexicon) -> None:
        self.memory, self.version = memory, memory.version
        self.names = [StoredEntities(memory)]
        self.degree = _Degrees(self)
        self.facts: dict[int, Fact] = {}  # by the size of their ids, doubled, and odd for a negative one
        self._relations = list(memory.relations())
        self._patterns = {relation: number for number, relation in enumerate(self._relations)}
        self.words = pattern_ids([relation_words(relation.name) for relation in self._relations], lexicon)
        self._keys_of: dict[int, tuple[int, int]] = {}  # entity -> its first key, and how many it has
        self._keys, self._slots = _Columns(5), _Columns(3)  # `_name_columns` says what these hold
        self._name_columns()

    @property
    def spent(self) -> bool:
        return self.version != self.memory.version or len(self.names[0].keys) + self._slots.length > MOST_HELD

    def keys(self, entities: np.ndarray, rng: None = None) -> Ragged:
        distinct, which = np.unique(entities, return_inverse=True)
        names, rows = self.names[0], list[tuple[int, ...]]()
        new = [entity for entity in distinct.tolist() if entity not in self._keys_of]
        names.look_up(names.folded[entity] for entity in new)
        for entity in new:
            found = [(self._patterns.get(relation, -1), back) for relation, back in names.keys[names.folded[entity]]]
            found = sorted(key for key in found if key[0] >= 0)  # another process may just have added a relation
            self._keys_of[entity] = self._keys.length + len(rows), len(found)
            rows += [(entity, pattern, reverse, UNREAD, 0) for pattern, reverse in found]
        self._keys.extend(rows)
        self._name_columns()
        spans = np.array([self._keys_of[entity] for entity in distinct.tolist()], np.int64).reshape(-1, 2)
        return Ragged.runs(*spans[which].T)

    def slots(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slots of these keys, and for each the position of its key."""
        unread: dict[tuple[int, bool], dict[int, int]] = defaultdict(dict)
        for key in np.unique(keys[self._first_slot[keys] == UNREAD]).tolist():
            unread[int(self.pattern[key]), bool(self.reverse[key])][int(self._entity[key])] = key
        for (pattern, reverse), key_of_entity in unread.items():
            self._read(self._relations[pattern], reverse, key_of_entity)
        found = Ragged.runs(self._first_slot[keys], self._slot_count[keys])
        return found.values, found.owners

    def key_text(self, slot: int) -> str:
        key = self._key[slot]
        start, _ = self.facts[self.fact[slot]].ends(self.reverse[key])
        return key_text(start, " ".join(relation_words(self._relations[self.pattern[key]].name)), self.reverse[key])

    def value_texts(self, slots: np.ndarray) -> list[str]:
        facts, reverse = self.fact[slots].tolist(), self.reverse[self._key[slots]].tolist()
        return [self.facts[fact].ends(way)[1] for fact, way in zip(facts, reverse)]

    def _read(self, relation: Relation, reverse: bool, key_of_entity: dict[int, int]) -> None:
        names = self.names[0]
        found: dict[int, list[tuple[int, ...]]] = {entity: [] for entity in key_of_entity}
        for id, fact in self.memory.slots([names.folded[entity] for entity in found], relation, reverse):
            start, end = fact.ends(reverse)
            if (entity := names.entity(start)) in found:  # and not a twin of it
                number = 2 * abs(id) + (id < 0)
                self.facts[number] = fact
                found[entity].append((key_of_entity[entity], names.entity(end), number))
        keys, counts = list(key_of_entity.values()), np.array([len(slots) for slots in found.values()])
        self._first_slot[keys], self._slot_count[keys] = self._slots.length + counts.cumsum() - counts, counts
        self._slots.extend([slot for slots in found.values() for slot in slots])
        self._name_columns()

    def _name_columns(self) -> None:
        self._entity, self.pattern, self.reverse, self._first_slot, self._slot_count = self._keys.array
        self._key, self.value, self.fact = self._slots.array


class _Degrees:
    def __init__(self, graph: StoredGraph) -> None:
        self.graph = graph

    def __getitem__(self, entities: np.ndarray) -> np.ndarray:
        return self.graph.keys(entities).sizes


class _Columns:
    """A table of numbers that grows by doubling."""

    def __init__(self, width: int) -> None:
        self.array, self.length = np.zeros((width, 0), np.int64), 0

    def extend(self, rows: list[tuple[int, ...]]) -> None:
        start, self.length = self.length, self.length + len(rows)
        if self.length > self.array.shape[1]:
            self.array = np.pad(self.array, ((0, 0), (0, self.length)))
        self.array[:, start : self.length] = np.array(rows, np.int64).reshape(-1, len(self.array)).T
