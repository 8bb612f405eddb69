"""One change to a store: rows written and erased, and the indexes kept in step."""

import os
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple
from zlib import crc32

from xxhash import xxh3_64_intdigest

from kvmemnet.errors import InputError
from kvmemnet.memory.database import ERASED, INDEXES, SENTENCE, Database
from kvmemnet.memory.parts import Part
from kvmemnet.readers.words import fold
from kvmemnet.records import Fact

BATCH = 100  # facts written by one statement
BULK = 0.2  # the share of the rows that a change touches before it is quicker to index them all afresh
ROW = f"(NULL, ?, ?, ?, ?{', nullif(?, 0)' * 10})"  # sqlite3 binds 0 several times faster than None
BLANK = (
    f"relation = {ERASED}, line = NULL, checksum = NULL, subject = NULL, object = NULL, subject_key = NULL,"
    " object_key = NULL, text = NULL, source = NULL, title = NULL, sheet = NULL, row = NULL, time = NULL"
)


class Held(NamedTuple):
    """A part in a store. Its facts have the ids from `first` to `last`."""

    id: int
    origin: str
    digest: bytes | None
    first: int
    last: int


def key_of(folded: str) -> int:
    """What the indexes hold of a name. At 63 bits, two of 10 million names collide in one store of 200,000."""
    return xxh3_64_intdigest(folded.encode("utf-8", "surrogatepass")) >> 1


def checksum(text: str, source: str, line: int, title: str | None) -> int:
    return crc32(f"{text}\0{source}\0{line}\0{title}".encode("utf-8", "surrogatepass"))


def next_id(db: Database, table: str) -> int:
    return 1 + (db.value("SELECT seq FROM sqlite_sequence WHERE name = ?", table) or 0)


class Change:
    """Lives inside one transaction, which `finish` must end.

    Deleting a row makes SQLite move its neighbours between pages, which leaves copies of them that `secure_delete`
    misses. So a fact is blanked where it lies, and rows go only when a whole table is written again.
    """

    def __init__(self, db: Database) -> None:
        self.db = db
        rows = db.run("SELECT id, title, name, count FROM relations").fetchall()
        self._numbers = {(title, name): id for id, title, name, _ in rows if id > SENTENCE}
        self._counts = Counter({id: count for id, _, _, count in rows})
        self._before = self._counts.copy()
        self._last_relation = max(self._counts)
        self._until_bulk, self._indexed, self._erased = BATCH + BULK * self._counts.total(), True, False
        self._key = lru_cache(1 << 16)(lambda name: key_of(fold(name)))

    def write(self, part: Part, id: int | None) -> int:
        """Writes a part, with the id of one that it replaces. Returns its number of facts."""
        facts = iter(part.facts)
        if (opening := next(facts, None)) is None:
            return 0
        id, first, size = id or next_id(self.db, "parts"), next_id(self.db, "facts"), 0
        facts = chain([opening], facts)
        while batch := list(islice(facts, BATCH)):
            self._touch(len(batch))
            try:
                rows = self._rows(batch, id, opening.source)
                self.db.run(f"INSERT INTO facts VALUES {', '.join([ROW] * len(rows))}", *chain.from_iterable(rows))
            except UnicodeEncodeError as error:
                bad = next(fact for fact in batch if error.object in (fact.text, fact.title, *(fact.triple or ())))
                raise InputError(f"{error.object[:80]!r} is not valid Unicode", bad.source, bad.line) from error
            self._counts.update([row[1] for row in rows])
            size += len(rows)
        names = os.fsencode(part.origin), os.fsencode(opening.source)
        self.db.run("INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?)", id, *names, part.digest, first, first + size - 1)
        return size

    def erase_part(self, part: Held) -> int:
        self.db.run("DELETE FROM parts WHERE id = ?", part.id)
        return self._erase(part.first, part.last)

    def erase_fact(self, id: int) -> int:
        part = self.db.value(f"SELECT part FROM facts WHERE id = ? AND relation != {ERASED}", id)
        if part is None:
            return 0
        self._erase(id, id)
        self.db.run("UPDATE parts SET digest = NULL WHERE id = ?", part)  # it no longer equals its file
        left = f"SELECT 1 FROM facts WHERE id BETWEEN first AND last AND relation != {ERASED}"
        self.db.run(f"DELETE FROM parts WHERE id = ? AND NOT EXISTS ({left})", part)
        return 1

    def finish(self) -> None:
        for id, count in self._counts.items():
            if count != self._before[id]:
                self.db.run("UPDATE relations SET count = ? WHERE id = ?", count, id)
        if self._erased:
            self._rewrite("parts", "TRUE")
            self._rewrite("relations", f"count > 0 OR id <= {SENTENCE}")
        for sql in () if self._indexed else INDEXES.values():
            self.db.run(sql)

    def _rows(self, facts: Iterable[Fact], part: int, usual_source: str) -> list[tuple[Any, ...]]:
        rows: list[tuple[Any, ...]] = []
        key, numbers = self._key, self._numbers
        for text, source, line, triple, title, sheet, row, time in facts:
            more = sheet or 0, row, time or 0
            check, own = checksum(text, source, line, title), 0 if source == usual_source else os.fsencode(source)
            if triple:
                subject, name, object = triple
                relation = numbers.get((title, name)) or self._new_relation(title, name)
                said = 0 if text == f"{subject} | {name} | {object}" else text
                rows.append(
                    (part, relation, line, check, subject, object, key(subject), key(object), said, own, 0, *more)
                )
            else:
                rows.append((part, SENTENCE, line, check, 0, 0, 0, 0, text, own, 0 if title is None else title, *more))
        return rows

    def _new_relation(self, title: str | None, name: str) -> int:
        self._numbers[title, name] = self._last_relation = self._last_relation + 1
        self.db.run("INSERT INTO relations VALUES (?, ?, ?, 0)", self._last_relation, title, name)
        return self._last_relation

    def _erase(self, first: int, last: int) -> int:
        chosen = f"id BETWEEN {first:d} AND {last:d} AND relation != {ERASED}"
        gone = Counter(dict(self.db.run(f"SELECT relation, count(*) FROM facts WHERE {chosen} GROUP BY +relation")))
        self._counts.subtract(gone)
        self._counts[ERASED] += gone.total()
        self._erased = True
        if 2 * self._counts[ERASED] > self._counts.total():
            self._touch(self._counts.total() + BATCH)
            self._rewrite("facts", f"relation != {ERASED} AND NOT ({chosen})")
            self._counts[ERASED] = 0
        else:
            self._touch(gone.total())
            self.db.run(f"UPDATE facts SET {BLANK} WHERE {chosen}")
        return gone.total()

    def _touch(self, rows: int) -> None:
        self._until_bulk -= rows
        if self._indexed and self._until_bulk < 0:
            self._indexed = False
            for name in INDEXES:
                self.db.run(f"DROP INDEX {name}")

    def _rewrite(self, table: str, kept: str) -> None:
        self.db.run(f"CREATE TABLE kept AS SELECT * FROM {table} WHERE {kept} ORDER BY id")
        self.db.run(f"DELETE FROM {table}")
        self.db.run(f"INSERT INTO {table} SELECT * FROM kept")
        self.db.run("DROP TABLE kept")
