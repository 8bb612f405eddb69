"""Puts new facts in the place of old ones, less those that were forgotten."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from kvmemnet.memory.fingerprints import unforgotten
from kvmemnet.memory.forgetting import keep_record
from kvmemnet.memory.parts import Fingerprint, Part
from kvmemnet.memory.writing import BATCH, Change
from kvmemnet.records import Fact


class Options(NamedTuple):
    """How to read files. Where one is None, a file keeps what it was added with."""

    format: str | None = None
    encoding: str | None = None
    check: Callable[[list[Fact]], None] | None = None  # may raise on a batch of facts, to refuse them all


def replace(
    change: Change, old: list[Part], part: Part, facts: Iterable[Fact], absent: frozenset[Fingerprint] = frozenset()
) -> None:
    """The new part takes the place in time of the old ones, and leaves out what was forgotten of them."""
    forgotten = part.forgotten.union(*(earlier.forgotten for earlier in old))
    oldest = min(old, key=lambda earlier: earlier.id, default=Part(""))
    part = part._replace(id=oldest.id, key=part.key or oldest.key, forgotten=forgotten)
    for earlier in old:
        change.erase_part(earlier)
    if not change.write(part, unforgotten(facts, forgotten, absent) if forgotten else facts):
        keep_record(change, part)


def drop(change: Change, parts: Iterable[Part]) -> None:
    """The facts of files that have left. What was forgotten of them stays on record, in case they come back."""
    for part in parts:
        if not part.is_empty:
            change.erase_part(part)
            keep_record(change, part)


def checked(facts: Iterable[Fact], options: Options) -> Iterable[Fact]:
    def batches(check: Callable[[list[Fact]], None], rest: Iterator[Fact]) -> Iterator[Fact]:
        while batch := list(islice(rest, BATCH)):
            check(batch)
            yield from batch

    return batches(options.check, iter(facts)) if options.check else facts
