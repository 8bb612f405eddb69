"""Joins I to G: opens files, folders and stores as a memory."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import groupby

from kvmemnet.memory.facts import Memory
from kvmemnet.memory.store.adding import add_sources
from kvmemnet.memory.store.origins import Source, is_store, origin_of
from kvmemnet.memory.store.replacing import Options
from kvmemnet.memory.store.store import Store
from kvmemnet.memory.store.writing import Added


def open_memory(sources: Source | Iterable[Source], format: str | None = None, encoding: str | None = None) -> Memory:
    """Opens the sources in order. Later changes go to the first store."""
    names = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    stores: dict[str, Store] = {}
    for name in filter(is_store, names):
        if origin_of(name) not in stores:
            stores[origin_of(name)] = Store(name)
    memory = Memory(stores=list(stores.values()))
    for are_stores, run in groupby(dict.fromkeys(names), is_store):
        if are_stores:
            for name in run:
                memory.attach(stores[origin_of(name)])
        else:
            memory.read(list(run), Options(format, encoding), save=False)
    return memory


def add_to_store(
    store: Source, sources: Sequence[Source], format: str | None = None, encoding: str | None = None
) -> Added:
    """Saves all the sources or none, creating the store if need be."""
    with closing(Store(store, create=True)) as opened:
        try:
            with opened.changing() as change:
                add_sources(change, sources, Options(format, encoding))
        except BaseException:
            opened.discard()
            raise
    return change.added


def forget_in_store(store: Source, ids: Sequence[int] = (), sources: Sequence[Source] = ()) -> int:
    """Returns how many facts were erased."""
    with closing(Store(store)) as opened:
        return opened.forget(ids, sources)
