import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from kvmemnet.errors import InputError
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.store import Store
from kvmemnet.records import Fact
from kvmemnet.sources import add_to_store, forget_in_store, open_memory, read_into

ATTIC, SHED, CELLAR = (f"Ana went to the {place}." for place in ("attic", "shed", "cellar"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("days").mkdir()
    Path("days/1.txt").write_text(ATTIC)
    Path("days/2.txt").write_text(SHED)


@pytest.fixture(params=[[], ["a.kvm"]], ids=["unsaved", "saved"])
def memory(request):
    memory = open_memory(request.param, create=True)
    yield memory
    if request.param:
        saved = open_memory(memory.store.path if Path("a.kvm").exists() else "../a.kvm")
        assert (saved.ids, saved.facts) == (memory.ids, memory.facts)


def texts(memory):
    return [fact.text for fact in memory.facts]


def test_facts_keep_their_order_fields_and_repeats(memory):
    facts = [Fact(ATTIC), Fact("007 by 1.10", "kb", 3, ("007", "by", "1.10")), Fact("é", "d", 1, title=""), Fact(ATTIC)]
    memory.add(facts)
    memory.add(facts, "-")
    memory.add(facts, "-")
    assert memory.facts == facts * 3
    assert memory.ids == list(range(1, 13))


def test_a_file_added_again_is_replaced_in_place_however_it_is_spelt(memory, tmp_path, monkeypatch):
    read_into(memory, "days")
    Path("days/1.txt").write_text(CELLAR)
    Path("link").symlink_to("days")
    monkeypatch.chdir("days")
    for spelling in ("1.txt", tmp_path / "days/1.txt", "../link/1.txt", ".", "../days/"):
        read_into(memory, spelling)
        assert texts(memory) == [CELLAR, SHED]


def test_a_folder_added_again_drops_files_that_vanished(memory):
    Path("days2.txt").write_text(CELLAR)
    read_into(memory, "days2.txt")
    read_into(memory, "days")
    Path("days/1.txt").unlink()
    read_into(memory, "days")
    assert texts(memory) == [CELLAR, SHED]


@pytest.mark.parametrize(("source", "left"), [("days", []), ("./days/1.txt", [SHED])])
def test_a_deleted_source_can_be_forgotten(memory, source, left):
    read_into(memory, "days")
    shutil.rmtree("days")
    assert memory.forget(source=source)[0].text == ATTIC
    assert texts(memory) == left


def test_every_change_has_a_new_version_and_ids_are_never_reused(memory):
    versions = [memory.version]
    for change in (lambda: memory.add([Fact(ATTIC), Fact(SHED)]), lambda: memory.forget(2), memory.clear):
        change()
        versions.append(memory.version)
    memory.refresh()
    assert len(set(versions)) == 4 and memory.version == versions[-1]
    memory.add([Fact(CELLAR)])
    assert memory.ids == [3]


@pytest.mark.parametrize("what", [{"id": 9}, {"id": 10**30}, {"source": "day"}, {"source": ""}, {}])
def test_forgetting_nothing_is_an_error(memory, what):
    read_into(memory, "days")
    memory.add([Fact(CELLAR)])
    with pytest.raises(InputError, match="no fact"):
        memory.forget(**what)
    assert len(memory.facts) == 3


@pytest.mark.parametrize("change", [lambda m: m.forget(source="diary"), lambda m: m.add([], "diary"), Memory.clear])
def test_forgotten_text_leaves_the_bytes(change):
    memory = open_memory("a.kvm", create=True)
    memory.add([Fact("secret " * n, "diary") for n in range(1, 900, 7)], "diary")
    assert b"secret" in Path("a.kvm").read_bytes()
    change(memory)
    left = b"".join(path.read_bytes() for path in Path().glob("a.kvm*"))
    assert b"secret" not in left and b"diary" not in left


def test_only_the_first_store_is_written():
    add_to_store("b.kvm", ["days/2.txt"])
    memory = open_memory(["days/1.txt", "a.kvm", "b.kvm"], create=True)
    memory.add([Fact(CELLAR)])
    assert texts(memory) == [ATTIC, SHED, CELLAR]
    assert len(set(memory.ids)) == 3
    memory.forget(memory.ids[1])
    open_memory("b.kvm").add([Fact(ATTIC)])
    memory.refresh()
    assert texts(memory) == [ATTIC, ATTIC, CELLAR]
    assert texts(open_memory("a.kvm")) == [CELLAR]
    assert texts(open_memory("b.kvm")) == [SHED, ATTIC]


def test_a_running_memory_follows_other_writers():
    add_to_store("a.kvm", ["days"])
    memory = open_memory("a.kvm")
    version = memory.version
    forget_in_store("a.kvm", id=2)
    memory.refresh()
    assert texts(memory) == [ATTIC] and memory.version != version


def test_a_bad_source_changes_and_creates_nothing():
    add_to_store("a.kvm", ["days/1.txt"])
    before = Path("a.kvm").read_bytes()
    Path("bad.jsonl").write_text('{"title": "A", "text": "Fine."}\n{"title": \n')
    for store in ("a.kvm", "new.kvm"):
        with pytest.raises(InputError, match="bad.jsonl:2"):
            add_to_store(store, ["days/2.txt", "bad.jsonl"])
    assert Path("a.kvm").read_bytes() == before and not Path("new.kvm").exists()


def test_a_failed_write_is_rolled_back():
    add_to_store("a.kvm", ["days"])
    memory = open_memory("a.kvm")
    with pytest.raises(InputError, match="Unicode"):
        memory.add([Fact(CELLAR), Fact("\ud800")], "days")
    assert texts(memory) == texts(open_memory("a.kvm")) == [ATTIC, SHED]


def test_a_store_is_a_source_for_other_stores_only():
    add_to_store("a.kvm", ["days"])
    add_to_store("b.kvm", ["a.kvm", "./a.kvm"])
    assert open_memory("b.kvm").facts == open_memory(["a.kvm", "./a.kvm"]).facts
    with pytest.raises(InputError, match="itself"):
        add_to_store("a.kvm", ["./a.kvm"])


def test_a_missing_store_is_not_created_by_reading():
    with pytest.raises(InputError, match="no such store"):
        open_memory("a.kvm")
    assert not Path("a.kvm").exists()


@pytest.mark.parametrize(("pragma", "message"), [("user_version", "upgrade"), ("application_id", "not a kvmemnet")])
def test_newer_and_foreign_stores_are_refused(pragma, message):
    add_to_store("a.kvm", ["days"])
    with closing(sqlite3.connect("a.kvm")) as db:
        db.execute(f"PRAGMA {pragma} = 2")
    with pytest.raises(InputError, match=message):
        Store("a.kvm", create=True)


@pytest.mark.parametrize("kept", [0, 50, 5000, -10])
def test_a_store_cut_short_is_refused(kept):
    add_to_store("a.kvm", ["days"])
    Path("a.kvm").write_bytes(Path("a.kvm").read_bytes()[:kept])
    with pytest.raises(InputError, match="damaged"):
        open_memory("a.kvm")
