"""Paths to bytes, and bytes to text, within limits."""

import gc
import gzip
import io
import logging
import re
import sys
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from kvmemnet.errors import InputError
from kvmemnet.readers import foreign
from kvmemnet.system.limits import MAX_BYTES, allowance

MAX_LINE = 1 << 28  # characters
_HEAD = 1 << 22  # bytes that decide the encoding
_BLOCK = 1 << 20
_PIECE = 1 << 12
_UNMISTAKABLE = "utf-8", "utf-8-sig", "utf-16", "utf-32"  # as chardet names them; the last three have a byte-order mark
Lines = list[tuple[int, str]]


class NoFacts(InputError):
    """A file has nothing to read. In a folder, that earns only a notice."""


class File(NamedTuple):
    """An open file, less any gzip around it."""

    source: str
    data: Any  # binary and seekable
    size: int
    allowance: int  # bytes that it may unpack to
    encoding: str | None = None  # None: told from the bytes
    path: Path | None = None  # None unless the data is just what a file on disk holds

    @property
    def suffix(self) -> str:
        return unpacked(self.source).suffix.lower()

    def first_bytes(self, count: int) -> bytes:
        self.data.seek(0)
        found = self.data.read(count)
        self.data.seek(0)
        return found

    def starts_with(self, signature: bytes) -> bool:
        return self.first_bytes(len(signature)) == signature

    def check_unpacked(self, size: int) -> None:
        if size > self.allowance:
            limit = f"{self.allowance >> 20:,} MB, the limit for a file of its size"
            raise InputError(f"unpacks to more than {limit}; save it as plain text or CSV", self.source)

    def check_whole(self) -> None:
        if self.size > MAX_BYTES:
            raise InputError(f"holds more than {MAX_BYTES >> 20:,} MB; split it into several files", self.source)

    def text(self) -> str:
        self.check_whole()
        return "".join(self.blocks())

    def blocks(self) -> Iterator[str]:
        """The text, in runs of whole lines. The first run is not blank."""
        import chardet  # slow to import

        # Offered the code pages of DOS and old Macs as well, it misreads more of the far commoner Windows files.
        era = chardet.EncodingEra.MODERN_WEB
        guess = chardet.detect(self._sample(), encoding_era=era, max_bytes=_HEAD)
        encoding = guess["encoding"] or "utf-8"
        # One --encoding serves a whole folder, now and when it is added again, and must not garble its Unicode files.
        is_unicode = (guess["encoding"] or "").lower() in _UNMISTAKABLE
        encoding = encoding if is_unicode else self.encoding or encoding
        if not self.encoding and not encoding.lower().startswith(("utf", "ascii")):
            notice(self.source, f"read as {encoding}, which is a guess; if letters look wrong, give --encoding")
        text = io.TextIOWrapper(self.data, encoding)
        line, blank, empty = 1, 0, True
        try:
            while block := text.read(_BLOCK):
                block = self._to_line_end(block, text, line)
                if "\0" in block:
                    line += block.count("\n", 0, block.find("\0"))
                    raise self._not_text("holds a NUL character", guess["mime_type"], line)
                line += block.count("\n")
                if (block := clean(block)).strip():
                    yield "\n" * blank + block
                    blank, empty = 0, False
                else:
                    blank += block.count("\n")
        except UnicodeError:
            raise self._not_text(f"is not all {encoding} text from here on", guess["mime_type"], line) from None
        finally:
            if not text.closed:
                text.detach()
        if empty:
            raise NoFacts("is empty", self.source)

    def _to_line_end(self, block: str, text: io.TextIOWrapper, line: int) -> str:
        parts, length = [block], len(block) - block.rfind("\n") - 1
        while not parts[-1].endswith("\n") and length <= MAX_LINE and (part := text.readline(_BLOCK)):
            parts.append(part)
            length += len(part.removesuffix("\n"))
        if length > MAX_LINE:
            raise InputError(f"a line may have {MAX_LINE:,} characters at most", self.source, line + block.count("\n"))
        return "".join(parts)

    def _sample(self) -> bytes:
        """The bytes that decide the encoding: the opening, and then what follows any run of plain ASCII."""
        self.data.seek(0)
        opening = piece = self.data.read(_PIECE)
        following = b""
        while piece and piece.isascii():
            following = piece = self.data.read(_PIECE)
        sample = opening + following + self.data.read(_HEAD)
        self.data.seek(0)
        return sample

    def _not_text(self, symptom: str, media_type: str | None, line: int) -> InputError:
        if media_type and not media_type.startswith("text/"):
            problem = foreign.binary_problem(media_type, self.suffix)
            return (InputError if problem == foreign.UNKNOWN else NoFacts)(problem, self.source)
        return InputError(f"{symptom}; it is damaged, or needs another --encoding", self.source, line)


@contextmanager
def opened(source: str, encoding: str | None = None) -> Iterator[File]:
    """A file, or standard input ("-")."""
    check_encoding(encoding)
    try:
        with open(sys.stdin.fileno() if source == "-" else source, "rb", closefd=source != "-") as raw:
            data = raw if raw.seekable() else io.BytesIO(raw.read(MAX_BYTES + 1))
            size = data.seek(0, io.SEEK_END)
            data.seek(0)
            path = Path(source) if source != "-" and data is raw else None
            file = File(source, data, size, allowance(size), encoding, path)
            if not raw.seekable():
                file.check_whole()
            if file.starts_with(b"\x1f\x8b"):
                inner = gzip.GzipFile(fileobj=data)
                size = inner.seek(file.allowance + 1)  # seeking unpacks and discards
                file = file._replace(data=inner, size=size, path=None)
                file.check_unpacked(file.size)
                inner.seek(0)
            yield file
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}", source) from None


def check_encoding(name: str | None) -> None:
    if name is None:
        return
    try:
        io.TextIOWrapper(io.BytesIO(), name)  # refuses codecs that give no text, such as base64, as well
    except (LookupError, ValueError):
        raise InputError(f"unknown text encoding {name!r}; use a name such as utf-8, cp1250 or shift_jis") from None


@contextmanager
def refusing(source: str, problem: str) -> Iterator[None]:
    """For libraries whose errors on a damaged file share no narrower base class."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{problem}: {error}", source) from error


def read_text(source: str) -> str:
    with opened(source) as file:
        return file.text()


def clean(text: str) -> str:
    """With composed accents and plain spaces, and without byte-order marks."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").replace("\ufeff", "")


def one_line(text: str) -> str:
    return " ".join(text.split())


def numbered(text: str) -> Lines:
    """The lines that are not blank, each with its number from 1."""
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line and not line.isspace()]


def notice(source: str | Path, message: str) -> None:
    logging.getLogger("kvmemnet").warning("%s: %s", source, message)


def listed(names: Iterable[str], most: int = 10) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def unpacked(path: str | Path) -> Path:
    """The path less its .gz, so that stem and suffix describe the contents."""
    return Path(re.sub(r"(?i)\.gz$", "", str(path)))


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
