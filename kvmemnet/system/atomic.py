"""Writes that happen wholly or not at all."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

SCRATCH = ".kvmemnet-draft-"
GRACE = 60  # seconds that a writer has between making its scratch folder and locking it


@contextmanager
def replacing(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """Yields where to write a file or folder, which takes the place of `path` if the block ends well.

    Only an empty folder is replaced. Without `overwrite`, a file that got there first stays.
    """
    from filelock import FileLock  # slow to import

    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    contents(path.parent)
    with TemporaryDirectory(dir=path.parent, prefix=SCRATCH) as scratch, FileLock(Path(scratch, "lock")):
        draft = Path(scratch, "draft", path.name)
        draft.parent.mkdir()
        yield draft
        for written in [*draft.rglob("*"), draft]:
            _sync(written)
        if overwrite and path.exists():
            shutil.copymode(path, draft)
        if draft.is_dir() and path.is_dir():
            contents(path)
        if overwrite or not _linked(draft, path):
            _rename(draft, path)
        _sync(path.parent)


def contents(folder: Path) -> list[Path]:
    """What a folder holds, drafts aside. Those of writers that were killed are deleted."""
    from filelock import FileLock

    entries = list(folder.iterdir())
    drafts = {entry for entry in entries if entry.name.startswith(SCRATCH)}
    for scratch in drafts:
        with suppress(OSError):  # it is in use, another user's, or gone already
            if (scratch / "draft").exists() or time.time() - scratch.stat().st_mtime > GRACE:
                with FileLock(scratch / "lock", timeout=0):
                    pass  # its writer is dead. Windows would not delete the lock while it is held
                shutil.rmtree(scratch)
    return [entry for entry in entries if entry not in drafts]


def _rename(draft: Path, path: Path) -> None:
    try:
        draft.replace(path)
    except (PermissionError, FileExistsError):
        if not (draft.is_dir() and path.is_dir()):
            raise
        path.rmdir()  # Windows replaces no folder, not even an empty one
        draft.replace(path)


def _linked(draft: Path, path: Path) -> bool:
    """A link never replaces a file, but some file systems have none."""
    with suppress(OSError):
        os.link(draft, path)
    return path.exists()


def _sync(path: Path) -> None:
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
