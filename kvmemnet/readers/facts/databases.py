"""The tables of an SQLite database."""

import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from kvmemnet.errors import InputError
from kvmemnet.readers.delimited import SAMPLE, Row
from kvmemnet.readers.facts.tables.rows import read_table
from kvmemnet.readers.files import MAX_LINE, File, NoFacts, listed, notice
from kvmemnet.readers.objects import shown
from kvmemnet.records import Fact
from kvmemnet.system import sqlite

# Places in the header: https://www.sqlite.org/fileformat.html#the_database_header
_WRITE_VERSION, _APPLICATION_ID = slice(18, 19), slice(68, 72)
_WAL_MODE = b"\2"
_COPY_ATTEMPTS = 3
# The tables in which full-text and R*Tree tables keep their indexes.
_SHADOW = re.compile(r"(.*)_(?:data|idx|content|docsize|config|segments|segdir|stat|node|parent|rowid)")


def write_ahead_log(path: str | Path) -> Path:
    """Where a database keeps rows that are committed but not yet in its own file. It may not exist."""
    return Path(f"{Path(path).resolve() if Path(path).is_symlink() else path}-wal")


def read_database(file: File) -> Iterator[Fact]:
    if file.first_bytes(100)[_APPLICATION_ID] == sqlite.STORE_MARK:
        raise NoFacts(
            "is a kvmemnet store; to use it, name it outright, unpacked and with the suffix .kvm", file.source
        )
    try:
        with _openable(file) as path, closing(sqlite.connect(path, "ro")) as db:
            db.text_factory = _text_or_bytes
            db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_LINE)
            db.execute("BEGIN")  # every table as it was at one moment
            for table in _tables(db, file.source):
                yield from _read_table(db, table, file)
    except (sqlite3.Error, UnicodeError) as error:
        busy = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_READONLY"))
        if busy:
            raise _busy(file) from None
        raise InputError(f"cannot be read as an SQLite database: {error}", file.source) from None


@contextmanager
def _openable(file: File) -> Iterator[Path]:
    """The database's own path, or that of a private copy.

    Even a reader makes and changes files beside a database that is in WAL mode.
    """
    if file.path and file.first_bytes(100)[_WRITE_VERSION] != _WAL_MODE:
        yield file.path.resolve()
        return
    with TemporaryDirectory() as folder:
        copy = Path(folder, "copy.db").resolve()
        if file.path:
            _copy_with_log(file, file.path, copy)
        else:
            with copy.open("wb") as target:
                shutil.copyfileobj(file.data, target)
        yield copy


def _copy_with_log(file: File, path: Path, copy: Path) -> None:
    copies = {path: copy, write_ahead_log(path): write_ahead_log(copy)}

    def state() -> dict[Path, tuple[int, int]]:
        return {part: (part.stat().st_size, part.stat().st_mtime_ns) for part in copies if part.is_file()}

    for _ in range(_COPY_ATTEMPTS):
        before = state()
        write_ahead_log(copy).unlink(missing_ok=True)
        for part in before:
            shutil.copyfile(part, copies[part])
        if state() == before:
            return
    raise _busy(file)


def _busy(file: File) -> InputError:
    problem = "is being written to, or was left in the middle of a write"
    return InputError(f"{problem}; let its program finish, or read a copy made with sqlite3's .backup", file.source)


def _text_or_bytes(stored: bytes) -> str | bytes:
    """SQLite lets a program store any bytes as text."""
    try:
        return stored.decode()
    except UnicodeError:
        return stored


def _tables(db: sqlite3.Connection, source: str) -> list[str]:
    """The tables that hold their own rows. Reading a view or a virtual table would run its code."""
    tables, views, virtual = [], [], []
    schema = db.execute("SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY rowid")
    for name, definition in schema.fetchall():
        name, definition = str(name), str(definition).upper()
        if definition.startswith("CREATE VIEW"):
            views.append(name)
        elif not definition.startswith("CREATE TABLE"):
            virtual.append(name)
        elif not name.startswith("sqlite_"):
            tables.append(name)
    for kind, names in ("views", views), ("virtual tables", virtual):
        if names:
            notice(source, f"left out the {kind} {listed(names)}; export them as CSV to use them")
    return [name for name in tables if not ((shadow := _SHADOW.fullmatch(name)) and shadow[1] in virtual)]


def _read_table(db: sqlite3.Connection, table: str, file: File) -> Iterator[Fact]:
    quoted = table.replace('"', '""')
    cursor = db.execute(f'SELECT * FROM "{quoted}" NOT INDEXED')  # an index would change the order of the rows
    header = [shown(column[0]) for column in cursor.description]
    rows = _rows(cursor, header, table, file)
    if sample := list(islice(rows, SAMPLE)):
        for fact in read_table(header, sample, rows, file.source, table):
            yield fact._replace(sheet=table)


def _rows(cursor: sqlite3.Cursor, header: list[str], table: str, file: File) -> Iterator[Row]:
    binary: dict[str, None] = {}
    size = 0
    for position, values in enumerate(cursor, 1):
        for column, value in zip(header, values):
            if isinstance(value, bytes):
                binary[column] = None
                size += len(value)
        cells = [shown(value) for value in values]
        size += sum(map(len, cells))
        file.check_unpacked(size)  # defaults and generated columns take no room in the file
        if any(cells):
            yield position, cells
    if binary:
        notice(file.source, f"left out the binary values (BLOBs) of {listed(binary)} in the table {table}")
