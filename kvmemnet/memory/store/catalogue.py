"""A store's catalogue has an entry for each file that facts came from, so that a file can be replaced or forgotten.

The SQL calls an entry a part.
"""

import json
import os
import secrets
from typing import Any, NamedTuple

from kvmemnet.memory.store.database import Database
from kvmemnet.memory.store.origins import is_path, masked

Fingerprint = tuple[int, int]  # see fingerprints.py
AFTER_SEPARATOR = chr(ord(os.sep) + 1)  # in sorting
PATHS = "origin", "source", "cited", "home", "via"  # kept as bytes, since a path need not be valid Unicode


class Entry(NamedTuple):
    """The facts of one file, or of one telling. They have the ids from `first` to `last`.

    An entry with no facts is a record, under a masked origin. It says that a whole file or folder was forgotten
    (`excluded`), or keeps what was forgotten of a file, and its options, while that file is empty or gone.
    """

    origin: str
    id: int = 0  # its place in time, which it keeps when it is replaced; 0 until it is saved
    key: int = 0  # random, and the same in every store that it is copied to; 0 until it is saved
    first: int = 0
    last: int = -1
    source: str = ""  # the name that its facts' checksums cover
    cited: str = ""  # that name, or the file's new one after a move
    home: str | None = None  # the store's folder when the file was last added
    via: str | None = None  # the origin of the store that it was copied from
    depth: int | None = None  # below the outermost folder with which it was added
    named: bool = False  # the file was added by itself
    format: str | None = None
    encoding: str | None = None
    edition: int | None = None  # of the readers that parsed it
    digest: bytes | None = None  # None if our readers did not parse it
    forgotten: frozenset[Fingerprint] = frozenset()
    excluded: bool = False

    @property
    def is_of_format_1(self) -> bool:
        """Its file has not been added since the store was upgraded, so nothing is known of how it was."""
        return self.depth is None and not self.is_empty and is_path(self.origin)

    @property
    def is_empty(self) -> bool:
        return self.last < self.first

    def path_of(self, name: str) -> str:
        """Where the file or folder that was typed as `name`, and that holds this entry, was when it was added."""
        return self.origin.removesuffix(self.cited.removeprefix(name))


_COLUMNS = ", ".join(f"CAST({name} AS BLOB)" if name in PATHS else name for name in Entry._fields)
_SAVE = f"REPLACE INTO parts ({', '.join(Entry._fields)}) VALUES ({', '.join('?' * len(Entry._fields))})"


class Catalogue:
    """The table of entries, inside a transaction."""

    def __init__(self, db: Database) -> None:
        self.db = db

    def where(self, condition: str, *values: Any) -> list[Entry]:
        """In time order. A text among the values is a path."""
        bound = [os.fsencode(value) if isinstance(value, str) else value for value in values]
        rows = self.db.run(f"SELECT {_COLUMNS} FROM parts WHERE {condition} ORDER BY +id", *bound)
        try:
            return [_decoded(row) for row in rows]
        except (ValueError, TypeError) as error:
            raise self.db.damaged() from error

    def all(self) -> list[Entry]:
        return self.where("TRUE")

    def numbered(self, id: int) -> Entry:
        if not (found := self.where("id = ?", id)):
            raise self.db.damaged()
        return found[0]

    def within(self, root: str, column: str = "origin") -> list[Entry]:
        """Those at or below a path."""
        return self.where(at_or_below(column), *bounds(root))

    def of(self, root: str) -> list[Entry]:
        """Those at or below a path, with the record of what was forgotten of the path itself."""
        return self.where(f"{at_or_below('origin')} OR origin = ?", *bounds(root), masked(root))

    def cites_another(self, name: str, origin: str) -> bool:
        """Whether a file other than this origin was added under this name."""
        others = "SELECT 1 FROM parts WHERE cited = ? AND origin != ? AND length(origin) > 1"
        return bool(self.db.value(others, os.fsencode(name), os.fsencode(origin)))

    def save(self, entry: Entry) -> None:
        self.db.run(_SAVE, *_encoded(entry))


def at_or_below(column: str) -> str:
    """An SQL condition that an index can serve. `bounds` gives its parameters."""
    return f"({column} = ? OR {column} > ? AND {column} < ?)"


def bounds(root: str) -> tuple[bytes, bytes, bytes]:
    folder = root.rstrip(os.sep)
    return os.fsencode(root), os.fsencode(folder + os.sep), os.fsencode(folder + AFTER_SEPARATOR)


def _encoded(entry: Entry) -> list[Any]:
    fields = entry._asdict()
    fields |= {name: os.fsencode(fields[name]) for name in PATHS if fields[name] is not None}
    fields |= {"id": entry.id or None, "key": entry.key or secrets.randbits(62)}
    fields |= {"forgotten": json.dumps(sorted(entry.forgotten)) if entry.forgotten else None}
    return list(fields.values())


def _decoded(row: tuple[Any, ...]) -> Entry:
    fields = dict(zip(Entry._fields, row))
    fields |= {name: os.fsdecode(fields[name]) for name in PATHS if fields[name] is not None}
    fields["forgotten"] = frozenset((text, occurrence) for text, occurrence in json.loads(fields["forgotten"] or "[]"))
    return Entry(**fields)
