"""Copies another store part by part, so that each of its files can be replaced or forgotten here too."""

import os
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
from kvmemnet.records import Fact


def copy_store(change: Change, name: str, options: Options) -> None:
    root, parts = origin_of(name), change.parts
    if change.db.file == Path(root):
        raise InputError("a store cannot be added to itself", name)
    with closing(Store(name)) as store:
        restrict(change.db, [Path(root)])
        stamp, copies = store.stamp(), {part.via: part for part in parts.within(root, "via")}
        drop(change, parts.within(root))  # format 1 kept a whole store as one part
        excluded = {part.origin for part in parts.where("excluded AND via IS NULL")}
        for part in store.parts():
            if excluded.isdisjoint(map(masked, lineage(part.origin))):
                via = f"{root}{os.sep}{part.id}"
                old = [copies.pop(via)] if via in copies else []
                facts = (fact for _, fact in store.scan(part.id, part.id + 1, page=PAGE, as_saved=True))
                _copy_part(change, old, part._replace(via=via), checked(facts, options))
        drop(change, copies.values())
        for origin, identity in store.landmarks():
            change.db.run("INSERT OR IGNORE INTO landmarks VALUES (?, ?)", origin, identity)
        change.sweep_names()
        if store.stamp() != stamp:
            raise InputError("was changed while it was being read; add it again", name)


def _copy_part(change: Change, old: list[Part], part: Part, facts: Iterable[Fact]) -> None:
    """Where this store has the same file by another way, both versions stay, since either may be the later."""
    same_file = change.parts.of(part.origin) if is_path(part.origin) else []
    others = [other for other in same_file if other not in old]
    if part.digest and any(other.digest == part.digest for other in others):
        drop(change, old)
    elif part.is_empty:
        for earlier in old:
            change.erase_part(earlier)
        change.parts.save(part._replace(id=0))
    else:
        forgotten = part.forgotten.union(*(other.forgotten for other in others))
        replace(change, old, part._replace(forgotten=forgotten), facts, absent=part.forgotten)
