"""The facts that a running program holds."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count, islice

from kvmemnet.errors import InputError
from kvmemnet.memory.parts import Part, Source, by_origin, is_path, origin_of, within
from kvmemnet.memory.store import Store
from kvmemnet.readers.words import fold
from kvmemnet.records import Fact, Relation

Key = tuple[Store | None, int]  # the store that holds a part, and the part's number there


class Memory:
    """Facts in time order, with their `ids` in parallel. `version` changes whenever they do.

    Changes are saved to `store`, if there is one. Its facts go by the ids that they have in the file,
    and facts held only for this run then have negative ids, so that the two never meet.
    """

    def __init__(self, facts: Iterable[Fact] = (), store: Store | None = None) -> None:
        self.facts: list[Fact] = []
        self.ids: list[int] = []
        self.sentences: list[Fact] = []  # stays the same list for as long as it only grows
        self._relations: dict[Relation, list[Fact]] = {}
        self._keys: dict[str, dict[tuple[Relation, bool], list[Fact]]] = {}
        self.version = 0
        self.store = store
        self._parts: dict[Key, Part] = {}
        self._stamps: dict[Store, int | None] = {}
        self._new_ids = count(-1, -1) if store else count(1)
        self._other_ids: dict[tuple[Store, int], int] = defaultdict(self._new_ids.__next__)
        self._dropped: set[int] = set()  # so that reloading a store that is only read does not bring them back
        self.add(facts, save=False)

    def attach(self, store: Store) -> None:
        """Loads a store's facts after those held, and follows it from now on."""
        self._stamps.setdefault(store, None)
        self.refresh()

    def refresh(self) -> None:
        """Catches up with what other processes did to the stores."""
        for store, seen in self._stamps.items():
            if (stamp := store.stamp()) == seen:
                continue
            parts: dict[Key, Part] = {}
            for number, part in store.load().items():
                if store is not self.store:
                    part = without(part._replace(ids=[self._other_ids[store, id] for id in part.ids]), self._dropped)
                parts[store, number] = part
            self._parts = {key: part for key, part in self._parts.items() if key[0] is not store or key in parts}
            self._parts.update(parts)
            self._stamps[store] = stamp
            self._flatten()

    def add(self, facts: Iterable[Fact], source: Source | None = None, save: bool = True) -> None:
        """Replaces what came from a file or folder. Standard input ("-") and no source append."""
        self.refresh()
        root = origin_of(source)
        old = [key for key, part in self._parts.items() if within(part.origin, root)] if is_path(root) else []
        parts: dict[Key, Part] = {}
        if self.store and save:
            parts = {(self.store, number): part for number, part in self.store.add([(source, facts)]).items()}
        else:
            places = {self._parts[key].origin: key for key in old if key[0] is None}
            for origin, group in by_origin(facts, source).items():
                ids = list(islice(self._new_ids, len(group)))
                parts[places.get(origin, (None, ids[0]))] = Part(origin, ids, group)
        self._drop(key for key in old if key not in parts)
        self._parts.update(parts)
        self._flatten(appended=None if old else parts.values())

    def forget(self, id: int | None = None, source: Source | None = None) -> list[Fact]:
        """Removes one fact, or all that came from a file or folder. Returns what was removed."""
        self.refresh()
        root = origin_of(source)
        ids = {i for part in self._parts.values() if within(part.origin, root) for i in part.ids}
        ids.update([] if id is None else [id])
        gone = [fact for i, fact in zip(self.ids, self.facts) if i in ids]
        if not gone:
            raise nothing_to_forget(id, source)
        if self.store:
            self.store.forget(id, source)
        self._dropped |= ids
        self._parts = {key: kept for key, part in self._parts.items() if (kept := without(part, ids)).facts}
        self._flatten()
        return gone

    def clear(self) -> None:
        self.refresh()
        if self.store:
            self.store.clear()
        self._drop(list(self._parts))
        self._flatten()

    def relations(self) -> dict[Relation, int]:
        return {relation: len(facts) for relation, facts in self._relations.items()}

    def sample(self, relation: Relation, n: int) -> list[Fact]:
        return self._relations.get(relation, [])[:n]

    def keys(self, names: Iterable[str]) -> dict[str, set[tuple[Relation, bool]]]:
        return {name: set(self._keys[name]) for name in names if name in self._keys}

    def follow(self, names: Iterable[str], relation: Relation, reverse: bool) -> list[Fact]:
        return [f for name in sorted(set(names)) for f in self._keys.get(name, {}).get((relation, reverse), ())]

    def _drop(self, keys: Iterable[Key]) -> None:
        for key in keys:
            part = self._parts.pop(key)
            if key[0] not in (None, self.store):
                self._dropped.update(part.ids)

    def _flatten(self, appended: Iterable[Part] | None = None) -> None:
        if appended is None:  # otherwise one more fact costs nothing, however many are held
            self.facts, self.ids, appended = [], [], self._parts.values()
            self.sentences, self._relations, self._keys = [], {}, {}
        for part in appended:
            for fact in part.facts:
                if not fact.triple:
                    self.sentences.append(fact)
                    continue
                relation = Relation(fact.title, fact.triple[1])
                self._relations.setdefault(relation, []).append(fact)
                for reverse, name in enumerate(fact.triple[::2]):
                    self._keys.setdefault(fold(name), {}).setdefault((relation, bool(reverse)), []).append(fact)
            self.facts += part.facts
            self.ids += part.ids
        self.version += 1


def without(part: Part, ids: set[int]) -> Part:
    if ids.isdisjoint(part.ids):
        return part
    kept = [i for i, id in enumerate(part.ids) if id not in ids]
    return Part(part.origin, [part.ids[i] for i in kept], [part.facts[i] for i in kept])


def nothing_to_forget(id: int | None, source: Source | None) -> InputError:
    what = f"has the id {id}" if source is None else f"came from {source}"
    return InputError(f"no fact {what}; `kvmemnet memory show`, or /list in the shell, lists them")
