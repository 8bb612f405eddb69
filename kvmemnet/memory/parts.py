"""Groups facts by the file that they came from, so that a file can be replaced or forgotten."""

import os
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from kvmemnet.records import Fact

Source = str | os.PathLike[str]


class Part(NamedTuple):
    """The facts of one file, or of one telling. A part that is replaced keeps its place in time."""

    origin: str
    ids: Sequence[int]
    facts: list[Fact]


def origin_of(source: Source | None) -> str:
    """One name for every spelling of a path; "-" for standard input and "" for typed sentences."""
    name = "" if source is None else os.fspath(source)
    return name if name in ("", "-") else os.path.realpath(name)


def is_path(origin: str) -> bool:
    return origin not in ("", "-")


def within(origin: str, root: str) -> bool:
    """Compares names only, because the file or folder may be gone."""
    return bool(root) and (origin == root or origin.startswith(root.rstrip(os.sep) + os.sep))


def by_origin(facts: Iterable[Fact], source: Source | None) -> dict[str, list[Fact]]:
    """Splits a folder's facts by file. Those of any other source stay together."""
    root = origin_of(source)
    groups: dict[str, list[Fact]] = {}
    for name, run in groupby(facts, lambda fact: fact.source):
        inside = source is not None and is_path(root) and Path(name).is_relative_to(source)
        groups.setdefault(str(root / Path(name).relative_to(source or "")) if inside else root, []).extend(run)
    return groups
