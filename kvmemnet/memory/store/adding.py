"""Adds files, folders, standard input and other stores to a store."""

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path

from kvmemnet import readers
from kvmemnet.memory.store import moves
from kvmemnet.memory.store.catalogue import Entry
from kvmemnet.memory.store.copying import copy_store
from kvmemnet.memory.store.fingerprints import likenesses
from kvmemnet.memory.store.origins import Source, is_path, is_store, masked
from kvmemnet.memory.store.privacy import restrict
from kvmemnet.memory.store.replacing import Options, checked, drop, replace
from kvmemnet.memory.store.syncing import listing_of, sync
from kvmemnet.memory.store.writing import Change
from kvmemnet.readers.files import notice
from kvmemnet.records import Fact


def add_sources(change: Change, sources: Sequence[Source], options: Options) -> None:
    listings = [listing_of(change.catalogue, os.fspath(source)) for source in sources]
    roots = [listing.root for listing in listings if is_path(listing.root)]
    files = [origin for listing in listings for origin in listing.files if is_path(origin)]
    moves.follow(change.db, moves.by_identity(change.db, [*roots, *files]))
    moves.follow(change.db, along := moves.with_store(change.db, roots))
    for old, new in islice(along.items(), 1):
        notice(new, f"taken for {old}, which lay at the same place beside the store; its facts are replaced")
    known = likenesses(change.db)
    for listing in listings:
        if listing.name == "-":
            restrict(change.db, [Path("/dev/stdin")])
            facts = _dated(readers.stream_facts("-", options.format, options.encoding))
            add_facts(change, checked(facts, options), "-")
        elif is_store(listing.name):
            copy_store(change, listing.name, options)
        else:
            sync(change, listing, options, known)


def add_facts(change: Change, facts: Iterable[Fact], origin: str) -> None:
    """Facts that the caller read. Those of standard input, or of no source, are appended."""
    held = change.catalogue.of(origin) if is_path(origin) else []
    own = [entry for entry in held if entry.origin in (origin, masked(origin))]
    drop(change, [entry for entry in held if entry not in own])
    replace(change, own, Entry(origin, depth=0, named=True), facts)


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def _dated(facts: Iterable[Fact]) -> Iterator[Fact]:
    time = now()
    return (fact._replace(time=time) if fact.kind == "story" else fact for fact in facts)
