"""Joins I to G: reads files, folders and stores into memory."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing

from kvmemnet import readers
from kvmemnet.errors import InputError
from kvmemnet.memory.facts import Memory, nothing_to_forget
from kvmemnet.memory.parts import Source, origin_of
from kvmemnet.memory.store import Store, is_store
from kvmemnet.records import Fact


def open_memory(sources: Source | Iterable[Source], format: str | None = None, create: bool = False) -> Memory:
    """Loads the sources in order. Later changes go to the first store, which `create` makes if it is missing."""
    names = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    # Files come first, so that a broken one creates no store.
    files = {name: read(name, format) for name in names if not is_store(name)}
    paths = [name for name in names if is_store(name)]
    stores: dict[str, Store] = {}
    for path in reversed(paths):
        if origin_of(path) not in stores:
            stores[origin_of(path)] = Store(path, create and origin_of(path) == origin_of(paths[0]))
    memory = Memory(store=stores[origin_of(paths[0])] if paths else None)
    for name in dict.fromkeys(names):
        if name in files:
            memory.add(files[name], name, save=False)
        else:
            memory.attach(stores[origin_of(name)])
    return memory


def read_into(
    memory: Memory, source: Source, format: str | None = None, check: Callable[[list[Fact]], None] = lambda _: None
) -> list[Fact]:
    """Adds a source in place of what came from it before, unless `check` raises. Returns its facts."""
    if memory.store:
        refuse_itself(memory.store.path, source)
    facts = read(source, format)
    check(facts)
    memory.add(facts, source)
    return facts


def add_to_store(store: Source, sources: Iterable[Source], format: str | None = None) -> int:
    """Saves all the sources or none, creating the store if need be. Returns the number of facts read."""
    batch = []
    for source in sources:
        refuse_itself(store, source)
        batch.append((source, read(source, format)))
    with closing(Store(store, create=True)) as opened:
        opened.add(batch)
    return sum(len(facts) for _, facts in batch)


def forget_in_store(store: Source, id: int | None = None, source: Source | None = None) -> list[Fact]:
    """As `Memory.forget`, without loading the store."""
    with closing(Store(store)) as opened:
        if gone := opened.forget(id, source):
            return gone
    raise nothing_to_forget(id, source)


def read(source: Source, format: str | None) -> list[Fact]:
    if not is_store(source):
        return readers.read_facts(os.fspath(source), format)
    with closing(Store(source)) as store:
        return [fact for part in store.load().values() for fact in part.facts]


def refuse_itself(store: Source, source: Source) -> None:
    if origin_of(store) == origin_of(source):
        raise InputError("a store cannot be added to itself", source)
