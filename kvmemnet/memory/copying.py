"""Copies another store part by part, so that each of its files can be replaced or forgotten here too."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from kvmemnet.errors import InputError
from kvmemnet.memory.origins import is_path, lineage, masked, origin_of
from kvmemnet.memory.parts import Part
from kvmemnet.memory.privacy import restrict
from kvmemnet.memory.replacing import Options, checked, drop, replace
from kvmemnet.memory.store import PAGE, Store
from kvmemnet.memory.writing import Change
from kvmemnet.readers.files import notice
from kvmemnet.records import Fact


def copy_store(change: Change, name: str, options: Options) -> None:
    root, parts = origin_of(name), change.parts
    if change.db.file == Path(root):
        raise InputError("a store cannot be added to itself", name)
    with closing(Store(name)) as store:
        restrict(change.db, [Path(root)])
        stamp, originals = store.stamp(), store.parts()
        keys = {part.key for part in originals}
        # Format 1 kept a whole store as one part, with the store as its origin.
        drop(change, parts.within(root) + [copy for copy in parts.within(root, "via") if copy.key not in keys])
        excluded = {part.origin for part in parts.where("excluded AND via IS NULL")}
        for part in originals:
            if excluded.isdisjoint(map(masked, lineage(part.origin))):
                facts = (fact for _, fact in store.scan(part.id, part.id + 1, page=PAGE, as_saved=True))
                _copy_part(change, _as_copy(part, Path(root), change.db.file), checked(facts, options))
        for origin, identity in store.landmarks():
            change.db.run("INSERT OR IGNORE INTO landmarks VALUES (?, ?)", origin, identity)
        change.sweep_names()
        if store.stamp() != stamp:
            raise InputError("was changed while it was being read; add it again", name)


def _as_copy(part: Part, store: Path, target: Path | None) -> Part:
    """A file that the other store added from where it now is needs no following from there."""
    is_at_home = part.home == str(store.parent)
    return part._replace(via=str(store), home=str(target.parent) if target and is_at_home else part.home)


def _copy_part(change: Change, part: Part, facts: Iterable[Fact]) -> None:
    """Unless this store forgot the part, or has it by another way. Two unrelated versions of a file both stay."""
    old = change.parts.where("key = ?", part.key)
    same_file = [other for other in change.parts.of(part.origin) if other not in old] if is_path(part.origin) else []
    if any(other.excluded for other in old) or any(part.digest and other.digest == part.digest for other in same_file):
        return
    if own := next((other for other in old if other.via != part.via), None):
        if own.digest != part.digest and own.cited:
            notice(
                own.cited, "kept the version that this store has already; add the file itself to bring it up to date"
            )
    elif part.is_empty:
        for earlier in old:
            change.erase_part(earlier)
        change.parts.save(part._replace(id=0))
    else:
        forgotten = part.forgotten.union(*(other.forgotten for other in same_file))
        replace(change, old, part._replace(forgotten=forgotten), facts, absent=part.forgotten)
