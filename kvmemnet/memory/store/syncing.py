"""Brings what a store has from a file or folder up to date. Only files that changed are parsed."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128

from kvmemnet import readers
from kvmemnet.memory.store import moves
from kvmemnet.memory.store.catalogue import Catalogue, Entry, Fingerprint
from kvmemnet.memory.store.fingerprints import Likeness, gaps_of, inherited
from kvmemnet.memory.store.origins import depth_below, is_path, is_store, lineage, link_origin, masked, origin_of
from kvmemnet.memory.store.privacy import restrict
from kvmemnet.memory.store.replacing import Options, checked, drop, replace
from kvmemnet.memory.store.writing import Change
from kvmemnet.readers.files import NoFacts, listed, notice
from kvmemnet.records import Fact

EDITION = 1  # raise it when the readers give other facts for the same file, and stores will parse their files again
Held = dict[str, list[Entry]]  # by origin


class Listing(NamedTuple):
    name: str  # as it was typed
    root: str  # its origin
    files: dict[str, str]  # from each one's origin to its name
    is_folder: bool


def listing_of(catalogue: Catalogue, name: str) -> Listing:
    root = origin_of(name)
    if name == "-" or is_store(name):
        return Listing(name, root, {root: name}, False)
    if not Path(name).is_dir():
        root = link if (link := link_origin(name)) != root and catalogue.of(link) else root
        return Listing(name, root, {root: name}, False)

    def was_named(file: Path) -> bool:
        return any(entry.named and entry.edition for entry in catalogue.of(str(root / file.relative_to(name))))

    files = {str(root / file.relative_to(name)): str(file) for file in readers.folder_files(name, also=was_named)}
    return Listing(name, root, files, True)


def sync(change: Change, listing: Listing, options: Options, known: Sequence[Likeness]) -> None:
    """`known` are the files from which something was forgotten, as they were before this change."""
    db, root, size_before = change.db, listing.root, len(change.added)
    digests = {origin: _digest(name) for origin, name in listing.files.items()}
    if is_new := not change.catalogue.of(root):
        moves.follow(db, moves.by_contents(db, root, digests))
        is_new = not change.catalogue.of(root)  # unless it has only moved
    if is_new:
        _mention_namesakes(change, listing)
    _undo_exclusion(change, root)
    held: Held = {}
    for entry in change.catalogue.of(root):
        held.setdefault(entry.origin, []).append(entry)
    files = _without_excluded(change, listing, held) | _unlisted(listing, held)
    usual = _usual_options(root, held)

    restrict(db, map(Path, files))
    for origin, name in files.items():
        old = held.pop(origin, []) + held.pop(masked(origin), [])
        entry = _described(origin, listing, old, options, usual)
        entry = entry._replace(
            home=str(db.file.parent) if db.file else None, digest=digests.get(origin) or _digest(name)
        )
        if len(old) == 1 and _is_unchanged(old[0], entry):
            _keep(change, old[0], entry)
        else:
            facts = _parsed(name, entry, may_be_empty=listing.is_folder or not is_new)
            forgotten, facts = _forgotten_unrecorded(change, old, facts, known)
            replace(change, old, entry._replace(forgotten=forgotten), checked(facts, options))
    drop(change, [entry for departed in held.values() for entry in departed if not _is_from_elsewhere(entry)])
    moves.mark(db, [entry.origin for entry in change.catalogue.within(root) if not entry.is_empty])
    if is_new and len(change.added) == size_before:
        raise NoFacts("holds no facts", listing.name)


def _undo_exclusion(change: Change, root: str) -> None:
    """To name a file or folder that was forgotten is to want it back."""
    for record in change.catalogue.where("origin = ? AND excluded", masked(root)):
        change.erase_entry(record)


def _without_excluded(change: Change, listing: Listing, held: Held) -> dict[str, str]:
    excluded = {origin for origin, entries in held.items() if any(entry.excluded for entry in entries)}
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


def _unlisted(listing: Listing, held: Held) -> dict[str, str]:
    """Files that the store has and the listing passed over, such as those in a hidden folder."""
    parsed = (origin for origin, entries in held.items() if any(entry.digest for entry in entries))
    there = (origin for origin in parsed if origin not in listing.files and Path(origin).is_file())
    return {origin: str(Path(listing.name, os.path.relpath(origin, listing.root))) for origin in there}


def _is_from_elsewhere(entry: Entry) -> bool:
    """Of a file that is still there, but that our readers never parsed."""
    return not entry.digest and Path(entry.origin).is_file()


def _usual_options(root: str, held: Held) -> Options:
    """What a folder was last added with."""
    for entries in held.values():
        for entry in entries:
            if entry.edition and not entry.named and (entry.depth or 0) >= depth_below(entry.origin, root):
                return Options(entry.format, entry.encoding)
    return Options()


def _described(origin: str, listing: Listing, old: list[Entry], given: Options, usual: Options) -> Entry:
    """The options given win over a file's own, except that a folder's do not change a file added by itself."""
    earlier = old[-1] if old else Entry(origin, format=usual.format, encoding=usual.encoding)
    own = Options(earlier.format or _format_in_digest(earlier), earlier.encoding)
    first, second = (own, given) if listing.is_folder and earlier.named else (given, own)
    return Entry(
        origin,
        depth=max(earlier.depth or 0, depth_below(origin, listing.root)),
        named=earlier.named or not listing.is_folder,
        format=first.format or second.format,
        encoding=first.encoding or second.encoding,
        edition=EDITION,
    )


def _format_in_digest(entry: Entry) -> str | None:
    """A store of format 1 kept a file's --format only inside its digest."""
    if entry.edition or not entry.digest:
        return None
    return next((format for format in readers.FORMATS if _digest(entry.origin, format) == entry.digest), None)


def _digest(file: str, format: str | None = None) -> bytes | None:
    """Of a file's bytes and name. Hashing is many times quicker than parsing, and no clock misleads it."""
    if not Path(file).is_file() or not os.access(file, os.R_OK):
        return None
    with Path(file).open("rb") as content:
        hashed = hashlib.file_digest(content, xxh3_128)
    if (log := readers.write_ahead_log(file)).is_file():
        hashed.update(_digest(str(log)) or b"")
    hashed.update(os.fsencode(f"\0{Path(file).name}\0{format}"))
    return hashed.digest()


def _is_unchanged(old: Entry, new: Entry) -> bool:
    alike = (old.digest, old.format, old.encoding, old.edition) == (new.digest, new.format, new.encoding, new.edition)
    return alike and new.digest is not None


def _keep(change: Change, old: Entry, new: Entry) -> None:
    if (kept := old._replace(home=new.home, via=None, depth=new.depth, named=new.named)) != old:
        change.catalogue.save(kept)
    change.added.kept += change.count(old)


def _parsed(name: str, entry: Entry, may_be_empty: bool) -> Iterator[Fact]:
    if may_be_empty:
        return readers.member_facts(Path(name), entry.format, entry.encoding)
    return readers.stream_facts(name, entry.format, entry.encoding)


def _forgotten_unrecorded(
    change: Change, old: list[Entry], facts: Iterator[Fact], known: Sequence[Likeness]
) -> tuple[frozenset[Fingerprint], Iterator[Fact]]:
    """What was forgotten of a file, beyond what its own entries record. The facts are handed back."""
    if not old:
        return inherited(facts, known)
    if not old[0].is_of_format_1 or old[0].digest:  # format 1 dropped the digest when a fact was forgotten
        return frozenset(), facts
    parsed = list(facts)
    if (gaps := gaps_of(change.db, old[0], parsed)) is None:
        notice(old[0].cited, "has changed since an earlier release forgot some of its facts; forget them again")
    return gaps or frozenset(), iter(parsed)


def _mention_namesakes(change: Change, listing: Listing) -> None:
    """Nothing shows whether a source that had this name was this one, so its facts stay."""
    name = os.path.normpath(listing.name)
    for entry in change.catalogue.within(name, "cited")[:1]:
        if is_path(old := entry.path_of(name)) and change.db.file:
            notice(name, f"kept the facts of its namesake {old}; `memory forget --source` with that path erases them")
