"""Puts new facts in the place of old ones, less those that were forgotten."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from kvmemnet.memory.store.catalogue import Entry, Fingerprint
from kvmemnet.memory.store.fingerprints import unforgotten
from kvmemnet.memory.store.forgetting import keep_record
from kvmemnet.memory.store.writing import BATCH, Change
from kvmemnet.records import Fact


class Options(NamedTuple):
    """How to read files. Where one is None, a file keeps what it was added with."""

    format: str | None = None
    encoding: str | None = None
    check: Callable[[list[Fact]], None] | None = None  # may raise on a batch of facts, to refuse them all


def replace(
    change: Change, old: list[Entry], entry: Entry, facts: Iterable[Fact], absent: frozenset[Fingerprint] = frozenset()
) -> None:
    """The new entry takes the place in time of the old ones, and leaves out what was forgotten of them."""
    forgotten = entry.forgotten.union(*(earlier.forgotten for earlier in old))
    oldest = min(old, key=lambda earlier: earlier.id, default=Entry(""))
    entry = entry._replace(id=oldest.id, key=entry.key or oldest.key, forgotten=forgotten)
    for earlier in old:
        change.erase_entry(earlier)
    if not change.write(entry, unforgotten(facts, forgotten, absent) if forgotten else facts):
        keep_record(change, entry)


def drop(change: Change, entries: Iterable[Entry]) -> None:
    """The facts of files that have left. What was forgotten of them stays on record, in case they come back."""
    for entry in entries:
        if not entry.is_empty:
            change.erase_entry(entry)
            keep_record(change, entry)


def checked(facts: Iterable[Fact], options: Options) -> Iterable[Fact]:
    def batches(check: Callable[[list[Fact]], None], rest: Iterator[Fact]) -> Iterator[Fact]:
        while batch := list(islice(rest, BATCH)):
            check(batch)
            yield from batch

    return batches(options.check, iter(facts)) if options.check else facts
