"""Joins I to G: reads files, folders and stores into memory."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from xxhash import xxh3_128

from kvmemnet import readers
from kvmemnet.errors import InputError
from kvmemnet.memory.facts import Memory, nothing_to_forget
from kvmemnet.memory.parts import Added, Part, Reading, Source, origin_of
from kvmemnet.memory.store import PAGE, Store, is_store
from kvmemnet.memory.writing import BATCH
from kvmemnet.records import Fact

Check = Callable[[list[Fact]], None]


def open_memory(sources: Source | Iterable[Source], format: str | None = None) -> Memory:
    """Opens the sources in order. Later changes go to the first store."""
    names = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    stores: dict[str, Store] = {}
    for name in filter(is_store, names):
        if origin_of(name) not in stores:
            stores[origin_of(name)] = Store(name)
    memory = Memory(stores=list(stores.values()))
    for name in dict.fromkeys(names):
        if is_store(name):
            memory.attach(stores[origin_of(name)])
        else:
            memory.read(reading(name, format), save=False)
    return memory


def read_into(memory: Memory, source: Source, format: str | None = None, check: Check | None = None) -> Added:
    """Adds a source in place of what came from it before, unless `check` raises on some batch of its facts."""
    if memory.store and memory.store.path:
        refuse_itself(memory.store.path, source)
    root, parts = reading(source, format)
    if check:
        parts = [part._replace(facts=_checked(iter(part.facts), check)) for part in parts]
    return memory.read(Reading(root, parts))


def add_to_store(store: Source, sources: Iterable[Source], format: str | None = None) -> Added:
    """Saves all the sources or none, creating the store if need be."""
    readings = []
    for source in sources:
        refuse_itself(store, source)
        readings.append(reading(source, format))
    with closing(Store(store, create=True)) as opened:
        try:
            return opened.add(readings)
        except BaseException:
            opened.discard()
            raise


def forget_in_store(store: Source, id: int | None = None, source: Source | None = None) -> int:
    """As `Memory.forget`, but only counts the facts."""
    with closing(Store(store)) as opened:
        if gone := opened.forget(id, origin_of(source)):
            return gone
    raise nothing_to_forget(id, source)


def reading(source: Source, format: str | None) -> Reading:
    """A part for each file. None is parsed until its facts are asked for."""
    name, root = os.fspath(source), origin_of(source)
    if is_store(name):
        return Reading(root, [Part(root, _stored(name))])
    if name == "-" or not Path(name).is_dir():
        return Reading(root, [_file(root, name, format, readers.stream_facts)])
    if not (files := readers.folder_files(name)):
        raise InputError("holds no facts", name)
    return Reading(root, [_file(str(root / f.relative_to(name)), f, format, readers.member_facts) for f in files])


def refuse_itself(store: Source, source: Source) -> None:
    if origin_of(store) == origin_of(source):
        raise InputError("a store cannot be added to itself", source)


def _digest(file: str, format: str | None) -> bytes | None:
    """Of all that decides a file's facts. Hashing is many times quicker than parsing, and no clock misleads it."""
    if file == "-" or not Path(file).is_file() or not os.access(file, os.R_OK):
        return None
    with Path(file).open("rb") as content:
        hashed = hashlib.file_digest(content, xxh3_128)
    hashed.update(os.fsencode(f"\0{Path(file).name}\0{format}"))
    return hashed.digest()


def _file(origin: str, file: Any, format: str | None, read: Callable[[Any, str | None], Iterator[Fact]]) -> Part:
    def facts() -> Iterator[Fact]:
        yield from read(file, format)

    return Part(origin, facts(), _digest(os.fspath(file), format))


def _stored(path: str) -> Iterator[Fact]:
    with closing(Store(path)) as store:
        stamp = store.stamp()
        yield from (fact for _, fact in store.scan(page=PAGE))
        if store.stamp(look=False) != stamp:
            raise InputError("was changed while it was being read; add it again", path)


def _checked(facts: Iterator[Fact], check: Check) -> Iterator[Fact]:
    while batch := list(islice(facts, BATCH)):
        check(batch)
        yield from batch
