"""The tables of a store. A new one is laid out as format 1 and then upgraded, so every store has the same schema."""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

from xxhash import xxh3_64_intdigest

from kvmemnet.system.sqlite import STORE_MARK, connect

APPLICATION_ID = int.from_bytes(STORE_MARK)
FORMAT = 2
SENTENCE, ERASED = 0, -1  # what stands in place of a relation

# AUTOINCREMENT never reuses an id, so an id noted earlier cannot name another fact.
PARTS = (
    "CREATE TABLE parts (id INTEGER PRIMARY KEY AUTOINCREMENT, origin BLOB NOT NULL, source BLOB NOT NULL,"
    " digest BLOB, first INTEGER NOT NULL, last INTEGER NOT NULL)"
)
RELATIONS = "CREATE TABLE relations (id INTEGER PRIMARY KEY, title TEXT, name TEXT, count INTEGER NOT NULL)"
# The source is NULL where it is the entry's, and a triple's text where it is "subject | relation | object".
FACTS = (
    "CREATE TABLE facts (id INTEGER PRIMARY KEY AUTOINCREMENT, part INTEGER, relation INTEGER, line INTEGER,"
    " checksum INTEGER, subject TEXT, object TEXT, subject_key INTEGER, object_key INTEGER, text TEXT, source BLOB,"
    " title TEXT)"
)
INDEXES = {
    "by_relation": "CREATE INDEX by_relation ON facts (relation)",
    "by_subject": "CREATE INDEX by_subject ON facts (subject_key, relation) WHERE subject_key IS NOT NULL",
    "by_object": "CREATE INDEX by_object ON facts (object_key, relation) WHERE object_key IS NOT NULL",
}

# What format 2 adds. `Entry` says what the columns of the table `parts` mean.
NEW_FACT_COLUMNS = {"sheet": "TEXT", "row": "INTEGER", "time": "TEXT"}
NEW_PART_COLUMNS = {
    "key": "INTEGER",
    "cited": "BLOB",
    "home": "BLOB",
    "via": "BLOB",
    "depth": "INTEGER",
    "named": "INTEGER",
    "format": "TEXT",
    "encoding": "TEXT",
    "edition": "INTEGER",
    "forgotten": "TEXT",
    "excluded": "INTEGER",
}
CATALOGUE = (
    *(f"ALTER TABLE parts ADD COLUMN {name} {kind}" for name, kind in NEW_PART_COLUMNS.items()),
    *(f"CREATE INDEX by_{name} ON parts ({name})" for name in ("origin", "key", "cited", "digest", "home", "via")),
    "CREATE INDEX by_forgetting ON parts (id) WHERE forgotten IS NOT NULL",
    "CREATE TABLE landmarks (origin BLOB PRIMARY KEY, identity INTEGER NOT NULL)",
    "CREATE INDEX by_identity ON landmarks (identity)",
)
# For what can be worked out again from an entry's facts, such as typed columns or an index of words. It goes whenever
# one of them does, so a release keeps its promise to forget even if it does not know what another put here.
DERIVED = "CREATE TABLE derived (part INTEGER NOT NULL, name TEXT NOT NULL, data BLOB, PRIMARY KEY (part, name))"


def lay_out(db: sqlite3.Connection, format: int = FORMAT) -> None:
    for sql in f"PRAGMA application_id = {APPLICATION_ID}", "PRAGMA user_version = 1", PARTS, RELATIONS, FACTS:
        db.execute(sql)
    for sql in INDEXES.values():
        db.execute(sql)
    db.execute(f"INSERT INTO relations (id, count) VALUES ({SENTENCE}, 0), ({ERASED}, 0)")
    if format == 2:
        upgrade(db, None)


def upgrade(db: sqlite3.Connection, file: Path | None) -> None:
    """From format 1. No fact is rewritten, so it takes no longer for many."""
    drop_preview(db)
    for name, kind in NEW_FACT_COLUMNS.items():
        db.execute(f"ALTER TABLE facts ADD COLUMN {name} {kind}")
    for sql in *CATALOGUE, DERIVED, "PRAGMA user_version = 2":
        db.execute(sql)
    _fill_parts(db, file)


def preview(db: sqlite3.Connection, file: Path | None) -> None:
    """Lets format 1 be read, but left as it is, through upgraded copies that hide its small tables."""
    for sql in PARTS, "INSERT INTO temp.parts SELECT * FROM main.parts", *CATALOGUE:
        db.execute(sql.replace("CREATE TABLE", "CREATE TEMP TABLE"))
    _fill_parts(db, file)


def drop_preview(db: sqlite3.Connection) -> None:
    for table in "parts", "landmarks":
        db.execute(f"DROP TABLE IF EXISTS temp.{table}")


def schema(db: sqlite3.Connection) -> set[str]:
    return {sql for (sql,) in db.execute("SELECT sql FROM main.sqlite_master")}


@cache
def proper_schema(format: int) -> set[str]:
    with closing(connect(None)) as empty:
        lay_out(empty, format)
        return schema(empty)


def _fill_parts(db: sqlite3.Connection, file: Path | None) -> None:
    """The keys come out the same each time, since a store may be copied from several times before it is upgraded."""
    first_key = xxh3_64_intdigest(bytes(file or Path())) >> 2
    db.execute("UPDATE parts SET cited = source, key = ? + id", [first_key])
