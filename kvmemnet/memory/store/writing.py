"""One change to a store: rows written and erased, and the indexes kept in step."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, groupby, islice
from typing import Any
from zlib import crc32

from xxhash import xxh3_64_intdigest

from kvmemnet.errors import InputError
from kvmemnet.memory.store.catalogue import AFTER_SEPARATOR, Catalogue, Entry
from kvmemnet.memory.store.database import Database
from kvmemnet.memory.store.formats import ERASED, INDEXES, NEW_FACT_COLUMNS, SENTENCE
from kvmemnet.readers.words import fold
from kvmemnet.records import Fact

BATCH = 100  # facts written by one statement
BULK = 0.2  # the share of the rows that a change touches before it is quicker to index them all afresh
COLUMNS = "part relation line checksum subject object subject_key object_key text source title".split()
RARE_COLUMNS = list(NEW_FACT_COLUMNS)  # left out of a batch that has no use for them, which is quicker
BLANK = ", ".join([f"relation = {ERASED}", *(f"{name} = NULL" for name in COLUMNS[2:] + RARE_COLUMNS)])
_LEADS_TO_A_PART = (
    "EXISTS (SELECT 1 FROM parts WHERE origin = landmarks.origin) OR EXISTS (SELECT 1 FROM parts WHERE"
    f" origin > CAST(landmarks.origin || '{os.sep}' AS BLOB)"
    f" AND origin < CAST(landmarks.origin || '{AFTER_SEPARATOR}' AS BLOB))"
)


@dataclass
class Added:
    read: int = 0
    kept: int = 0  # facts of files that had not changed
    erased: int = 0

    def __len__(self) -> int:
        return self.read + self.kept


def key_of(folded: str) -> int:
    """What the indexes hold of a name. At 63 bits, two of 10 million names collide in one store of 200,000."""
    return xxh3_64_intdigest(folded.encode("utf-8", "surrogatepass")) >> 1


def checksum(text: str, source: str, line: int, title: str | None, rare: tuple[Any, ...]) -> int:
    """`rare` is the sheet, the row and the time."""
    covered = f"{text}\0{source}\0{line}\0{title}" + (f"\0{rare!r}" if any(rare) else "")
    return crc32(covered.encode("utf-8", "surrogatepass"))


def next_id(db: Database, table: str) -> int:
    return 1 + (db.value("SELECT seq FROM main.sqlite_sequence WHERE name = ?", table) or 0)


@cache
def _insertion(width: int, rows: int) -> str:
    names = (COLUMNS + RARE_COLUMNS)[:width]
    row = ", ".join("?" if name in ("part", "relation", "line", "checksum") else "nullif(?, 0)" for name in names)
    return f"INSERT INTO facts ({', '.join(names)}) VALUES {', '.join([f'({row})'] * rows)}"


class Change:
    """Lives inside one transaction, which `finish` must end.

    Deleting a row makes SQLite move its neighbours between pages, which leaves copies of them that `secure_delete`
    misses. So a fact is blanked where it lies, and rows go only when a whole table is written again.
    """

    def __init__(self, db: Database) -> None:
        self.db, self.catalogue, self.added = db, Catalogue(db), Added()
        rows = db.run("SELECT id, title, name, count FROM relations").fetchall()
        self._numbers = {(title, name): id for id, title, name, _ in rows if id > SENTENCE}
        self._counts = Counter({id: count for id, _, _, count in rows})
        self._before = self._counts.copy()
        self._last_relation = max(self._counts)
        self._until_bulk, self._indexed, self._sweep = BATCH + BULK * self._counts.total(), True, False
        self._key = lru_cache(1 << 16)(lambda name: key_of(fold(name)))

    def write(self, entry: Entry, facts: Iterable[Fact]) -> int:
        """Saves an entry with these facts, unless there are none. Returns their number."""
        facts = iter(facts)
        if (opening := next(facts, None)) is None:
            return 0
        id, first, size = entry.id or next_id(self.db, "parts"), next_id(self.db, "facts"), 0
        facts = chain([opening], facts)
        while batch := list(islice(facts, BATCH)):
            self._touch(len(batch))
            try:
                self._insert(self._rows(batch, id, opening.source))
            except UnicodeEncodeError as error:
                bad = next(fact for fact in batch if error.object in (*fact, *(fact.triple or ())))
                raise InputError(f"{error.object[:80]!r} is not valid Unicode", bad.source, bad.line) from error
            size += len(batch)
        name = opening.source
        self.catalogue.save(entry._replace(id=id, first=first, last=first + size - 1, source=name, cited=name))
        self.added.read += size
        return size

    def count(self, entry: Entry) -> int:
        if not entry.forgotten:
            return entry.last + 1 - entry.first
        held = f"SELECT count(*) FROM facts WHERE id BETWEEN ? AND ? AND +relation != {ERASED}"
        return self.db.value(held, entry.first, entry.last)

    def erase_entry(self, entry: Entry) -> None:
        self.db.run("DELETE FROM parts WHERE id = ?", entry.id)
        self._erase(entry.first, entry.last)

    def erase_fact(self, id: int) -> None:
        self._erase(id, id)

    def sweep_names(self) -> None:
        """Has `finish` rid the file of the names of files, folders and relations that no fact needs."""
        self._sweep = True

    def finish(self) -> None:
        for id, count in self._counts.items():
            if count != self._before[id]:
                self.db.run("UPDATE relations SET count = ? WHERE id = ?", count, id)
        if self._sweep:
            self._rewrite("parts", "TRUE")
            self._rewrite("relations", f"count > 0 OR id <= {SENTENCE}")
            self._rewrite("landmarks", _LEADS_TO_A_PART)
            self.db.run("DELETE FROM derived")
        for sql in () if self._indexed else INDEXES.values():
            self.db.run(sql)

    def _rows(self, facts: Iterable[Fact], entry: int, usual_source: str) -> list[tuple[Any, ...]]:
        """0 stands for NULL, since sqlite3 binds it several times faster than None."""
        rows: list[tuple[Any, ...]] = []
        key, numbers = self._key, self._numbers
        for text, source, line, triple, title, sheet, place, time in facts:
            check = checksum(text, source, line, title, (sheet, place, time))
            own = 0 if source == usual_source else os.fsencode(source)
            row: tuple[Any, ...]
            if triple:
                subject, name, object = triple
                relation = numbers.get((title, name)) or self._new_relation(title, name)
                said = 0 if text == f"{subject} | {name} | {object}" else text
                row = entry, relation, line, check, subject, object, key(subject), key(object), said, own, 0
            else:
                row = entry, SENTENCE, line, check, 0, 0, 0, 0, text, own, 0 if title is None else title
            rare = sheet is not None or place or time is not None
            rows.append((*row, 0 if sheet is None else sheet, place, 0 if time is None else time) if rare else row)
        return rows

    def _insert(self, rows: list[tuple[Any, ...]]) -> None:
        for width, run in groupby(rows, len):
            alike = list(run)
            self.db.run(_insertion(width, len(alike)), *chain.from_iterable(alike))
        self._counts.update([row[1] for row in rows])

    def _new_relation(self, title: str | None, name: str) -> int:
        self._numbers[title, name] = self._last_relation = self._last_relation + 1
        self.db.run("INSERT INTO relations VALUES (?, ?, ?, 0)", self._last_relation, title, name)
        return self._last_relation

    def _erase(self, first: int, last: int) -> None:
        chosen = f"id BETWEEN {first:d} AND {last:d} AND relation != {ERASED}"
        gone = Counter(dict(self.db.run(f"SELECT relation, count(*) FROM facts WHERE {chosen} GROUP BY +relation")))
        self._counts.subtract(gone)
        self._counts[ERASED] += gone.total()
        self.sweep_names()
        if 2 * self._counts[ERASED] > self._counts.total():
            self._touch(self._counts.total() + BATCH)
            self._rewrite("facts", f"relation != {ERASED} AND NOT ({chosen})")
            self._counts[ERASED] = 0
        else:
            self._touch(gone.total())
            self.db.run(f"UPDATE facts SET {BLANK} WHERE {chosen}")
        self.added.erased += gone.total()

    def _touch(self, rows: int) -> None:
        self._until_bulk -= rows
        if self._indexed and self._until_bulk < 0:
            self._indexed = False
            for name in INDEXES:
                self.db.run(f"DROP INDEX {name}")

    def _rewrite(self, table: str, kept: str) -> None:
        self.db.run(f"CREATE TABLE kept AS SELECT * FROM {table} WHERE {kept} ORDER BY rowid")
        self.db.run(f"DELETE FROM {table}")
        self.db.run(f"INSERT INTO {table} SELECT * FROM kept")
        self.db.run("DROP TABLE kept")
