"""The blocks of Markdown."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Any

from kvmemnet.errors import InputError
from kvmemnet.readers.facts.documents.blocks import Block, Cell, Heading, Listing, Passage, Table, TableRow
from kvmemnet.readers.facts.documents.html import html_blocks
from kvmemnet.readers.facts.documents.tables import table_or_prose
from kvmemnet.readers.facts.documents.text_tables import take_tables
from kvmemnet.readers.files import Lines, clean
from kvmemnet.readers.wrapping import soft_runs

_MAX_NESTING = 100
_FRONT_MATTER = re.compile(r"(?s)\A\s*+--- *\n[\w-]+:.*?\n--- *\n")
_FOOTNOTE = re.compile(r"(?m)^\[\^[\w-]+\]: ")
_FOOTNOTE_MARK = re.compile(r"\[\^[\w-]+\](?=\W|$)")
_FORCED = "\0"  # stands for a forced line break; the parser lets none through from the text


def markdown_blocks(text: str, source: str) -> Iterator[Block]:
    from markdown_it import MarkdownIt  # needed for no other format

    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text)
    text = _FOOTNOTE.sub("- ", text)  # as items, notes are neither joined nor taken for the targets of links
    parser = MarkdownIt(options_update={"maxNesting": _MAX_NESTING}).enable(["table", "strikethrough"])
    tokens = parser.parse(text)
    fenced = frozenset(line for token in tokens if token.type == "fence" and token.map for line in range(*token.map))
    text, typed = take_tables(text, kept=fenced)
    for row in (row for table in typed for row in table.rows):
        for cell in row.cells:
            runs = _runs(parser.parseInline(cell.text)[0], row.line)
            cell.blocks = [Passage(runs)] if runs else []
    return _blocks(parser.parse(text) if typed else tokens, deque(typed), source)


def _blocks(tokens: list[Any], typed: deque[Table], source: str) -> Iterator[Block]:
    """`typed` are the tables of columns and dashes that pandoc writes, which the parser does not know."""
    table, line = Table(), 1
    for before, token in zip(["", *(token.type for token in tokens)], tokens):
        line = token.map[0] + 1 if token.map else line
        while typed and typed[0].rows[0].line < line:
            yield typed.popleft()
        if token.level >= _MAX_NESTING - 1:  # the parser drops what lies deeper
            raise InputError("lists and quotations are nested too deeply", source, line)
        if before == "heading_open":
            yield Heading(" ".join(text for _, text in _runs(token, line)))
        elif before == "paragraph_open":
            yield Passage([run for start, text in _runs(token, line) for run in soft_runs(text, start)])
        elif token.type in ("fence", "code_block"):
            yield Listing(line + (token.type == "fence"), token.content)
        elif token.type == "html_block":
            yield from html_blocks(token.content, source, line)
        elif token.type == "tr_open":
            table.rows.append(TableRow(line, []))
        elif before in ("th_open", "td_open"):
            runs = _runs(token, line)
            table.rows[-1].cells.append(Cell([Passage(runs)] if runs else [], header=before == "th_open"))
        elif token.type == "table_close":
            yield from table_or_prose(table)
            table = Table()
    yield from typed


def _runs(token: Any, line: int) -> Lines:
    """The plain text between forced line breaks."""
    runs = []
    for text in clean("".join(map(_plain, token.children or ()))).split(_FORCED):
        if shown := text.lstrip():
            runs.append((line + text.count("\n", 0, len(text) - len(shown)), shown.rstrip()))
        line += text.count("\n")
    return runs


def _plain(token: Any) -> str:
    if token.type == "softbreak":
        return "\n"
    if token.type == "hardbreak":
        return f"{_FORCED}\n"
    if token.type == "html_inline":
        return _FORCED if token.content.lower().startswith("<br") else ""
    if token.type == "text":
        return _FOOTNOTE_MARK.sub("", token.content)
    return str(token.content) if token.type == "code_inline" else ""
