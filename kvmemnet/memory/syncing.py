"""Brings what a store has from a file or folder up to date. Only files that changed are parsed."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128

from kvmemnet import readers
from kvmemnet.memory import moves
from kvmemnet.memory.forgetting import gaps_of
from kvmemnet.memory.origins import depth_below, is_path, is_store, lineage, masked, origin_of
from kvmemnet.memory.parts import Part
from kvmemnet.memory.privacy import restrict
from kvmemnet.memory.replacing import Options, checked, drop, replace
from kvmemnet.memory.writing import Change
from kvmemnet.readers.files import NoFacts, listed, notice
from kvmemnet.records import Fact

EDITION = 1  # raise it when the readers give other facts for the same file, and stores will parse their files again
Held = dict[str, list[Part]]  # by origin


class Listing(NamedTuple):
    name: str  # as it was typed
    root: str  # its origin
    files: dict[str, str]  # from each one's origin to its name
    is_folder: bool


def listing_of(name: str) -> Listing:
    root = origin_of(name)
    if name == "-" or is_store(name) or not Path(name).is_dir():
        return Listing(name, root, {root: name}, False)
    files = {str(root / file.relative_to(name)): str(file) for file in readers.folder_files(name)}
    return Listing(name, root, files, True)


def sync(change: Change, listing: Listing, options: Options) -> None:
    db, root, size_before = change.db, listing.root, len(change.added)
    digests = {origin: _digest(name) for origin, name in listing.files.items()}
    if not change.parts.of(root):
        moves.follow(db, moves.by_contents(db, root, digests))
    if is_new := not change.parts.of(root):
        _mention_namesakes(change, listing)
    held = _held(change, root)
    files = _without_excluded(change, listing, held) | _unlisted(listing, held)
    others = (part for origin, parts in held.items() if origin not in files for part in parts)
    departed = [part for part in others if not (part.is_empty or _is_from_elsewhere(part))]
    # A new file may be a departed one that was renamed and edited.
    orphaned = frozenset(fingerprint for part in departed for fingerprint in part.forgotten)
    usual = _usual_options(root, held)

    restrict(db, map(Path, files))
    for origin, name in files.items():
        old = held.get(origin, []) + held.get(masked(origin), [])
        part = _described(origin, listing, old, options, usual)._replace(
            home=str(db.file) if db.file else None,
            digest=digests.get(origin) or _digest(name),
            forgotten=frozenset() if old else orphaned,
        )
        if len(old) == 1 and _is_unchanged(old[0], part):
            _keep(change, old[0], part)
        else:
            facts = _parsed(name, part, may_be_empty=listing.is_folder or not is_new)
            _renew(change, old, part, checked(facts, options))
    drop(change, departed)
    moves.mark(db, [part.origin for part in change.parts.within(root) if not part.is_empty])
    if is_new and len(change.added) == size_before:
        raise NoFacts("holds no facts", listing.name)


def _held(change: Change, root: str) -> Held:
    """Naming a file or folder undoes the forgetting of it as a whole."""
    held: Held = {}
    for part in change.parts.of(root):
        if part.excluded and part.origin == masked(root):
            change.erase_part(part)
        else:
            held.setdefault(part.origin, []).append(part)
    return held


def _without_excluded(change: Change, listing: Listing, held: Held) -> dict[str, str]:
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


def _unlisted(listing: Listing, held: Held) -> dict[str, str]:
    """Files that were added by name, and that a folder's listing passes over for their suffix or as hidden."""
    parsed = (origin for origin, parts in held.items() if any(part.digest for part in parts))
    there = (origin for origin in parsed if origin not in listing.files and Path(origin).is_file())
    return {origin: str(Path(listing.name, os.path.relpath(origin, listing.root))) for origin in there}


def _is_from_elsewhere(part: Part) -> bool:
    """Of a file that is still there, but that our readers never parsed."""
    return not part.digest and Path(part.origin).is_file()


def _usual_options(root: str, held: Held) -> Options:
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


def _is_unchanged(old: Part, new: Part) -> bool:
    alike = (old.digest, old.format, old.encoding, old.edition) == (new.digest, new.format, new.encoding, new.edition)
    return alike and new.digest is not None


def _keep(change: Change, old: Part, new: Part) -> None:
    if (kept := old._replace(home=new.home, via=None, depth=new.depth, named=new.named)) != old:
        change.parts.save(kept)
    change.added.kept += change.count(old)


def _parsed(name: str, part: Part, may_be_empty: bool) -> Iterator[Fact]:
    if may_be_empty:
        return readers.member_facts(Path(name), part.format, part.encoding)
    return readers.stream_facts(name, part.format, part.encoding)


def _renew(change: Change, old: list[Part], part: Part, facts: Iterable[Fact]) -> None:
    if old and _may_have_gaps(old[0]):
        facts = list(facts)
        if (gaps := gaps_of(change.db, old[0], facts)) is None:
            notice(old[0].cited, "has changed since an earlier release forgot some of its facts; forget them again")
        part = part._replace(forgotten=gaps or frozenset())
    replace(change, old, part, facts)


def _may_have_gaps(part: Part) -> bool:
    """A store of format 1 dropped a file's digest when one of its facts was forgotten."""
    return part.depth is None and part.digest is None and not part.via and not part.is_empty


def _mention_namesakes(change: Change, listing: Listing) -> None:
    """Nothing shows whether a source that is gone was this one, so its facts stay."""
    name = os.path.normpath(listing.name)
    for part in change.parts.within(name, "cited")[:1]:
        old = part.origin.removesuffix(part.cited.removeprefix(name))
        if is_path(old) and not Path(old).exists():
            notice(name, f"kept the facts of {old}, which is gone; `memory forget --source` with that path erases them")
