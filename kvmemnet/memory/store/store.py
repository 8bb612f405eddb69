"""The store: facts in one SQLite file, found through its indexes and changed one transaction at a time."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from kvmemnet.errors import InputError
from kvmemnet.memory.store import moves
from kvmemnet.memory.store.catalogue import Catalogue, Entry
from kvmemnet.memory.store.database import Database
from kvmemnet.memory.store.forgetting import Holdings, forget_facts, forget_source, holdings, records
from kvmemnet.memory.store.formats import ERASED, FORMAT, SENTENCE
from kvmemnet.memory.store.origins import Source, from_here, is_path, is_store, within
from kvmemnet.memory.store.writing import Change, checksum, key_of, next_id
from kvmemnet.records import Fact, Relation

END = 2**63 - 1  # past every id
PAGE = 10_000  # facts listed at a time
SIDES = "subject", "object"
COLUMNS = "facts.id, part, relation, line, checksum, subject, object, text, facts.source, title"
RARE_COLUMNS = {1: "NULL, 0, NULL", 2: "sheet, coalesce(row, 0), time"}  # by format


class FileNames(NamedTuple):
    """Of an entry's file."""

    checked: str  # what the checksums cover
    cited: str
    distinct: str  # the same, or a path that tells it from a namesake


class Store:
    """Without a path it is temporary. Facts that are hidden stay in the file, but this object does not find them."""

    def __init__(self, path: Source | None = None, create: bool = False) -> None:
        if path is not None and not is_store(path):
            raise InputError("the name of a store must end in .kvm", path)
        self.path = None if path is None else Path(path)
        self._db = Database(self.path, create)
        self._catalogue = Catalogue(self._db)
        self.beside: list[Store] = []  # the other stores of its memory
        self._hidden_origins: set[str] = set()
        self._hidden_facts: set[tuple[int, int]] = set()  # with the checksum, in case the file is swapped
        self._shown = ""  # the condition that leaves those out
        self._known: tuple[int, ...] = ()  # the state that these three are of
        self._relations: dict[int, Relation] = {}
        self._numbers: dict[Relation, int] = {}
        self._names: dict[int, FileNames] = {}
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

    @contextmanager
    def changing(self) -> Iterator[Change]:
        """One transaction. The first change to a store of an older format upgrades it."""
        with self._db.transaction(write=True):
            if self._db.format < FORMAT:
                self._db.upgrade()
                moves.mark(self._db, [entry.origin for entry in self._catalogue.all() if is_path(entry.origin)])
            change = Change(self._db)
            yield change
            change.finish()

    def forget(self, ids: Sequence[int] = (), sources: Sequence[Source] = ()) -> int:
        """Erases these facts and all that came from these files or folders, or none if one is unknown."""
        with self.changing() as change:
            for id in ids:
                if not self._db.value(f"SELECT 1 FROM facts WHERE id = ? AND relation != {ERASED}", _checked(id)):
                    raise nothing_to_forget(id)
            for source in sources:
                if not holdings(self._db, source):
                    raise nothing_to_forget(source)
            forget_facts(change, ids)
            for source in sources:
                forget_source(change, holdings(self._db, source))
        return change.added.erased

    def clear(self, roots: Iterable[str] | None = None) -> None:
        """Erases what came from these paths, or everything, and keeps no record of it."""
        with self.changing() as change:
            for entry in self._catalogue.all() if roots is None else self._from(roots):
                change.erase_entry(entry)

    def hide(self, ids: Sequence[int] = (), sources: Sequence[Source] = ()) -> None:
        """As `forget`, but the file stays as it is."""
        with self._reading():
            for held in [Holdings([], list(ids), []), *(holdings(self._db, source) for source in sources)]:
                self._hide(held.entries, held.ids)

    def hide_all(self, roots: Iterable[str] | None = None) -> None:
        """As `clear`, but the file stays as it is."""
        with self._reading():
            self._hide(self._catalogue.all() if roots is None else self._from(roots), [])

    def reveal(self, root: str) -> None:
        if origins := {origin for origin in self._hidden_origins if within(origin, root)}:
            self._hidden_origins -= origins
            self._db.changes += 1

    def next_entry(self) -> int:
        with self._db.transaction():
            return next_id(self._db, "parts")

    def entries(self) -> list[Entry]:
        with self._db.transaction():
            return self._catalogue.all()

    def records(self, roots: Iterable[str]) -> list[Entry]:
        with self._db.transaction():
            return [record for root in roots for record in records(self._db, root)]

    def has(self, source: Source) -> bool:
        """Whether `forget` would find the source, hidden or not."""
        with self._db.transaction():
            return bool(holdings(self._db, source))

    def landmarks(self) -> list[tuple[bytes, int]]:
        with self._db.transaction():
            return self._db.run("SELECT origin, identity FROM landmarks").fetchall()

    def scan(
        self, start: int = 0, stop: int = END, sentences: bool = False, page: int = END, as_saved: bool = False
    ) -> Iterator[tuple[int, Fact]]:
        """The facts of a range of entries in time order, with their ids. Writers may come between two pages.

        Unless `as_saved`, files that were added under one name are cited by their paths.
        """
        which, done = f"relation = {SENTENCE}" if sentences else f"+relation != {ERASED}", 0
        while True:
            with self._reading():
                # In the entry where the last page ended, go on after its last fact.
                ahead = "facts.id BETWEEN CASE parts.id WHEN ? THEN max(first, ? + 1) ELSE first END AND last"
                chosen = f"parts.id >= ? AND parts.id < ? AND {ahead} AND {which} {self._shown}"
                rows = f"parts CROSS JOIN facts WHERE {chosen} ORDER BY parts.id, facts.id LIMIT ?"
                facts = list(self._select(rows, start, stop, start, done, page, as_saved=as_saved))
                if facts:
                    start, done = self._db.run("SELECT part, id FROM facts WHERE id = ?", facts[-1][0]).fetchone()
            yield from facts
            if len(facts) < page:
                return

    def fact(self, id: int | None) -> Fact | None:
        with self._reading():
            return next(iter(self._between(_checked(id), _checked(id))), None)

    def facts_from(self, source: Source) -> list[Fact]:
        """What `forget` would erase, less what is hidden."""
        with self._reading():
            held = holdings(self._db, source)
            spans = [(entry.first, entry.last) for entry in held.entries] + [(id, id) for id in held.ids]
            return [fact for span in spans for fact in self._between(*span)]

    def cites_another(self, name: str, origin: str) -> bool:
        with self._db.transaction():
            return self._catalogue.cites_another(name, origin)

    def last_line(self, source: str) -> int:
        with self._db.transaction():
            entry = "(SELECT first, last FROM parts WHERE cited = ? ORDER BY id DESC LIMIT 1)"
            latest = (
                f"SELECT line FROM {entry}, facts WHERE id BETWEEN first AND last AND line ORDER BY id DESC LIMIT 1"
            )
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
    def _reading(self) -> Iterator[None]:
        with self._db.transaction():
            if self._known != (state := tuple(store._db.changes for store in (self, *self.beside))):
                rows = self._db.run(f"SELECT id, title, name FROM relations WHERE id > {SENTENCE}")
                self._relations = {number: Relation(title, name) for number, title, name in rows}
                self._numbers = {relation: number for number, relation in self._relations.items()}
                self._names, self._shown, self._known = {}, "", state
                if self._hidden_origins or self._hidden_facts:
                    entries, ids = self._hidden()
                    self._shown = f"AND part NOT IN ({entries}) AND facts.id NOT IN ({ids})"
            yield

    def _hidden(self) -> tuple[str, str]:
        """The ids of the hidden entries and of the hidden facts, as SQL lists."""
        entries = [entry.id for entry in self._catalogue.all() if entry.origin in self._hidden_origins]
        there = "SELECT id FROM facts WHERE id = ? AND checksum = ?"
        ids = [fact[0] for fact in self._hidden_facts if self._db.value(there, *fact)]
        return ", ".join(map(str, entries)), ", ".join(map(str, ids))

    def _hidden_rows(self) -> str:
        entries, ids = self._hidden()
        inside = f"SELECT f.id FROM parts p, facts f WHERE p.id IN ({entries}) AND f.id BETWEEN first AND last"
        return f"id IN ({inside}) OR id IN ({ids})"

    def _hide(self, entries: Iterable[Entry], ids: Iterable[int]) -> None:
        origins = {entry.origin for entry in entries} - self._hidden_origins
        held = f"SELECT id, checksum FROM facts WHERE id = ? AND relation != {ERASED}"
        facts = {fact for id in ids for fact in self._db.run(held, _checked(id))}
        self._hidden_origins |= origins
        self._hidden_facts |= facts
        self._db.changes += bool(origins or facts)

    def _from(self, roots: Iterable[str]) -> list[Entry]:
        return [entry for root in roots for entry in holdings(self._db, root, by_name=False).entries]

    def _between(self, first: int, last: int) -> list[Fact]:
        chosen = f"facts WHERE id BETWEEN ? AND ? AND +relation != {ERASED} {self._shown}"
        return [fact for _, fact in self._select(chosen, first, last)]

    def _relation(self, number: int) -> Relation:
        if number not in self._relations:
            raise self._db.damaged()
        return self._relations[number]

    def _names_of(self, number: int) -> FileNames:
        columns = ", ".join(f"CAST({name} AS BLOB)" for name in ("origin", "source", "cited"))
        if not (row := self._db.run(f"SELECT {columns} FROM parts WHERE id = ?", number).fetchone()) or None in row:
            raise self._db.damaged()
        origin, source, cited = map(os.fsdecode, row)
        distinct = from_here(origin) if is_path(origin) and self._is_ambiguous(cited, origin) else cited
        return self._names.setdefault(number, FileNames(source, cited, distinct))

    def _is_ambiguous(self, name: str, origin: str) -> bool:
        """Whether the name is also that of another file: one in memory, or the one that it leads to from here."""
        if self._catalogue.cites_another(name, origin) or any(
            store.cites_another(name, origin) for store in self.beside
        ):
            return True
        try:
            return not os.path.samefile(name, origin)  # noqa: PTH121 (pathlib takes several times as long)
        except (OSError, ValueError):
            return False

    def _select(self, rows: str, *values: Any, as_saved: bool = False) -> Iterator[tuple[int, Fact]]:
        relations, known_names, new = self._relations, self._names, tuple.__new__  # twice as quick as Fact(...)
        found = self._db.run(f"SELECT {COLUMNS}, {RARE_COLUMNS[self._db.format]} FROM {rows}", *values)
        for id, entry, number, line, check, subject, object, text, own_source, title, sheet, row, time in found:
            triple = None
            if number != SENTENCE:
                title, name = relations.get(number) or self._relation(number)
                triple = subject, name, object
                text = f"{subject} | {name} | {object}" if text is None else text
            if isinstance(own_source, bytes):
                checked = cited = distinct = os.fsdecode(own_source)
            else:
                checked, cited, distinct = known_names.get(entry) or self._names_of(entry)
            if check != checksum(text, checked, line, title, (sheet, row, time)):
                raise self._db.damaged()
            yield id, new(Fact, (text, cited if as_saved else distinct, line, triple, title, sheet, row, time))


def nothing_to_forget(what: int | Source | None) -> InputError:
    missing = f"has the id {what}" if what is None or isinstance(what, int) else f"came from {what}"
    return InputError(f"no fact {missing}; `kvmemnet memory show`, or /list in the shell, lists them")


def _checked(id: int | None) -> int:
    """0, which no fact has, in place of an id that SQLite cannot hold."""
    return id if id is not None and 0 < id < END else 0
