"""The SQLite file under a store: its format, its checks and its transactions."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import RLock
from typing import Any

from kvmemnet.errors import InputError

APPLICATION_ID = int.from_bytes(b"KVMN")
FORMAT = 1
LOCK_WAIT = 300  # seconds
CACHE = 256 << 20  # bytes; a change that fits in them keeps no reader waiting until it is committed
SMALL = 1 << 20  # bytes up to which a store's whole structure is checked when it is opened
SENTENCE, ERASED = 0, -1  # what stands in place of a relation
# AUTOINCREMENT never reuses an id, so an id noted earlier cannot name another fact.
TABLES = (
    "CREATE TABLE parts (id INTEGER PRIMARY KEY AUTOINCREMENT, origin BLOB NOT NULL, source BLOB NOT NULL,"
    " digest BLOB, first INTEGER NOT NULL, last INTEGER NOT NULL)",
    "CREATE TABLE relations (id INTEGER PRIMARY KEY, title TEXT, name TEXT, count INTEGER NOT NULL)",
    # The source is NULL where it is the part's, and a triple's text where it is "subject | relation | object".
    "CREATE TABLE facts (id INTEGER PRIMARY KEY AUTOINCREMENT, part INTEGER, relation INTEGER, line INTEGER,"
    " checksum INTEGER, subject TEXT, object TEXT, subject_key INTEGER, object_key INTEGER, text TEXT, source BLOB,"
    " title TEXT, sheet TEXT, row INTEGER, time TEXT)",
)
INDEXES = {
    "by_relation": "CREATE INDEX by_relation ON facts (relation)",
    "by_subject": "CREATE INDEX by_subject ON facts (subject_key, relation) WHERE subject_key IS NOT NULL",
    "by_object": "CREATE INDEX by_object ON facts (object_key, relation) WHERE object_key IS NOT NULL",
}
DAMAGED = "is not a kvmemnet store, or is damaged; restore it, or add its sources to a new store"
OBSTACLES = "BUSY", "CANTOPEN", "FULL", "IOERR", "PERM", "READONLY", "TOOBIG"  # errors that are not the file's fault


class Database:
    """Without a path it is temporary. `changes` rises whenever the contents may have changed."""

    def __init__(self, path: Path | None, create: bool) -> None:
        self.path, self.changes, self.created = path, 0, False
        self._file, self._may_create = path.resolve() if path else None, create
        self._lock = RLock()
        self._seen: tuple[int, ...] = ()
        self._data_version: int | None = None
        self._db = _connect("")
        if not path:
            _lay_out(self._db)

    def close(self) -> None:
        self._db.close()

    def run(self, sql: str, *values: Any) -> sqlite3.Cursor:
        return self._db.execute(sql, values)

    def value(self, sql: str, *values: Any) -> Any:
        return (self._db.execute(sql, values).fetchone() or [None])[0]

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[None]:
        with self._lock, self._errors():
            try:
                self._begin("IMMEDIATE" if write else "DEFERRED")
                before = self._db.total_changes
                yield
                self._patiently("COMMIT")
            except BaseException:
                self._db.rollback()
                raise
            if self._db.total_changes != before:
                self.changes += 1
                self._seen = self._status()

    def discard(self) -> None:
        """Deletes the file if it was made here, and nobody has added to it."""
        if self._file and self.created:
            with self.transaction(write=True):
                if self.value("SELECT 1 FROM parts") is None:
                    self._file.unlink()

    def _begin(self, mode: str) -> None:
        """Takes the lock, on the file that has the store's name now."""
        while True:
            # SQLite alone would keep reading a file that was swapped, or its cache of one that was copied over.
            if self._file and (status := self._status()) != self._seen:
                self._db.close()
                self._db, self._data_version = _connect(""), None  # what is left if the file cannot be opened
                self._db, self._seen = _connect(f"{self._file.as_uri()}?mode=rw"), status
            self._patiently(f"BEGIN {mode}")
            (version,) = self._patiently("PRAGMA data_version").fetchone()
            if (status := self._status())[:2] == self._seen[:2]:
                break
            self._db.rollback()
        self._seen = status
        if version != self._data_version:
            self._check()
            self._db.execute(f"PRAGMA cache_size = {-CACHE // 1024}")
            self._data_version = version
            self.changes += 1

    def _status(self) -> tuple[int, ...]:
        if not self._file:
            return ()
        if not self._file.exists():
            if not self._may_create:
                raise InputError("no such store; create it with `kvmemnet memory add`", self.path or "")
            self._create(self._file)
        if not self._file.is_file():
            raise self.damaged()
        status = self._file.stat()
        return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _create(self, file: Path) -> None:
        from kvmemnet.atomic import replacing

        journal = Path(f"{file}-journal")
        try:
            file.parent.stat()  # a mistyped folder is not created
            if journal.exists() and not file.exists():  # a deleted store's, which would be played into the new one
                journal.unlink(missing_ok=True)
            with replacing(file, overwrite=False) as draft, closing(_connect(":memory:")) as empty:
                _lay_out(empty)
                draft.write_bytes(empty.serialize())
        except OSError as error:
            raise InputError(f"cannot create the store: {error.strerror}", self.path or "") from error
        self.created = True

    def _check(self) -> None:
        if not self._file:
            return
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise self.damaged()
        if (version := self.value("PRAGMA user_version")) > FORMAT:
            message = f"has format {version}, but this kvmemnet reads {FORMAT}; upgrade kvmemnet"
            raise InputError(message, self.path or "")
        schema = {sql for (sql,) in self.run("SELECT sql FROM sqlite_master")}
        size = self._seen[2]
        if (
            version != FORMAT
            or schema != {*TABLES, *INDEXES.values(), "CREATE TABLE sqlite_sequence(name,seq)"}  # so no trigger or view
            or self.value("PRAGMA journal_mode") != "delete"  # a write-ahead log would keep forgotten text
            or size < self.value("PRAGMA page_count") * self.value("PRAGMA page_size")  # SQLite pads a page cut short
            or (size <= SMALL and self.value("PRAGMA integrity_check(1)") != "ok")
        ):
            raise self.damaged()

    def damaged(self) -> InputError:
        return InputError(DAMAGED, self.path or "")

    def _patiently(self, sql: str) -> sqlite3.Cursor:
        """Waits for another process a second at a time, since SQLite's own wait is deaf to Ctrl-C."""
        start, told = time.monotonic(), False
        while True:
            try:
                return self._db.execute(sql)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() - start > LOCK_WAIT:
                    raise
            if not told:
                logging.getLogger("kvmemnet").warning("%s: waiting for another process to finish with it", self.path)
                told = True

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise
        except UnicodeDecodeError as error:  # SQLite's own message may quote damaged bytes
            raise self.damaged() from error
        except sqlite3.Error as error:
            if not getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(OBSTACLES):
                raise self.damaged() from error
            what = "the store" if self.path else "a temporary file"
            raise InputError(f"cannot use {what}: {error}", self.path or "") from error


def _connect(uri: str) -> sqlite3.Connection:
    db = sqlite3.connect(uri, timeout=1, isolation_level=None, check_same_thread=False, uri=True)
    for setting in "secure_delete = ON", "trusted_schema = OFF", "cell_size_check = ON":
        db.execute(f"PRAGMA {setting}")
    return db


def _lay_out(db: sqlite3.Connection) -> None:
    for sql in f"PRAGMA application_id = {APPLICATION_ID}", f"PRAGMA user_version = {FORMAT}", *TABLES:
        db.execute(sql)
    for sql in INDEXES.values():
        db.execute(sql)
    db.execute(f"INSERT INTO relations (id, count) VALUES ({SENTENCE}, 0), ({ERASED}, 0)")
