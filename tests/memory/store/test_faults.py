"""Crashes, full disks, rival processes and damage, for the store and for atomic writes."""

import os
import re
import resource
import shutil
import signal
import sqlite3
import time
import traceback
from contextlib import closing, suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pytest

from kvmemnet import Fact, InputError
from kvmemnet.memory.sources import add_to_store, forget_in_store, open_memory
from kvmemnet.memory.store import database
from kvmemnet.memory.store.catalogue import Entry
from kvmemnet.memory.store.store import Store
from kvmemnet.records import Relation
from kvmemnet.system import atomic
from kvmemnet.system.atomic import contents, replacing
from tests.paths import FIXTURES
from tests.stores import created

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
FIXTURE = FIXTURES / "format-1.kvm"
NOBODY = 65534


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("house.txt").write_text("Ana went to the attic.")


def catalogue(name, size, maker="Maker"):
    Path(name).write_text("".join(f"Film {n}|directed_by|{maker} {n % 7}\n" for n in range(size)))
    return name


def texts(*sources):
    return [fact.text for fact in open_memory(sources).facts]


def forked(work):
    if pid := os.fork():
        return pid
    try:
        work()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def succeeds(pid):
    return os.waitpid(pid, 0)[1] == 0


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


def wait_for(name):
    deadline = time.monotonic() + 60
    while not Path(name).exists():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def every_byte():
    return b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.suffix != ".txt")


def test_a_kill_at_any_moment_leaves_the_old_facts_or_the_new(monkeypatch):
    monkeypatch.setattr(database, "CACHE", 1 << 14)  # so that the file is written before the commit, as a large one is
    add_to_store("old.kvm", ["house.txt", catalogue("kb.txt", 600, "Old")])
    sources = ["house.txt", catalogue("kb.txt", 800, "New")]
    old, new, random = texts("old.kvm"), texts(*sources), Random(0)
    start = time.perf_counter()
    assert succeeds(forked(lambda: add_to_store("a.kvm", sources)))
    took = time.perf_counter() - start
    for moment in range(100):
        Path("a.kvm").unlink(missing_ok=True)
        if moment % 2:
            shutil.copy("old.kvm", "a.kvm")
        pid = forked(lambda: add_to_store("a.kvm", sources))
        time.sleep(1.2 * took * random.random())
        kill(pid)
        assert (texts("a.kvm") if Path("a.kvm").exists() else []) in (old if moment % 2 else [], new)
        if moment % 10 < 2:
            add_to_store("a.kvm", sources)
            assert texts("a.kvm") == new
        Path("a.kvm-journal").unlink(missing_ok=True)


def stalled_write(name, facts=3000):
    """A process that stops in the middle of a change, until the file "go" appears."""

    def slow():
        yield from (Fact(f"Secret {number} stayed.") for number in range(facts))
        Path("stalled").touch()
        wait_for("go")

    pid = forked(lambda: created(name).add(slow()))
    wait_for("stalled")
    return pid


@pytest.mark.parametrize("deleted", [False, True])
def test_a_half_written_change_is_undone_and_leaves_no_text(monkeypatch, deleted):
    monkeypatch.setattr(database, "CACHE", 1 << 14)
    add_to_store("a.kvm", [catalogue("kb.txt", 300)])
    kill(stalled_write("a.kvm"))
    assert b"Secret" in every_byte()
    if deleted:  # its journal must not be played into a new store of that name
        Path("a.kvm").unlink()
    add_to_store("a.kvm", ["house.txt"])
    assert texts("a.kvm") == texts(*["kb.txt"] * (not deleted), "house.txt")
    assert b"Secret" not in every_byte()


@pytest.mark.parametrize(("existing", "room"), [(True, 0), (True, 30_000), (True, 60_000), (False, 0), (False, 60_000)])
def test_a_full_disk_changes_nothing(existing, room):
    if existing:
        add_to_store("a.kvm", ["house.txt"])
    catalogue("kb.txt", 2000)

    def add():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        with pytest.raises(InputError, match="cannot (use|create) the store"):
            add_to_store("a.kvm", ["kb.txt"])

    assert succeeds(forked(add))
    assert not existing or texts("a.kvm") == texts("house.txt")
    assert {path.name for path in Path().iterdir()} == {"house.txt", "kb.txt", *["a.kvm"] * existing}


@pytest.fixture
def open_folder(monkeypatch):
    """One that any user can reach, which pytest's own are not."""
    with TemporaryDirectory() as name:
        monkeypatch.chdir(name)
        Path("house.txt").write_text("Ana went to the attic.")
        yield Path(name)


def test_a_read_only_folder_is_read_but_not_written(open_folder):
    add_to_store("a.kvm", ["house.txt"])
    add_to_store("b.kvm", [catalogue("kb.txt", 30)])
    before = every_byte()

    def use():
        if not os.geteuid():  # root may write anywhere
            os.setuid(NOBODY)
        assert texts("a.kvm") == ["Ana went to the attic."]
        for change in (lambda: add_to_store("a.kvm", ["b.kvm"]), lambda: forget_in_store("a.kvm", [1])):
            with pytest.raises(InputError, match="cannot use the store"):
                change()
        with pytest.raises(InputError, match="cannot create the store"):
            add_to_store("new.kvm", ["b.kvm"])

    open_folder.chmod(0o555)
    assert succeeds(forked(use))
    open_folder.chmod(0o755)
    assert every_byte() == before


def test_writers_at_once_lose_nothing_even_while_creating_the_store():
    def write(name):
        wait_for("go")
        memory = created("a.kvm")
        for number in range(10):
            memory.add([Fact(f"{name} {number}", triple=(name, "counted", str(number)))])

    writers = [forked(lambda name=name: write(name)) for name in "ABC"]
    Path("go").touch()
    assert [succeeds(pid) for pid in writers] == [True] * 3
    for name in "ABC":
        assert [text for text in texts("a.kvm") if text[0] == name] == [f"{name} {number}" for number in range(10)]
    assert open_memory("a.kvm").relations() == {Relation(None, "counted"): 30}


def test_a_reader_sees_nothing_of_a_change_until_all_of_it(monkeypatch):
    add_to_store("a.kvm", ["house.txt"])
    pid = stalled_write("a.kvm")
    memory = open_memory("a.kvm")
    assert len(memory.sentences) == 1
    with monkeypatch.context() as impatient, pytest.raises(InputError, match="locked"):
        impatient.setattr(database, "LOCK_WAIT", 0)
        memory.add([Fact("Bo left.")])
    Path("go").touch()
    assert succeeds(pid)
    memory.refresh()
    assert len(memory.sentences) == 3001


def test_a_reader_waits_for_a_change_too_large_for_the_cache(monkeypatch):
    monkeypatch.setattr(database, "CACHE", 1 << 14)
    add_to_store("a.kvm", ["house.txt"])
    pid = stalled_write("a.kvm")
    monkeypatch.setattr("logging.Logger.warning", lambda *_: Path("go").touch())  # once it says that it is waiting
    assert len(texts("a.kvm")) == 3001 and succeeds(pid)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("PRAGMA user_version = 3", "upgrade"),
        ("PRAGMA user_version = 0", "damaged"),
        ("PRAGMA application_id = 2", "not a kvmemnet store"),
        ("PRAGMA journal_mode = WAL", "damaged"),
        ("CREATE TRIGGER spy AFTER INSERT ON facts BEGIN DELETE FROM facts; END", "damaged"),
        (
            "DROP TABLE parts; CREATE VIEW parts AS"
            " WITH RECURSIVE endless(id) AS (SELECT 1 UNION ALL SELECT id FROM endless) SELECT * FROM endless",
            "damaged",
        ),
        ("DROP INDEX by_subject", "damaged"),
        ("UPDATE facts SET text = 'Ana went to the shed.' WHERE id = 1", "damaged"),
        ("UPDATE facts SET object = x'ff' WHERE id = 2", "damaged"),
        ("UPDATE relations SET name = 'written_by' WHERE id = 1", "damaged"),
        ("DELETE FROM relations WHERE id = 1", "damaged"),
        ("UPDATE parts SET source = 7", "damaged"),
    ],
)
def test_an_altered_or_newer_store_is_refused(sql, message):
    add_to_store("a.kvm", ["house.txt", catalogue("kb.txt", 30)])
    with closing(sqlite3.connect("a.kvm")) as db:
        db.executescript(sql)
    with pytest.raises(InputError, match=message):
        texts("a.kvm")


@pytest.mark.parametrize("kept", [0, 50, 4096, 5000, -4096, -10])
def test_a_store_cut_short_is_refused_and_left_alone(kept):
    add_to_store("a.kvm", ["house.txt"])
    Path("a.kvm").write_bytes(left := Path("a.kvm").read_bytes()[:kept])
    for use in (lambda: texts("a.kvm"), lambda: add_to_store("a.kvm", ["house.txt"])):
        with pytest.raises(InputError, match="damaged"):
            use()
    assert Path("a.kvm").read_bytes() == left


def test_a_changed_byte_never_gives_a_wrong_fact():
    whole, random, refused = FIXTURE.read_bytes(), Random(0), 0
    facts = set(open_memory(FIXTURE).facts)
    for place in random.sample([place for place, byte in enumerate(whole) if byte], 300):
        Path("a.kvm").write_bytes(whole[:place] + bytes([whole[place] ^ 1 << random.randrange(8)]) + whole[place + 1 :])
        try:
            memory = open_memory("a.kvm")
            memory.keys(["alien"]), memory.relations()
            assert set(memory.facts) == facts
        except InputError:
            refused += 1
    assert refused > 200


def test_a_store_of_format_1_opens_whole():
    memory = open_memory(FIXTURE)
    year, cell = (
        Relation("films", "year"),
        Fact("Alien | year | 1979", "films.csv", 2, ("Alien", "year", "1979"), "films"),
    )
    assert dict(memory.numbered()) == {
        1: Fact("Ana went to the attic.", "house.txt", 1),
        3: Fact("Rent is due on 3 March.", "lease.md", 4, None, "Lease"),
        4: Fact("Amélie | directed_by | Jeunet", "kb.txt", 1, ("Amélie", "directed_by", "Jeunet")),
        5: Fact("Alien | title | Alien", "films.csv", 2, ("Alien", "title", "Alien"), "films"),
        6: cell,
    }
    assert list(memory.relations()) == [Relation(None, "directed_by"), Relation("films", "title"), year]
    assert memory.keys(["amelie"]) == {"amelie": {(Relation(None, "directed_by"), False)}}
    assert memory.follow(["1979"], year, True) == [cell]


def test_whatever_is_forgotten_leaves_the_bytes(monkeypatch):
    monkeypatch.setattr(database, "SMALL", 0)
    memory, random, marks = created("a.kvm"), Random(0), iter(range(10**6))

    def word():
        return f"<{next(marks):05}>" + "x" * random.choice([0, 9, 60, 400])

    def words(facts):
        return {text[:7] for fact in facts for text in (fact.source, fact.title or "<", *(fact.triple or [fact.text]))}

    ever, files = set(), [word()[:7] for _ in range(12)]
    for _ in range(60):
        file, title, relation = random.choice(files), word(), word()
        triples = [(word(), random.choice([relation, word()]), word()) for _ in range(random.randrange(40))]
        facts = [Fact(" | ".join(triple), file, 1, triple, title) for triple in triples]
        memory.add([*facts, Fact(word(), file, 2, None, word())], file)
        ever |= words(memory.facts)
        memory.forget(random.choice(memory.ids))
        if random.random() < 0.2:
            with suppress(InputError):
                memory.forget(source=random.choice(files))
        assert set(re.findall(r"<\d{5}>", every_byte().decode("latin-1"))) <= words(memory.facts)
    memory.clear()
    assert len(ever) > 1000 and not re.search(rb"<\d{5}>", every_byte())


@pytest.mark.parametrize("seed", range(5))
def test_forgetting_most_of_a_stretch_of_facts_leaves_no_copy_among_the_rest(seed):
    store, random = Store("a.kvm", create=True), Random(seed)
    facts = [Fact(f"<{n:05}>" + "x" * random.randrange(random.choice([9, 90, 900]))) for n in range(2000)]
    with store.changing() as change:
        change.write(Entry(""), facts)
    gone = random.sample(range(1, 1001), 700)
    with store.changing() as change:  # 700 transactions would take seconds
        for number in gone:
            change.erase_fact(number + 1)
    assert {int(mark) for mark in re.findall(rb"<(\d{5})>", every_byte())} == set(range(2000)) - set(gone)


def test_replacing_a_file_again_and_again_does_not_grow_the_store():
    memory, sizes = created("a.kvm"), []
    memory.add([Fact("Ana went to the attic.")] * 1000)
    for number in range(30):
        memory.add([Fact(f"Bo counted to {number}.")] * 500, "count.txt")
        sizes.append(Path("a.kvm").stat().st_size)
    assert sizes[-1] < 1.1 * sizes[10]


@pytest.mark.parametrize("swap", [os.replace, shutil.copyfile])
def test_a_store_swapped_under_a_running_memory_is_noticed(swap):
    for name, maker in ("a.kvm", "Old"), ("b.kvm", "New"):  # of one size, and changed equally often
        add_to_store(name, ["house.txt", catalogue("kb.txt", 30, maker)])
    memory = open_memory("a.kvm")
    assert memory.keys(["old 1"])
    version = memory.version
    swap("b.kvm", "a.kvm")
    memory.refresh()
    assert memory.version != version and list(memory.keys(["old 1", "new 1"])) == ["new 1"]
    memory.add([Fact("Bo left.")])
    assert texts("a.kvm") == [*texts("house.txt", "kb.txt"), "Bo left."]


def test_a_store_deleted_under_a_running_memory_is_not_written_to():
    add_to_store("a.kvm", ["house.txt"])
    memory = open_memory("a.kvm")
    Path("a.kvm").rename("b.kvm")
    with pytest.raises(InputError, match="no such store"):
        memory.add([Fact("Bo left.")])
    Path("b.kvm").rename("a.kvm")
    memory.add([Fact("Cy left.")])
    assert texts("a.kvm") == ["Ana went to the attic.", "Cy left."]


def stalled_draft(path):
    def write():
        with replacing(path) as draft:
            draft.write_text("half")
            Path("stalled").touch()
            wait_for("go")

    pid = forked(write)
    wait_for("stalled")
    return pid


@pytest.mark.parametrize("target", ["out", "out/other"])
def test_a_killed_writer_leaves_nothing_in_the_way(target):
    kill(stalled_draft(Path("out/file")))
    assert any(Path("out").iterdir())
    with replacing(Path(target)) as draft:
        draft.mkdir()
    assert list(Path("out").rglob("*")) == [Path(target)] * (target != "out")


def test_a_living_writer_keeps_its_draft():
    pid = stalled_draft(Path("out/file"))
    assert contents(Path("out")) == []
    Path("go").touch()
    assert succeeds(pid) and list(Path("out").iterdir()) == [Path("out/file")]


def test_a_failed_write_keeps_the_old_file_and_a_good_one_its_permissions():
    (path := Path("house.txt")).chmod(0o600)
    with pytest.raises(OSError), replacing(path) as draft:
        draft.write_text("half")
        raise OSError
    assert path.read_text() == "Ana went to the attic." and list(Path().iterdir()) == [path]
    with replacing(path) as draft:
        draft.write_text("whole")
    assert path.read_text() == "whole" and path.stat().st_mode & 0o777 == 0o600


def test_a_folder_is_on_disk_before_it_gets_its_name(monkeypatch):
    synced = {}
    monkeypatch.setattr(atomic.os, "fsync", lambda file: synced.update({os.fstat(file).st_ino: Path("out").exists()}))
    with replacing(Path("out")) as draft:
        (draft / "inner").mkdir(parents=True)
        (draft / "inner" / "file").write_text("whole")
    named = {"out/inner/file": False, "out/inner": False, "out": False, ".": True}
    assert synced == {Path(name).stat().st_ino: late for name, late in named.items()}


def test_a_folder_that_holds_anything_is_not_replaced():
    Path("out").mkdir()
    Path("out/notes").write_text("mine")
    with pytest.raises(OSError), replacing(Path("out")) as draft:
        draft.mkdir()
    assert Path("out/notes").read_text() == "mine"


def test_an_empty_folder_is_replaced_where_no_folder_can_be_renamed_over(monkeypatch):
    replace = os.replace

    def as_on_windows(old, new):
        if Path(new).is_dir():
            raise PermissionError
        replace(old, new)

    monkeypatch.setattr(os, "replace", as_on_windows)
    Path("out").mkdir()
    with replacing(Path("out")) as draft:
        draft.mkdir()
        (draft / "file").write_text("whole")
    with pytest.raises(OSError), replacing(Path("out")) as draft:
        draft.mkdir()
    assert Path("out/file").read_text() == "whole"
