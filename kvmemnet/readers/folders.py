"""The files of a folder."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from kvmemnet.errors import InputError
from kvmemnet.readers.files import listed, notice

_CLUTTER = {".git", ".hg", ".svn", ".DS_Store", "Thumbs.db", "desktop.ini", "__MACOSX", "__pycache__"}
_SQLITE_PARTS = "-wal", "-shm", "-journal"  # read with their database


def files_under(folder: Path, wanted: Callable[[Path], bool]) -> list[Path]:
    """The wanted files at any depth, in natural order. A notice lists the others, and hidden or linked folders."""

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot be read: {error.strerror}", error.filename)

    files, skipped = [], []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        for path in [Path(parent, name) for name in folders + names if name not in _CLUTTER]:
            hidden = path.name.startswith((".", "~$"))  # Office marks an open file with the second
            if path.is_file() and not hidden and wanted(path):
                files.append(path)
            elif (
                path.name.endswith(_SQLITE_PARTS)
                and path.with_name(path.name.rpartition("-")[0] or path.name).is_file()
            ):
                continue
            elif hidden or path.is_symlink() or not path.is_dir():
                skipped.append(path.relative_to(folder).as_posix())
        folders[:] = [name for name in folders if name not in _CLUTTER and not name.startswith((".", "~$"))]
    if skipped:
        notice(folder, f"skipped {listed(sorted(skipped, key=lambda name: ('/.' in f'/{name}', natural(name))), 20)}")
    return sorted(files, key=natural)


def natural(name: str | Path) -> str:
    """A sort key that puts qa2 before qa10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name))
