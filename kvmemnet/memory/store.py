"""The store: facts in one SQLite file, found through its indexes and changed one transaction at a time."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kvmemnet.errors import InputError
from kvmemnet.memory.database import ERASED, SENTENCE, Database
from kvmemnet.memory.parts import Added, Reading, Source, is_path, within
from kvmemnet.memory.writing import Change, Held, checksum, key_of, next_id
from kvmemnet.records import Fact, Relation

END = 2**63 - 1  # past every id
PAGE = 10_000  # facts listed at a time
SIDES = "subject", "object"
COLUMNS = "facts.id, part, relation, line, checksum, subject, object, text, facts.source, title, sheet, coalesce(row, 0), time"


def is_store(source: Source) -> bool:
    return Path(source).suffix.lower() == ".kvm"


class Store:
    """Without a path it is temporary. Facts that are hidden stay in the file, but this object does not find them."""

    def __init__(self, path: Source | None = None, create: bool = False) -> None:
        if path is not None and not is_store(path):
            raise InputError("the name of a store must end in .kvm", path)
        self.path = None if path is None else Path(path)
        self._db = Database(self.path, create)
        self._hidden_origins: set[str] = set()
        self._hidden_facts: set[tuple[int, int]] = set()  # with the checksum, in case the file is swapped
        self._shown = ""  # the condition that leaves those out
        self._known = -1  # the state that these three are of
        self._relations: dict[int, Relation] = {}
        self._numbers: dict[Relation, int] = {}
        self._sources: dict[int, str] = {}
        try:
            self.stamp()
        except InputError:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def discard(self) -> None:
        self._db.discard()

    def stamp(self, look: bool = True) -> int:
        """Rises by 1 with each change made here, and by 1 or more on finding that the file changed otherwise."""
        if look:
            with self._db.transaction():
                pass
        return self._db.changes

    def add(self, readings: Iterable[Reading]) -> Added:
        """Saves all the readings or none, each in place of what came from its root before."""
        added = Added()
        with self._changing() as change:
            for root, parts in readings:
                old = {held.origin: held for held in self._parts(root)} if is_path(root) else {}
                same = {p.origin for p in parts if p.digest and p.origin in old and p.digest == old[p.origin].digest}
                size = len(added)
                for held in old.values():
                    if held.origin not in same:
                        added.erased += change.erase_part(held)
                for part in parts:
                    if part.origin in same:
                        added.kept += old[part.origin].last + 1 - old[part.origin].first
                    else:
                        added.read += change.write(part, old[part.origin].id if part.origin in old else None)
                if size == len(added) and any(part.digest for part in parts):
                    raise InputError("holds no facts", root)
        return added

    def forget(self, id: int | None = None, root: str = "") -> int:
        """Erases one fact, and all that came from a file or folder. Returns how many that was."""
        with self._changing() as change:
            return sum(map(change.erase_part, self._parts(root))) + change.erase_fact(_checked(id))

    def clear(self) -> None:
        with self._changing() as change:
            for part in self._parts(None):
                change.erase_part(part)

    def hide(self, id: int | None = None, root: str | None = "") -> None:
        """As `forget`, but the file stays as it is. A root of None stands for everything."""
        with self._reading():
            origins = {part.origin for part in self._parts(root)} - self._hidden_origins
            facts = set(
                self._db.run(f"SELECT id, checksum FROM facts WHERE id = ? AND relation != {ERASED}", _checked(id))
            )
            self._hidden_origins |= origins
            self._hidden_facts |= facts
            self._db.changes += bool(origins or facts)

    def reveal(self, root: str) -> None:
        if origins := {origin for origin in self._hidden_origins if within(origin, root)}:
            self._hidden_origins -= origins
            self._db.changes += 1

    def next_part(self) -> int:
        with self._db.transaction():
            return next_id(self._db, "parts")

    def scan(
        self, start: int = 0, stop: int = END, sentences: bool = False, page: int = END
    ) -> Iterator[tuple[int, Fact]]:
        """The facts of a range of parts in time order, with their ids. Writers may come between two pages."""
        which, done = f"relation = {SENTENCE}" if sentences else f"+relation != {ERASED}", 0
        while True:
            with self._reading():
                ahead = "facts.id BETWEEN max(first, (parts.id = ?) * ? + 1) AND last"
                chosen = f"parts.id >= ? AND parts.id < ? AND {ahead} AND {which} {self._shown}"
                rows = f"parts CROSS JOIN facts WHERE {chosen} ORDER BY parts.id, facts.id LIMIT ?"
                facts = list(self._select(rows, start, stop, start, done, page))
                if facts:
                    start, done = self._db.run("SELECT part, id FROM facts WHERE id = ?", facts[-1][0]).fetchone()
            yield from facts
            if len(facts) < page:
                return

    def find(self, id: int | None = None, root: str = "") -> list[Fact]:
        """What `forget` would erase."""
        with self._reading():
            spans = [(part.first, part.last) for part in self._parts(root)] + [(_checked(id),) * 2]
            chosen = f"facts WHERE id BETWEEN ? AND ? AND +relation != {ERASED} {self._shown}"
            return list({id: fact for span in spans for id, fact in self._select(chosen, *span)}.values())

    def last_line(self, source: str) -> int:
        with self._db.transaction():
            part = "(SELECT first, last FROM parts WHERE source = ? ORDER BY id DESC LIMIT 1)"
            latest = f"SELECT line FROM {part}, facts WHERE id BETWEEN first AND last AND line ORDER BY id DESC LIMIT 1"
            return self._db.value(latest, os.fsencode(source)) or 0

    def relations(self) -> dict[Relation, int]:
        with self._reading():
            first = f"SELECT {{}} FROM facts WHERE relation = relations.id {self._shown} ORDER BY id LIMIT 1"
            order = f"({first.format('part')}), ({first.format('id')})"
            counts = Counter(dict(self._db.run(f"SELECT id, count FROM relations WHERE id > 0 ORDER BY {order}")))
            if self._shown:
                hidden = f"SELECT relation, count(*) FROM facts WHERE ({self._hidden_rows()}) GROUP BY +relation"
                counts.subtract(dict(self._db.run(hidden)))
            return {self._relations[number]: count for number, count in counts.items() if count > 0}

    def sample(self, relation: Relation, size: int) -> list[tuple[int, Fact]]:
        with self._reading():
            chosen = f"facts WHERE relation = ? {self._shown} ORDER BY id LIMIT ?"
            return list(self._select(chosen, self._numbers.get(relation), max(size, 0)))

    def keys(self, names: Iterable[str]) -> list[tuple[str, Relation, bool]]:
        """One seek in an index for each key found, however many facts it has."""
        named = {key_of(name): name for name in names}
        found = []
        with self._reading():
            for reverse, side in enumerate(SIDES):
                rows = self._db.run(
                    f"""WITH RECURSIVE found(key, number) AS (
                        SELECT value, {SENTENCE} FROM json_each(?)
                        UNION ALL SELECT key, (
                            SELECT relation FROM facts INDEXED BY by_{side}
                            WHERE {side}_key = key AND relation > number {self._shown} ORDER BY relation LIMIT 1
                        ) FROM found WHERE number IS NOT NULL
                    ) SELECT key, number FROM found WHERE number > {SENTENCE}""",
                    json.dumps(sorted(named)),
                )
                found += [(named[key], self._relation(number), bool(reverse)) for key, number in rows]
        return found

    def follow(
        self, names: Iterable[str], relation: Relation, reverse: bool, most: int = END
    ) -> list[tuple[int, Fact]]:
        """In time order, with their ids."""
        side, keys = SIDES[reverse], json.dumps(sorted({key_of(name) for name in names}))
        with self._reading():
            ids = (
                f"SELECT id FROM facts INDEXED BY by_{side}"
                f" WHERE {side}_key IN (SELECT value FROM json_each(?)) AND relation = ? LIMIT ?"
            )
            chosen = f"facts WHERE id IN ({ids}) {self._shown} ORDER BY part, id"
            return list(self._select(chosen, keys, self._numbers.get(relation), most))

    def subjects(self, name: str, most: int) -> list[tuple[str, Relation]]:
        """How a folded name is spelt as a subject, and of what, in at most so many of its facts."""
        with self._reading():
            rows = f"SELECT id, subject, relation FROM facts WHERE subject_key = ? {self._shown} LIMIT ?"
            distinct = f"SELECT subject, relation FROM ({rows}) GROUP BY subject, relation ORDER BY min(id)"
            return [(str(spelt), self._relation(n)) for spelt, n in self._db.run(distinct, key_of(name), most)]

    @contextmanager
    def _changing(self) -> Iterator[Change]:
        with self._db.transaction(write=True):
            change = Change(self._db)
            yield change
            change.finish()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with self._db.transaction():
            if self._known != self._db.changes:
                rows = self._db.run(f"SELECT id, title, name FROM relations WHERE id > {SENTENCE}")
                self._relations = {number: Relation(title, name) for number, title, name in rows}
                self._numbers = {relation: number for number, relation in self._relations.items()}
                self._sources, self._shown, self._known = {}, "", self._db.changes
                if self._hidden_origins or self._hidden_facts:
                    parts, ids = self._hidden()
                    self._shown = f"AND part NOT IN ({parts}) AND facts.id NOT IN ({ids})"
            yield

    def _hidden(self) -> tuple[str, str]:
        """The ids of the hidden parts and of the hidden facts, as SQL lists."""
        parts = [part.id for part in self._parts(None) if part.origin in self._hidden_origins]
        there = "SELECT id FROM facts WHERE id = ? AND checksum = ?"
        ids = [fact[0] for fact in self._hidden_facts if self._db.value(there, *fact)]
        return ", ".join(map(str, parts)), ", ".join(map(str, ids))

    def _hidden_rows(self) -> str:
        parts, ids = self._hidden()
        inside = f"SELECT f.id FROM parts p, facts f WHERE p.id IN ({parts}) AND f.id BETWEEN first AND last"
        return f"id IN ({inside}) OR id IN ({ids})"

    def _parts(self, root: str | None) -> list[Held]:
        rows = self._db.run("SELECT id, CAST(origin AS BLOB), digest, first, last FROM parts") if root != "" else ()
        parts = (Held(id, os.fsdecode(origin), *rest) for id, origin, *rest in rows)
        return [part for part in parts if root is None or within(part.origin, root)]

    def _relation(self, number: int) -> Relation:
        if number not in self._relations:
            raise self._db.damaged()
        return self._relations[number]

    def _source(self, part: int) -> str:
        name = self._db.value("SELECT CAST(source AS BLOB) FROM parts WHERE id = ?", part)
        return self._sources.setdefault(part, os.fsdecode(name or ""))

    def _select(self, rows: str, *values: Any) -> Iterator[tuple[int, Fact]]:
        relations, sources, new = self._relations, self._sources, tuple.__new__  # twice as quick as Fact(...)
        found = self._db.run(f"SELECT {COLUMNS} FROM {rows}", *values)
        for id, part, number, line, check, subject, object, text, source, title, sheet, row, time in found:
            triple = None
            if number != SENTENCE:
                title, name = relations.get(number) or self._relation(number)
                triple = subject, name, object
                text = f"{subject} | {name} | {object}" if text is None else text
            source = os.fsdecode(source) if isinstance(source, bytes) else sources.get(part) or self._source(part)
            if check != checksum(text, source, line, title):
                raise self._db.damaged()
            yield id, new(Fact, (text, source, line, triple, title, sheet, row, time))


def _checked(id: int | None) -> int:
    """0, which no fact has, in place of an id that SQLite cannot hold."""
    return id if id is not None and 0 < id < END else 0
