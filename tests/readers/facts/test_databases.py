import datetime
import gzip
import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

from kvmemnet.errors import InputError
from kvmemnet.readers import read_facts
from kvmemnet.readers.objects import shown
from kvmemnet.system import limits

ZOO = """
CREATE TABLE pens (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, area REAL);
INSERT INTO pens VALUES (10, 'Otter pool', 0.00004), (20, 'Aviary', NULL);
CREATE INDEX by_name ON pens (name, area, id);
CREATE TABLE "the ""staff"" list" (name TEXT, pen REFERENCES pens);
INSERT INTO "the ""staff"" list" VALUES ('Uma Roy', 20);
"""


@pytest.fixture
def make(tmp_path):
    def make(script=ZOO, name="zoo.db"):
        with closing(sqlite3.connect(tmp_path / name)) as db:
            db.executescript(script)
        return tmp_path / name

    return make


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["zoo.db", "zoo #1?.txt"])
def test_each_table_is_a_table(make, name):
    facts = read_facts(make(name=name))
    assert [(fact.text, fact.sheet, fact.line) for fact in facts] == [
        ("Otter pool | name | Otter pool", "pens", 1),
        ("Otter pool | id | 10", "pens", 1),
        ("Otter pool | area | 0.00004", "pens", 1),
        ("Aviary | name | Aviary", "pens", 2),
        ("Aviary | id | 20", "pens", 2),
        ("Uma Roy | name | Uma Roy", 'the "staff" list', 1),
        ("Uma Roy | pen | 20", 'the "staff" list', 1),
    ]
    assert all(fact.title == fact.sheet for fact in facts)


def test_a_gzipped_database(make, tmp_path):
    (tmp_path / "zoo.sqlite.gz").write_bytes(gzip.compress(make().read_bytes()))
    assert len(read_facts(tmp_path / "zoo.sqlite.gz")) == 7


def test_committed_rows_in_the_log_count_and_no_file_changes(make, tmp_path, caplog):
    path = make("PRAGMA journal_mode = WAL;" + ZOO)
    before = contents(tmp_path)
    assert len(read_facts(path)) == 7 and contents(tmp_path) == before
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("INSERT INTO pens (name) VALUES ('Bat cave')")
        db.execute("BEGIN")
        db.execute("INSERT INTO pens (name) VALUES ('Not yet')")
        before = contents(tmp_path)
        names = {fact.triple[0] for fact in read_facts(tmp_path)}
        assert contents(tmp_path) == before
    assert (names, caplog.text) == ({"Otter pool", "Aviary", "Bat cave", "Uma Roy"}, "")


def test_what_is_left_out_gets_a_notice(make, caplog):
    script = """
    CREATE TABLE pets (name TEXT, photo BLOB); INSERT INTO pets VALUES ('Rex', x'00ff');
    CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;
    CREATE VIRTUAL TABLE search USING fts5(body); INSERT INTO search VALUES ('hidden');
    """
    assert [fact.text for fact in read_facts(make(script))] == ["Rex | name | Rex"]
    assert all(text in caplog.text for text in ["views endless", "virtual tables search", "photo in the table pets"])


def test_what_columns_generate_is_limited(make, monkeypatch):
    monkeypatch.setattr(limits, "FREE_BYTES", 1 << 20)
    path = make("CREATE TABLE t (n, big AS (hex(zeroblob(n)))); INSERT INTO t VALUES (1000000);")
    with pytest.raises(InputError, match="more than 1 MB"):
        read_facts(path)


def test_a_locked_database_is_refused_as_busy(make):
    path = make()
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("BEGIN EXCLUSIVE")
        with pytest.raises(InputError, match="is being written to"):
            read_facts(path)


def test_a_damaged_database_is_refused(make):
    path = make()
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="cannot be read as an SQLite database"):
        read_facts(path)


def test_a_store_under_another_name_is_no_table(make):
    with pytest.raises(InputError, match=r"is a kvmemnet store.*\.kvm"):
        read_facts(make(f"PRAGMA application_id = {int.from_bytes(b'KVMN')};" + ZOO))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1234567890123456.0, "1234567890123456"),
        (0.1234567890123456, "0.1234567890123456"),
        (1e21, "1000000000000000000000"),
        (1e-7, "0.0000001"),
        (1e300, "1e+300"),
        (3.0, "3"),
        (Decimal("1.10E-7"), "0.000000110"),
        (datetime.timedelta(minutes=-90), "-1:30:00"),
    ],
)
def test_numbers_keep_their_value(value, text):
    assert shown(value) == text


def test_parquet_keeps_short_floats_and_names_binary_columns(tmp_path, caplog):
    import pyarrow as pa
    from pyarrow import parquet

    sizes = pa.array([[0.1, 2.5]], pa.list_(pa.float32()))
    columns = {"name": ["Rex"], "weight": pa.array([7.3], pa.float32()), "sizes": sizes, "photo": [b"\0"]}
    parquet.write_table(pa.table(columns), tmp_path / "pets.parquet")
    assert [fact.triple[2] for fact in read_facts(tmp_path / "pets.parquet")] == ["Rex", "7.3", "0.1", "2.5"]
    assert "binary values of photo" in caplog.text
