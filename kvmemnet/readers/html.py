"""The sentences of a web page, under its headings."""

import re
from collections.abc import Iterator
from typing import Any

from kvmemnet.errors import InputError
from kvmemnet.readers.files import clean
from kvmemnet.readers.prose import split, verbatim
from kvmemnet.records import Fact

_UNREAD = set("script style nav template noscript svg iframe button select".split())
_UNREAD_ROLES = {"navigation", "search", "menu", "menubar"}
_HEADINGS = set("title h1 h2 h3 h4 h5 h6".split())
_INLINE = set(
    "a abbr b bdi bdo big cite code data del dfn em font i img ins kbd label mark nobr q s samp small span strike "
    "strong sub sup time tt u var wbr".split()
)


def is_html(head: str) -> bool:
    return bool(re.match(r"(?i)\s*+(<\?xml[^>]*+>\s*+)?<(!doctype html|html)\b", head))


def read_html(text: str, source: str, title: str) -> Iterator[Fact]:
    for tag, line, passage in _passages(text, source):
        if tag in _HEADINGS:
            title = " ".join(passage.split()).rstrip("¶ ") or title
        else:
            whole = [(line, " ".join(passage.split()))]
            found = whole if tag == "tr" else verbatim(passage, line) if tag == "pre" else split(passage, line)
            yield from (Fact(sentence, source, start, None, title) for start, sentence in found if sentence)


def _passages(text: str, source: str) -> Iterator[tuple[str, int, str]]:
    """Each run of text between the edges of blocks, with the tag of its heading, row or listing, and its line."""
    from lxml import etree  # needed for no other format

    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    root = etree.fromstring(text.encode(), parser)
    for error in parser.error_log.filter_from_fatals():
        raise InputError("the HTML is nested too deeply, or has too long a part", source, error.line)
    if root is None:
        return
    walk = etree.iterwalk(root, events=("start", "end", "comment", "pi"))
    parts: list[str] = []
    line = first = 1
    whole = None  # the element that is being read as one passage
    for event, element in walk:
        unread = event in ("comment", "pi") or _is_unread(element)
        if event == "start":
            line = max(line, element.sourceline or 0)
        if not unread and element.tag not in _INLINE:
            if whole is None and not _is_soft_break(element) or element is whole:
                if parts:
                    yield "" if whole is None else whole.tag, first, clean("".join(parts))
                parts, whole = [], element if event == "start" and _is_whole(element) else None
            elif parts and event == "start":
                parts.append(" | " if element.tag in ("td", "th") and "".join(element.itertext()).strip() else " ")
        part = (element.text if event == "start" else element.tail) or ""
        if unread and event == "start":
            walk.skip_subtree()
            part = "\n" * "".join(element.itertext()).count("\n")
        elif event == "comment":
            part = "\n" * (element.text or "").count("\n") + part
        if part:
            if parts:
                parts.append(part)
            elif shown := part.lstrip():
                parts, first = [shown], line + part.count("\n", 0, len(part) - len(shown))
            line += part.count("\n")


def _is_unread(element: Any) -> bool:
    return element.tag in _UNREAD or element.get("role") in _UNREAD_ROLES or element.get("hidden") is not None


def _is_soft_break(element: Any) -> bool:
    """A line break in the middle of a sentence."""
    return bool(element.tag == "br" and (element.tail or "").lstrip()[:1].islower())


def _is_whole(element: Any) -> bool:
    """Headings, listings and rows of data are not divided. A row that lays out a page is."""
    if element.tag == "tr":
        return next(element.iter("table", "ul", "ol", *_HEADINGS), None) is None and len(element) > 1
    return element.tag in _HEADINGS or element.tag == "pre"
