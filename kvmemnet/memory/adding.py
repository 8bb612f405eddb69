"""Reads files, folders and other stores into a store, each in place of what came from it before."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128

from kvmemnet import readers
from kvmemnet.errors import InputError
from kvmemnet.memory import moves
from kvmemnet.memory.forgetting import gaps_of, keep_record, unforgotten
from kvmemnet.memory.origins import Source, depth_below, is_path, is_store, lineage, masked, origin_of
from kvmemnet.memory.parts import Fingerprint, Part
from kvmemnet.memory.privacy import restrict
from kvmemnet.memory.store import PAGE, Store
from kvmemnet.memory.writing import BATCH, Change
from kvmemnet.readers.files import NoFacts, listed, notice
from kvmemnet.records import Fact

EDITION = 1  # raise it when the readers give other facts for the same file, and stores will parse their files again


class Options(NamedTuple):
    """How to read files. Where one is None, a file keeps what it was added with."""

    format: str | None = None
    encoding: str | None = None
    check: Callable[[list[Fact]], None] | None = None  # may raise on a batch of facts, to refuse them all


class Listing(NamedTuple):
    name: str  # as it was typed
    root: str  # its origin
    files: dict[str, str]  # from each one's origin to its name
    is_folder: bool


def add_sources(change: Change, sources: Sequence[Source], options: Options) -> None:
    listings = [_listing(os.fspath(source)) for source in sources]
    roots = [listing.root for listing in listings if is_path(listing.root)]
    files = [origin for listing in listings for origin in listing.files if is_path(origin)]
    moves.follow(change.db, moves.by_identity(change.db, [*roots, *files]))
    moves.follow(change.db, moves.with_store(change.db, roots))
    for listing in listings:
        if listing.name == "-":
            restrict(change.db, [Path("/dev/stdin")])
            add_facts(
                change, _checked(_dated(readers.stream_facts("-", options.format, options.encoding)), options), "-"
            )
        elif is_store(listing.name):
            _add_store(change, listing, options)
        else:
            _add_files(change, listing, options)


def add_facts(change: Change, facts: Iterable[Fact], origin: str) -> None:
    """Facts that the caller read. Those of standard input, or of no source, are appended."""
    held = change.parts.of(origin) if is_path(origin) else []
    own = [part for part in held if part.origin in (origin, masked(origin))]
    _drop(change, [part for part in held if part not in own])
    _replace(change, own, Part(origin, depth=0, named=True), facts)


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def _listing(name: str) -> Listing:
    root = origin_of(name)
    if name == "-" or is_store(name) or not Path(name).is_dir():
        return Listing(name, root, {root: name}, False)
    files = {str(root / file.relative_to(name)): str(file) for file in readers.folder_files(name)}
    return Listing(name, root, files, True)


def _add_files(change: Change, listing: Listing, options: Options) -> None:
    db, root, before = change.db, listing.root, len(change.added)
    digests = {origin: _digest(name) for origin, name in listing.files.items()}
    if not change.parts.of(root):
        moves.follow(db, moves.by_contents(db, root, digests))
    held: dict[str, list[Part]] = defaultdict(list)
    for part in change.parts.of(root):
        held[part.origin].append(part)
    if not (known := bool(held)):
        _mention_namesakes(change, listing)
    for part in held.get(masked(root), []):  # naming it undoes the forgetting of it as a whole
        if part.excluded:
            held[part.origin].remove(part)
            change.erase_part(part)

    files = _without_excluded(change, listing, held) | _unlisted(listing, held)
    usual = _usual_options(root, held)
    departed = [part for origin, parts in held.items() if origin not in files for part in parts if not part.is_empty]
    orphaned = frozenset(mark for part in departed for mark in part.forgotten)  # a new file may be one of those, edited
    restrict(db, map(Path, files))
    for origin, name in files.items():
        old = held.pop(origin, []) + held.pop(masked(origin), [])
        part = _described(origin, listing, old, options, usual)
        part = part._replace(home=str(db.file) if db.file else None, digest=digests.get(origin) or _digest(name))
        part = part if old else part._replace(forgotten=orphaned)
        if len(old) == 1 and _is_unchanged(old[0], part):
            _keep(change, old[0], part)
        else:
            facts: Iterable[Fact] = _parsed(name, part, may_be_empty=listing.is_folder or known)
            if old and _may_have_gaps(old[0]):
                facts = list(facts)
                if (gaps := gaps_of(db, old[0], facts)) is None:
                    notice(name, "has changed since an earlier release forgot some of its facts; forget them again")
                part = part._replace(forgotten=gaps or frozenset())
            _replace(change, old, part, _checked(facts, options))
    _drop(change, [part for parts in held.values() for part in parts if not _is_from_elsewhere(part)])
    moves.mark(db, [part.origin for part in change.parts.within(root) if not part.is_empty])
    if not known and len(change.added) == before:
        raise NoFacts("holds no facts", listing.name)


def _parsed(name: str, part: Part, may_be_empty: bool) -> Iterator[Fact]:
    if may_be_empty:
        return readers.member_facts(Path(name), part.format, part.encoding)
    return readers.stream_facts(name, part.format, part.encoding)


def _without_excluded(change: Change, listing: Listing, held: dict[str, list[Part]]) -> dict[str, str]:
    excluded = {origin for origin, parts in held.items() if any(part.excluded for part in parts)}
    left_out: dict[str, None] = {}
    files = {}
    for origin, name in listing.files.items():
        forgotten = [path for path in lineage(origin) if masked(path) in excluded] if excluded else []
        if forgotten and origin not in held:
            left_out[forgotten[0]] = None
        else:
            files[origin] = name
    for origin in left_out:
        moves.mark_forgotten(change.db, origin)
    if names := listed(os.path.relpath(origin, listing.root) for origin in left_out):
        notice(listing.name, f"left out what was forgotten: {names}; to have it back, add it by its name")
    return files


def _unlisted(listing: Listing, held: dict[str, list[Part]]) -> dict[str, str]:
    """Files that were added by name, and that a folder's listing passes over for their suffix or as hidden."""
    parsed = (origin for origin, parts in held.items() if any(part.digest for part in parts))
    there = (origin for origin in parsed if origin not in listing.files and Path(origin).is_file())
    return {origin: str(Path(listing.name, os.path.relpath(origin, listing.root))) for origin in there}


def _is_from_elsewhere(part: Part) -> bool:
    """Of a file that is still there, but that our readers never parsed."""
    return not part.digest and Path(part.origin).is_file()


def _usual_options(root: str, held: dict[str, list[Part]]) -> Options:
    """What a folder was last added with."""
    for parts in held.values():
        for part in parts:
            if part.edition and not part.named and (part.depth or 0) >= depth_below(part.origin, root):
                return Options(part.format, part.encoding)
    return Options()


def _described(origin: str, listing: Listing, old: list[Part], given: Options, usual: Options) -> Part:
    """The options given win over a file's own, except that a folder's do not change a file added by itself."""
    earlier = old[-1] if old else Part(origin, format=usual.format, encoding=usual.encoding)
    own = Options(earlier.format or _format_in_digest(earlier), earlier.encoding)
    first, second = (own, given) if listing.is_folder and earlier.named else (given, own)
    return Part(
        origin,
        depth=max(earlier.depth or 0, depth_below(origin, listing.root)),
        named=earlier.named or not listing.is_folder,
        format=first.format or second.format,
        encoding=first.encoding or second.encoding,
        edition=EDITION,
    )


def _format_in_digest(part: Part) -> str | None:
    """A store of format 1 kept a file's --format only inside its digest."""
    if part.edition or not part.digest:
        return None
    return next((format for format in readers.FORMATS if _digest(part.origin, format) == part.digest), None)


def _may_have_gaps(part: Part) -> bool:
    """A store of format 1 dropped a file's digest when one of its facts was forgotten."""
    return part.depth is None and part.digest is None and not part.via and not part.is_empty


def _digest(file: str, format: str | None = None) -> bytes | None:
    """Of a file's bytes and name. Hashing is many times quicker than parsing, and no clock misleads it."""
    if not Path(file).is_file() or not os.access(file, os.R_OK):
        return None
    with Path(file).open("rb") as content:
        hashed = hashlib.file_digest(content, xxh3_128)
    if (log := Path(f"{file}-wal")).is_file():  # the latest changes to a SQLite database
        hashed.update(_digest(str(log)) or b"")
    hashed.update(os.fsencode(f"\0{Path(file).name}\0{format}"))
    return hashed.digest()


def _is_unchanged(old: Part, new: Part) -> bool:
    alike = (old.digest, old.format, old.encoding, old.edition) == (new.digest, new.format, new.encoding, new.edition)
    return alike and new.digest is not None


def _keep(change: Change, old: Part, new: Part) -> None:
    if (kept := old._replace(home=new.home, via=None, depth=new.depth, named=new.named)) != old:
        change.parts.save(kept)
    change.added.kept += change.count(old)


def _replace(
    change: Change, old: list[Part], part: Part, facts: Iterable[Fact], absent: frozenset[Fingerprint] = frozenset()
) -> None:
    """The new part takes the place in time of the old ones, and leaves out what was forgotten of them."""
    forgotten = part.forgotten.union(*(earlier.forgotten for earlier in old))
    part = part._replace(id=min((earlier.id for earlier in old), default=0), forgotten=forgotten)
    for earlier in old:
        change.erase_part(earlier)
    if not change.write(part, unforgotten(facts, forgotten, absent) if forgotten else facts):
        keep_record(change, part)


def _drop(change: Change, parts: Iterable[Part]) -> None:
    """The facts of files that have left. What was forgotten of them stays on record, in case they come back."""
    for part in parts:
        if not part.is_empty:
            change.erase_part(part)
            keep_record(change, part)


def _mention_namesakes(change: Change, listing: Listing) -> None:
    """Nothing shows whether a source that is gone was this one, so its facts stay."""
    name = os.path.normpath(listing.name)
    for part in change.parts.within(name, "cited")[:1]:
        old = part.origin.removesuffix(part.cited.removeprefix(name))
        if is_path(old) and not Path(old).exists():
            notice(name, f"kept the facts of {old}, which is gone; `memory forget --source` with that path erases them")


def _add_store(change: Change, listing: Listing, options: Options) -> None:
    """Copies each part with its origin, so that its file can be replaced or forgotten here too."""
    root, parts = listing.root, change.parts
    if change.db.file == Path(root):
        raise InputError("a store cannot be added to itself", listing.name)
    with closing(Store(listing.name)) as store:
        restrict(change.db, [Path(root)])
        stamp, copies = store.stamp(), {part.via: part for part in parts.within(root, "via")}
        _drop(change, parts.within(root))  # format 1 kept a whole store as one part
        excluded = {part.origin for part in parts.where("excluded AND via IS NULL")}
        for part in store.parts():
            copy = part._replace(via=f"{root}{os.sep}{part.id}")
            old = [copies.pop(copy.via)] if copy.via in copies else []
            others = [other for other in parts.of(part.origin) if other not in old] if is_path(part.origin) else []
            copy = copy._replace(forgotten=copy.forgotten.union(*(other.forgotten for other in others)))
            held_already = part.digest and any(other.digest == part.digest for other in others)
            if held_already or not excluded.isdisjoint(map(masked, lineage(part.origin))):
                _drop(change, old)
            elif part.is_empty:
                for earlier in old:
                    change.erase_part(earlier)
                parts.save(copy._replace(id=0))
            else:
                facts = (fact for _, fact in store.scan(part.id, part.id + 1, page=PAGE, as_saved=True))
                _replace(change, old, copy, _checked(facts, options), absent=part.forgotten)
        _drop(change, copies.values())
        for origin, identity in store.landmarks():
            change.db.run("INSERT OR IGNORE INTO landmarks VALUES (?, ?)", origin, identity)
        change.sweep_names()
        if store.stamp() != stamp:
            raise InputError("was changed while it was being read; add it again", listing.name)


def _dated(facts: Iterable[Fact]) -> Iterator[Fact]:
    time = now()
    return (fact._replace(time=time) if fact.kind == "story" else fact for fact in facts)


def _checked(facts: Iterable[Fact], options: Options) -> Iterable[Fact]:
    def batches(check: Callable[[list[Fact]], None], rest: Iterator[Fact]) -> Iterator[Fact]:
        while batch := list(islice(rest, BATCH)):
            check(batch)
            yield from batch

    return batches(options.check, iter(facts)) if options.check else facts
