"""The SQLite file under a store: its checks and its transactions."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import Any

from kvmemnet.errors import InputError
from kvmemnet.memory.store import formats
from kvmemnet.memory.store.formats import APPLICATION_ID, FORMAT
from kvmemnet.system import sqlite

LOCK_WAIT = 300  # seconds
CACHE = 256 << 20  # bytes; a change that fits in them keeps no reader waiting until it is committed
SMALL = 1 << 20  # bytes up to which a store's whole structure is checked when it is opened
DAMAGED = "is not a kvmemnet store, or is damaged; restore it, or add its sources to a new store"
OBSTACLES = "BUSY", "CANTOPEN", "FULL", "IOERR", "PERM", "READONLY", "TOOBIG"  # errors that are not the file's fault


class Database:
    """Without a path it is temporary. `changes` rises whenever the contents may have changed."""

    def __init__(self, path: Path | None, create: bool) -> None:
        self.path, self.changes, self.created = path, 0, False
        self.file, self._may_create = path.resolve() if path else None, create
        self.format = FORMAT
        self._lock = RLock()
        self._seen: tuple[int, ...] = ()
        self._data_version: int | None = None
        self._db = _connect(None)
        if not path:
            formats.lay_out(self._db)

    def close(self) -> None:
        self._db.close()

    def run(self, sql: str, *values: Any) -> sqlite3.Cursor:
        return self._db.execute(sql, values)

    def value(self, sql: str, *values: Any) -> Any:
        return (self._db.execute(sql, values).fetchone() or [None])[0]

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[None]:
        with self._lock, self._errors():
            outdated = False
            try:
                self._begin("IMMEDIATE" if write else "DEFERRED")
                outdated = self.format < FORMAT
                before = self._db.total_changes
                yield
                self._patiently("COMMIT")
            except BaseException:
                self._db.rollback()
                if outdated or self.format < FORMAT:  # the upgrade or the preview may have been undone
                    self._data_version = None
                raise
            if self._db.total_changes != before:
                self.changes += 1
                self._seen = self._status()

    def upgrade(self) -> None:
        """Inside a transaction that writes."""
        formats.upgrade(self._db, self.file)
        self.format = FORMAT

    def discard(self) -> None:
        """Closes the file, and deletes it if it was made here and nobody has added to it."""
        try:
            if self.file and self.created:
                with self.transaction(write=True):
                    if self.value("SELECT 1 FROM parts") is None:
                        self.file.unlink()
        except PermissionError:  # Windows deletes no open file, which also spares one that another process now uses
            self.close()
            with suppress(PermissionError):
                Path(self.file or "").unlink()
        self.close()

    def _begin(self, mode: str) -> None:
        """Takes the lock, on the file that has the store's name now."""
        while True:
            # SQLite alone would keep reading a file that was swapped, or its cache of one that was copied over.
            if self.file and (status := self._status()) != self._seen:
                self._db.close()
                self._db, self._data_version = _connect(None), None  # what is left if the file cannot be opened
                self._db, self._seen = _connect(self.file), status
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
        if not self.file:
            return ()
        if not self.file.exists():
            if not self._may_create:
                raise InputError("no such store; create it with `kvmemnet memory add`", self.path or "")
            self._create(self.file)
        if not self.file.is_file():
            raise self.damaged()
        status = self.file.stat()
        return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _create(self, file: Path) -> None:
        from kvmemnet.system.atomic import replacing

        journal = Path(f"{file}-journal")
        try:
            file.parent.stat()  # a mistyped folder is not created
            if journal.exists() and not file.exists():  # a deleted store's, which would be played into the new one
                journal.unlink(missing_ok=True)
            with replacing(file, overwrite=False) as draft, closing(_connect(None)) as empty:
                formats.lay_out(empty)
                draft.touch()
                with closing(_connect(draft)) as saved:
                    empty.backup(saved)
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"cannot create the store: {cause}", self.path or "") from error
        self.created = True

    def _check(self) -> None:
        if not self.file:
            return
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise self.damaged()
        if (version := self.value("PRAGMA user_version")) > FORMAT:
            message = f"has format {version}, but this kvmemnet reads {FORMAT}; upgrade kvmemnet"
            raise InputError(message, self.path or "")
        size = self._seen[2]
        if (
            version < 1
            or formats.schema(self._db) != formats.proper_schema(version)  # so no trigger or view
            or self.value("PRAGMA journal_mode") != "delete"  # a write-ahead log would keep forgotten text
            or size < self.value("PRAGMA page_count") * self.value("PRAGMA page_size")  # SQLite pads a page cut short
            or (size <= SMALL and self.value("PRAGMA main.integrity_check(1)") != "ok")
        ):
            raise self.damaged()
        self.format = version
        formats.drop_preview(self._db)
        if version < FORMAT:
            formats.preview(self._db, self.file)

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


def _connect(file: Path | None) -> sqlite3.Connection:
    db = sqlite.connect(file)
    db.execute("PRAGMA secure_delete = ON")
    return db
