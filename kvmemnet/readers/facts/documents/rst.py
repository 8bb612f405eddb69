"""The blocks of reStructuredText, with or without Sphinx's additions."""

import re
import textwrap
from collections.abc import Iterator
from typing import Any

from kvmemnet.errors import InputError
from kvmemnet.readers.facts.documents.blocks import Block, Cell, Heading, Listing, Passage, Table, TableRow, passage
from kvmemnet.readers.facts.documents.outline import read_blocks
from kvmemnet.readers.facts.documents.tables import table_or_prose
from kvmemnet.readers.files import listed, notice, refusing
from kvmemnet.readers.wrapping import soft_runs
from kvmemnet.records import Fact

MAX_LINE = 100_000  # characters
MAX_MARKS = 5000  # in a paragraph; the parser searches all the rest of it for the end of each
_MAX_SUBSTITUTION = 1000  # characters
_SETTINGS = {
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "report_level": 5,
    "halt_level": 5,
    "warning_stream": False,
    "syntax_highlight": "none",
    "line_length_limit": 8 * MAX_LINE,  # tabs are expanded first
}
_MOST_OPTIONS = 10  # lines between a directive and its content
_ERROR = 3  # the level from which docutils leaves the faulty text out of the tree
_DIRECTIVE = re.compile(r"\.\. +(?:[\w-]+:)*([\w-]+) ?::(.*)")
_OPTION = re.compile(r"\s+:[\w -]+:(?:\s|$)")
_ROLE = re.compile(r"(?s):([\w:+.-]+):`(.*)`|`(.*)`:[\w:+.-]+:")
_OPENING_MARK = re.compile(r"(?<![\w*`])[*`|]\w")
_CLASS = re.compile(r"(?m)^( *\.\. +)(class::)")  # to Sphinx a signature, but to docutils a style
_INCLUDING = {"include", "literalinclude", "raw", "csv-table"}
_SILENT = set(
    "toctree index highlight currentmodule default-domain tabularcolumns contents sectnum meta image autosummary "
    "testsetup testcleanup role default-role graphviz".split()
)
_CODE = set("code code-block sourcecode doctest testcode testoutput math productionlist parsed-literal".split())
_SETTING_ARGUMENT = {"only", "ifconfig", "container", "figure", "rst-class", "cssclass"}
_VERSIONS = {
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "versionremoved": "Removed in version",
    "deprecated": "Deprecated since version",
}
_UNREAD = set(
    "comment substitution_definition target pending raw image label meta footnote_reference citation_reference".split()
)


def read_rst(text: str, source: str, title: str, format: str | None = None) -> Iterator[Fact]:
    _check_sizes(text, source)
    tree = _Tree(text.split("\n"))
    with refusing(source, "cannot be read as reStructuredText"):
        try:
            blocks = tree.parse(_CLASS.sub(r"\1py:\2", text), 1)
        except RecursionError:
            raise InputError("lists and quotations are nested too deeply", source) from None
    if tree.unread:
        notice(source, f"left out what is included or raw at line {listed(map(str, tree.unread))}")
    return read_blocks(blocks, source, title, format)


def _check_sizes(text: str, source: str) -> None:
    marks = 0
    for number, line in enumerate(text.split("\n"), 1):
        marks = marks + len(_OPENING_MARK.findall(line)) if any(map(str.isalnum, line)) else 0
        if len(line) > MAX_LINE:
            raise InputError(f"a line of reStructuredText may have {MAX_LINE:,} characters at most", source, number)
        if marks > MAX_MARKS:
            raise InputError(f"a paragraph may open inline markup {MAX_MARKS:,} times at most", source, number)


class _Tree:
    """Walks what docutils parses. None of its transforms is run, as they add text that the writer did not type."""

    def __init__(self, lines: list[str]) -> None:
        from docutils.frontend import get_default_settings  # needed for no other format
        from docutils.parsers.rst import Parser

        self.settings = get_default_settings(Parser)  # reads no configuration file
        vars(self.settings).update(_SETTINGS)
        self.lines = lines
        self.unread: list[int] = []
        self._substitutions: dict[str, Any] = {}

    def parse(self, text: str, first: int) -> list[Block]:
        from docutils.parsers.rst import Parser
        from docutils.utils import new_document

        document = new_document("", self.settings)
        Parser().parse(text, document)
        self._substitutions.update(document.substitution_defs)
        return self._children(document, first)

    def _children(self, node: Any, first: int) -> list[Block]:
        return [block for child in node.children for block in self._blocks(child, first)]

    def _blocks(self, node: Any, first: int) -> list[Block]:
        from docutils import nodes

        kind = node.tagname
        if kind in _UNREAD or isinstance(node, nodes.Text) or "contents" in node["classes"]:
            return []
        line = first + _line(node) - 1
        if kind == "system_message":
            rejected = node.next_node(nodes.literal_block)
            text = rejected.astext() if rejected else ""
            return self._rejected(text, line) if node["level"] >= _ERROR or _DIRECTIVE.match(text) else []
        if kind == "table":
            return table_or_prose(self._table(node, first))
        if kind == "title" and node.parent.tagname == "section":
            return [Heading(self._text(node))]
        if kind in ("literal_block", "doctest_block", "math_block"):
            return [
                Listing(self._listing_line(node.rawsource if len(node) > 1 else node.astext(), line), node.astext())
            ]
        if kind in ("field", "option_list_item"):
            return _labelled(self._text(node[0]), line, self._children(node[1], first))
        if isinstance(node, nodes.TextElement):
            return [Passage(soft_runs(self._text(node), line))]
        return self._children(node, first)

    def _listing_line(self, text: str, line: int) -> int:
        """For a directive's code, docutils gives a line near it: its first, its last or the directive's own."""
        rows = [row.split() for row in text.split("\n")]
        for distance in range(len(rows) + _MOST_OPTIONS):
            for start in line + distance, line - distance:
                fits = 0 < start <= len(self.lines) - len(rows) + 1
                if fits and all(self.lines[number].split() == row for number, row in enumerate(rows, start - 1)):
                    return start
        return line

    def _text(self, node: Any, substituting: bool = False) -> str:
        kind = node.tagname
        if kind in ("#text", "option_group"):
            return str(node.astext())
        if kind == "problematic":
            return _role_text(node.astext())
        if kind == "substitution_reference" and not substituting and node["refname"] in self._substitutions:
            parts = self._substitutions[node["refname"]].children
            return "".join(self._text(part, True) for part in parts).replace("\n", " ")[:_MAX_SUBSTITUTION]
        if kind in _UNREAD and not (kind == "target" and node.children):
            return ""
        parts = [self._text(child, substituting) for child in node.children]
        for position, child in enumerate(node.children[1:]):
            if child.tagname.endswith(("note_reference", "citation_reference")):  # the space before it is markup
                parts[position] = parts[position].rstrip(" ")
        return "".join(parts)

    def _rejected(self, text: str, line: int) -> list[Block]:
        """What docutils could not parse: mostly the directives of Sphinx, whose bodies are ordinary text."""
        opening, *body = text.split("\n")
        directive = _DIRECTIVE.match(opening)
        if not directive:
            return [] if opening.startswith(".. |") else [Listing(self._listing_line(text, line), text)]
        name, argument = directive[1].lower(), directive[2].strip()
        if name in _SILENT:
            return []
        if name in _INCLUDING and (name != "csv-table" or re.search(r":(file|url):", text)):
            self.unread.append(line)
            return []
        for position, content in enumerate(body):
            if not content.strip():
                break
            if _OPTION.match(content):
                body[position] = ""
        content = textwrap.dedent("\n".join(body))
        if name in _CODE:
            return [Listing(line + 1, content)]
        if name in _VERSIONS:
            version, _, rest = argument.partition(" ")
            argument = f"{_VERSIONS[name]} {version}{': ' if rest or content[:1].strip() else '.'}{rest}"
        return self.parse(f"{'' if name in _SETTING_ARGUMENT else argument}\n{content}", line)

    def _table(self, node: Any, first: int) -> Table:
        table = Table(caption="".join(self._text(child) for child in node.children if child.tagname == "title"))
        earliest = first + _line(node) - 2
        groups = [group for group in node.children if group.tagname == "tgroup"]
        for row in (row for group in groups for part in group.children for row in part.children):
            header = row.parent.tagname == "thead"
            cells = [
                Cell(self._children(entry, first), 1 + entry.get("morecols", 0), 1 + entry.get("morerows", 0), header)
                for entry in row.children
            ]
            line = first + _line(row) - 1
            table.rows.append(TableRow(line if line > earliest else self._row_line(cells, earliest), cells))
            earliest = table.rows[-1].line
        return table

    def _row_line(self, cells: list[Cell], after: int) -> int:
        """The cells of a csv-table come with no lines, so the row is looked for below the one before."""
        words = [word for cell in cells for word in cell.text.split()[:1]][:1]
        nearby = enumerate(self.lines[after : after + _MOST_OPTIONS], after + 1)
        return next((number for number, line in nearby if words and words[0] in line), after)


def _line(node: Any) -> int:
    """The first line of a node's own text."""
    if node.tagname == "system_message":
        return int(node.get("line") or 1)
    if node.tagname in ("row", "option_list_item"):
        lines = [inner.line for inner in node.findall() if inner.tagname == "paragraph" and inner.line]
        if lines:
            return int(min(lines))
    while node.line is None and node.parent is not None:
        node = node.parent
    return int(node.line or 1)


def _labelled(label: str, line: int, blocks: list[Block]) -> list[Block]:
    """A field's name goes before the first sentence of its body."""
    if blocks and isinstance(opening := blocks[0], Passage) and opening.runs:
        start, text = opening.runs[0]
        opening.runs[0] = start, f"{label}: {text}"
        return blocks
    return [passage(line, label), *blocks] if blocks else []


def _role_text(markup: str) -> str:
    """What Sphinx shows for a role: "the guide" for :ref:`the guide <start>`, and "open" for :func:`~io.open`."""
    role = _ROLE.fullmatch(markup)
    if not role:
        return markup
    text = role[2] or role[3] or ""
    shown, bracket, _ = text.rpartition("<")
    if bracket and text.endswith(">") and shown[-1:].isspace():
        return shown.rstrip() + "\n" * text[len(shown.rstrip()) :].count("\n")
    return text.rpartition(".")[2].lstrip("~") if text.startswith("~") else text.removeprefix("!")
