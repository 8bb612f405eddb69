"""Erases facts, and keeps just enough to leave them out when their file is added again."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from kvmemnet.memory.database import Database
from kvmemnet.memory.moves import former_paths, mark_forgotten
from kvmemnet.memory.origins import Source, depth_below, is_path, is_store, masked, origin_of, within
from kvmemnet.memory.parts import Fingerprint, Part, Parts
from kvmemnet.memory.store_format import ERASED, SENTENCE
from kvmemnet.memory.writing import Change
from kvmemnet.records import Fact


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
    roots = former_paths(db, root)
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
    roots = {part.origin.removesuffix(part.cited.removeprefix(name)) for part in whole if is_path(part.origin)}
    return Holdings(whole, ids, sorted(roots))


def _own_source_count(db: Database, part: Part) -> int:
    return db.value("SELECT count(source) FROM facts WHERE id BETWEEN ? AND ?", part.first, part.last)


def forget_source(change: Change, held: Holdings) -> None:
    """What came with a folder, or with another store, stays out when that is added again."""
    for part in held.parts:
        change.erase_part(part)
    for id in held.ids:
        forget_fact(change, id)
    for root in held.roots:
        inside = [part for part in held.parts if within(part.origin, root) or part.origin == masked(root)]
        if any(part.via or part.depth is None or part.depth > depth_below(part.origin, root) for part in inside):
            change.parts.save(Part(masked(root), home=inside[0].home, excluded=True))
            mark_forgotten(change.db, root)


def forget_fact(change: Change, id: int) -> None:
    db = change.db
    if (number := db.value(f"SELECT part FROM facts WHERE id = ? AND relation != {ERASED}", id)) is None:
        return
    part = change.parts.numbered(number)
    if is_path(part.origin) or part.via:
        part = part._replace(forgotten=part.forgotten | {_fingerprint(db, part, id)})
        change.parts.save(part)
    change.erase_fact(id)
    if not db.value(f"SELECT 1 FROM facts WHERE id BETWEEN ? AND ? AND +relation != {ERASED}", part.first, part.last):
        change.erase_part(part)
        keep_record(change, part)


def keep_record(change: Change, part: Part) -> None:
    """Of a part that has no facts left, saves which were forgotten, and not its name."""
    if part.forgotten:
        origin = masked(part.origin) if is_path(part.origin) else part.origin
        change.parts.save(part._replace(origin=origin, first=0, last=-1, source="", cited="", digest=None))
        mark_forgotten(change.db, part.origin)


def unforgotten(
    facts: Iterable[Fact], forgotten: Collection[Fingerprint], absent: Collection[Fingerprint] = ()
) -> Iterator[Fact]:
    """Leaves out the forgotten facts of a file. `absent` are those that have been left out already."""
    texts, seen = {text for text, _ in forgotten}, Counter[int]()
    for fact in facts:
        if (text := _hashed(fact.text)) in texts:
            seen[text] += 1
            if (text, _occurrence(text, seen[text], absent)) in forgotten:
                continue
        yield fact


def gaps_of(db: Database, part: Part, facts: Sequence[Fact]) -> frozenset[Fingerprint] | None:
    """Format 1 kept only a gap in the ids for a forgotten fact. These are the file's facts that fall in the gaps.

    None if the file has changed so that they cannot be told.
    """
    text = "coalesce(text, subject || ' | ' || name || ' | ' || object)"
    rows = f"facts JOIN relations ON relations.id = relation WHERE facts.id BETWEEN ? AND ? AND relation != {ERASED}"
    held = dict(db.run(f"SELECT facts.id, {text} FROM {rows}", part.first, part.last))
    parsed = dict(zip(range(part.first, part.last + 1), (fact.text for fact in facts)))
    if any(parsed.get(id) != text for id, text in held.items()):
        return None
    gaps, seen = set(), Counter[str]()
    for id, text in parsed.items():
        seen[text] += 1
        if id not in held:
            gaps.add((_hashed(text), seen[text]))
    return frozenset(gaps)


def _fingerprint(db: Database, part: Part, id: int) -> Fingerprint:
    fact = "SELECT text, subject, name, object, subject_key FROM facts JOIN relations ON relations.id = relation"
    text, subject, name, value, key = db.run(f"{fact} WHERE facts.id = ?", id).fetchone()
    if subject is None:
        alike, values = f"facts.id BETWEEN ? AND ? AND relation = {SENTENCE} AND text = ?", [text]
    else:  # the plus sign has SQLite seek the subject, and not scan the part
        alike = "+facts.id BETWEEN ? AND ? AND subject_key = ? AND subject = ? AND name = ? AND object = ?"
        values = [key, subject, name, value]
    place = db.value(f"SELECT count(*) FROM ({fact} WHERE {alike})", part.first, id, *values)
    hashed = _hashed(f"{subject} | {name} | {value}" if text is None else text)
    return hashed, _occurrence(hashed, place, part.forgotten)


def _occurrence(text: int, place: int, absent: Collection[Fingerprint]) -> int:
    """Which occurrence of a text in its file stands at this place, from 1, among those that are not absent."""
    present = (occurrence for occurrence in count(1) if (text, occurrence) not in absent)
    return next(islice(present, place - 1, None)) if absent else place


def _hashed(text: str) -> int:
    return xxh3_64_intdigest(text.encode("utf-8", "surrogatepass"))
