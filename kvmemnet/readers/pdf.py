"""The sentences of a PDF, each with its page."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator

from kvmemnet.errors import InputError
from kvmemnet.readers import pdf_text
from kvmemnet.readers.files import File, Lines, NoFacts, clean, listed, notice
from kvmemnet.readers.prose import runs_on, split
from kvmemnet.readers.wrapping import unbulleted
from kvmemnet.records import Fact

_SECONDS, _SECONDS_PER_MB = 30, 30
_PAGE_NUMBER = re.compile(r"(?i)\W*(page )?\d{1,4}( ?(of|/) ?\d{1,4})?[\s\-–]*")
_ITEM = re.compile(
    r"^(?:\(?(?:[a-h]|[ivx]{1,4}|\d+(?:\.\d+)+)[.)]|[●▪\uf0a7\uf0b7]) "
)  # the last two are Word's bullets
_BROKEN_WORD = re.compile("\\b(\\w++)[\ufffe\x02\xad]\\s*+(\\w+)")  # PDFium joins such lines, and marks the hyphen


def read_pdf(file: File, title: str, format: str | None = None) -> Iterator[Fact]:
    pages = _pages(file)
    if not any(map(str.strip, pages)):
        raise NoFacts("has no text, only pictures; if it is a scan, run OCR on it first", file.source)
    if blank := [str(number) for number, page in enumerate(pages, 1) if not page.strip()]:
        notice(file.source, f"found no text on page {listed(blank)}")
    lines = _lines(_mended(pages))
    width = sorted(len(content) for _, content in lines)[len(lines) * 9 // 10] if lines else 0
    start = 0
    for end in range(1, len(lines) + 1):
        following = lines[end][1] if end < len(lines) else ""
        if not following or _ITEM.match(following) or not runs_on(lines[end - 1][1], following, width):
            passage = _ITEM.sub("", unbulleted("\n".join(content for _, content in lines[start:end])))
            yield from (Fact(text, file.source, lines[i][0], None, title) for i, text in split(passage, start))
            start = end


def _pages(file: File) -> list[str]:
    file.check_whole()
    command, seconds = [sys.executable, "-P", pdf_text.__file__], _SECONDS + (_SECONDS_PER_MB * file.size >> 20)
    try:
        output = subprocess.run(command, input=file.data.read(), capture_output=True, check=True, timeout=seconds)
        pages = json.loads(output.stdout)
    except subprocess.SubprocessError:
        pages = f"is a damaged PDF, or needs over {pdf_text.MAX_MEMORY >> 20:,} MB or {seconds} seconds to read"
    if isinstance(pages, str):
        raise InputError(pages, file.source)
    file.check_unpacked(sum(map(len, pages)))
    return [clean(page) for page in pages]


def _mended(pages: list[str]) -> list[str]:
    """A word broken over two lines keeps its hyphen before a capital, or if it has one elsewhere."""
    hyphenated = set(re.findall(r"\b\w++-\w+", " ".join(pages).lower()))

    def mend(found: re.Match[str]) -> str:
        word = f"{found[1]}-{found[2]}"
        return word if word.lower() in hyphenated or not found[2].islower() else found[1] + found[2]

    return [_BROKEN_WORD.sub(mend, page) for page in pages]


def _lines(pages: list[str]) -> Lines:
    """Each line with its page, less page numbers and the repeats of running heads and feet."""
    kept, edges = [], set()
    for number, page in enumerate(pages, 1):
        lines = [line.strip() for line in page.splitlines() if line.strip()]
        for position, line in enumerate(lines):
            if position not in (0, len(lines) - 1) or not (line in edges or _PAGE_NUMBER.fullmatch(line)):
                kept.append((number, line))
        edges.update(lines[:1] + lines[-1:])
    return kept
