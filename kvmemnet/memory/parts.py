"""Facts are kept by the file that they came from, so that a file can be replaced or forgotten."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from kvmemnet.records import Fact

Source = str | os.PathLike[str]


class Part(NamedTuple):
    """The facts of one file, or of one telling. A part that is replaced keeps its place in time."""

    origin: str
    facts: Iterable[Fact]  # not read if a part with this origin and digest is held
    digest: bytes | None = None


class Reading(NamedTuple):
    """Parts that take the place of all that came from a file or folder."""

    root: str
    parts: list[Part]


@dataclass
class Added:
    read: int = 0
    kept: int = 0  # facts of files that had not changed
    erased: int = 0

    def __len__(self) -> int:
        return self.read + self.kept


def origin_of(source: Source | None) -> str:
    """One name for every spelling of a path; "-" for standard input and "" for typed sentences."""
    name = "" if source is None else os.fspath(source)
    return name if name in ("", "-") else os.path.realpath(name)


def is_path(origin: str) -> bool:
    return origin not in ("", "-")


def within(origin: str, root: str) -> bool:
    """Compares names only, because the file or folder may be gone."""
    return bool(root) and (origin == root or origin.startswith(root.rstrip(os.sep) + os.sep))
