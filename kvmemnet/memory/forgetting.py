"""Erases facts, and keeps just enough to leave them out when their file is added again."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kvmemnet.memory.database import Database
from kvmemnet.memory.fingerprints import fingerprints
from kvmemnet.memory.moves import former_paths, mark_forgotten
from kvmemnet.memory.origins import (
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
from kvmemnet.memory.parts import Part, Parts
from kvmemnet.memory.store_format import ERASED
from kvmemnet.memory.writing import Change


class Holdings(NamedTuple):
    """What a store has from one source."""

    parts: list[Part]
    ids: list[int]  # of facts that are cited by the source's name, in parts that came from elsewhere
    roots: list[str]  # the paths under which the store knows the source

    def __bool__(self) -> bool:
        return bool(self.ids) or any(not part.excluded for part in self.parts)


def holdings(db: Database, source: Source | None, by_name: bool = True) -> Holdings:
    """By the source's path, now or before it moved. Failing that, `by_name` takes what is cited by its name."""
    parts, root = Parts(db), origin_of(source)
    if not is_path(root):
        return Holdings(parts.where("origin = ?", root) if root else [], [], [])
    roots = [path for now in {root, link_origin(source or "")} for path in former_paths(db, now)]
    found = {part.id: part for path in roots for part in parts.of(path) + parts.within(path, "via")}
    held = Holdings(list(found.values()), [], roots)
    return held if held or not by_name else _cited_as(db, os.path.normpath(source or ""))


def _cited_as(db: Database, name: str) -> Holdings:
    """A namesake that is still where it was added from must be given by that path, and is not found here."""

    def findable(part: Part) -> bool:
        return is_path(part.origin) and not is_store(part.origin) and Path(part.origin).exists()

    parts = [part for part in Parts(db).within(name, "cited") if not findable(part)]
    own_sources = db.run("SELECT id, CAST(source AS BLOB) FROM facts WHERE source IS NOT NULL")
    ids = [id for id, source in own_sources if within(os.fsdecode(source), name)]
    mixed = [part for part in parts if _own_source_count(db, part)]
    for part in mixed:  # as a store of format 1 keeps all that it copied from another
        rest = "SELECT id FROM facts WHERE id BETWEEN ? AND ? AND source IS NULL AND relation != ?"
        ids += [id for (id,) in db.run(rest, part.first, part.last, ERASED)]
    whole = [part for part in parts if part not in mixed]
    roots = {part.path_of(name) for part in whole if is_path(part.origin)}
    return Holdings(whole, ids, sorted(roots))


def _own_source_count(db: Database, part: Part) -> int:
    return db.value("SELECT count(source) FROM facts WHERE id BETWEEN ? AND ?", part.first, part.last)


def forget_source(change: Change, held: Holdings) -> None:
    """What came with a folder, or with another store, stays out when that is added again."""
    for part in held.parts:
        change.erase_part(part)
        if part.via and part.via not in held.roots:
            change.parts.save(Part("", key=part.key, via=part.via, excluded=True))
    forget_facts(change, held.ids)
    for root in held.roots:
        inside = [part for part in held.parts if within(part.origin, root) or part.origin == masked(root)]
        if any(_may_have_come_with_a_folder_above(part, root) for part in inside):
            change.parts.save(Part(masked(root), home=inside[0].home, excluded=True))
            mark_forgotten(change.db, root)


def _may_have_come_with_a_folder_above(part: Part, root: str) -> bool:
    return part.is_of_format_1 or (part.depth or 0) > depth_below(part.origin, root)


def forget_facts(change: Change, ids: Iterable[int]) -> None:
    db, by_part = change.db, defaultdict(list)
    held = f"SELECT part, id FROM facts WHERE id IN (SELECT value FROM json_each(?)) AND +relation != {ERASED}"
    for number, id in db.run(held, json.dumps(list(ids))).fetchall():
        by_part[number].append(id)
    for number, own_ids in by_part.items():
        part = change.parts.numbered(number)
        if is_path(part.origin) or part.via:  # what was typed here cannot come again
            part = part._replace(forgotten=part.forgotten | fingerprints(db, part, own_ids))
            change.parts.save(part)
        for id in own_ids:
            change.erase_fact(id)
        left = f"SELECT 1 FROM facts WHERE id BETWEEN ? AND ? AND +relation != {ERASED}"
        if not db.value(left, part.first, part.last):
            change.erase_part(part)
            keep_record(change, part)


def keep_record(change: Change, part: Part) -> None:
    """Of a part that has no facts left, saves what its file would need if it had some again, and not its name."""
    is_watched = part.named and part.edition and Path(part.origin).is_file()  # as a log is, between rotations
    if part.forgotten or is_watched:
        change.parts.save(as_record(part))
        mark_forgotten(change.db, part.origin)


def as_record(part: Part) -> Part:
    origin = masked(part.origin) if is_path(part.origin) and not is_masked(part.origin) else part.origin
    return part._replace(origin=origin, first=0, last=-1, source="", cited="", digest=None)


def records(db: Database, root: str) -> list[Part]:
    """What was forgotten at or below a path, for another store that reads the same files."""
    parts = [(old, part) for old in former_paths(db, root) for part in Parts(db).of(old)]
    today = [part._replace(origin=_moved(part.origin, old, root)) for old, part in parts]
    return [
        Part(as_record(part).origin, forgotten=part.forgotten, excluded=part.excluded)
        for part in today
        if part.forgotten or part.excluded
    ]


def _moved(origin: str, old: str, new: str) -> str:
    return masked(new) if origin == masked(old) else new + origin.removeprefix(old)
