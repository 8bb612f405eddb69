import hashlib
import io
import multiprocessing
import os
import random
import resource
import signal
import sys
import tarfile
import tempfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from itertools import count
from pathlib import Path

import pytest
from click.testing import CliRunner

from kvmemnet.commands import main
from kvmemnet.errors import InputError
from kvmemnet.system import atomic, limits
from kvmemnet.system.downloads import archives


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


def tarred(*names):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name in names:
            member = tarfile.TarInfo(name)
            member.size = 5
            tar.addfile(member, io.BytesIO(b"story"))
    return buffer.getvalue()


def zipped(*names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            archive.writestr(name, "story")
    return buffer.getvalue()


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(archives.platformdirs, "user_cache_path", lambda name: tmp_path / "home")
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def publish(tmp_path, home, monkeypatch):
    """Makes a loopback server the only address that the downloader knows."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(archives, "ARCHIVES", {})
    with HTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path)) as server:
        server.handle_error = lambda *_: None  # clients are killed
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()

        def publish(content):
            url = f"http://127.0.0.1:{server.server_port}/archive"
            archives.ARCHIVES["babi"] = archives.Archive(url, hashlib.sha256(content).hexdigest())
            (tmp_path / "archive").write_bytes(content)
            return tmp_path / "archive"

        yield publish
        server.shutdown()


def run(*args):
    return CliRunner().invoke(main, ["download", *map(str, args)], catch_exceptions=False)


@pytest.mark.parametrize("pack", [tarred, zipped])
def test_a_set_is_unpacked_and_then_served_from_the_cache(publish, home, pack):
    archive = publish(pack("tasks/en/qa1.txt", "tasks/README"))
    assert run("babi").stdout == f"{home / 'data/babi'}\n"
    assert (home / "data/babi/en/qa1.txt").read_text() == "story"
    archive.unlink()
    assert run("babi").stdout == f"{home / 'data/babi'}\n"


def test_out_must_be_new_or_empty(publish, home):
    publish(tarred("qa1.txt"))
    assert run("babi", "--out", home).stdout == f"{home}\n"
    (home / "qa1.txt").write_text("mine")
    assert run("babi", "--out", home).exit_code == 2
    assert (home / "qa1.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("spoil", "message"), [(lambda path: path.write_bytes(b"other"), "checksum"), (lambda path: path.unlink(), "404")]
)
def test_a_failed_download_leaves_nothing(publish, home, spoil, message):
    spoil(publish(tarred("qa1.txt")))
    result = run("babi", "--out", home / "set")
    assert (result.exit_code, result.stdout) == (2, "") and message in result.stderr
    assert not any(home.iterdir())


@pytest.mark.parametrize("pack", [tarred, zipped])
def test_an_archive_cannot_write_outside_its_folder(publish, home, pack):
    publish(pack("qa1.txt", "../../outside.txt"))
    run("babi", "--out", home / "set")
    assert {path.name for path in home.iterdir()} <= {"set"}


def test_an_unknown_name_lists_the_choices(publish):
    publish(b"")
    result = run("baby")
    assert result.exit_code == 2 and "babi" in result.stderr


def test_a_link_cannot_lead_outside(publish, home):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        link = tarfile.TarInfo("door")
        link.type, link.linkname = tarfile.SYMTYPE, str(home)
        tar.addfile(link)
        tar.addfile(tarfile.TarInfo("door/outside.txt"))
    publish(buffer.getvalue())
    assert "safely" in run("babi", "--out", home / "set").stderr
    assert not any(home.iterdir())


@pytest.mark.parametrize("pack", [tarred, zipped])
def test_the_unpacked_size_is_limited(publish, home, monkeypatch, pack):
    monkeypatch.setattr(limits, "MAX_RATIO", 1)
    monkeypatch.setattr(limits, "FREE_BYTES", 1 << 20)
    publish(pack(*map(str, range(300))))
    assert "more than 1 MB" in run("babi", "--out", home / "set").stderr
    assert not any(home.iterdir())


def test_the_fetched_size_is_limited(publish, home, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 1 << 20)
    publish(bytes(2 << 20))
    assert "larger than 1 MB" in run("babi", "--out", home / "set").stderr
    assert not any(home.iterdir())


def forked(prepare=lambda: None, out=None):
    """Starts a download in a process of its own, which exits with 2 on an InputError."""

    def child():
        prepare()
        try:
            archives.download("babi", out)
        except InputError:
            sys.exit(2)

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    return process


def status(process):
    process.join()
    return process.exitcode


def texts(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_killed_download_is_whole_or_absent(publish, home, monkeypatch):
    monkeypatch.setattr(atomic, "GRACE", -1)
    publish(tarred(*"abcdefgh"))
    whole = texts(archives.download("babi", home / "warm"))

    def at_every_moment(act):
        """The moments are those before and after each call to the operating system."""
        sys.setprofile(lambda _, event, arg: getattr(arg, "__module__", "") in ("posix", "io") and act())

    moments = count()
    at_every_moment(partial(next, moments))
    archives.download("babi", home / "counted/set")
    sys.setprofile(None)
    total, outcomes = next(moments), set()
    generator = random.Random(0)
    for attempt in range(100):
        moment = int(total * (1 - generator.random() ** 2))  # more often late, where the files are moved
        left, out = count(moment, -1), home / str(attempt) / "set"
        kill = partial(at_every_moment, lambda left=left: next(left) or os.kill(os.getpid(), signal.SIGKILL))
        outcomes.add((status(forked(kill, out)), out.exists()))
        assert texts(out if out.exists() else archives.download("babi", out)) == whole
        assert atomic.contents(out.parent) == list(out.parent.iterdir()) == [out]
    assert {(-signal.SIGKILL, False), (-signal.SIGKILL, True)} <= outcomes


@pytest.mark.parametrize("room", [10, 1000])
def test_a_full_disk_leaves_nothing(publish, home, room):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("qa1.txt", "story" * 1000)
    publish(buffer.getvalue())
    assert status(forked(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)), home / "set")) == 2
    assert not any(home.iterdir())


def test_a_read_only_folder_is_refused(publish):
    publish(tarred("qa1.txt"))
    with tempfile.TemporaryDirectory() as folder:  # unlike tmp_path, other users can reach it
        Path(folder).chmod(0o555)
        assert status(forked(lambda: os.getuid() or os.setuid(65534), Path(folder, "set"))) == 2
        assert not any(Path(folder).iterdir())


def test_two_downloads_at_once_both_get_the_set(publish, home, monkeypatch):
    publish(tarred("qa1.txt"))
    barrier, unpack = multiprocessing.get_context("fork").Barrier(2), archives.unpack
    monkeypatch.setattr(archives, "unpack", lambda *args: (barrier.wait(60), unpack(*args))[1])
    assert [status(process) for process in [forked(), forked()]] == [0, 0]
    assert [path.name for path in (home / "data").iterdir()] == ["babi"]
    assert texts(home / "data/babi") == {"qa1.txt": "story"}
