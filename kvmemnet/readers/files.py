"""Paths to text."""

import gc
import gzip
import json
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from kvmemnet.errors import InputError

MAX_BYTES = 1 << 30
Lines = list[tuple[int, str]]


def read_text(source: str) -> str:
    """The text of a file or of standard input ("-"), unpacked, with plain line ends and spaces."""
    try:
        with open(sys.stdin.fileno() if source == "-" else source, "rb", closefd=source != "-") as file:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=file) if packed else file).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}", source) from None
    if len(data) > MAX_BYTES:
        raise InputError(f"holds more than {MAX_BYTES >> 20} MB; split it into several files", source)
    # Left to choose among every code page, the library takes some short UTF-8 texts for Japanese.
    text = str(from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False).best() or "\0")
    if "\0" in text:
        raise InputError("is not text; save it as UTF-8", source)
    if not text.strip():
        raise InputError("is empty", source)
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\N{NO-BREAK SPACE}", " ")


def numbered(text: str) -> Lines:
    """The lines that are not blank, each with its number from 1."""
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line and not line.isspace()]


def json_records(text: str, source: str) -> list[tuple[int, dict[str, Any]]]:
    """The objects of JSON Lines or of a JSON array, each with its first line. Numbers stay as typed."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)
    gap = re.compile(r"[\s,\[\]]*" if text.lstrip().startswith("[") else r"\s*")
    records, line, start, end = [], 1, 0, 0
    while (found := gap.match(text, end)) and found.end() < len(text):
        line += text.count("\n", start, found.end())
        start = found.end()
        try:
            record, end = decoder.raw_decode(text, start)
            if "\\ud" in text[start:end].lower():  # half a surrogate pair could be neither printed nor stored
                json.dumps(record, ensure_ascii=False).encode()
        except ValueError as error:
            raise InputError(f"is not valid JSON ({error})", source, line) from None
        except RecursionError:
            raise InputError("the JSON is nested too deeply", source, line) from None
        if not isinstance(record, dict):
            raise InputError("expected a JSON object, in braces", source, line)
        records.append((line, record))
    return records


def is_json(text: str) -> bool:
    return bool(re.match(r"\s*(\[\s*)?\{\s*[\"'}]", text))


def unpacked(path: str | Path) -> Path:
    """The path less its .gz, so that stem and suffix describe the contents."""
    return Path(re.sub(r"(?i)\.gz$", "", str(path)))


def files_under(folder: Path) -> list[Path]:
    """Files at any depth, hidden ones aside, in natural order."""
    files = [path for path in folder.rglob("*") if not path.is_dir()]
    return sorted((path for path in files if "/." not in f"/{path.relative_to(folder).as_posix()}"), key=natural)


def natural(name: str | Path) -> str:
    """A sort key that puts qa2 before qa10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name))


@contextmanager
def in_bulk() -> Iterator[None]:
    """Pauses the cycle collector: records hold no cycles, and scanning them takes as long as reading them."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
