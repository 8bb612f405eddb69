"""Pretrained models from a stand-in for the Hub. Each use is a new process, as the hub reads its settings on import."""

import hashlib
import os
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from kvmemnet import InputError
from kvmemnet.system.downloads import models
from kvmemnet.system.downloads.models import EMBEDDER, FILES, JUDGE, REVISIONS
from tests.paths import ROOT

PROGRAM = f"""
import kvmemnet.system.downloads.models
try:
    print((kvmemnet.system.downloads.models.folder_of({EMBEDDER!r}) / "config.json").read_text())
except kvmemnet.InputError as error:
    print(error)
"""
PINNED = f"/{EMBEDDER}/resolve/{REVISIONS[EMBEDDER]}/config.json"


class Hub(BaseHTTPRequestHandler):
    """Each file holds its own address."""

    def do_HEAD(self):
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", REVISIONS[EMBEDDER])
        self.send_header("ETag", hashlib.sha1(self.path.encode()).hexdigest())
        self.send_header("Content-Length", str(len(self.path)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.path.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.status = 200
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(hub, tmp_path):
    def fetch(**settings):
        env = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "XDG_", "KVMEMNET_"))}
        env |= {"HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "no_proxy": "127.0.0.1"}
        root = ROOT
        return subprocess.check_output([sys.executable, "-c", PROGRAM], env=env | settings, cwd=root, text=True).strip()

    return fetch


def test_the_pinned_revision_is_fetched_once_and_outlives_every_cache(fetch, hub, tmp_path):
    assert fetch() == PINNED
    shutil.rmtree(tmp_path / ".cache", ignore_errors=True)
    hub.status = 403
    assert fetch() == fetch(HF_HUB_OFFLINE="1") == PINNED


def test_a_model_in_the_shared_cache_is_adopted_offline_whichever_revision_is_main(fetch, tmp_path):
    repository = tmp_path / "hf/hub" / f"models--{EMBEDDER.replace('/', '--')}"
    for revision in REVISIONS[EMBEDDER], "f" * 40:
        (snapshot := repository / "snapshots" / revision).mkdir(parents=True)
        for file in FILES:
            (snapshot / file).write_text(revision)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("f" * 40)
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hf")}
    assert fetch(**offline) == REVISIONS[EMBEDDER]
    shutil.rmtree(repository)
    assert fetch(**offline) == REVISIONS[EMBEDDER]


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refusal_is_named(fetch, hub, status):
    hub.status = status
    assert f"refused it (HTTP {status}" in fetch()


def test_offline_mode_and_an_unwritable_folder_are_named(fetch, tmp_path):
    assert "HF_HUB_OFFLINE forbids it" in fetch(HF_HUB_OFFLINE="1")
    (tmp_path / "file").touch()
    assert "cannot be written (Not a directory)" in fetch(HF_HOME=str(tmp_path / "file"))


@pytest.mark.parametrize(
    ("reason", "named"),
    [("[Errno 111] Connection refused", "Check the network"), ("[SSL: CERTIFICATE_VERIFY_FAILED]", "is not trusted")],
)
def test_a_failed_connection_is_named(monkeypatch, tmp_path, reason, named):
    from huggingface_hub.errors import LocalEntryNotFoundError

    def fail(*arguments, **options):
        raise LocalEntryNotFoundError("not in the cache") from Exception(reason)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    with pytest.raises(InputError, match=named):
        models._download(JUDGE, tmp_path)


def test_a_tokenizers_without_offsets_is_named(monkeypatch):
    from kvmemnet.networks.pretrained import pretrained

    monkeypatch.setattr("tokenizers.__version__", "1.0.1")
    with pytest.raises(InputError, match='pip install "tokenizers<1"'):
        pretrained("someone/else")
