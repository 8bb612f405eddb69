"""Files of results, which never take the place of an input."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import combinations
from pathlib import Path
from typing import TextIO

from kvmemnet.errors import InputError
from kvmemnet.system.atomic import replacing

Name = str | os.PathLike[str]
HEAD = 1 << 20  # characters that show whether a file is an earlier result
MODELS = Path(__file__).parents[1] / "models"
_ANSWER_FIELDS = {"question", "answers", "confidence", "evidence"}  # of --predictions and of ask --json
_PAGE = re.compile(r"(?i)\s*+<(!doctype html|html)\b")
_GENERATOR = re.compile(r"""<meta name=["']?generator["']? content=["']?kvmemnet\b""")
# Pages from version 0.1.0 name no generator.
_FIRST_HEAD = re.compile(
    r"""content="default-src 'none'; style-src 'unsafe-inline'">\s*<title>[^<]* kvmemnet</title>"""
)


def refuse_inputs(outputs: Iterable[Name | None], inputs: Collection[Name | None], memory: Collection[Name]) -> None:
    """An input or a source of memory is a file, a folder of them or "-". Memory never reads our own results.

    Files are told by identity, so links and spellings do not matter.
    """
    paths = [Path(output) for output in outputs if output is not None]
    for one, other in combinations(paths, 2):
        if one.resolve() == other.resolve():
            raise InputError("two results cannot share a file; give each its own", one)
    for path in filter(Path.is_file, paths):
        read, status = {*inputs, MODELS, *(() if _is_result(path) else memory)}, path.stat()
        if any(os.path.samestat(held, status) for name in read if name for held in _files(name)):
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


def is_own_page(head: str) -> bool:
    """Whether text starts as the pages of `--html` and `train` do."""
    head = head.partition("<body")[0]
    return bool(_PAGE.match(head) and (_GENERATOR.search(head) or _FIRST_HEAD.search(head)))


def is_own_answer(record: object) -> bool:
    return isinstance(record, dict) and record.keys() >= _ANSWER_FIELDS


def _is_result(path: Path) -> bool:
    with suppress(OSError, ValueError, RecursionError), path.open(encoding="utf-8") as file:
        head = file.read(HEAD)
        return is_own_page(head) or is_own_answer(json.loads(head.partition("\n")[0]))
    return False


def _files(name: Name) -> Iterator[os.stat_result]:
    if name == "-":
        yield os.fstat(0)
    else:
        yield from (path.stat() for path in (Path(name), *Path(name).rglob("*")) if path.is_file())
