"""A store is no more readable than the files whose text it holds."""

import logging
import stat
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from kvmemnet.errors import InputError
from kvmemnet.memory.store.database import Database

GROUP, OTHERS = stat.S_IRWXG, stat.S_IRWXO
READ, ENTER = 0o044, 0o011  # for the group and for others


def restrict(db: Database, sources: Iterable[Path]) -> None:
    """Takes the store from its group, and from other users, if they cannot read a file at these absolute paths."""
    if not db.file:
        return
    status, shared_folders = db.file.stat(), set(db.file.parents)  # those guard the store as they do the file

    def shut_out(path: Path, needed: int) -> int:
        held = path.stat()
        others = held.st_mode & needed & OTHERS
        group = held.st_mode & needed & GROUP if held.st_gid == status.st_gid else others
        return (0 if group else GROUP) | (0 if others else OTHERS)

    @cache
    def shut_out_of(folder: Path) -> int:
        if folder in shared_folders:
            return 0
        return shut_out(folder, ENTER) | (0 if folder == folder.parent else shut_out_of(folder.parent))

    mode = stat.S_IMODE(status.st_mode)
    for source in filter(Path.is_file, (path.resolve() if path.is_symlink() else path for path in sources)):
        barred = shut_out(source, READ) | shut_out_of(source.parent)
        if mode & barred:
            mode &= ~barred
            _set_mode(db, db.file, mode, source)


def _set_mode(db: Database, file: Path, mode: int, source: Path) -> None:
    try:
        file.chmod(mode)
    except OSError as error:
        problem = f"more users can read it than {source}, and that cannot be changed ({error.strerror})"
        raise InputError(f"{problem}; use a store of your own", db.path or "") from error
    if not db.created:
        logging.getLogger("kvmemnet").warning("%s: now has mode %o, as %s is private", db.path, mode, source)
