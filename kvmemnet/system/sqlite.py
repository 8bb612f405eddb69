"""Opens SQLite files, for stores and for users' databases."""

import sqlite3
from contextlib import closing, suppress
from functools import cache
from pathlib import PurePath

from kvmemnet.errors import InputError

OLDEST = 3, 32  # the first to take over 999 parameters in a statement
SIGNATURE = b"SQLite format 3\0"  # with which every database starts
STORE_MARK = b"KVMN"  # a store's application id


def connect(file: PurePath | None, mode: str = "rw") -> sqlite3.Connection:
    """`file` is absolute, and is never created. Without one, the database is temporary."""
    if sqlite3.sqlite_version_info < OLDEST or not _has_json():
        raise _too_old()
    name = f"{uri(file)}?mode={mode}" if file else ""
    db = sqlite3.connect(name, timeout=1, isolation_level=None, check_same_thread=False, uri=True)
    for setting in "trusted_schema = OFF", "cell_size_check = ON":
        db.execute(f"PRAGMA {setting}")
    return db


@cache
def _has_json() -> bool:
    """The JSON functions are optional before 3.38."""
    with closing(sqlite3.connect(":memory:")) as db, suppress(sqlite3.OperationalError):
        db.execute("SELECT * FROM json_each('[]')")
        return True
    return False


def uri(file: PurePath) -> str:
    """SQLite refuses a host name in a URI, so a network share's goes in the path: file:////server/share."""
    standard = file.as_uri()
    return standard if standard.startswith("file:///") else standard.replace("file://", "file:////", 1)


def _too_old() -> InputError:
    needed = f"SQLite {'.'.join(map(str, OLDEST))} or later with its JSON functions"
    return InputError(f"kvmemnet needs {needed}, and this Python has {sqlite3.sqlite_version}; install a newer Python")
