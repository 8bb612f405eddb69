"""Paths to text."""

import gzip
import re
import sys
import zlib
from pathlib import Path

from charset_normalizer import from_bytes

from kvmemnet.errors import InputError

MAX_BYTES = 1 << 30


def read_text(source: str) -> str:
    """The text of a file or of standard input ("-"), unpacked, with every line ending as "\\n"."""
    try:
        with open(sys.stdin.fileno() if source == "-" else source, "rb", closefd=source != "-") as file:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=file) if packed else file).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}", source) from None
    if len(data) > MAX_BYTES:
        raise InputError(f"holds more than {MAX_BYTES >> 20} MB; split it into several files", source)
    text = str(from_bytes(data).best() or "\0")
    if "\0" in text:
        raise InputError("is not text; save it as UTF-8", source)
    if not text.strip():
        raise InputError("is empty", source)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def numbered(text: str) -> list[tuple[int, str]]:
    """The lines that are not blank, each with its number from 1."""
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line and not line.isspace()]


def unpacked(path: str | Path) -> Path:
    """The path less its .gz, so that stem and suffix describe the contents."""
    return Path(re.sub(r"(?i)\.gz$", "", str(path)))


def files_under(folder: Path) -> list[Path]:
    """Files at any depth, hidden ones aside, in natural order (qa2 before qa10)."""
    found = [
        path
        for path in folder.rglob("*")
        if not path.is_dir() and "/." not in f"/{path.relative_to(folder).as_posix()}"
    ]
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))
