"""What is kept of a forgotten fact: a hash of its text, and which occurrence of that text in its file it was."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from kvmemnet.memory.store.catalogue import Catalogue, Entry, Fingerprint
from kvmemnet.memory.store.database import Database
from kvmemnet.memory.store.formats import ERASED, SENTENCE
from kvmemnet.records import Fact

OPENING = 1000  # facts by which two files are compared
_TEXTS = (
    "SELECT facts.id, coalesce(text, subject || ' | ' || name || ' | ' || object)"
    " FROM facts JOIN relations ON relations.id = relation"
)


class Counting:
    """Gives each text of a file its fingerprint, in order. `absent` are those that will not come."""

    def __init__(self, absent: Collection[Fingerprint] = ()) -> None:
        self._absent, self._latest = absent, defaultdict[int, int](int)

    def __call__(self, hashed: int) -> Fingerprint:
        self._latest[hashed] += 1
        while (hashed, self._latest[hashed]) in self._absent:
            self._latest[hashed] += 1
        return hashed, self._latest[hashed]


def fingerprints(db: Database, entry: Entry, ids: Collection[int]) -> set[Fingerprint]:
    """Of some of an entry's facts. Only facts that may have the same text are read."""
    chosen = "FROM facts WHERE id IN (SELECT value FROM json_each(?3))"
    sentences = f"facts.id BETWEEN ?1 AND ?2 AND relation = {SENTENCE} AND text IN (SELECT text {chosen})"
    # The plus sign has SQLite seek the subjects, and not scan the entry.
    triples = f"+facts.id BETWEEN ?1 AND ?2 AND subject_key IN (SELECT subject_key {chosen})"
    alike = f"{_TEXTS} WHERE {sentences} UNION ALL {_TEXTS} WHERE {triples}"
    count = Counting(entry.forgotten)
    found = {
        id: count(_hashed(text)) for id, text in sorted(db.run(alike, entry.first, entry.last, json.dumps([*ids])))
    }
    return {found[id] for id in ids}


def unforgotten(
    facts: Iterable[Fact], forgotten: Collection[Fingerprint], absent: Collection[Fingerprint] = ()
) -> Iterator[Fact]:
    """Leaves out the forgotten facts of a file. `absent` are those that have been left out already."""
    texts, count = {text for text, _ in forgotten}, Counting(absent)
    for fact in facts:
        if (text := _hashed(fact.text)) not in texts or count(text) not in forgotten:
            yield fact


def gaps_of(db: Database, entry: Entry, facts: Sequence[Fact]) -> frozenset[Fingerprint] | None:
    """Format 1 kept only a gap in the ids for a forgotten fact. These are the file's facts that fall in the gaps.

    None if the file has changed so that they cannot be told.
    """
    held = dict(_held_texts(db, entry))
    parsed = dict(zip(range(entry.first, entry.last + 1), (fact.text for fact in facts)))
    if any(parsed.get(id) != text for id, text in held.items()):
        return None
    count = Counting()
    found = {id: count(_hashed(text)) for id, text in parsed.items()}
    return frozenset(fingerprint for id, fingerprint in found.items() if id not in held)


class Likeness(NamedTuple):
    """Of a file from which something was forgotten. A new file that says much the same is a copy or a version of it."""

    texts: set[str]
    forgotten: frozenset[Fingerprint]


def likenesses(db: Database) -> list[Likeness]:
    entries = Catalogue(db).where("id IN (SELECT id FROM parts INDEXED BY by_forgetting WHERE forgotten IS NOT NULL)")
    return [Likeness({text for _, text in _held_texts(db, entry, OPENING)}, entry.forgotten) for entry in entries]


def inherited(facts: Iterator[Fact], known: Sequence[Likeness]) -> tuple[frozenset[Fingerprint], Iterator[Fact]]:
    """What a new file must leave out, as it has over half of what a known one has. The facts are handed back."""
    opening = list(islice(facts, 2 * OPENING)) if known else []
    texts = {fact.text for fact in opening}
    alike = [file for file in known if 2 * len(file.texts & texts) > len(file.texts)]
    return frozenset().union(*(file.forgotten for file in alike)), chain(opening, facts)


def _held_texts(db: Database, entry: Entry, most: int = -1) -> Iterator[tuple[int, str]]:
    held = f"facts.id BETWEEN ? AND ? AND +relation != {ERASED}"
    return db.run(f"{_TEXTS} WHERE {held} LIMIT ?", entry.first, entry.last, most)


def _hashed(text: str) -> int:
    return xxh3_64_intdigest(text.encode("utf-8", "surrogatepass"))
