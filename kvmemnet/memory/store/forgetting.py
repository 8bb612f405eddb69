"""Erases facts, and keeps just enough to leave them out when their file is added again."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kvmemnet.memory.store.catalogue import Catalogue, Entry
from kvmemnet.memory.store.database import Database
from kvmemnet.memory.store.fingerprints import fingerprints
from kvmemnet.memory.store.formats import ERASED
from kvmemnet.memory.store.moves import former_paths, mark_forgotten
from kvmemnet.memory.store.origins import (
    Source,
    depth_below,
    is_masked,
    is_path,
    is_store,
    link_origin,
    masked,
    origin_of,
    within,
)
from kvmemnet.memory.store.writing import Change


class Holdings(NamedTuple):
    """What a store has from one source."""

    entries: list[Entry]
    ids: list[int]  # of facts that are cited by the source's name, in entries that came from elsewhere
    roots: list[str]  # the paths under which the store knows the source

    def __bool__(self) -> bool:
        return bool(self.ids) or any(not entry.excluded for entry in self.entries)


def holdings(db: Database, source: Source | None, by_name: bool = True) -> Holdings:
    """By the source's path, now or before it moved. Failing that, `by_name` takes what is cited by its name."""
    catalogue, root = Catalogue(db), origin_of(source)
    if not is_path(root):
        return Holdings(catalogue.where("origin = ?", root) if root else [], [], [])
    roots = [path for now in {root, link_origin(source or "")} for path in former_paths(db, now)]
    found = {entry.id: entry for path in roots for entry in catalogue.of(path) + catalogue.within(path, "via")}
    held = Holdings(list(found.values()), [], roots)
    return held if held or not by_name else _cited_as(db, os.path.normpath(source or ""))


def _cited_as(db: Database, name: str) -> Holdings:
    """A namesake that is still where it was added from must be given by that path, and is not found here."""

    def findable(entry: Entry) -> bool:
        return is_path(entry.origin) and not is_store(entry.origin) and Path(entry.origin).exists()

    entries = [entry for entry in Catalogue(db).within(name, "cited") if not findable(entry)]
    own_sources = db.run("SELECT id, CAST(source AS BLOB) FROM facts WHERE source IS NOT NULL")
    ids = [id for id, source in own_sources if within(os.fsdecode(source), name)]
    mixed = [entry for entry in entries if _own_source_count(db, entry)]
    for entry in mixed:  # as a store of format 1 keeps all that it copied from another
        rest = "SELECT id FROM facts WHERE id BETWEEN ? AND ? AND source IS NULL AND relation != ?"
        ids += [id for (id,) in db.run(rest, entry.first, entry.last, ERASED)]
    whole = [entry for entry in entries if entry not in mixed]
    roots = {entry.path_of(name) for entry in whole if is_path(entry.origin)}
    return Holdings(whole, ids, sorted(roots))


def _own_source_count(db: Database, entry: Entry) -> int:
    return db.value("SELECT count(source) FROM facts WHERE id BETWEEN ? AND ?", entry.first, entry.last)


def forget_source(change: Change, held: Holdings) -> None:
    """What came with a folder, or with another store, stays out when that is added again."""
    for entry in held.entries:
        change.erase_entry(entry)
        if entry.via and entry.via not in held.roots:
            change.catalogue.save(Entry("", key=entry.key, via=entry.via, excluded=True))
    forget_facts(change, held.ids)
    for root in held.roots:
        inside = [entry for entry in held.entries if within(entry.origin, root) or entry.origin == masked(root)]
        if any(_may_have_come_with_a_folder_above(entry, root) for entry in inside):
            change.catalogue.save(Entry(masked(root), home=inside[0].home, excluded=True))
            mark_forgotten(change.db, root)


def _may_have_come_with_a_folder_above(entry: Entry, root: str) -> bool:
    return entry.is_of_format_1 or (entry.depth or 0) > depth_below(entry.origin, root)


def forget_facts(change: Change, ids: Iterable[int]) -> None:
    db, by_entry = change.db, defaultdict(list)
    held = f"SELECT part, id FROM facts WHERE id IN (SELECT value FROM json_each(?)) AND +relation != {ERASED}"
    for number, id in db.run(held, json.dumps(list(ids))).fetchall():
        by_entry[number].append(id)
    for number, own_ids in by_entry.items():
        entry = change.catalogue.numbered(number)
        if is_path(entry.origin) or entry.via:  # what was typed here cannot come again
            entry = entry._replace(forgotten=entry.forgotten | fingerprints(db, entry, own_ids))
            change.catalogue.save(entry)
        for id in own_ids:
            change.erase_fact(id)
        left = f"SELECT 1 FROM facts WHERE id BETWEEN ? AND ? AND +relation != {ERASED}"
        if not db.value(left, entry.first, entry.last):
            change.erase_entry(entry)
            keep_record(change, entry)


def keep_record(change: Change, entry: Entry) -> None:
    """Of an entry that has no facts left, saves what its file would need if it had some again, and not its name."""
    is_watched = entry.named and entry.edition and Path(entry.origin).is_file()  # as a log is, between rotations
    if entry.forgotten or is_watched:
        change.catalogue.save(as_record(entry))
        mark_forgotten(change.db, entry.origin)


def as_record(entry: Entry) -> Entry:
    origin = masked(entry.origin) if is_path(entry.origin) and not is_masked(entry.origin) else entry.origin
    return entry._replace(origin=origin, first=0, last=-1, source="", cited="", digest=None)


def records(db: Database, root: str) -> list[Entry]:
    """What was forgotten at or below a path, for another store that reads the same files."""
    entries = [(old, entry) for old in former_paths(db, root) for entry in Catalogue(db).of(old)]
    today = [entry._replace(origin=_moved(entry.origin, old, root)) for old, entry in entries]
    return [
        Entry(as_record(entry).origin, forgotten=entry.forgotten, excluded=entry.excluded)
        for entry in today
        if entry.forgotten or entry.excluded
    ]


def _moved(origin: str, old: str, new: str) -> str:
    return masked(new) if origin == masked(old) else new + origin.removeprefix(old)
