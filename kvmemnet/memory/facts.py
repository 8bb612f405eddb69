"""The facts that a running program holds: those of its stores, and the rest in a temporary one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from kvmemnet.memory.store.adding import add_facts, add_sources
from kvmemnet.memory.store.origins import Source, is_path, origin_of
from kvmemnet.memory.store.replacing import Options
from kvmemnet.memory.store.store import END, PAGE, Store, nothing_to_forget
from kvmemnet.memory.store.writing import Added, Change
from kvmemnet.readers.words import fold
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
        for store in self._stores:
            store.beside = [other for other in self._stores if other is not store]
        self._runs: list[tuple[Store, int]] = []  # time's order: from this entry of this store on, until its next run
        self._sentences: list[Fact] = []
        self._sentence_ids: list[int] = []
        self._sentences_version = -1
        self._id_by_sentence: dict[Fact, int] = {}  # of the first `_indexed` sentences
        self._indexed = 0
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
            now, count = list(self.numbered(sentences=True, page=END)), len(self._sentences)
            if now[:count] != list(zip(self._sentence_ids, self._sentences)):
                self._sentences, self._sentence_ids, count = [], [], 0
                self._id_by_sentence, self._indexed = {}, 0
            self._extend_sentences(now[count:], version)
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
        origin = origin_of(source)
        return self._add(lambda change: add_facts(change, facts, origin), [origin], save)

    def read(self, sources: Sequence[Source], options: Options, save: bool = True) -> Added:
        """Adds files, folders and stores, each in place of what came from it before."""
        origins = list(map(origin_of, sources))
        # Files that are read beside a store leave out what it has forgotten of them.
        others = [] if save and self.store else self._stores[:-1]
        records = [record for store in others for record in store.records(filter(is_path, origins))]

        def write(change: Change) -> None:
            for record in records:
                change.catalogue.save(record)
            add_sources(change, sources, options)

        return self._add(write, origins, save)

    def forget(self, id: int | Iterable[int] | None = None, source: Source | None = None) -> list[Fact]:
        """Removes some facts, or all that came from a file or folder. Returns what was removed."""
        if id is None and source is None:
            raise nothing_to_forget(None)
        ids = [] if id is None else list(dict.fromkeys(id)) if isinstance(id, Iterable) else [int(id)]
        numbered = [self._located(number) for number in ids]
        holders = [] if source is None else [store for store in self._held() if self._has(store, source)]
        if source is not None and not holders:
            raise nothing_to_forget(source)
        gone = [fact for _, _, fact in numbered]
        for store in self._held():
            own_ids = [own for holder, own, _ in numbered if holder is store]
            sources = [source] if source is not None and store in holders else []
            gone += [fact for name in sources for fact in store.facts_from(name)]
            if own_ids or sources:
                store.forget(own_ids, sources) if self._is_writable(store) else store.hide(own_ids, sources)
        return gone

    def clear(self) -> None:
        for store in self._held():
            store.clear() if self._is_writable(store) else store.hide_all()

    def ids_of(self, facts: Sequence[Fact]) -> list[int | None]:
        """None for a fact that is not in memory, such as one of a question's own context."""
        subjects = defaultdict(set)
        for fact in facts:
            if fact.triple:
                subjects[Relation(fact.title, fact.triple[1])].add(fold(fact.triple[0]))
        cells = {fact: id for relation, names in subjects.items() for id, fact in self.slots([*names], relation, False)}
        return [cells.get(fact) if fact.triple else self._sentence_id(fact) for fact in facts]

    def _sentence_id(self, fact: Fact) -> int | None:
        sentences = self.sentences
        if self._indexed < len(sentences):
            self._id_by_sentence.update(zip(sentences[self._indexed :], self._sentence_ids[self._indexed :]))
            self._indexed = len(sentences)
        if fact in self._id_by_sentence:
            return self._id_by_sentence[fact]
        # The story network may cite just the end of a sentence.
        on_its_line = (pair for pair in zip(self._sentence_ids, sentences) if pair[1].line == fact.line)
        return next(
            (id for id, held in on_its_line if held.source == fact.source and held.text.endswith(fact.text)), None
        )

    def _add(self, write: Callable[[Change], None], origins: list[str], save: bool) -> Added:
        target = self.store if self.store and save else self._unsaved
        self.attach(target)
        start, before = target.next_entry(), self.version
        with target.changing() as change:
            write(change)
        only_grew = not change.added.erased and self._sentences_version == before == self.version - 1
        if change.added.read and self._runs[-1][0] is not target:
            self._runs.append((target, start))
        version = self.version
        if roots := list(filter(is_path, origins)):
            self._stand_in(target, roots)
        elif only_grew:  # so one more fact costs nothing, however many are held
            self._extend_sentences(list(self._named(target, target.scan(start, sentences=True))), version)
        return change.added

    def _stand_in(self, target: Store, roots: list[str]) -> None:
        """What the target now has from these paths takes the place of what the other stores have."""
        for root in roots:
            target.reveal(root)
        for store in self._held():
            if store is not target:
                store.clear(roots) if store is self._unsaved else store.hide_all(roots)

    def _extend_sentences(self, numbered: list[tuple[int, Fact]], version: int) -> None:
        self._sentence_ids += [id for id, _ in numbered]
        self._sentences += [fact for _, fact in numbered]
        self._sentences_version = version

    def _located(self, id: int) -> tuple[Store, int, Fact]:
        """The store that holds a fact, its id there, and the fact."""
        for store in self._held():
            if (own := self._own_id(store, id)) and (fact := store.fact(own)):
                return store, own, fact
        raise nothing_to_forget(id)

    def _has(self, store: Store, source: Source) -> bool:
        """What is hidden in a store that is only read has been forgotten already."""
        return store.has(source) if self._is_writable(store) else bool(store.facts_from(source))

    def _is_writable(self, store: Store) -> bool:
        return store in (self.store, self._unsaved)

    def _held(self) -> list[Store]:
        return list(dict.fromkeys(store for store, _ in self._runs))

    def _named(self, store: Store, facts: Iterable[tuple[int, Fact]]) -> Iterable[tuple[int, Fact]]:
        """From a store's ids to memory's. The stores after the first take the negative ids in turn."""
        place, others = self._stores.index(store), len(self._stores) - 1
        return (((1 - id) * others - place, fact) for id, fact in facts) if place else facts

    def _own_id(self, store: Store, id: int) -> int | None:
        place, others = self._stores.index(store), len(self._stores) - 1
        if not place:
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
