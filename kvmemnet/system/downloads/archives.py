"""Fetches public data sets."""

import hashlib
import logging
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from http.client import HTTPException
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.request import urlopen

import platformdirs

from kvmemnet.errors import InputError
from kvmemnet.system.atomic import contents, replacing
from kvmemnet.system.limits import MAX_BYTES, allowance

BLOCK = 1 << 16  # bytes
PATIENCE = 30  # seconds for which a server may be silent
Watcher = Callable[[int, int | None], None]  # is told the bytes so far, and their total if the server gives it


class Archive(NamedTuple):
    url: str
    sha256: str


ARCHIVES = {
    "babi": Archive(
        "https://s3.amazonaws.com/text-datasets/babi_tasks_1-20_v1-2.tar.gz",
        "84f5296ab9a1ad0dc9464e08c491d65cd08830fca3acae9ab86f75e0fb81573c",
    ),
    "wikimovies": Archive(
        "http://parl.ai/downloads/wikimovies/wikimovies.tar.gz",
        "ed062b49922b602ebee6073f58951bf38c4772a8b53d46682f3ff80ed57de948",
    ),
    "wikiqa": Archive(
        "https://download.microsoft.com/download/E/5/f/E5FCFCEE-7005-4814-853D-DAA7C66507E0/WikiQACorpus.zip",
        "467c13f9e104552c0a9c16f41836ca8d89f9c0cc4b6e4355e104d5c3109ffa45",
    ),
}


def download(name: str, out: Path | None = None, watch: Watcher = lambda *_: None) -> Path:
    """Returns the folder of a data set. It appears whole or not at all."""
    if name not in ARCHIVES:
        raise InputError(f"no data set is called {name!r}; choose from {', '.join(ARCHIVES)}")
    folder = (out or platformdirs.user_cache_path("kvmemnet") / "data" / name).resolve()
    if folder.exists() and contents(folder):
        if out is None:
            return folder
        raise InputError("already holds files; name a new or empty folder", out)
    if folder.exists() and folder.samefile("."):
        raise InputError("is the current folder, which cannot be replaced; name a new one", folder)
    try:
        with replacing(folder) as draft:
            archive = draft.with_name(f"{draft.name}.archive")
            fetch(ARCHIVES[name], archive, watch)
            unpack(archive, draft.with_name(f"{draft.name}.unpacked")).replace(draft)
    except (tarfile.TarError, zipfile.BadZipFile, OverflowError) as error:
        raise InputError(f"cannot be unpacked safely: {error}", ARCHIVES[name].url) from error
    except OSError as error:
        if out or not (folder.is_dir() and contents(folder)):  # else another download has just filled the cache
            raise InputError(f"cannot be written: {error.strerror}", folder) from error
    return folder


def fetch(archive: Archive, path: Path, watch: Watcher) -> None:
    logging.getLogger("kvmemnet").info("Downloading %s", archive.url)
    digest = hashlib.sha256()
    with path.open("wb") as file:
        for block, total in _blocks(archive.url):
            file.write(block)
            digest.update(block)
            if file.tell() > MAX_BYTES:  # a server that never stops must not fill the disk
                raise OverflowError(f"it is larger than {MAX_BYTES >> 20:,} MB")
            watch(file.tell(), total)
    if digest.hexdigest() != archive.sha256:
        raise InputError("does not match its published checksum, so it was discarded; try again", archive.url)


def _blocks(url: str) -> Iterator[tuple[bytes, int | None]]:
    """Each block with the size of the whole. Faults of the network are told apart here from those of the disk."""
    try:
        with urlopen(url, timeout=PATIENCE) as response:
            total = response.length
            while block := response.read(BLOCK):
                yield block, total
    except (OSError, HTTPException) as error:
        cause = f"HTTP {error.code}" if isinstance(error, HTTPError) else getattr(error, "reason", error)
        raise InputError(f"cannot be fetched ({cause}); check the network and try again", url) from error


def unpack(archive: Path, folder: Path) -> Path:
    """Returns the folder that holds the contents, which most archives wrap in one of their own."""
    folder.mkdir()
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            _check_sizes((member.size for member in tar), archive)
            tar.extractall(folder, filter="data")  # refuses members and links that lead outside
    else:
        with zipfile.ZipFile(archive) as zipped:
            _check_sizes((member.file_size for member in zipped.infolist()), archive)
            zipped.extractall(folder)  # drops ".." and roots from names, and makes no links
    entries = list(folder.iterdir())
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else folder


def _check_sizes(sizes: Iterable[int], archive: Path) -> None:
    limit = allowance(archive.stat().st_size)
    if any(total > limit for total in accumulate(size + 4096 for size in sizes)):  # an empty file takes room too
        raise OverflowError(f"it would take more than {limit >> 20:,} MB")
