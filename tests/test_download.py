import hashlib
import io
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from click.testing import CliRunner

from kvmemnet import download
from kvmemnet.commands import main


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
    monkeypatch.setattr(download.platformdirs, "user_cache_path", lambda name: tmp_path / "home")
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def publish(tmp_path, home, monkeypatch):
    """Makes a loopback server the only address that the downloader knows."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "ARCHIVES", {})
    with HTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()

        def publish(content):
            url = f"http://127.0.0.1:{server.server_port}/archive"
            download.ARCHIVES["babi"] = download.Archive(url, hashlib.sha256(content).hexdigest())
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
