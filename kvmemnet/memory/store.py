"""The store: facts in one SQLite file, changed one transaction at a time."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kvmemnet.errors import InputError
from kvmemnet.memory.parts import Part, Source, by_origin, is_path, origin_of, within
from kvmemnet.records import Fact

APPLICATION_ID = int.from_bytes(b"KVMN")
FORMAT = 1
LOCK_WAIT = 60  # seconds
SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
    # AUTOINCREMENT never reuses an id, so an id noted earlier cannot name another fact.
    "CREATE TABLE parts (id INTEGER PRIMARY KEY AUTOINCREMENT, origin TEXT NOT NULL)",
    """CREATE TABLE facts (id INTEGER PRIMARY KEY AUTOINCREMENT, part INTEGER NOT NULL, text TEXT NOT NULL,
       source TEXT NOT NULL, line INTEGER NOT NULL, subject TEXT, relation TEXT, object TEXT, title TEXT)""",
    "CREATE INDEX facts_by_part ON facts (part)",
)
FOREIGN = "is not a kvmemnet store, or is damaged; restore it, or add its sources to a new store"


def is_store(source: Source) -> bool:
    return Path(source).suffix.lower() == ".kvm"


class Store:
    def __init__(self, path: Source, create: bool = False) -> None:
        self.path = Path(path)
        if not is_store(path):
            raise InputError("the name of a store must end in .kvm", path)
        if not create and not self.path.exists():
            raise InputError("no such store; create it with `kvmemnet memory add`", path)
        with self._errors():
            uri = f"{self.path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
            self._db = sqlite3.connect(uri, LOCK_WAIT, isolation_level=None, check_same_thread=False, uri=True)
            # A write-ahead log would keep forgotten text, so the default rollback journal stays.
            self._db.execute("PRAGMA secure_delete = ON")
        try:
            self._check(create)
        except InputError:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def stamp(self) -> int:
        """Changes when another connection changes the store."""
        with self._errors():
            return self._pragma("data_version")

    def load(self) -> dict[int, Part]:
        with self._transaction("DEFERRED"):
            parts = self._db.execute("SELECT id, origin FROM parts ORDER BY id").fetchall()
            return {part: Part(origin, *self._select("part", part)) for part, origin in parts}

    def add(self, sources: Iterable[tuple[Source | None, Iterable[Fact]]]) -> dict[int, Part]:
        """Saves all the sources or none, each in place of what came from it before. Returns the parts written."""
        written = {}
        with self._transaction("IMMEDIATE"):
            for source, facts in sources:
                root = origin_of(source)
                old = {origin: part for part, origin in self._parts(root)} if is_path(root) else {}
                self._db.executemany("DELETE FROM facts WHERE part = ?", [(part,) for part in old.values()])
                self._db.executemany("DELETE FROM parts WHERE id = ?", [(part,) for part in old.values()])
                for origin, group in by_origin(facts, source).items():
                    part = self._db.execute("INSERT INTO parts VALUES (?, ?)", (old.get(origin), origin)).lastrowid or 0
                    self._db.executemany(
                        "INSERT INTO facts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                        ((part, f.text, f.source, f.line, *(f.triple or (None,) * 3), f.title) for f in group),
                    )
                    (last,) = self._db.execute("SELECT last_insert_rowid()").fetchone()
                    written[part] = Part(origin, range(last + 1 - len(group), last + 1), group)
        return written

    def forget(self, id: int | None = None, source: Source | None = None) -> list[Fact]:
        """Deletes one fact, or all that came from a file or folder. Returns what was deleted."""
        gone: list[Fact] = []
        with self._transaction("IMMEDIATE"):
            if id is not None and 0 < id < 2**63:
                gone += self._select("id", id)[1]
                self._db.execute("DELETE FROM facts WHERE id = ?", (id,))
            for part, _ in self._parts(origin_of(source)):
                gone += self._select("part", part)[1]
                self._db.execute("DELETE FROM facts WHERE part = ?", (part,))
            self._db.execute("DELETE FROM parts WHERE NOT EXISTS (SELECT 1 FROM facts WHERE part = parts.id)")
        return gone

    def clear(self) -> None:
        with self._transaction("IMMEDIATE"):
            self._db.execute("DELETE FROM facts")
            self._db.execute("DELETE FROM parts")

    def _check(self, create: bool) -> None:
        if create and not self.path.stat().st_size:
            with self._transaction("IMMEDIATE"):
                if not self._pragma("application_id"):  # another process may have got here first
                    for statement in SCHEMA:
                        self._db.execute(statement)
        with self._transaction("DEFERRED"):
            if self._pragma("application_id") != APPLICATION_ID:
                raise InputError(FOREIGN, self.path)
            if (version := self._pragma("user_version")) != FORMAT:
                raise InputError(f"has format {version}, but this kvmemnet reads {FORMAT}; upgrade kvmemnet", self.path)
            # SQLite reads a last page that was cut short as zeros.
            if self.path.stat().st_size < self._pragma("page_count") * self._pragma("page_size"):
                raise InputError(FOREIGN, self.path)

    def _pragma(self, name: str) -> int:
        return self._db.execute(f"PRAGMA {name}").fetchone()[0]

    def _parts(self, root: str) -> list[tuple[int, str]]:
        return [row for row in self._db.execute("SELECT id, origin FROM parts") if within(row[1], root)]

    def _select(self, column: str, value: int) -> tuple[list[int], list[Fact]]:
        ids, facts = [], []
        rows = self._db.execute(f"SELECT * FROM facts WHERE {column} = ? ORDER BY id", (value,))
        for id, _, text, source, line, subject, relation, object, title in rows:
            ids.append(id)
            facts.append(Fact(text, source, line, None if subject is None else (subject, relation, object), title))
        return ids, facts

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[None]:
        with self._errors(), self._db:
            self._db.execute(f"BEGIN {mode}")
            yield

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError as error:
            raise InputError(f"cannot save {error.object[:80]!r}: it is not valid Unicode", self.path) from error
        except sqlite3.OperationalError as error:  # locked, full, read-only or out of reach
            raise InputError(f"cannot use the store: {error}", self.path) from error
        except sqlite3.DatabaseError as error:
            raise InputError(FOREIGN, self.path) from error
