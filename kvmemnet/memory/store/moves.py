"""Follows files and folders that were renamed, moved or copied since they were added.

A wrong match would erase another file's facts, so a like name is never enough. It takes one of three signs: the same
identity on disk, the same place beside a store that moved too, or the same contents as files that are gone.
"""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from kvmemnet.memory.store.catalogue import Catalogue, Entry, at_or_below, bounds
from kvmemnet.memory.store.database import Database
from kvmemnet.memory.store.origins import from_here, is_masked, is_path, lineage, masked, within
from kvmemnet.system.identity import identity

MOST_TWINS = 20  # files of one name and contents that are looked at; more are boilerplate, which shows nothing
Moves = dict[str, str]  # from the path that the store knows to today's


def mark(db: Database, origins: Iterable[str]) -> None:
    """Notes the identity of these files, and of the folders above them, as landmarks."""
    for path, number in _identities(origins).items():
        _note(db, path, number)


def mark_forgotten(db: Database, origin: str) -> None:
    """Notes the identity of a file or folder without its name, so that renaming it does not bring it back."""
    known = db.value("SELECT identity FROM landmarks WHERE origin = ?", os.fsencode(origin))
    if is_path(origin) and (number := identity(origin) or known) is not None:
        _note(db, masked(origin), number)
        mark(db, lineage(origin)[1:2])


def by_identity(db: Database, origins: Iterable[str]) -> Moves:
    """How these paths, and the folders above them, were renamed."""
    paths = {number: path for path, number in _identities(origins).items()}
    known = _landmarks(db, "identity IN (SELECT value FROM json_each(?))", json.dumps(list(paths)))
    found = ((old, number, masked(paths[number]) if is_masked(old) else paths[number]) for old, number in known)
    return {old: new for old, number, new in found if old != new and identity(old) != number}


def with_store(db: Database, roots: Sequence[str]) -> Moves:
    """Those of the roots that were moved or copied along with the store, as by a clone or a backup.

    If p/s.kvm had p/notes and is now q/s.kvm, then q/notes is p/notes, provided that it has half of its files.
    """
    moves = {}
    for home, old, root in _counterparts(db, roots):
        store_moved_alone = Path(old).exists() and not any(Path(home).glob("*.kvm"))
        entries = [entry for entry in Catalogue(db).of(old) if entry.home == home or entry.is_of_format_1]
        files = [Path(root + entry.origin.removeprefix(old)) for entry in entries if not entry.is_empty]
        if old != root and entries and not store_moved_alone and 2 * sum(map(Path.exists, files)) >= len(files):
            moves[old] = root
    return moves


def _counterparts(db: Database, roots: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Each folder that the store may have been in, with the path that stood to it as a root stands to it now."""
    if not db.file:
        return
    here = os.fsencode(db.file.parent)
    rows = db.run("SELECT DISTINCT CAST(home AS BLOB) FROM parts WHERE home < ? OR home > ?", here, here)
    homes = [os.fsdecode(home) for (home,) in rows]
    # Format 1 noted no home, so any folder above its files may have been one.
    by_name = defaultdict(set)
    for entry in Catalogue(db).where("home IS NULL AND depth IS NULL AND length(origin) > 1"):
        for path in lineage(entry.origin):
            by_name[Path(path).name].add(path)
    for root in (root for root in roots if Path(root).anchor == db.file.anchor):
        relative = os.path.relpath(root, db.file.parent)
        namesakes = (path for path in by_name[Path(root).name] if path.endswith(os.sep + relative))
        for home in [*homes, *(path.removesuffix(os.sep + relative) for path in namesakes)]:
            yield home, os.path.normpath(Path(home, relative)), root


def by_contents(db: Database, root: str, digests: Mapping[str, bytes | None]) -> Moves:
    """A file or folder that is gone, and of whose files over half are in the root unchanged."""
    catalogue, shared = Catalogue(db), Counter[str]()
    for origin, digest in digests.items():
        tail = origin.removeprefix(root)
        twins = catalogue.where("id IN (SELECT id FROM parts WHERE digest = ? LIMIT ?)", digest, MOST_TWINS)
        shared.update({twin.origin.removesuffix(tail) for twin in twins if twin.origin.endswith(tail)})
    for old, count in shared.most_common():
        if not Path(old).exists() and 2 * count > len(catalogue.within(old)):
            return {old: root}
    return {}


def former_paths(db: Database, root: str) -> list[str]:
    """The paths under which the store may know what is at this root now."""
    moves = by_identity(db, [root]) | with_store(db, [root])
    earlier = [old + root.removeprefix(new) for old, new in moves.items() if within(root, new)]
    return list(dict.fromkeys([root, *earlier]))


def follow(db: Database, moves: Moves) -> None:
    """Gives entries and landmarks their new paths, all at once, since two may have swapped names."""
    catalogue = Catalogue(db)
    marks = dict(row for old in moves for row in _landmarks(db, at_or_below("origin"), *bounds(old)))
    moving = {entry.id: entry for old in moves for entry in catalogue.of(old)}
    # A path goes the way of the nearest of these that it lies in.
    routes = _stayed(marks, moves) | moves | {masked(old): masked(new) for old, new in moves.items()}

    def moved(path: str) -> str:
        nearest = next(old for old in lineage(path) if old in routes)
        return routes[nearest] + path.removeprefix(nearest)

    for entry in moving.values():
        catalogue.save(_relocated(entry, moved(entry.origin)))
    for path in marks:
        db.run("DELETE FROM landmarks WHERE origin = ?", os.fsencode(path))
    for path, number in marks.items():
        _note(db, moved(path), number)


def _stayed(marks: Mapping[str, int], moves: Moves) -> Moves:
    """What was put back where it had been: after `mv p q; mkdir p; mv q/notes p`, that is p/notes."""
    renamed = {old for old in moves if old in marks and identity(old) != marks[old]}
    inside = (path for path in marks if not renamed.isdisjoint(lineage(path)))
    return {path: path for path in inside if identity(path) == marks[path]}


def _relocated(entry: Entry, origin: str) -> Entry:
    still_fits = not entry.cited or origin.endswith(os.sep + os.path.normpath(entry.cited))
    return entry._replace(origin=origin, cited=entry.cited if still_fits else from_here(origin))


def _identities(origins: Iterable[str]) -> dict[str, int]:
    paths = dict.fromkeys(path for origin in origins for path in lineage(origin))
    return {path: number for path in paths if (number := identity(path)) is not None}


def _note(db: Database, path: str, number: int) -> None:
    if db.value("SELECT identity FROM landmarks WHERE origin = ?", os.fsencode(path)) != number:
        db.run("REPLACE INTO landmarks VALUES (?, ?)", os.fsencode(path), number)


def _landmarks(db: Database, condition: str, *values: object) -> list[tuple[str, int]]:
    rows = db.run(f"SELECT CAST(origin AS BLOB), identity FROM landmarks WHERE {condition}", *values)
    return [(os.fsdecode(origin), number) for origin, number in rows]
