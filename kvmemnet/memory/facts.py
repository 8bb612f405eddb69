"""The facts that a running program holds: those of its stores, and the rest in a temporary one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from kvmemnet.errors import InputError
from kvmemnet.memory.parts import Added, Part, Reading, Source, is_path, origin_of
from kvmemnet.memory.store import END, PAGE, Store
from kvmemnet.records import Fact, Relation


class Memory:
    """Facts in time order. Triples stay on disk and are found by key hashing. `version` changes when facts do.

    Changes are saved to `store`, the first of `stores`. Its facts go by the ids that they have in the file,
    and all others then have negative ids, so that the two never meet.
    """

    def __init__(self, facts: Iterable[Fact] = (), stores: Sequence[Store] = ()) -> None:
        self.store = stores[0] if stores else None
        self._unsaved = Store()
        self._stores = [*stores, self._unsaved]
        self._runs: list[tuple[Store, int]] = []  # time's order: from this part of this store on, until its next run
        self._sentences: list[Fact] = []
        self._sentences_version = -1
        self._cache: dict[str, Any] = {}
        self._cache_version = -1
        if facts:
            self.add(facts, save=False)

    @property
    def version(self) -> int:
        return len(self._runs) + sum(store.stamp(look=False) for store in self._stores)

    @property
    def sentences(self) -> list[Fact]:
        """The facts of stories and documents. It stays the same list for as long as it only grows."""
        if self._sentences_version != (version := self.version):
            held, now = self._sentences, [fact for _, fact in self.numbered(sentences=True, page=END)]
            if now[: len(held)] == held:
                held += now[len(held) :]
            else:
                self._sentences = now
            self._sentences_version = version
        return self._sentences

    @property
    def triples(self) -> "Triples":
        return Triples(self)

    @property
    def facts(self) -> list[Fact]:
        """Loads every fact."""
        return self._loaded()[1]

    @property
    def ids(self) -> list[int]:
        return self._loaded()[0]

    def numbered(self, sentences: bool = False, page: int = PAGE) -> Iterator[tuple[int, Fact]]:
        """Each fact with its id, read a page at a time."""
        for place, (store, start) in enumerate(self._runs):
            stop = next((first for later, first in self._runs[place + 1 :] if later is store), END)
            yield from self._named(store, store.scan(start, stop, sentences, page))

    def last_line(self, source: str) -> int:
        """The line of the latest fact from this source, or 0."""
        return max(store.last_line(source) for store in self._stores)

    def relations(self) -> dict[Relation, int]:
        """The number of triples of each relation, in the order first seen."""
        if "relations" not in (cache := self._cached()):
            counts = Counter[Relation]()
            for store in self._held():
                counts.update(store.relations())
            cache["relations"] = counts
        return dict(cache["relations"])

    def sample(self, relation: Relation, n: int) -> list[Fact]:
        """The first n facts of a relation."""
        return [fact for store in self._held() for _, fact in store.sample(relation, n)][:n]

    def keys(self, names: Iterable[str]) -> dict[str, set[tuple[Relation, bool]]]:
        """For each of these folded names that memory has, its relations, and whether it is their object."""
        asked, found = list(names), defaultdict(set)
        for store in self._held():
            for name, relation, reverse in store.keys(asked):
                found[name].add((relation, reverse))
        return {name: found[name] for name in asked if name in found}

    def follow(self, names: Iterable[str], relation: Relation, reverse: bool, most: int = END) -> list[Fact]:
        """The facts of a relation whose subject, or in reverse whose object, is among these folded names."""
        asked = list(names)
        return [fact for store in self._held() for _, fact in store.follow(asked, relation, reverse, most)]

    def slots(self, names: Sequence[str], relation: Relation, reverse: bool) -> list[tuple[int, Fact]]:
        """As `follow`, each with its id."""
        return [pair for store in self._held() for pair in self._named(store, store.follow(names, relation, reverse))]

    def subjects(self, name: str, most: int) -> list[tuple[str, Relation]]:
        return [pair for store in self._held() for pair in store.subjects(name, most)]

    def attach(self, store: Store) -> None:
        """Puts the facts of one of the stores after those held."""
        if store not in self._held():
            self._runs.append((store, 0))

    def refresh(self) -> None:
        """Catches up with what other processes did to the stores."""
        for store in self._stores[:-1]:
            store.stamp()

    def add(self, facts: Iterable[Fact], source: Source | None = None, save: bool = True) -> Added:
        """Replaces what came from a file or folder. Standard input ("-") and no source append."""
        return self.read(Reading(origin_of(source), [Part(origin_of(source), facts)]), save)

    def read(self, reading: Reading, save: bool = True) -> Added:
        target = self.store if self.store and save else self._unsaved
        self.attach(target)
        start, before = target.next_part(), self.version
        added = target.add([reading])
        only_grew = not added.erased and self._sentences_version == before == self.version - 1
        if added.read and self._runs[-1][0] is not target:
            self._runs.append((target, start))
        if is_path(reading.root):
            before = self.version
            target.reveal(reading.root)
            for store in self._held():
                if store is not target:
                    store.forget(root=reading.root) if store is self._unsaved else store.hide(root=reading.root)
            only_grew &= self.version == before
        if only_grew:  # so one more fact costs nothing, however many are held
            self._sentences += [fact for _, fact in target.scan(start, sentences=True)]
            self._sentences_version = self.version
        return added

    def forget(self, id: int | None = None, source: Source | None = None) -> list[Fact]:
        """Removes one fact, or all that came from a file or folder. Returns what was removed."""
        root, gone = origin_of(source), []
        for store in self._held():
            own = self._own_id(store, id)
            if found := store.find(own, root):
                gone += found
                store.forget(own, root) if store in (self.store, self._unsaved) else store.hide(own, root)
        if not gone:
            raise nothing_to_forget(id, source)
        return gone

    def clear(self) -> None:
        for store in self._held():
            store.clear() if store in (self.store, self._unsaved) else store.hide(root=None)

    def _held(self) -> list[Store]:
        return list(dict.fromkeys(store for store, _ in self._runs))

    def _named(self, store: Store, facts: Iterable[tuple[int, Fact]]) -> Iterable[tuple[int, Fact]]:
        """From a store's ids to memory's. The stores after the first take the negative ids in turn."""
        place, others = self._stores.index(store), len(self._stores) - 1
        return (((1 - id) * others - place, fact) for id, fact in facts) if place else facts

    def _own_id(self, store: Store, id: int | None) -> int | None:
        place, others = self._stores.index(store), len(self._stores) - 1
        if id is None or not place:
            return id
        turns, left = divmod(-id - place, others)
        return None if left else turns + 1

    def _cached(self) -> dict[str, Any]:
        if self._cache_version != self.version:
            self._cache, self._cache_version = {}, self.version
        return self._cache

    def _loaded(self) -> tuple[list[int], list[Fact]]:
        if "facts" not in (cache := self._cached()):
            numbered = dict(self.numbered(page=END))
            cache["facts"] = list(numbered), list(numbered.values())
        return cache["facts"]


class Triples(Sequence[Fact]):
    """A memory's triples. A network that hashes asks `memory` for them, and for any other they are loaded."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    @cached_property
    def _facts(self) -> list[Fact]:
        return [fact for fact in self.memory.facts if fact.triple]

    def __len__(self) -> int:
        return len(self._facts)

    def __getitem__(self, place: Any) -> Any:
        return self._facts[place]


def nothing_to_forget(id: int | None, source: Source | None) -> InputError:
    what = f"has the id {id}" if source is None else f"came from {source}"
    return InputError(f"no fact {what}; `kvmemnet memory show`, or /list in the shell, lists them")
