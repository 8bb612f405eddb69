"""A store follows its sources through renames and edits, and what was forgotten stays out."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path, PureWindowsPath
from random import Random

import pytest
from click.testing import CliRunner

import kvmemnet
from kvmemnet import Fact, InputError, Question, readers
from kvmemnet.commands import main
from kvmemnet.memory.sources import add_to_store, forget_in_store, open_memory
from kvmemnet.memory.store import formats, syncing
from kvmemnet.system import identity, sqlite
from tests.paths import FIXTURES
from tests.stores import created, read_into

ATTIC, SHED, CELLAR, PORCH = (f"Ana went to the {place}." for place in ("attic", "shed", "cellar", "porch"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("old/notes/1.txt", ATTIC)
    write("old/notes/more/2.txt", SHED)


def write(name, *lines):
    """As editors save: a new file takes the place of the old."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(f"{name}~").write_text("\n".join(lines))
    Path(f"{name}~").replace(name)


def texts(*sources):
    return [fact.text for fact in open_memory(sources or "s.kvm").facts]


def cited(*sources):
    return [fact.source for fact in open_memory(sources or "s.kvm").facts]


def add(*sources, **options):
    return add_to_store("s.kvm", sources, **options)


def run(*arguments, status=0, input=None):
    result = CliRunner().invoke(main, arguments, input=input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.mark.parametrize("store", ["s.kvm", "{}/s.kvm"])
@pytest.mark.parametrize("sources", [["notes"], ["notes/1.txt", "notes/more/2.txt"]])
@pytest.mark.parametrize("birth_times", [True, False])
def test_a_renamed_parent_is_followed(store, sources, birth_times, monkeypatch):
    if not birth_times:
        monkeypatch.setattr(identity, "_statx", lambda: None)
    add_to_store(store.format("old"), [f"old/{source}" for source in sources])
    Path("old").rename("new")
    write("new/notes/1.txt", CELLAR)
    add_to_store(store := store.format("new"), [f"new/{source}" for source in sources])
    assert texts(store) == [CELLAR, SHED] and open_memory(store).ids == [3, 2]
    assert cited(store) == ["new/notes/1.txt", "new/notes/more/2.txt"]
    assert forget_in_store(store, sources=["new/notes"]) == 2


@pytest.mark.parametrize("source", ["new/notes", "new", "old/notes", "new/notes/more/../../notes"])
def test_a_moved_source_is_forgotten_by_either_name(source):
    add("old/notes")
    Path("old").rename("new")
    assert forget_in_store("s.kvm", sources=[source]) == 2


@pytest.mark.parametrize("keep_original", [True, False])
def test_a_project_copied_with_its_store_replaces_its_own_facts(keep_original):
    add_to_store("old/s.kvm", ["old/notes"])
    forget_in_store("old/s.kvm", [2])
    shutil.copytree("old", "copy")
    if not keep_original:
        shutil.rmtree("old")
    write("copy/notes/1.txt", CELLAR)
    add_to_store("copy/s.kvm", ["copy/notes"])
    assert texts("copy/s.kvm") == [CELLAR]


def test_a_folder_moved_to_another_disk_is_known_by_its_contents():
    write("old/notes/3.txt", PORCH)
    add("old/notes")
    shutil.copytree("old", "disk")
    shutil.rmtree("old")
    write("disk/notes/1.txt", CELLAR)
    add("disk/notes")
    assert texts() == [CELLAR, PORCH, SHED]


def test_another_folder_of_the_same_name_replaces_nothing(monkeypatch, caplog):
    monkeypatch.chdir("old")
    add_to_store("../s.kvm", ["notes"])
    monkeypatch.chdir("..")
    shutil.rmtree("old")
    write("next/notes/1.txt", CELLAR)  # it may well get the inodes of the deleted ones
    monkeypatch.chdir("next")
    add_to_store("../s.kvm", ["notes"])
    assert texts("../s.kvm") == [ATTIC, SHED, CELLAR] and "kept the facts of its namesake" in caplog.text


def test_a_store_moved_alone_keeps_its_sources():
    add_to_store("old/s.kvm", ["old/notes"])
    write("other/notes/1.txt", CELLAR)
    Path("old/s.kvm").rename("other/s.kvm")
    add_to_store("other/s.kvm", ["other/notes"])
    assert texts("other/s.kvm") == [ATTIC, SHED, CELLAR]


def test_files_that_swap_names_keep_their_own_facts():
    write("a.txt", ATTIC, SHED)
    write("b.txt", CELLAR, SHED)
    add("a.txt", "b.txt")
    forget_in_store("s.kvm", [2])
    for old, new in ("a.txt", "c.txt"), ("b.txt", "a.txt"), ("c.txt", "b.txt"):
        Path(old).rename(new)
    add("a.txt", "b.txt")
    assert list(zip(texts(), cited())) == [(ATTIC, "b.txt"), (CELLAR, "a.txt"), (SHED, "a.txt")]


def test_a_file_added_by_name_outlasts_its_folder_and_keeps_its_format():
    write("old/notes/b.log", CELLAR)
    write("old/notes/.hidden/c.txt", PORCH)
    add("old/notes/b.log", format="document")
    add("old/notes/.hidden")
    write("old/notes/b.log", CELLAR, "Bo left.")
    for again in {}, {"format": "story"}:
        add("old/notes", **again)
        assert texts() == [CELLAR, "Bo left.", PORCH, ATTIC, SHED]
        assert [fact.kind for fact in open_memory("s.kvm").facts] == ["document"] * 2 + ["story"] * 3
    Path("old/notes/b.log").unlink()
    add("old/notes")
    assert texts() == [PORCH, ATTIC, SHED]


def test_a_folder_keeps_its_options_for_new_files_too():
    add("old/notes", format="document", encoding="cp1250")
    Path("old/notes/3.txt").write_text("Łucja śpi.", "cp1250")
    add("old/notes")
    assert texts()[-1] == "Łucja śpi." and {fact.kind for fact in open_memory("s.kvm").facts} == {"document"}


@pytest.mark.parametrize("source", ["old/notes", "old/notes/1.txt", "old"])
def test_a_forgotten_fact_stays_out_of_an_unchanged_or_edited_file(source):
    write("old/notes/1.txt", ATTIC, CELLAR)
    add("old/notes")
    forget_in_store("s.kvm", [2])
    for lines in [ATTIC, CELLAR], [PORCH, CELLAR, ATTIC], [ATTIC], [CELLAR], [CELLAR, PORCH]:
        write("old/notes/1.txt", *lines)
        add(source)
        assert texts() == [*(line for line in lines if line != CELLAR), SHED]
        assert b"cellar" not in Path("s.kvm").read_bytes()


def test_only_the_forgotten_occurrence_of_a_sentence_or_a_triple_stays_out():
    random = Random(0)
    for name, kinds in ("a.txt", [ATTIC, SHED]), ("kb.txt", ["Ana|went_to|attic", "Ana|went_to|shed"]):
        write(name, *random.choices(kinds, k=12))
        memory = created(f"{name}.kvm")
        read_into(memory, name)
        for round in range(8):
            memory.forget(random.choice(memory.ids))
            left = memory.facts
            Path(name).write_text(Path(name).read_text() + "\n" * (round + 1))
            assert read_into(memory, name).read == len(left) and memory.facts == left


def test_forgetting_the_last_fact_of_a_file_leaves_no_name_and_outlives_a_rename():
    write("old/notes/divorce.txt", CELLAR)
    add("old/notes")
    forget_in_store("s.kvm", [2])
    Path("old").rename("new")
    add("new/notes")
    assert texts() == [ATTIC, SHED] and b"divorce" not in Path("s.kvm").read_bytes()
    assert forget_in_store("s.kvm", sources=["new/notes/divorce.txt"]) == 0
    add("new/notes/divorce.txt")
    assert texts() == [ATTIC, SHED, CELLAR]


@pytest.mark.parametrize("source", ["old/notes/more", "old/notes/more/2.txt"])
def test_a_forgotten_source_stays_out_of_its_folder_until_it_is_named(source, caplog):
    add("old/notes")
    forget_in_store("s.kvm", sources=[source])
    add("old/notes")
    assert texts() == [ATTIC] and "left out what was forgotten: more" in caplog.text
    assert b"2.txt" not in Path("s.kvm").read_bytes()
    add(source)
    add("old/notes")
    assert texts() == [ATTIC, SHED]


def test_a_forgotten_fact_can_be_told_again():
    qa = kvmemnet.load(memory=created("s.kvm").store.path)
    qa.read("old/notes")
    qa.memory.forget(1)
    qa.tell(ATTIC)
    qa.read("old/notes")
    assert texts() == [SHED, ATTIC]


def test_several_ids_and_sources_go_together_or_not_at_all():
    write("a.txt", CELLAR, PORCH, "Bo left.", "Cy left.", "Di left.", "Ed left.")
    add("old/notes", "a.txt")
    run("memory", "forget", "s.kvm", "--id", "3", "--id", "99", status=2)
    run("memory", "forget", "s.kvm", "--id", "3", "--source", "nowhere", status=2)
    assert len(texts()) == 8
    assert run("memory", "forget", "s.kvm", "--id", "3", "--id", "4", "--id", "3").stdout == "Forgot 2 facts.\n"
    both = "--source", "old/notes/1.txt", "--source", "old/notes", "--id", "5", "--id", "1"
    assert run("memory", "forget", "s.kvm", *both).stdout == "Forgot 3 facts.\n"
    run("shell", "--memory", "s.kvm", input="/forget 6 99\n/forget 7, 8\n")
    assert texts() == ["Cy left."]


@pytest.mark.parametrize("source", ["old/notes/more", "old/notes/more/2.txt"])
def test_a_source_left_with_no_facts_loses_its_old_ones(source):
    add("old/notes/1.txt", source)
    write("old/notes/more/2.txt") if source.endswith(".txt") else Path("old/notes/more/2.txt").unlink()
    assert add(source).erased == 1 and texts() == [ATTIC]
    with pytest.raises(InputError, match="no facts|is empty"):
        add_to_store("other.kvm", [source])


def test_a_compact_copy_keeps_sources_times_and_what_was_forgotten():
    write("old/notes/1.txt", ATTIC, CELLAR)
    add_to_store("big.kvm", ["old/notes"], "document")
    kvmemnet.load(memory="big.kvm").tell("Bo left. Cy left.")
    forget_in_store("big.kvm", [2])
    add("big.kvm")
    assert open_memory("s.kvm").facts == open_memory("big.kvm").facts
    Path("old").rename("new")
    write("new/notes/1.txt", PORCH, CELLAR)
    add("new/notes")
    assert texts() == [PORCH, SHED, "Bo left.", "Cy left."] and open_memory("s.kvm").facts[0].kind == "document"
    assert forget_in_store("s.kvm", sources=["new/notes/more"]) == 1
    assert forget_in_store("s.kvm", sources=["big.kvm"]) == 2


def test_what_was_forgotten_of_a_copy_does_not_return_with_the_original():
    write("a.txt", CELLAR, PORCH, CELLAR, CELLAR)
    add_to_store("big.kvm", ["old/notes", "a.txt"])
    kvmemnet.load(memory="big.kvm").tell("Bo left. Cy left.")
    forget_in_store("big.kvm", [3])
    add("big.kvm")
    forget_in_store("s.kvm", [4, 6], ["old/notes/more"])
    left = open_memory("s.kvm").facts
    add("big.kvm")
    assert open_memory("s.kvm").facts == left and texts() == [ATTIC, PORCH, CELLAR, "Cy left."]


@pytest.mark.parametrize(
    ("path", "mode", "expected"),
    [("1.txt", 0o644, 0o644), ("1.txt", 0o600, 0o600), ("1.txt", 0o640, 0o640), ("more", 0o700, 0o600)],
)
def test_a_store_is_no_more_readable_than_its_files(path, mode, expected):
    created("s.kvm")
    Path("s.kvm").chmod(0o644)
    Path("old/notes", path).chmod(mode)
    add("old/notes")
    add_to_store("copy.kvm", ["s.kvm"])
    assert Path("s.kvm").stat().st_mode & 0o777 == expected
    assert not Path("copy.kvm").stat().st_mode & 0o077 & ~expected


def test_adding_files_by_name_takes_as_many_steps_for_each(monkeypatch):
    steps, connect = [], sqlite.connect

    def counting(*arguments):
        (db := connect(*arguments)).set_progress_handler(lambda: steps.append(1), 100)
        return db

    def cost(count):
        for number in range(count):
            write(f"{count}/{number}.txt", f"Ana counted {number}.")
            write(f"{count}/{number}/same.txt", ATTIC)
        names = list(Path(str(count)).iterdir())
        steps.clear()
        add_to_store(f"{count}.kvm", names), add_to_store(f"{count}.kvm", names), open_memory(names).facts
        return len(steps) / count

    monkeypatch.setattr(sqlite, "connect", counting)
    assert cost(300) < 1.3 * cost(75)


def test_files_of_one_name_are_told_apart(monkeypatch):
    for name, line in ("home", ATTIC), ("work", SHED):
        write(f"{name}/day.txt", line)
        monkeypatch.chdir(name)
        add_to_store("../s.kvm", ["day.txt"]), add_to_store("own.kvm", ["day.txt"])
        monkeypatch.chdir("..")
    assert cited("home/own.kvm") == ["day.txt"]
    assert cited() == cited("home/own.kvm", "work/own.kvm") == ["home/day.txt", "work/day.txt"]
    monkeypatch.chdir("work")
    assert cited("../home/own.kvm") == [str(Path("../home/day.txt").resolve())]
    assert forget_in_store("../s.kvm", sources=["day.txt"]) == 1 and texts("../s.kvm") == [ATTIC]
    with pytest.raises(InputError, match="no fact"):
        forget_in_store("../s.kvm", sources=["day.txt"])


def test_evidence_has_the_ids_that_forget_takes():
    write("a.txt", "Bo went to the porch.", "Bo took the lamp.")
    add("old/notes/1.txt")
    asked = "ask", "Where is the lamp?", "--memory", "s.kvm", "--memory", "a.txt", "--json"
    assert [fact["id"] for fact in json.loads(run(*asked).stdout)["evidence"]] == [-1, -2]
    qa = kvmemnet.load(memory="s.kvm")
    qa.tell("Cy went to the shed.")
    assert qa.ask("Where is Cy?").ids == [2]
    assert next(qa.answer([Question("Where is Di?", (Fact("Di went to the shed."),))])).ids == [None]
    cell = qa.tell("Alien | year | 1979")
    assert qa.memory.ids_of(cell) == [3] and qa.memory.forget(3) == cell


def test_a_note_keeps_its_time_and_a_cell_its_sheet_and_row():
    before = datetime.now().astimezone().replace(microsecond=0)
    cell = Fact("Ana | age | 31", "staff.xlsx", 2, ("Ana", "age", "31"), "staff", "2024", 7)
    created("s.kvm").add([cell])
    kvmemnet.load(memory="s.kvm").tell(ATTIC)
    saved, note = open_memory("s.kvm").facts
    assert saved == cell and before <= datetime.fromisoformat(note.time) <= datetime.now().astimezone()


def test_what_another_release_derived_from_a_fact_goes_with_it():
    add("old/notes")
    with closing(sqlite3.connect("s.kvm")) as db, db:
        db.execute("INSERT INTO derived VALUES (1, 'words', 'attic')")
    forget_in_store("s.kvm", [1])
    assert b"attic" not in Path("s.kvm").read_bytes()


def test_a_new_edition_of_the_readers_parses_unchanged_files_again(monkeypatch):
    add("old/notes")
    assert add("old/notes").kept == 2
    monkeypatch.setattr(syncing, "EDITION", syncing.EDITION + 1)
    assert add("old/notes").read == 2


@pytest.mark.parametrize("change", [lambda m: m.add([Fact(PORCH)]), lambda m: read_into(m, "old/notes")])
def test_format_1_is_read_as_it_is_and_upgraded_by_its_first_change(change):
    shutil.copy(FIXTURES / "format-1.kvm", "s.kvm")
    memory, watcher = open_memory("s.kvm"), open_memory("s.kvm")
    before = dict(memory.numbered())
    with pytest.raises(InputError):
        read_into(memory, "missing.txt")
    assert Path("s.kvm").read_bytes() == (FIXTURES / "format-1.kvm").read_bytes() and dict(memory.numbered()) == before
    change(memory)
    watcher.refresh()
    for reader in memory, watcher, open_memory("s.kvm"):
        assert dict(list(reader.numbered())[:5]) == before and reader.ids[5] == 7 and reader.keys(["alien"])
    with closing(sqlite3.connect("s.kvm")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)
    assert forget_in_store("s.kvm", sources=["films.csv"]) == 2


def as_format_1(name):
    """Takes from a store all that format 2 adds."""
    with closing(sqlite.connect(None)) as db:
        formats.lay_out(db, 1)
        db.execute("ATTACH ? AS new", [str(Path(name).resolve())])
        for table, width in ("parts", 6), ("relations", 4), ("facts", 12):
            columns = [row[1] for row in db.execute(f"PRAGMA new.table_info({table})")][:width]
            db.execute(f"REPLACE INTO {table} SELECT {', '.join(columns)} FROM new.{table}")
        db.execute("DETACH new")
        with closing(sqlite3.connect(name)) as old:
            db.backup(old)


def test_format_1_follows_a_rename_and_keeps_a_files_format(monkeypatch):
    monkeypatch.chdir("old")
    write("notes/b.log", PORCH)
    add("notes"), add("notes/b.log", format="document")
    with closing(sqlite3.connect("s.kvm")) as db, db:
        db.execute("UPDATE parts SET digest = ? WHERE id = 3", [syncing._digest("notes/b.log", "document")])
    as_format_1("s.kvm")
    Path.cwd().rename("../new")
    write("notes/1.txt", CELLAR)
    add("notes")
    assert texts() == [CELLAR, SHED, PORCH] and open_memory("s.kvm").facts[2].kind == "document"


@pytest.mark.parametrize(
    ("lines", "left"), [([ATTIC, CELLAR, CELLAR, PORCH], [ATTIC, CELLAR, PORCH]), ([SHED], [SHED])]
)
def test_what_format_1_forgot_stays_out_or_the_doubt_is_named(lines, left, caplog):
    write("a.txt", ATTIC, CELLAR, CELLAR)
    created("s.kvm").add(readers.read_facts("a.txt"), "a.txt")
    forget_in_store("s.kvm", [2])
    as_format_1("s.kvm")
    write("a.txt", *lines)
    add("a.txt")
    assert texts() == left and ("forget them again" in caplog.text) == (left == lines)


def test_a_source_is_forgotten_from_a_compact_copy_of_format_1():
    write("big.kvm")
    created("s.kvm").add(readers.read_facts("old/notes"), "big.kvm")
    as_format_1("s.kvm")
    assert forget_in_store("s.kvm", sources=["old/notes/1.txt"]) == 1 and texts() == [SHED]
    assert forget_in_store("s.kvm", sources=["old/notes/more"]) == 1


def test_a_store_of_format_2_opens_whole():
    facts = dict(open_memory(FIXTURES / "format-2.kvm").numbered())
    assert facts == {
        1: Fact(ATTIC, "house.txt", 1),
        3: Fact("Ana | age | 31", "staff.xlsx", 2, ("Ana", "age", "31"), "staff", "2024", 1),
        4: Fact("Bo left.", "typed", 1, time="2027-01-04T09:30:00+01:00"),
    }


@pytest.mark.parametrize(
    ("path", "uri"),
    [(r"\\nas\share\a #1.kvm", "file:////nas/share/a%20%231.kvm"), (r"C:\a?.kvm", "file:///C:/a%3F.kvm")],
)
def test_a_windows_path_is_a_uri_with_no_host(path, uri):
    assert sqlite.uri(PureWindowsPath(path)) == uri


def test_a_refused_first_add_leaves_no_store_where_open_files_cannot_be_deleted(monkeypatch):
    unlink = os.unlink

    def as_on_windows(path, **options):
        if any(link.resolve() == Path(path).resolve() for link in Path("/dev/fd").iterdir()):
            raise PermissionError
        unlink(path, **options)

    monkeypatch.setattr(os, "unlink", as_on_windows)
    with pytest.raises(InputError, match="missing.txt"):
        add("missing.txt")
    assert not Path("s.kvm").exists()


def test_an_old_sqlite_is_named(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(InputError, match="needs SQLite 3.32"):
        open_memory("old/notes")


@pytest.mark.parametrize("seed", range(2))
def test_after_any_edits_moves_and_forgetting_a_store_holds_its_folder_less_what_was_forgotten(seed):
    random, numbers, forgotten = Random(seed), iter(range(10**6)), set()
    top = Path("old")

    def sentences(count):
        return [f"Ana counted <{next(numbers)}>." for _ in range(count)]

    def edit():
        file = random.choice(files)
        write(file, *(line for line in file.read_text().split("\n") if random.random() < 0.7), *sentences(1))

    def forget():
        if numbered := list(open_memory(top / "s.kvm").numbered()):
            id, fact = random.choice(numbered)
            forget_in_store(top / "s.kvm", [id])
            forgotten.add(fact.text)

    def rename_top():
        nonlocal top
        top = top.rename(f"top{next(numbers)}")

    def copy_top():
        nonlocal top
        top = shutil.copytree(top, Path(f"top{next(numbers)}"))

    def compact():
        add_to_store(top / "new.kvm", [top / "s.kvm"])
        (top / "new.kvm").replace(top / "s.kvm")

    def new_name():
        (folder := top / "notes" / random.choice(["", "a", "a/b"])).mkdir(parents=True, exist_ok=True)
        return folder / f"{next(numbers)}.txt"

    def create():
        write(new_name(), *sentences(3))

    def rename_file():
        random.choice(files).rename(new_name())

    def delete():
        random.choice(files).unlink()

    add_to_store(top / "s.kvm", [top / "notes"])
    for _ in range(50):
        files = sorted(top.rglob("*.txt"))
        steps = [edit, forget, forget, rename_top, copy_top, compact, create, rename_file, delete]
        random.choice(steps if len(files) > 2 else [create])()
        add_to_store(top / "s.kvm", [top / "notes"])
        written = [line for file in top.rglob("*.txt") for line in file.read_text().split("\n")]
        assert sorted(texts(top / "s.kvm")) == sorted(set(written) - forgotten)
        assert not any(text.encode() in (top / "s.kvm").read_bytes() for text in forgotten)


def test_what_was_forgotten_stays_out_of_a_renamed_file_or_folder():
    write("old/notes/1.txt", ATTIC, CELLAR)
    write("old/notes/3.txt", PORCH)
    add("old/notes")
    forget_in_store("s.kvm", [2, 3], ["old/notes/more"])
    Path("old/notes/more").rename("old/notes/less")
    Path("old/notes/3.txt").rename("old/notes/4.txt")
    Path("old/notes/1.txt").unlink()
    write("old/notes/final.txt", "Bo left.", ATTIC, CELLAR)
    write("old/notes/unrelated.txt", "Cy left.", CELLAR)
    add("old/notes")
    assert texts() == ["Bo left.", ATTIC, "Cy left.", CELLAR]


def test_what_was_forgotten_follows_a_file_from_one_folder_to_another():
    write("inbox/a.txt", CELLAR, PORCH)
    add("inbox", "old/notes")
    forget_in_store("s.kvm", [1])
    Path("inbox/a.txt").rename("old/notes/a.txt")
    add("inbox"), add("old/notes")
    assert sorted(texts()) == [ATTIC, PORCH, SHED]


def test_a_database_is_read_again_for_rows_that_are_only_in_its_log():
    with closing(sqlite3.connect("pets.db", isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE pets (name); INSERT INTO pets VALUES ('Rex')")
        add("pets.db")
        db.execute("INSERT INTO pets VALUES ('Tom')")
        add("pets.db")
    assert texts() == ["Rex | name | Rex", "Tom | name | Tom"]


def test_a_store_that_was_compacted_meanwhile_replaces_its_own_copies():
    add_to_store("a.kvm", ["old/notes"])
    kvmemnet.load(memory="a.kvm").tell("Bo left. Cy left.")
    add("a.kvm")
    forget_in_store("s.kvm", [3])
    forget_in_store("a.kvm", sources=["old/notes/1.txt"])
    add_to_store("compact.kvm", ["a.kvm"])
    Path("compact.kvm").replace("a.kvm")
    add("a.kvm")
    assert texts() == [SHED, "Cy left."]


def test_an_old_store_does_not_bring_back_an_old_version_or_a_forgotten_folder():
    add_to_store("a.kvm", ["old/notes"])
    add("a.kvm")
    write("old/notes/1.txt", CELLAR)
    add("old/notes/1.txt"), add("a.kvm")
    assert texts() == [CELLAR, SHED]
    add_to_store("b.kvm", ["a.kvm"])
    forget_in_store("b.kvm", sources=["old/notes"])
    add_to_store("b.kvm", ["a.kvm"])
    assert texts("b.kvm") == [] and b"notes" not in Path("b.kvm").read_bytes()


def test_a_store_copied_into_another_project_keeps_its_facts():
    add_to_store("old/s.kvm", ["old/notes"])
    write("next/notes/february.txt", CELLAR)
    shutil.copy("old/s.kvm", "next")
    add_to_store("next/s.kvm", ["next/notes"])
    assert texts("next/s.kvm") == [ATTIC, SHED, CELLAR]


def test_a_store_renamed_and_then_copied_with_its_project_follows():
    add_to_store("old/first.kvm", ["old/notes"])
    Path("old/first.kvm").rename("old/s.kvm")
    shutil.copytree("old", "copy")
    add_to_store("copy/s.kvm", ["copy/notes"])
    assert texts("copy/s.kvm") == [ATTIC, SHED]


def test_format_1_follows_a_rename_that_is_seen_from_outside():
    add_to_store("old/s.kvm", ["old/notes"])
    as_format_1("old/s.kvm")
    Path("old").rename("new")
    write("new/notes/1.txt", CELLAR)
    add_to_store("new/s.kvm", ["new/notes"])
    assert texts("new/s.kvm") == [CELLAR, SHED]


def test_a_named_file_is_still_read_after_it_was_empty(caplog):
    write("old/notes/b.log", "x | likes | y")
    add("old/notes/b.log", format="triples")
    for lines in [], ["x | likes | z"]:
        write("old/notes/b.log", *lines)
        caplog.clear()
        add("old/notes")
    assert texts() == ["x | likes | z", ATTIC, SHED] and not caplog.text


def test_what_was_forgotten_stays_out_of_a_backup_copy():
    write("old/notes/1.txt", ATTIC, PORCH, CELLAR)
    add("old/notes")
    forget_in_store("s.kvm", [3])
    Path("old/notes/1.txt").rename("old/notes/1-old.txt")
    shutil.copy("old/notes/1-old.txt", "old/notes/1.txt")
    add("old/notes")
    assert CELLAR not in texts() and texts().count(PORCH) == 2


def test_a_folder_read_beside_its_store_leaves_out_what_that_forgot_and_forgets_there_too():
    write("old/notes/1.txt", ATTIC, CELLAR)
    add("old/notes")
    forget_in_store("s.kvm", [2], ["old/notes/more"])
    Path("old").rename("new")
    assert texts("s.kvm", "new/notes") == [ATTIC]
    assert len(open_memory(["s.kvm", "new/notes"]).forget(source="new/notes/1.txt")) == 1 and texts() == []


def test_a_linked_file_in_a_folder_goes_by_the_name_of_the_link():
    write("elsewhere.txt", CELLAR)
    Path("old/notes/link.txt").symlink_to("../../elsewhere.txt")
    add("old/notes"), add("old/notes/link.txt")
    assert texts() == [ATTIC, CELLAR, SHED] and forget_in_store("s.kvm", sources=["old/notes/link.txt"]) == 1


def test_python_forgets_any_collection_of_ids():
    memory = open_memory("old/notes")
    assert memory.forget([]) == [] and len(memory.forget({1, 2})) == 2
