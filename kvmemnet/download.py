"""Fetches public data sets."""

import io
import logging
import tarfile
import zipfile
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs
import pooch
from requests import RequestException

from kvmemnet.atomic import contents, replacing
from kvmemnet.errors import InputError
from kvmemnet.readers.files import MAX_BYTES, allowance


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


def download(name: str, out: Path | None = None, progress: bool = False) -> Path:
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
            fetch(ARCHIVES[name], archive, progress)
            unpack(archive, draft.with_name(f"{draft.name}.unpacked")).replace(draft)
    except (tarfile.TarError, zipfile.BadZipFile, OverflowError) as error:
        raise InputError(f"cannot be unpacked safely: {error}", ARCHIVES[name].url) from error
    except OSError as error:
        if out or not (folder.is_dir() and contents(folder)):  # else another download has just filled the cache
            raise InputError(f"cannot be written: {error.strerror}", folder) from error
    return folder


class _Capped(io.BufferedWriter):
    """Keeps a server that never stops from filling the disk."""

    def write(self, data: Any) -> int:
        if self.tell() > MAX_BYTES:
            raise OverflowError(f"it is larger than {MAX_BYTES >> 20:,} MB")
        return super().write(data)


def fetch(archive: Archive, path: Path, progress: bool) -> None:
    logging.getLogger("kvmemnet").info("Downloading %s", archive.url)
    try:
        with _Capped(io.FileIO(path, "w")) as file:
            pooch.HTTPDownloader(progressbar=progress, chunk_size=1 << 16)(archive.url, file, None)
    except RequestException as error:
        cause = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
        raise InputError(f"cannot be fetched ({cause}); check the network and try again", archive.url) from error
    if pooch.file_hash(str(path)) != archive.sha256:
        raise InputError("does not match its published checksum, so it was discarded; try again", archive.url)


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
