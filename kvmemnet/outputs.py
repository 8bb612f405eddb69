"""Files of results, which never take the place of an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import combinations
from pathlib import Path
from typing import TextIO

from kvmemnet.atomic import replacing
from kvmemnet.errors import InputError

Name = str | os.PathLike[str]
MODELS = Path(__file__).parent / "models"


def refuse_inputs(outputs: Iterable[Name | None], inputs: Iterable[Name | None]) -> None:
    """An input is a file, a folder of them or "-". Files are told by identity, so links and spellings do not matter."""
    paths = [Path(output) for output in outputs if output is not None]
    for one, other in combinations(paths, 2):
        if one.resolve() == other.resolve():
            raise InputError("two results cannot share a file; give each its own", one)
    if not (taken := [path for path in paths if path.is_file()]):
        return
    for held in (held for name in {*inputs, MODELS} if name for held in _files(name)):
        for path in taken:
            if os.path.samestat(held, path.stat()):
                raise InputError("this file is part of the input; write the result somewhere else", path)


@contextmanager
def writing(output: Name | None) -> Iterator[TextIO | None]:
    """The file takes its place only if the block ends well. A place that cannot be written fails at the start."""
    if output is None:
        yield None
        return
    with ExitStack() as stack:
        path = Path(output)
        if path.is_file() or not path.exists():  # a device or a pipe, such as /dev/stdout, is never replaced
            path = stack.enter_context(replacing(path))
        yield stack.enter_context(path.open("w", encoding="utf-8", errors="backslashreplace"))


def _files(name: Name) -> Iterator[os.stat_result]:
    if name == "-":
        yield os.fstat(0)
    else:
        yield from (path.stat() for path in (Path(name), *Path(name).rglob("*")) if path.is_file())
