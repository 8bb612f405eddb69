"""Where facts came from. An origin is an absolute path, "-" for standard input or "" for what was typed."""

import os
import re
from pathlib import Path

from xxhash import xxh3_64_hexdigest

Source = str | os.PathLike[str]


def origin_of(source: Source | None) -> str:
    """One name for every spelling of a path."""
    name = "" if source is None else os.fspath(source)
    return os.path.realpath(name) if is_path(name) else name


def link_origin(source: Source) -> str:
    """The origin that a folder gives a linked file in it: the link's own place, and not the target's."""
    path = Path(source)
    return str(path.parent.resolve() / path.name) if path.is_symlink() and path.is_file() else origin_of(source)


def is_path(origin: str) -> bool:
    return origin not in ("", "-")


def is_store(source: Source) -> bool:
    return Path(source).suffix.lower() == ".kvm"


def within(origin: str, root: str) -> bool:
    """Compares names only, because the file or folder may be gone."""
    return bool(root) and (origin == root or origin.startswith(root.rstrip(os.sep) + os.sep))


def lineage(origin: str) -> list[str]:
    """The origin and the folders above it, nearest first, less the root of the file system."""
    found = []
    while (parent := os.path.dirname(origin)) != origin:  # noqa: PTH120 (pathlib takes ten times as long)
        found.append(origin)
        origin = parent
    return found


def depth_below(origin: str, root: str) -> int:
    """0 for the root itself, 1 for a file in it, and so on."""
    return len(lineage(origin)) - len(lineage(root))


def masked(origin: str) -> str:
    """Stands for a file or folder whose name is forgotten. It lies in the same folder, and moves with that."""
    folder, name = os.path.split(origin)
    return f"{folder.rstrip(os.sep)}{os.sep}#{xxh3_64_hexdigest(os.fsencode(name))}"


def is_masked(origin: str) -> bool:
    return bool(re.search(r"#[0-9a-f]{16}$", origin))


def from_here(origin: str) -> str:
    """A path that leads to the origin from the current folder."""
    path = Path(origin)
    return str(path.relative_to(here) if path.is_relative_to(here := Path.cwd()) else path)
