"""Copies another store entry by entry, so that each of its files can be replaced or forgotten here too."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from kvmemnet.errors import InputError
from kvmemnet.memory.store.catalogue import Entry
from kvmemnet.memory.store.origins import is_path, lineage, masked, origin_of
from kvmemnet.memory.store.privacy import restrict
from kvmemnet.memory.store.replacing import Options, checked, drop, replace
from kvmemnet.memory.store.store import PAGE, Store
from kvmemnet.memory.store.writing import Change
from kvmemnet.readers.files import notice
from kvmemnet.records import Fact


def copy_store(change: Change, name: str, options: Options) -> None:
    root, catalogue = origin_of(name), change.catalogue
    if change.db.file == Path(root):
        raise InputError("a store cannot be added to itself", name)
    with closing(Store(name)) as store:
        restrict(change.db, [Path(root)])
        stamp, originals = store.stamp(), store.entries()
        keys = {entry.key for entry in originals}
        # Format 1 kept a whole store as one entry, with the store as its origin.
        drop(change, catalogue.within(root) + [copy for copy in catalogue.within(root, "via") if copy.key not in keys])
        excluded = {entry.origin for entry in catalogue.where("excluded AND via IS NULL")}
        for entry in originals:
            if excluded.isdisjoint(map(masked, lineage(entry.origin))):
                facts = (fact for _, fact in store.scan(entry.id, entry.id + 1, page=PAGE, as_saved=True))
                _copy_entry(change, _as_copy(entry, Path(root), change.db.file), checked(facts, options))
        for origin, identity in store.landmarks():
            change.db.run("INSERT OR IGNORE INTO landmarks VALUES (?, ?)", origin, identity)
        change.sweep_names()
        if store.stamp() != stamp:
            raise InputError("was changed while it was being read; add it again", name)


def _as_copy(entry: Entry, store: Path, target: Path | None) -> Entry:
    """A file that the other store added from where it now is needs no following from there."""
    is_at_home = entry.home == str(store.parent)
    return entry._replace(via=str(store), home=str(target.parent) if target and is_at_home else entry.home)


def _copy_entry(change: Change, entry: Entry, facts: Iterable[Fact]) -> None:
    """Unless this store forgot the entry, or has it by another way. Two unrelated versions of a file both stay."""
    old = change.catalogue.where("key = ?", entry.key)
    same_file = (
        [other for other in change.catalogue.of(entry.origin) if other not in old] if is_path(entry.origin) else []
    )
    if any(other.excluded for other in old) or any(
        entry.digest and other.digest == entry.digest for other in same_file
    ):
        return
    if own := next((other for other in old if other.via != entry.via), None):
        if own.digest != entry.digest and own.cited:
            notice(
                own.cited, "kept the version that this store has already; add the file itself to bring it up to date"
            )
    elif entry.is_empty:
        for earlier in old:
            change.erase_entry(earlier)
        change.catalogue.save(entry._replace(id=0))
    else:
        forgotten = entry.forgotten.union(*(other.forgotten for other in same_file))
        replace(change, old, entry._replace(forgotten=forgotten), facts, absent=entry.forgotten)
