"""A document's blocks to facts: sentences under their heading, and the cells of tables."""

import re
from collections.abc import Iterable, Iterator

from kvmemnet.readers.facts.documents.blocks import Block, Heading, Listing, Passage, Sentence, Table
from kvmemnet.readers.facts.documents.references import is_cited_work
from kvmemnet.readers.facts.documents.tables import DocumentTables
from kvmemnet.readers.files import listed, notice, one_line
from kvmemnet.readers.splitting import unbroken, verbatim
from kvmemnet.records import Fact

# As in "Table 3: Prices" or "Tabelle 2.1 – Preise".
CAPTION = re.compile(r"(?i)(?:tab[a-z]*\.?|таблица|表) ?[A-Z]?[\dIVX]+(?:[.-]\d+)*(?: ?[:.–—-] ?| (?=(?-i:[A-Z])))(.+)")


def read_blocks(blocks: Iterable[Block], source: str, title: str, format: str | None) -> Iterator[Fact]:
    tables = DocumentTables(source, as_sentences=format in ("story", "document"))
    before = ""  # the paragraph just above, which may be a table's caption
    cited: list[int] = []
    for block in blocks:
        sentences: Iterable[tuple[int, str]] = ()
        if isinstance(block, Heading):
            title = one_line(block.text) or title
        elif isinstance(block, Table):
            yield from tables.read(block, block.name or _table_name(block.caption, before) or title, title)
        elif isinstance(block, Listing):
            sentences = verbatim(block.text, block.line)
        elif isinstance(block, Sentence):
            sentences = [block]
        else:
            works = {run for run in block.runs if is_cited_work(run[1], title)}
            cited += [line for line, _ in works]
            sentences = unbroken([run for run in block.runs if run not in works])
        yield from (Fact(text, source, line, None, title) for line, text in sentences)
        before = block.runs[-1][1] if isinstance(block, Passage) and block.runs else ""
    if cited:
        notice(source, f"left out the references on line {listed(map(str, sorted(cited)))}")


def _table_name(caption: str, before: str) -> str:
    numbered = CAPTION.fullmatch(one_line(caption or before))
    return (numbered[1] if numbered else one_line(caption)).rstrip(".")
