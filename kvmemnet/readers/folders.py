"""The files of a folder."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from kvmemnet.errors import InputError
from kvmemnet.readers.files import listed, notice
from kvmemnet.system.atomic import SCRATCH

_CLUTTER = {".git", ".hg", ".svn", ".DS_Store", "Thumbs.db", "desktop.ini", "__MACOSX", "__pycache__"}
Test = Callable[[Path], bool]
_SQLITE_PARTS = "wal", "shm", "journal"


def files_under(folder: Path, wanted: Test, also: Test | None = None) -> list[Path]:
    """The wanted files at any depth, in natural order. A notice lists the others, and hidden or linked folders.

    `also` takes files that are hidden or not wanted.
    """

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot be read: {error.strerror}", error.filename)

    files, skipped = [], []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        for path in [Path(parent, name) for name in folders + names if name not in _CLUTTER]:
            hidden = path.name.startswith((".", "~$"))  # Office marks an open file with the second
            if path.is_file() and (not hidden and wanted(path) or also and also(path)):
                files.append(path)
            elif (hidden or path.is_symlink() or not path.is_dir()) and not _is_working_file(path):
                skipped.append(path.relative_to(folder).as_posix())
        folders[:] = [name for name in folders if name not in _CLUTTER and not name.startswith((".", "~$"))]
    if skipped:
        notice(folder, f"skipped {listed(sorted(skipped, key=lambda name: ('/.' in f'/{name}', natural(name))), 20)}")
    return sorted(files, key=natural)


def _is_working_file(path: Path) -> bool:
    """Part of a database beside it, or a result that we are writing."""
    whole, _, part = path.name.rpartition("-")
    return path.name.startswith(SCRATCH) or part in _SQLITE_PARTS and bool(whole) and path.with_name(whole).is_file()


def natural(name: str | Path) -> str:
    """A sort key that puts qa2 before qa10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name))
